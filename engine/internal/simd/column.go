package simd

import "math"

// lastLanes holds masks: a vector that ends n elements past the
// middle is 1 in its last n lanes and 0 before.
var lastLanes = [2]splat{1: {1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1}} //nolint:unused // the assembly reads it

// Distances sets dist2[j] to the squared distance from x to row j of the
// row-major rows. A row's result does not depend on its position, or on which
// of the two vectors is x.
func Distances(x, rows, dist2 []float32) {
	k := current()
	if len(x) < k.lanes {
		k = &twins
	}
	k.distances(x, rows[:len(x)*len(dist2)], dist2)
}

// Column sets out[j] to the kernel value of x and row j, with the guarantees of
// [Distances].
func (d *Decay) Column(x, rows, out []float32) {
	Distances(x, rows, out)
	d.Apply(out)
}

// Apply turns squared distances into kernel values.
func (d *Decay) Apply(values []float32) { current().exp(d, values) }

// Accumulate adds values, which are not negative, to sums and returns the
// largest of them.
func Accumulate(sums []float64, values []float32) float32 {
	k := current()
	sums = sums[:len(values)]
	n := len(values) &^ (k.lanes - 1)
	return max(k.accumulate(sums[:n], values[:n]), accumulateGo(sums[n:], values[n:]))
}

// Gain is w·mean - sum, rounded as [MaxGain] rounds it.
func Gain(mean, sum, w float64) float64 { return float64(w*mean) - sum }

// MaxGain returns the largest [Gain] that is not NaN, or -Inf if there is none.
func MaxGain(means, sums []float64, w float64) float64 {
	k := current()
	sums = sums[:len(means)]
	n := len(means) &^ (k.lanes - 1)
	return maxGainGo(means[n:], sums[n:], w, k.maxGain(means[:n], sums[:n], w, math.Inf(-1)))
}
