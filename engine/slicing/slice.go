package slicing

import (
	"context"

	"github.com/embaudit/embaudit/engine/gram"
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
	for k, s := range slices {
		inside, err := s.among(ctx, rows, free)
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
	some = keep(some, func(_, i int) bool { return s.admits(rows, i) })
	if s.Centre == nil {
		return some, nil
	}
	var dist2 [1]float32
	some = keep(some, func(_, i int) bool {
		gram.Distances(s.Centre, rows.Vectors.Slice(i, i+1), dist2[:])
		return dist2[0] <= s.Radius2
	})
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
