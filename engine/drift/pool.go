package drift

import (
	"cmp"
	"math/rand/v2"
	"slices"

	"github.com/embaudit/embaudit/engine/gram"
	"github.com/embaudit/embaudit/engine/search"
)

// The two nights, as indices.
const (
	tonight = iota
	baseline
)

// An entry is one vector of one night. Its index counts through the night's
// sample, then its sketches, and then its repeated vectors.
type entry struct{ night, index int32 }

// A group is one entry, or those of one pile. The bettors count it as one point.
type group struct {
	first   entry    // which gives its place
	sampled [2]int32 // by night: its entries in the sample or the sketches
	copies  [2]int64 // by night: the rows of its entries among the repeated vectors
	// side is the night that it counts for: that of one of its sampled entries, drawn
	// at random. A fair coin would favour the smaller night wherever entries crowd.
	side int
}

// A pool is the vectors of both nights in one narrow space. Only the groups' counts
// and sides tell which night a vector came from. So if the nights are alike, points
// that are chosen by their places are a blind draw from the two sides.
type pool struct {
	nights  [2]Night
	fold    fold
	rounded bool    // the sketches take part, so whole vectors are rounded as they are
	near    float32 // the squared distance within which vectors are one group

	groups  []group     // in random order, those with a sampled entry first
	points  gram.Matrix // of those
	groupOf [2][]int32  // by night and entry
}

func newPool(now, before Night, rng *rand.Rand) *pool {
	p := &pool{nights: [2]Night{now, before}, rounded: now.gainsBySketches() && before.gainsBySketches()}
	entries, spacing, rounding := p.place(rng)
	if p.rounded && rounding > spacing/100 { // the rows lie too close for 8 bits, as when they are far from the origin
		p.rounded = false
		entries, spacing, rounding = p.place(rng)
	}
	// A group forms around any one of a pile's rows, so it must reach across the pile: twice its radius.
	p.near = 4 * max(search.PileRadius2(spacing, p.fold.width), rounding)
	p.shuffle(p.gather(entries, rng), rng)
	return p
}

// sampled returns how many of a night's entries are in its sample or its sketches.
func (p *pool) sampled(night int) int {
	n := p.nights[night]
	if !p.rounded {
		return n.Sample.Len()
	}
	return n.Sample.Len() + n.sketches()
}

// locate sets x to an entry's place, and returns the expected squared error of its rounding.
func (p *pool) locate(x []float32, e entry) float32 {
	n, i := &p.nights[e.night], int(e.index)
	var buffer [scaleBytes + sketchDims]byte
	sketches, at := n.Further, i-n.Sample.Len()
	if sampled := p.sampled(int(e.night)); at < 0 || i >= sampled {
		if at < 0 {
			p.fold.apply(x, n.Sample.Row(i))
		} else {
			p.fold.apply(x, n.Repeated.Row(i-sampled))
		}
		if !p.rounded {
			return 0
		}
		sketches, at = appendRounded(buffer[:0], x), 0
	}
	step := sketches.expand(x, at)
	return step * step * float32(len(x)) / 12
}

// place puts all entries in p.points, in random order. It returns them, their
// spacing, and the usual squared error of rounding.
func (p *pool) place(rng *rand.Rand) (entries []entry, spacing, rounding float32) {
	p.fold = newFold(p.nights[tonight].Sample.Dims, wideDims)
	if p.rounded {
		p.fold = newFold(p.nights[tonight].Sample.Dims, sketchDims)
	}
	for night, n := range p.nights {
		p.groupOf[night] = make([]int32, p.sampled(night)+n.Repeated.Len())
		for i := range p.groupOf[night] {
			entries = append(entries, entry{int32(night), int32(i)})
		}
	}
	rng.Shuffle(len(entries), func(i, j int) { entries[i], entries[j] = entries[j], entries[i] })
	size := len(entries) * p.fold.width
	p.points = gram.Matrix{Data: slices.Grow(p.points.Data[:0], size)[:size], Dims: p.fold.width}
	errors := make([]float32, len(entries))
	for i, e := range entries {
		errors[i] = p.locate(p.points.Row(i), e)
	}
	errors = errors[:min(len(errors), 256)]
	slices.Sort(errors)
	return entries, search.Spacing(p.points, nil), errors[(len(errors)-1)*3/4]
}

// gather forms the groups. In order along a random direction, near copies come
// close together, so each entry is compared with the latest groups only.
func (p *pool) gather(entries []entry, rng *rand.Rand) (groups []group) {
	const latest = 64
	direction, along := make([]float64, p.fold.width), make([]float64, len(entries))
	for d := range direction {
		direction[d] = rng.NormFloat64()
	}
	for i := range along {
		for d, v := range p.points.Row(i) {
			along[i] += direction[d] * float64(v)
		}
	}
	recent := gram.Matrix{Data: make([]float32, latest*p.fold.width), Dims: p.fold.width} // group g is in row g mod latest
	var recentGroup [latest]int32
	var dist2 [latest]float32
	for _, i := range ascending(along) {
		e, held := entries[i], min(len(groups), latest)
		gram.Distances(p.points.Row(i), recent.Slice(0, held), dist2[:held])
		slot := slices.IndexFunc(dist2[:held], func(d float32) bool { return d <= p.near })
		if slot < 0 {
			slot = len(groups) % latest
			copy(recent.Row(slot), p.points.Row(i))
			recentGroup[slot], groups = int32(len(groups)), append(groups, group{first: e})
		}
		g := &groups[recentGroup[slot]]
		p.groupOf[e.night][e.index] = recentGroup[slot]
		if repeated := int(e.index) - p.sampled(int(e.night)); repeated >= 0 {
			g.copies[e.night] += p.nights[e.night].Copies[repeated]
		} else {
			g.sampled[e.night]++
		}
	}
	return groups
}

// shuffle keeps the groups in random order, draws their sides, and leaves one point for each that has a sampled entry.
func (p *pool) shuffle(groups []group, rng *rand.Rand) {
	order, place := rng.Perm(len(groups)), make([]int32, len(groups))
	unsampled := func(g int) int { return 1 - int(min(1, groups[g].sampled[tonight]+groups[g].sampled[baseline])) }
	slices.SortStableFunc(order, func(a, b int) int { return unsampled(a) - unsampled(b) })
	points := 0
	for i, from := range order {
		g := groups[from]
		if rng.Int32N(max(g.sampled[tonight]+g.sampled[baseline], 1)) >= g.sampled[tonight] {
			g.side = baseline
		}
		if p.groups, place[from] = append(p.groups, g), int32(i); unsampled(from) == 0 {
			p.locate(p.points.Row(i), g.first)
			points++
		}
	}
	p.points = p.points.Slice(0, points)
	for _, groupOf := range p.groupOf {
		for i, g := range groupOf {
			groupOf[i] = place[g]
		}
	}
}

// ascending returns the indices of the values, least value first. Ties keep their order.
func ascending[T float32 | float64](values []T) []int {
	order := count(len(values))
	slices.SortFunc(order, func(a, b int) int { return cmp.Or(cmp.Compare(values[a], values[b]), a-b) })
	return order
}

// tonights counts the points that count for tonight.
func (p *pool) tonights(points []int) (n int) {
	for _, i := range points {
		n += 1 - p.groups[i].side
	}
	return n
}

// share returns the share of the points that count for tonight.
func (p *pool) share(points []int) float64 {
	return float64(p.tonights(points)) / float64(max(len(points), 1))
}
