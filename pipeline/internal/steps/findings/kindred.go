package findings

import (
	"context"
	"math"
	"slices"

	"github.com/embaudit/embaudit/engine/gram"
	"github.com/embaudit/embaudit/engine/search"
	"github.com/embaudit/embaudit/pipeline/internal/steps/neighbours"
)

// raiseKindred moves the scores of a batch's rows towards the fence where they stray from the stored rows in
// one direction, as rows of a new kind do. So those rank before rows that are only unusual. No score crosses the fence.
func raiseKindred(ctx context.Context, rows []judgement, vectors gram.Matrix, vertices []neighbours.Vertex, fence float32) {
	const (
		compared = 256 // of the stored rows, which show what is usual
		gain     = 5
	)
	stored := len(vertices) - len(rows)
	old := strayings(vectors, vertices, 0, min(stored, compared))
	var usual, apart []float32
	for i, dist2 := range search.Distances(ctx, old, old) {
		usual, apart = append(usual, vertices[i].Node.Distance), append(apart, dist2[:i]...)
	}
	if ctx.Err() != nil {
		return
	}
	slices.Sort(usual)
	slices.Sort(apart)
	// By chance, every other row has one whose direction is this near to its own.
	median, chance := quantile(usual, 0.5), quantile(apart, 0.5/float64(len(rows)))
	if chance <= 0 || fence <= median {
		return
	}

	now := strayings(vectors, vertices, stored, len(vertices))
	for i, dist2 := range search.Distances(ctx, now, now) {
		support := []float32{0, 0}
		for j, d := range dist2 {
			if j != i { // an ordinary row gives none
				unusual := 3 * (vertices[stored+j].Node.Distance - median) / (fence - median)
				support = append(support, max(1-d/chance, 0)*min(max(unusual, 0), 1))
			}
		}
		slices.Sort(support)
		best := (support[len(support)-1] + support[len(support)-2]) / 2
		rows[i].Outlier += max(fence-rows[i].Outlier, 0) * 0.99 * float32(math.Tanh(float64(gain*best)))
	}
}

// strayings returns the unit vectors to some rows from the means of their neighbours.
func strayings(vectors gram.Matrix, vertices []neighbours.Vertex, from, to int) gram.Matrix {
	const nearest = 16
	all := gram.Matrix{Data: make([]float32, (to-from)*vectors.Dims), Dims: vectors.Dims}
	for i, v := range vertices[from:to] {
		var near []int
		for _, e := range v.List[:min(len(v.List), nearest)] {
			near = append(near, int(e.Row))
		}
		x, norm2 := all.Row(i), float32(math.SmallestNonzeroFloat32)
		search.SetMean(x, vectors, near)
		for d, own := range vectors.Row(from + i) {
			x[d] = own - x[d]
			norm2 += x[d] * x[d]
		}
		for d := range x {
			x[d] /= float32(math.Sqrt(float64(norm2)))
		}
	}
	return all
}
