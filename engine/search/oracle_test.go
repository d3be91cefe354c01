package search

import (
	"cmp"
	"math"
	"math/rand/v2"
	"slices"

	"github.com/embaudit/embaudit/engine/gram"
	"github.com/embaudit/embaudit/internal/testenv"
)

func blobs(seed uint64, rows, dims int) gram.Matrix {
	values, _ := testenv.Blobs(seed, rows, dims, 3)
	return gram.Matrix{Data: values, Dims: dims}
}

// lattice has small whole coordinates, so distances are exact in float32 and many tie.
func lattice(seed uint64, rows, dims int) gram.Matrix {
	rng, m := rand.New(rand.NewPCG(seed, 0)), gram.Matrix{Data: make([]float32, rows*dims), Dims: dims}
	for i := range m.Data {
		m.Data[i] = float32(1000 + rng.IntN(3))
	}
	return m
}

func naiveDistance(a, b []float32) (dist2 float64) {
	for d := range a {
		diff := float64(a[d]) - float64(b[d])
		dist2 += diff * diff
	}
	return dist2
}

// ranking is all the rows by their distance from x, and then by index.
func ranking(x []float32, rows gram.Matrix) []Neighbour {
	all := make([]Neighbour, rows.Len())
	for i := range all {
		all[i] = Neighbour{int32(i), float32(naiveDistance(x, rows.Row(i)))}
	}
	slices.SortStableFunc(all, func(a, b Neighbour) int { return cmp.Compare(a.Dist2, b.Dist2) })
	return all
}

func near(got, want, tolerance float64) bool { return math.Abs(got-want) <= tolerance*(1+want) }
