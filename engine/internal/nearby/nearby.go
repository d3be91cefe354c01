// Package nearby weights rows by how near they are to a point.
package nearby

import (
	"math"

	"github.com/embaudit/embaudit/engine/internal/simd/lanes"
)

// Rows weights each row by 2^(-rate·d²), where d is its distance from the point.
// The nearest row weighs 1.
type Rows struct {
	Squares []float32 // d² of each row
	Weights []float32
	Total   float64
	Size    float64 // the effective sample size, (Σw)²/Σw²
}

// New makes room for so many rows.
func New(rows int) Rows { return Rows{Squares: make([]float32, rows), Weights: make([]float32, rows)} }

// Weigh sets the weights, given the least of the squares.
func (n *Rows) Weigh(nearest float32, rate float64) {
	sum, squares := lanes.Decay(n.Weights, n.Squares, nearest, float32(rate))
	n.Total, n.Size = float64(sum), float64(sum)*float64(sum)/float64(squares)
}

// steepest is the log of a rate at which only the nearest rows have weight.
const steepest = 69

// Solve weights the rows for an effective sample size within 0.5% of neff, and
// returns the rate. If more rows than that tie for nearest, it weights those.
func (n *Rows) Solve(neff, guess float64) (rate float64) {
	nearest := lanes.Min(n.Squares)
	// The log of the size falls nearly straight with the log of the rate, which
	// suits the secant method. A bracket catches it where ties make steps.
	low, high := -float64(steepest), float64(steepest)
	x, slope := math.Log(guess), -1.0
	var lastX, lastExcess float64
	for turn := range 64 {
		rate = math.Exp(x)
		n.Weigh(nearest, rate)
		excess := math.Log(n.Size / neff)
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
