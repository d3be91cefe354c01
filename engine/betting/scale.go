package betting

import (
	"math"
	"slices"

	"github.com/embaudit/embaudit/engine/internal/order"
)

const (
	pilotSize         = 256 // the most values that set a bandwidth
	bandwidthQuantile = 0.9
)

// A scale maps a variable to float32 units in which its RBF kernel is 2^-d².
// Centring first keeps the digits of values that crowd together, as saturated
// probabilities do.
type scale struct{ centre, unit float64 }

func newScale(centre, bandwidth float64) scale {
	if bandwidth == 0 {
		bandwidth = 1
	}
	return scale{centre, bandwidth * math.Sqrt(2*math.Ln2)}
}

// pilotScale takes the bandwidth and the centre from pilot values.
func pilotScale(pilot []float64) scale {
	if len(pilot) == 0 {
		return newScale(0, 1)
	}
	sorted := order.Sorted(pilot[:min(len(pilot), pilotSize)])
	return newScale(sorted[len(sorted)/2], order.GapQuantile(sorted, bandwidthQuantile))
}

// pilotScales does the same for columns that make one vector, with one bandwidth.
func pilotScales(columns [][]float64) []scale {
	if len(columns) == 0 {
		return nil
	}
	var squares []float64
	for i := range min(len(columns[0]), pilotSize) {
		squares = append(squares, make([]float64, i)...)
		row := squares[len(squares)-i:]
		for _, c := range columns {
			for k, x := range c[:i] {
				row[k] += (x - c[i]) * (x - c[i])
			}
		}
	}
	squares = slices.DeleteFunc(squares, func(d float64) bool { return d == 0 })
	slices.Sort(squares)
	bandwidth := 0.0
	if len(squares) > 0 {
		bandwidth = math.Sqrt(order.Quantile(squares, bandwidthQuantile))
	}
	scales := make([]scale, len(columns))
	for j, c := range columns {
		scales[j] = newScale(0, bandwidth)
		if len(c) > 0 {
			scales[j].centre = c[0]
		}
	}
	return scales
}

// farthest bounds scaled values, so that their squares are finite.
const farthest = 1e15

func (s scale) apply(x float64) float32 {
	x = (x - s.centre) / s.unit
	if math.Abs(x) > farthest {
		x = math.Copysign(farthest, x)
	}
	return float32(x)
}
