package search

import (
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/embaudit/embaudit/engine/gram"
)

func normal(seed uint64, rows, dims int) gram.Matrix {
	rng, m := rand.New(rand.NewPCG(seed, 0)), gram.Matrix{Data: make([]float32, rows*dims), Dims: dims}
	for i := range m.Data {
		m.Data[i] = float32(rng.NormFloat64())
	}
	return m
}

// firsts returns the row that each is linked to, or its own.
func firsts(s Scale, rows gram.Matrix) []int64 {
	first := make([]int64, rows.Len())
	for i := range first {
		first[i] = int64(i)
	}
	Link(s.Marks(rows, slices.Clone(first)), func(row, to uint64) { first[row] = min(first[row], int64(to)) })
	return first
}

func TestCopiesAreLinkedWithinTheRadius(t *testing.T) {
	const n, dims = 2000, 40
	s := Measure(normal(1, spacingRows, dims), nil, 2*n)
	for _, c := range []struct {
		radii       float32
		least, most int
	}{{0, n, n}, {0.01, n, n}, {0.3, n - 4, n}, {3, 0, 2}, {10, 0, 0}} {
		rows, noise := normal(2, 2*n, dims), normal(3, n, dims)
		for i, x := range noise.Data {
			rows.Data[n*dims+i] = rows.Data[i] + x*c.radii*s.CopyRadius/float32(math.Sqrt(dims))
		}
		linked := 0
		for row, first := range firsts(s, rows) {
			if first == int64(row-n) {
				linked++
			} else if first != int64(row) {
				t.Fatalf("row %d is linked to %d", row, first)
			}
		}
		if linked < c.least || linked > c.most {
			t.Errorf("%v radii apart, %d of %d pairs are linked", c.radii, linked, n)
		}
	}
}

func TestEqualRowsAreLinkedInACrowdedBox(t *testing.T) {
	const n = 5 * mostFirsts
	rows := normal(4, n, 64)
	rows.Data = append(rows.Data, rows.Data...)
	first := firsts(Scale{CopyRadius: 3.2}, rows) // rows lie 11 apart
	for row := range n {
		if first[n+row] != first[row] {
			t.Fatalf("row %d is linked to %d, and its copy to %d", row, first[row], first[n+row])
		}
	}
}

func TestIndependentRowsAreRarelyCopiesOrTwins(t *testing.T) {
	const n = 3000
	flat := gram.Matrix{Data: make([]float32, n*64), Dims: 64} // 3 dimensions among 64
	for i, x := range normal(5, n, 3).Data {
		flat.Data[i/3*64+i%3] = x
	}
	sparse := gram.Matrix{Data: make([]float32, 600*600), Dims: 600}
	for i := range sparse.Len() {
		sparse.Row(i)[i] = 1
	}
	for _, rows := range []gram.Matrix{normal(6, n, 1), normal(6, n, 2), normal(6, n, 5), normal(6, n, 12), normal(6, n, 40), flat, sparse} {
		s, twinned := Measure(rows, nil, int64(rows.Len())), 0
		for i, first := range firsts(s, rows) {
			if first != int64(i) && !slices.Equal(rows.Row(i), rows.Row(int(first))) {
				t.Errorf("%d dimensions: row %d is a copy of %d", rows.Dims, i, first)
			}
		}
		for _, list := range nearestOthers(rows, 16) {
			var dist2 []float32
			for _, neighbour := range list {
				dist2 = append(dist2, neighbour.Dist2)
			}
			if twins, _ := s.Twins(dist2); twins > 0 {
				twinned++
			}
		}
		if twinned > n/50 {
			t.Errorf("%d dimensions: %d of %d rows have a twin", rows.Dims, twinned, rows.Len())
		}
	}
}

func TestTwinsAreCountedFromBeyondThem(t *testing.T) {
	s := Scale{NearRatio: 0.6, MostTwins: mostTwins}
	for _, want := range []int{0, 1, 9, 20, 100} {
		dist2 := slices.Concat(slices.Repeat([]float32{0.3}, want), slices.Repeat([]float32{1}, TwinDepth-want))
		if got, reach2 := s.Twins(dist2); got != want || !near(float64(reach2), 0.36, 1e-6) {
			t.Errorf("%d twins within %v, want %d within 0.36", got, reach2, want)
		}
	}
}
