package drift

import (
	"context"
	"slices"

	"github.com/embaudit/embaudit/engine/gram"
	"github.com/embaudit/embaudit/engine/internal/ridge"
)

const (
	growths                  = 4
	newSupports, oldSupports = 256, 512
	growthPenalty            = 0.3
	// leastNew is under a half, since the points at a new kind's edge are not yet among its supports.
	leastNew = 0.4
	// At most this share of the points that it takes in are expected to be of old kinds.
	mostOld = 0.05
)

// grow extends the regions to the rest of the new points' kinds. The balls stop at the first of the baseline's
// points, which is well inside a kind that borders on an old one. So a regression learns to tell the new
// points from the baseline's nearest, and those that it takes for new join them.
func (p *pool) grow(ctx context.Context, r *Regions, fresh []int) error {
	old := slices.DeleteFunc(count(p.points.Len()), p.onlyTonight)
	oldPoints, sums := p.points.Take(old), make([]float64, p.points.Len())
	for round := 0; round < growths && len(fresh) > 0 && len(old) > 0; round++ {
		supports, dist2 := slices.Clone(fresh[:min(len(fresh), newSupports)]), make([]float32, len(old))
		targets := slices.Repeat([]float64{1}, len(supports))
		if err := gram.Nearest(ctx, p.points.Take(supports), oldPoints, make([]int32, len(old)), dist2); err != nil {
			return err
		}
		for _, k := range ascending(dist2)[:min(len(old), oldSupports)] {
			supports, targets = append(supports, old[k]), append(targets, 0)
		}
		rows := p.points.Take(supports)
		gamma, ok := gram.MedianGamma(rows)
		if !ok {
			break
		}
		var leftOut []float64
		r.Kernel, r.Supports = gram.Kernel{Gamma: gamma}, rows
		r.Weights, leftOut = ridge.Fit(r.Kernel, rows, targets, growthPenalty)
		if err := r.Kernel.WeightedSums(ctx, rows, r.Weights, p.points, sums); err != nil {
			return err
		}
		for k, i := range supports {
			sums[i] = leftOut[k]
		}
		r.Least = p.threshold(sums)
		fresh = slices.DeleteFunc(count(len(sums)), func(i int) bool { return sums[i] <= r.Least || !p.onlyTonight(i) })
	}
	return nil
}

// threshold returns the least prediction from which points count as new. The baseline's above it show how many of tonight's are old.
func (p *pool) threshold(sums []float64) float64 {
	odds := float64(p.sampled(tonight)) / float64(p.sampled(baseline))
	least := max(slices.Max(sums), leastNew)
	var fresh, old float64
	for _, i := range slices.Backward(ascending(sums)) {
		if sums[i] <= leastNew {
			break
		}
		if p.onlyTonight(i) {
			fresh++
		} else {
			old += odds
		}
		if old <= mostOld*fresh {
			least = max(sums[i]-1e-6, leastNew)
		}
	}
	return least
}
