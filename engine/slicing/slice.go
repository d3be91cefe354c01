package slicing

import (
	"context"

	"github.com/embaudit/embaudit/engine/gram"
	"github.com/embaudit/embaudit/engine/search"
)

// Rows are some of a table's. Their vectors are centred, and may have no dimensions.
type Rows struct {
	Count   int
	Vectors gram.Matrix
	// Labels and Segments are nil if the table has none.
	Labels, Segments []string
}

// A Slice is the rows that meet all of its conditions. One with a zero value holds for any row.
type Slice struct {
	Label, Segment string
	// The rows lie in this ball.
	Centre  []float32
	Radius2 float32
	// And the weighted sum of their kernel values with the supports is over Least.
	Kernel   gram.Kernel
	Supports gram.Matrix
	Weights  []float64
	Least    float64
}

// None stands for no slice.
const None = -1

// Assign returns the index of the first slice that each row is in, or [None].
func Assign(ctx context.Context, slices []Slice, rows Rows) ([]int, error) {
	assigned, free := make([]int, rows.Count), make([]int, rows.Count)
	for i := range assigned {
		assigned[i], free[i] = None, i
	}
	centres := gram.Matrix{Data: make([]float32, len(slices)*rows.Vectors.Dims), Dims: rows.Vectors.Dims}
	for k, s := range slices {
		copy(centres.Row(k), s.Centre)
	}
	dist2 := make([][]float32, len(slices)) // from one reading of the rows
	for k, all := range search.Distances(ctx, centres, rows.Vectors) {
		dist2[k] = append(dist2[k], all...)
	}
	if err := ctx.Err(); err != nil {
		return nil, err
	}
	for k, s := range slices {
		inside, err := s.amongAt(ctx, rows, free, func(i int) float32 { return dist2[k][i] })
		if err != nil {
			return nil, err
		}
		for _, i := range inside {
			assigned[i] = k
		}
		free = keep(free, func(_, i int) bool { return assigned[i] == None })
	}
	return assigned, nil
}

// among returns those of some rows that are in the slice.
func (s Slice) among(ctx context.Context, rows Rows, some []int) ([]int, error) {
	return s.amongAt(ctx, rows, some, func(i int) float32 { return gram.Dist2(s.Centre, rows.Vectors.Row(i)) })
}

// amongAt is among for rows whose squared distances to the centre are known.
func (s Slice) amongAt(ctx context.Context, rows Rows, some []int, dist2 func(row int) float32) ([]int, error) {
	some = keep(some, func(_, i int) bool { return (s.Centre == nil || dist2(i) <= s.Radius2) && s.admits(rows, i) })
	if s.Weights == nil || some == nil {
		return some, nil
	}
	sums := make([]float64, len(some))
	err := s.Kernel.WeightedSums(ctx, s.Supports, s.Weights, rows.Vectors.Take(some), sums)
	return keep(some, func(k, _ int) bool { return sums[k] > s.Least }), err
}

// admits reports whether a row has the slice's label and segment.
func (s Slice) admits(rows Rows, i int) bool {
	return (s.Label == "" || s.Label == rows.Labels[i]) && (s.Segment == "" || s.Segment == rows.Segments[i])
}

func keep(rows []int, wanted func(k, row int) bool) (kept []int) {
	for k, row := range rows {
		if wanted(k, row) {
			kept = append(kept, row)
		}
	}
	return kept
}
