package drift

import (
	"cmp"
	"context"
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

// A group is one entry, or those of one pile or clump. The bettors count it as one point.
type group struct {
	first   entry    // which gives its place
	sampled [2]int32 // by night: its entries in the sample or the sketches
	copies  [2]int64 // by night: the rows of its entries among the repeated vectors
	loose   int32    // its entries that are no copies of the first
	radius2 float32  // within which they all lie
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
	rounded bool      // the sketches take part, so whole vectors are rounded as they are
	origin  []float32 // of the points, since dot products lose the distances far from it
	near    float32   // the squared distance within which vectors are copies

	groups  []group     // in random order, those with a sampled entry first
	points  gram.Matrix // of those
	groupOf [2][]int32  // by night and entry
}

func newPool(ctx context.Context, now, before Night, rng *rand.Rand) (*pool, error) {
	p := &pool{nights: [2]Night{now, before}, rounded: now.gainsBySketches() && before.gainsBySketches()}
	entries, spacing, rounding := p.place(rng)
	if p.rounded && rounding > spacing/100 { // the rows lie too close for 8 bits, as when they are far from the origin
		p.rounded = false
		entries, spacing, rounding = p.place(rng)
	}
	// A group forms around any one of a pile's rows, so it must reach across the pile: twice its radius.
	p.near = 4 * max(search.PileRadius2(spacing, p.fold.width), rounding)
	leaders, err := p.clump(ctx, entries)
	if err == nil {
		p.shuffle(p.gather(entries, leaders), rng)
	}
	return p, err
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
	defer subtract(x, p.origin)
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

func subtract(x, origin []float32) {
	for d, v := range origin {
		x[d] -= v
	}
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
	p.origin = nil
	for i, e := range entries {
		errors[i] = p.locate(p.points.Row(i), e)
	}
	p.origin = make([]float32, p.fold.width)
	search.SetMean(p.origin, p.points, count(min(len(entries), 1024)))
	for i := range entries {
		subtract(p.points.Row(i), p.origin)
	}
	errors = errors[:min(len(errors), 256)]
	slices.Sort(errors)
	return entries, search.Spacing(p.points, p.origin), errors[(len(errors)-1)*3/4]
}

// gather forms the groups, given each entry's leader.
func (p *pool) gather(entries []entry, leaders []search.Neighbour) (groups []group) {
	place := map[int32]int32{}
	for i, e := range entries {
		leader := leaders[i]
		if _, ok := place[leader.Index]; !ok {
			place[leader.Index], groups = int32(len(groups)), append(groups, group{first: entries[leader.Index]})
		}
		g := &groups[place[leader.Index]]
		p.groupOf[e.night][e.index], g.radius2 = place[leader.Index], max(g.radius2, leader.Dist2)
		if leader.Dist2 > p.near {
			g.loose++
		}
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
