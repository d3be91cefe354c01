package search

import (
	"slices"
	"testing"

	"github.com/embaudit/embaudit/engine/gram"
	"github.com/embaudit/embaudit/engine/internal/simd/simdtest"
)

func TestKMeansMatchesLloydsAlgorithm(t *testing.T) {
	const k, dims, rounds = 6, 19, 3
	rows := blobs(4, 500, dims)
	// No row is ever nearest to the last centre.
	start := gram.Matrix{Data: slices.Concat(rows.Slice(0, k-1).Data, slices.Repeat([]float32{1e4}, dims)), Dims: dims}
	want := gram.Matrix{Data: slices.Clone(start.Data), Dims: dims}
	assign := func() [][]int {
		cells := make([][]int, k)
		for i := range rows.Len() {
			c := ranking(rows.Row(i), want)[0].Index
			cells[c] = append(cells[c], i)
		}
		return cells
	}
	for range rounds {
		for c, cell := range assign()[:k-1] {
			for d := range dims {
				var sum float64
				for _, i := range cell {
					sum += float64(rows.Row(i)[d])
				}
				want.Row(c)[d] = float32(sum / float64(len(cell)))
			}
		}
	}
	simdtest.EachPath(t, func(t *testing.T) {
		got, err := KMeans(t.Context(), start, rows, rounds)
		if err != nil || naiveDistance(got.Data, want.Data) > 1e-10 {
			t.Fatalf("the centres are %v, want %v: %v", got, want, err)
		}
		if cells, err := Assign(t.Context(), got, rows); err != nil || !slices.EqualFunc(cells, assign(), slices.Equal) {
			t.Errorf("the cells are %v, want %v: %v", cells, assign(), err)
		}
	})
}
