package search_test

import (
	"math"
	"testing"

	"github.com/embaudit/embaudit/engine/gram"
	"github.com/embaudit/embaudit/engine/search"
	"github.com/embaudit/embaudit/internal/testenv"
)

func TestAnIndexFindsWhatAPlainSearchDoes(t *testing.T) {
	const stored, asked, dims = 1200, 100, 16
	values, _ := testenv.Blobs(3, stored+asked, dims, 40)
	all := gram.Matrix{Data: values, Dims: dims}
	rows, queries := all.Slice(0, stored), all.Slice(stored, all.Len())
	for exact, mostMissed := range map[bool]int{true: 0, false: asked / 20} {
		index, err := search.NewIndex(t.Context(), rows, exact)
		if err != nil {
			t.Fatal(err)
		}
		nearest, err := index.Nearest(t.Context(), queries)
		missed := asked - len(nearest)
		for i, got := range nearest {
			want := math.Inf(1)
			for j := range stored {
				var dist2 float64
				for d, v := range rows.Row(j) {
					gap := float64(v - queries.Row(i)[d])
					dist2 += gap * gap
				}
				want = min(want, dist2)
			}
			if math.Abs(float64(got.Dist2)/want-1) > 1e-3 {
				missed++
			}
		}
		if err != nil || missed > mostMissed {
			t.Errorf("exact %v: %d are missed, or %v", exact, missed, err)
		}
	}
}
