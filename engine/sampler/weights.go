package sampler

import (
	"math"
	"math/rand/v2"
	"slices"

	"github.com/embaudit/embaudit/engine/internal/nearby"
	"github.com/embaudit/embaudit/engine/internal/order"
	"github.com/embaudit/embaudit/engine/internal/simd"
	"github.com/embaudit/embaudit/engine/internal/simd/lanes"
)

// blockRows rows are summed at a time: few enough for float32, and for the cache.
const blockRows = 512

// A neighbourhood draws rows by their distance from the values conditioned on.
type neighbourhood struct {
	nearby.Rows
	running []float64 // sums of the weights, for draws
}

func newNeighbourhood(rows int) *neighbourhood { return &neighbourhood{Rows: nearby.New(rows)} }

// draws returns a function that draws rows, each with a probability in proportion
// to its weight. It is valid until the next call.
func (n *neighbourhood) draws(rng *rand.Rand) func() int {
	n.running = slices.Grow(n.running[:0], len(n.Weights))[:len(n.Weights)]
	running, sum := n.running, 0.0
	for i, w := range n.Weights {
		sum += float64(w)
		running[i] = sum
	}
	var rows [order.Batch]int
	next := len(rows)
	return func() int {
		if next == len(rows) {
			var shares [order.Batch]float64
			for i := range shares {
				shares[i] = sum * rng.Float64()
			}
			rows, next = order.SearchBatch(running[:len(running)-1], &shares), 0
		}
		next++
		return rows[next-1]
	}
}

// drawOne is for weights that serve a single draw.
func (n *neighbourhood) drawOne(rng *rand.Rand) int {
	left, i := float32(n.Total*rng.Float64()), 0
	for ; i+blockRows < len(n.Weights); i += blockRows {
		sum := lanes.Dot(ones, n.Weights[i:])
		if left < sum {
			break
		}
		left -= sum
	}
	for ; i < len(n.Weights)-1 && left >= n.Weights[i]; i++ {
		left -= n.Weights[i]
	}
	return i
}

// covariance returns the weighted sums of products of the columns about their
// weighted means, as a lower triangle.
func (n *neighbourhood) covariance(columns [][]float32) [][]float64 {
	q := len(columns)
	means := make([]float32, q)
	for c, column := range columns {
		means[c] = lanes.Dot(n.Weights, column) / float32(n.Total)
	}
	moments, buffers := matrix[float64](q, q), matrix[float32](2*q, blockRows)
	centred, weighted := buffers[:q], buffers[q:]
	for lo := 0; lo < len(n.Weights); lo += blockRows {
		rows := min(blockRows, len(n.Weights)-lo)
		for c, column := range columns {
			centred[c], weighted[c] = centred[c][:rows], weighted[c][:rows]
			copy(centred[c], column[lo:])
			lanes.AddScaled(centred[c], ones, -means[c])
			simd.Multiply(weighted[c], centred[c], n.Weights[lo:])
		}
		lanes.AddDots(moments, weighted, centred)
	}
	return moments
}

var ones = slices.Repeat([]float32{1}, blockRows)

// scott is Scott's rule: the standard deviation of a density estimate's noise,
// as a share of the data's, in q dimensions.
func scott(neff float64, q int) float64 { return math.Pow(neff, -1/float64(q+4)) }

// capped returns the effective sample size: 2,000 for a neff of 0, and at most half the rows.
func capped(neff float64, rows int) float64 {
	if !(neff > 0) {
		neff = 2000
	}
	return max(min(neff, float64(rows)/2), 1)
}
