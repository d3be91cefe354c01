package search

import (
	"math"
	"testing"

	"github.com/embaudit/embaudit/engine/compact"
	"github.com/embaudit/embaudit/engine/gram"
	"github.com/embaudit/embaudit/engine/internal/simd/simdtest"
)

func TestGroupsFindTheNearestOfEach(t *testing.T) {
	for _, c := range []struct {
		starts        []int32
		queries, dims int
		offset        float32 // so far out that dot products and bytes would lose the distances
		compact       bool
	}{
		{[]int32{0, 1}, 1, 1, 0, false},
		{[]int32{0, 1, 2, 9}, 33, 3, 0, false},
		{[]int32{0, 19, 80, 150}, 470, 17, 0, false},
		{[]int32{0, 19, 80, 150}, 70, 17, 3000, false},
		{[]int32{0, 19, 80, 150}, 470, 64, 0, true},
		{[]int32{0, 19, 80, 150}, 70, 64, 3000, true},
	} {
		n := int(c.starts[len(c.starts)-1])
		all := blobs(1, n+c.queries, c.dims)
		for i := range all.Data {
			all.Data[i] += c.offset
		}
		rows := gram.Matrix{Data: simdtest.Guarded(t, all.Slice(0, n).Data), Dims: c.dims}
		queries := gram.Matrix{Data: simdtest.Guarded(t, all.Data[n*c.dims:]), Dims: c.dims}
		indices := make([]int32, n)
		for i := range indices {
			indices[i] = int32(1000 + i)
		}
		simdtest.EachPath(t, func(t *testing.T) {
			// The oracle meets the vectors that the search should be using.
			var rounded *compact.Rows
			usedRows, usedQueries := rows, queries
			if c.compact {
				if rounded = new(compact.Round(nil, queries)); c.offset == 0 {
					usedRows, usedQueries = compact.Round(nil, rows).Vectors(), rounded.Vectors()
				}
			}
			g, visited := NewGroups(rows, indices, c.starts, float32(c.dims)), 0
			err := g.Nearest(t.Context(), queries, rounded, func(query int, nearest []Neighbour) {
				if visited++; query != visited-1 || len(nearest) != g.Len() {
					t.Fatalf("%+v: visit %d is to query %d, with %d groups", c, visited, query, len(nearest))
				}
				for group, got := range nearest {
					x, row, from, to := usedQueries.Row(query), got.Index-1000, c.starts[group], c.starts[group+1]
					least := float64(ranking(x, usedRows.Slice(int(from), int(to)))[0].Dist2)
					own := math.Inf(1)
					if from <= row && row < to {
						own = naiveDistance(x, usedRows.Row(int(row)))
					}
					if !near(own, least, 1e-4) || !near(float64(got.Dist2), least, 1e-4) {
						t.Fatalf("%+v: query %d, group %d: got %+v at %v, and the nearest lies at %v", c, query, group, got, own, least)
					}
				}
			})
			if err != nil || visited != c.queries {
				t.Errorf("%+v: visited %d queries: %v", c, visited, err)
			}
		})
	}
}
