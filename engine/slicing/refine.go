package slicing

import (
	"cmp"
	"context"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/embaudit/embaudit/engine/gram"
	"github.com/embaudit/embaudit/engine/internal/ridge"
	"github.com/embaudit/embaudit/engine/search"
)

const (
	refinements = 2
	// MostSupports bounds the rows of a regression, which takes four times as many as the slice has.
	MostSupports   = 320
	fewestSupports = 200
	penalty        = 2
)

// refine lets a ball follow the shape of its errors, by a kernel ridge regression on the rows around
// it. A ball with too many rows for that stays as it is. It returns the slice's rows too.
func (s *searcher) refine(ctx context.Context, slice Slice, inside, free []int) (Slice, []int, error) {
	pool := keep(free, func(_, i int) bool { return slice.admits(s.Rows, i) })
	dist2 := make([]float32, s.Count)
	for range refinements {
		if 2*len(inside) > MostSupports {
			break
		}
		next := Slice{Label: slice.Label, Segment: slice.Segment, Centre: make([]float32, s.Vectors.Dims)}
		search.SetMean(next.Centre, s.Vectors, keep(inside, func(_, i int) bool { return s.Wrong[i] }))
		gram.Distances(next.Centre, s.Vectors, dist2)
		slices.SortStableFunc(pool, func(a, b int) int { return cmp.Compare(dist2[a], dist2[b]) })
		near := pool[:min(max(4*len(inside), fewestSupports), MostSupports, len(pool))]
		var spread float64
		for _, i := range near {
			spread += float64(dist2[i]) / float64(len(near))
		}
		if !(spread > 1e-30) {
			break
		}
		next.Radius2, next.Kernel, next.Supports = dist2[near[len(near)-1]], gram.Kernel{Gamma: 0.5 / spread}, s.Vectors.Take(near)
		excess := make([]float64, len(near))
		for k, i := range near {
			excess[k] = count(s.Wrong[i]) - s.errors/s.rows
		}
		var predicted []float64
		next.Weights, predicted = ridge.Fit(next.Kernel, next.Supports, excess, penalty)
		if next.Least = s.threshold(near, predicted); math.IsNaN(next.Least) {
			break
		}
		rows := keep(near, func(k, _ int) bool { return predicted[k] > next.Least })
		if !slices.ContainsFunc(rows, func(i int) bool { return s.Wrong[i] }) {
			break
		}
		slice, inside = next, rows
	}
	inside, err := slice.among(ctx, s.Rows, free)
	return slice, inside, err
}

// threshold returns the prediction above which the rows gain most, or NaN if none gain. It is the mean of
// all cuts, each weighted by its odds, since the best alone would follow a few rows' luck.
func (s *searcher) threshold(near []int, predicted []float64) float64 {
	sorted, order := slices.Clone(predicted), make([]int, len(predicted))
	floats.ArgsortStable(sorted, order)
	var gains, cuts []float64
	var errors float64
	for k, i := range slices.Backward(order) {
		errors += count(s.Wrong[near[i]])
		if gain := s.gain(float64(len(order)-k), errors); gain > 0 {
			gains, cuts = append(gains, gain), append(cuts, (sorted[k]+sorted[max(k-1, 0)])/2)
		}
	}
	if gains == nil {
		return math.NaN()
	}
	var mean float64
	for k, total := 0, floats.LogSumExp(gains); k < len(gains); k++ {
		mean += cuts[k] * math.Exp(gains[k]-total)
	}
	return mean
}
