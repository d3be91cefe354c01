package sampler

import (
	"math"
	"math/rand/v2"
	"slices"

	"github.com/embaudit/embaudit/engine/internal/order"
	"github.com/embaudit/embaudit/engine/internal/simd/lanes"
)

// A neighbourhood weights each row by 2^(-rate·d²), where d is its distance from
// the values conditioned on. The nearest row weighs 1.
type neighbourhood struct {
	squares []float32 // d² of each row
	weights []float32
	total   float64
	size    float64   // the effective sample size, (Σw)²/Σw²
	running []float64 // sums of the weights, for draws
}

func newNeighbourhood(rows int) *neighbourhood {
	return &neighbourhood{squares: make([]float32, rows), weights: make([]float32, rows)}
}

func (n *neighbourhood) weigh(nearest float32, rate float64) {
	sum, squares := lanes.Decay(n.weights, n.squares, nearest, float32(rate))
	n.total, n.size = float64(sum), float64(sum)*float64(sum)/float64(squares)
}

// steepest is the log of a rate at which only the nearest rows have weight.
const steepest = 69

// solve weights the rows for an effective sample size within 0.5% of neff, and
// returns the rate. If more rows than that tie for nearest, it weights those.
func (n *neighbourhood) solve(neff, guess float64) (rate float64) {
	nearest := lanes.Min(n.squares)
	// The log of the size falls nearly straight with the log of the rate, which
	// suits the secant method. A bracket catches it where ties make steps.
	low, high := -float64(steepest), float64(steepest)
	x, slope := math.Log(guess), -1.0
	var lastX, lastExcess float64
	for turn := range 64 {
		rate = math.Exp(x)
		n.weigh(nearest, rate)
		excess := math.Log(n.size / neff)
		if excess > 0 {
			low = x
		} else {
			high = x
		}
		if math.Abs(excess) < 0.005 || high-low < 1e-3 {
			break
		}
		if turn > 0 {
			slope = (excess - lastExcess) / (x - lastX)
		}
		lastX, lastExcess = x, excess
		reach := float64(2 + 2*turn)
		x += min(max(-excess/min(slope, -1e-9), -reach), reach)
		if !(low < x && x < high) {
			x = (low + high) / 2
		}
	}
	return rate
}

// draws returns a function that draws rows, each with a probability in proportion
// to its weight. It is valid until the next call.
func (n *neighbourhood) draws(rng *rand.Rand) func() int {
	n.running = slices.Grow(n.running[:0], len(n.weights))[:len(n.weights)]
	running, sum := n.running, 0.0
	for i, w := range n.weights {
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
	left, i := float32(n.total*rng.Float64()), 0
	for ; i+blockRows < len(n.weights); i += blockRows {
		sum := lanes.Dot(ones[:], n.weights[i:])
		if left < sum {
			break
		}
		left -= sum
	}
	for ; i < len(n.weights)-1 && left >= n.weights[i]; i++ {
		left -= n.weights[i]
	}
	return i
}

// covariance returns the weighted sums of products of the columns about their
// weighted means, as a lower triangle.
func (n *neighbourhood) covariance(columns [][]float32) [][]float64 {
	q := len(columns)
	means := make([]float32, q)
	for c, column := range columns {
		means[c] = lanes.Dot(n.weights, column) / float32(n.total)
	}
	moments, buffers := matrix[float64](q, q), matrix[float32](2*q, blockRows)
	centred, weighted := buffers[:q], buffers[q:]
	for lo := 0; lo < len(n.weights); lo += blockRows {
		rows := min(blockRows, len(n.weights)-lo)
		for c, column := range columns {
			centred[c], weighted[c] = centred[c][:rows], weighted[c][:rows]
			copy(centred[c], column[lo:])
			lanes.AddScaled(centred[c], ones[:], -means[c])
			lanes.Mul(weighted[c], centred[c], n.weights[lo:])
		}
		lanes.AddDots(moments, weighted, centred)
	}
	return moments
}

var ones = func() (block [blockRows]float32) {
	for i := range block {
		block[i] = 1
	}
	return block
}()

// scott is Scott's rule: the standard deviation of a density estimate's noise,
// as a share of the data's, in q dimensions.
func scott(neff float64, q int) float64 { return math.Pow(neff, -1/float64(q+4)) }

// The effective sample sizes that a neff of 0 stands for, and their caps as shares of the rows.
const (
	adjustedNeff, adjustedShare = 500, 0.25
	kdeNeff, kdeShare           = 2000, 0.5
)

func capped(neff, standard float64, rows int, share float64) float64 {
	if !(neff > 0) {
		neff = standard
	}
	return max(min(neff, share*float64(rows)), 1)
}
