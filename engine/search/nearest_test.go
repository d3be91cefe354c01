package search

import (
	"context"
	"errors"
	"slices"
	"testing"

	"github.com/embaudit/embaudit/engine/gram"
	"github.com/embaudit/embaudit/engine/internal/simd/simdtest"
)

func TestExactSearchesMatchTheRankingTiesIncluded(t *testing.T) {
	for _, c := range []struct{ queries, rows, dims, k int }{
		{0, 5, 3, 2}, {3, 0, 3, 2}, {1, 1, 1, 1}, {7, 3, 2, 5}, {33, 70, 17, 4}, {5, 300, 530, 96},
		{35, 9000, 5, 10}, // several rounds of queries, and stretches of rows
	} {
		queries, rows := lattice(1, c.queries, c.dims), lattice(2, c.rows, c.dims)
		want := make([][]Neighbour, c.queries)
		for i := range want {
			want[i] = ranking(queries.Row(i), rows)
		}
		rows.Data = simdtest.Guarded(t, rows.Data)
		simdtest.EachPath(t, func(t *testing.T) {
			nearest, err := Nearest(t.Context(), queries, rows, c.k)
			if err != nil || len(nearest) != c.queries {
				t.Fatalf("%+v: %d answers: %v", c, len(nearest), err)
			}
			for i, all := range want {
				if top := all[:min(c.k, c.rows)]; !slices.Equal(nearest[i], top) {
					t.Fatalf("%+v: query %d has the nearest %v, want %v", c, i, nearest[i], top)
				}
				radius2 := float32(c.dims)
				inside := slices.DeleteFunc(slices.Clone(all), func(n Neighbour) bool { return n.Dist2 > radius2 })
				slices.SortFunc(inside, func(a, b Neighbour) int { return int(a.Index - b.Index) })
				if got := Within(queries.Row(i), rows, radius2); !slices.Equal(got, inside) {
					t.Fatalf("%+v: query %d has %v within %v, want %v", c, i, got, radius2, inside)
				}
			}
		})
	}
}

func TestNearestOthersMatchTheRanking(t *testing.T) {
	for _, n := range []int{0, 1, 3, 32, 33, 101} {
		rows := lattice(3, n, 4)
		for i, got := range nearestOthers(rows, 3) {
			want := slices.DeleteFunc(ranking(rows.Row(i), rows), func(n Neighbour) bool { return int(n.Index) == i })
			if want = want[:min(len(want), 3)]; !slices.Equal(got, want) {
				t.Fatalf("row %d of %d has %v, want %v", i, n, got, want)
			}
		}
	}
}

func TestSearchesEndWithTheirContext(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	x := blobs(1, 10, 3)
	_, nearest := Nearest(ctx, x, x, 1)
	_, kMeans := KMeans(ctx, x.Slice(0, 2), x, 1)
	for name, err := range map[string]error{"Nearest": nearest, "KMeans": kMeans} {
		if !errors.Is(err, context.Canceled) {
			t.Errorf("%s: %v", name, err)
		}
	}
}

func BenchmarkSearch(b *testing.B) {
	x := blobs(1, 4096, 384)
	pairs := func(name string, count int, search func(gram.Matrix)) {
		b.Run(name, func(b *testing.B) {
			for b.Loop() {
				search(x)
			}
			b.ReportMetric(float64(b.Elapsed().Nanoseconds())/float64(b.N*count), "ns/pair")
		})
	}
	pairs("Nearest", 768*4096, func(x gram.Matrix) { _, _ = Nearest(b.Context(), x.Slice(0, 768), x, 16) })
	pairs("Spacing", spacingRows*(spacingRows-1)/2, func(x gram.Matrix) { Spacing(x, nil) })
}
