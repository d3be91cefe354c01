package slicing

import (
	"cmp"
	"context"
	"maps"
	"math"
	"slices"

	"github.com/embaudit/embaudit/engine/gram"
	"github.com/embaudit/embaudit/engine/search"
)

// The limits of a search.
const (
	MostSlices = 8
	// MostRows is the most that it takes.
	MostRows = 1 << 13
	seeds    = 192
	// A slice has at least fewestRows. A ball has at most ballShare of all, and a label or a segment wholeShare.
	fewestRows            = 6
	ballShare, wholeShare = 0.2, 0.5
	// A slice that gains less than this would hardly be confirmed.
	leastGain = 7
	// A ball is narrowed to a label or a segment only if that has so many times the merit.
	narrowing = 1.1
)

// A Sample is the rows that a search sees, in a random order.
type Sample struct {
	Rows
	Wrong []bool
	// Enrichment is how many times as likely an error was to be drawn as another row.
	Enrichment float64
}

// A searcher has the rows that no slice has taken yet.
type searcher struct {
	Sample
	taken        []bool
	rows, errors float64 // that are left
	size         float64 // of the sample, in rows that are not errors
}

// A ball is a centre, with all rows in order of their distance from it.
type ball struct {
	centre []float32
	seed   int
	order  []uint16
}

// Search proposes up to [MostSlices] slices. Each is the best among the rows that those before it leave.
func Search(ctx context.Context, sample Sample) (found []Slice, err error) {
	s := &searcher{Sample: sample, taken: make([]bool, sample.Count)}
	free := make([]int, sample.Count)
	for i := range free {
		free[i], s.size = i, s.size+s.weight(i)
	}
	balls, err := s.balls(ctx, keep(free, func(_, i int) bool { return s.Wrong[i] }))
	for err == nil && len(found) < MostSlices {
		s.rows, s.errors = float64(len(free)), float64(len(keep(free, func(_, i int) bool { return s.Wrong[i] })))
		best, merit := s.best(balls, free)
		if merit == 0 {
			break
		}
		var inside []int
		if inside, err = best.among(ctx, s.Rows, free); err == nil && best.Centre != nil {
			best, inside, err = s.refine(ctx, best, inside, free)
		}
		for _, i := range inside {
			s.taken[i] = true
		}
		found, free = append(found, best), keep(free, func(_, i int) bool { return !s.taken[i] })
	}
	return found, err
}

func (s *searcher) weight(i int) float64 {
	if s.Wrong[i] {
		return 1 / s.Enrichment
	}
	return 1
}

// balls returns those around some errors. Each is centred on the errors among one's nearest rows.
func (s *searcher) balls(ctx context.Context, errors []int) (balls []ball, err error) {
	if errors = errors[:min(len(errors), seeds)]; s.Vectors.Dims == 0 || len(errors) == 0 {
		return nil, nil
	}
	const few, many = 16, 64
	nearest, err := search.Nearest(ctx, s.Vectors.Take(errors), s.Vectors, many)
	centres := gram.Matrix{Dims: s.Vectors.Dims}
	for k, list := range nearest {
		for _, count := range []int{few, many} {
			b := ball{centre: make([]float32, centres.Dims), seed: errors[k]}
			near := keep(search.Indices(list[:min(len(list), count)]), func(_, i int) bool { return s.Wrong[i] && i != b.seed })
			search.SetMean(b.centre, s.Vectors, append(near, b.seed))
			balls, centres.Data = append(balls, b), append(centres.Data, b.centre...)
		}
	}
	for k, dist2 := range search.Distances(ctx, centres, s.Vectors) {
		balls[k].order = ascending(dist2)
	}
	return balls, cmp.Or(err, ctx.Err())
}

// ascending returns the indices of some distances, nearest first.
func ascending(dist2 []float32) []uint16 {
	keys, order := make([]uint64, len(dist2)), make([]uint16, len(dist2))
	for i, d := range dist2 {
		keys[i] = uint64(math.Float32bits(d))<<16 | uint64(i)
	}
	slices.Sort(keys)
	for i, key := range keys {
		order[i] = uint16(key)
	}
	return order
}

// gain rates so many rows with so many errors: half the χ² of their excess. The likelihood
// ratio would rather take in the mildly bad rows around a slice too.
func (s *searcher) gain(rows, errors float64) float64 {
	rate := s.errors / s.rows
	if excess := errors - rate*rows; excess > 0 && rows >= fewestRows {
		return excess * excess / (2 * rows * rate * (1 - rate))
	}
	return 0
}

// merit chooses among the slices that gain enough. It leans to a worse one over a larger one, which would mix several kinds.
func (s *searcher) merit(rows, errors float64) float64 {
	if gain := s.gain(rows, errors); gain >= leastGain {
		return gain * math.Sqrt(errors/rows-s.errors/s.rows)
	}
	return 0
}

// best returns the slice with most merit: a label, a segment or a ball, or a ball within either.
func (s *searcher) best(balls []ball, free []int) (best Slice, most float64) {
	for kind, names := range [][]string{s.Labels, s.Segments} {
		type tally struct{ rows, errors, size float64 }
		tallies := map[string]tally{}
		for k := 0; k < len(free) && names != nil; k++ {
			t := tallies[names[free[k]]]
			tallies[names[free[k]]] = tally{t.rows + 1, t.errors + count(s.Wrong[free[k]]), t.size + s.weight(free[k])}
		}
		for _, name := range slices.Sorted(maps.Keys(tallies)) {
			if t := tallies[name]; name != "" && t.size <= wholeShare*s.size && s.merit(t.rows, t.errors) > most {
				best, most = []Slice{{Label: name}, {Segment: name}}[kind], s.merit(t.rows, t.errors)
			}
		}
	}
	for _, b := range balls {
		options := []Slice{{}}
		if s.Labels != nil {
			options = append(options, Slice{Label: s.Labels[b.seed]})
		}
		if s.Segments != nil {
			options = append(options, Slice{Segment: s.Segments[b.seed]})
		}
		for k, option := range options {
			if merit, edge := s.cut(option, b.order); merit > most && (k == 0 || merit > narrowing*most) {
				var radius2 [1]float32
				gram.Distances(b.centre, s.Vectors.Slice(edge, edge+1), radius2[:])
				option.Centre, option.Radius2 = b.centre, radius2[0]
				best, most = option, merit
			}
		}
	}
	return best, most
}

// cut returns the most merit that the first rows of an order have, of those that are free and admitted, and the last of them.
func (s *searcher) cut(within Slice, order []uint16) (most float64, edge int) {
	var rows, errors, size float64
	for _, index := range order {
		i := int(index)
		if s.taken[i] {
			continue
		}
		if size += s.weight(i); size > ballShare*s.size {
			break
		}
		if !within.admits(s.Rows, i) {
			continue
		}
		if rows, errors = rows+1, errors+count(s.Wrong[i]); s.Wrong[i] && s.merit(rows, errors) > most {
			most, edge = s.merit(rows, errors), i
		}
	}
	return most, edge
}

func count(wrong bool) float64 {
	if wrong {
		return 1
	}
	return 0
}
