package betting

import (
	"math"
	"slices"

	"github.com/embaudit/embaudit/engine/internal/order"
	"github.com/embaudit/embaudit/engine/internal/simd/lanes"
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

// A history holds the past values of one variable, in the units of its scale.
type history struct {
	scale
	n      int
	values []float32 // padded with far to whole vectors
	result []float32 // of the latest contrast
}

const (
	farthest = 1e15 // values are clamped to this, so that their squares are finite
	far      = 1e17 // its kernel with any value is the same, so its contrasts are 0
)

var padding = slices.Repeat([]float32{far}, lanes.Step)

func newHistory(s scale, room int) *history {
	room = lanes.Padded(room)
	return &history{scale: s, values: make([]float32, 0, room), result: make([]float32, 0, room)}
}

func (s scale) apply(x float64) float32 {
	return float32(min(max((x-s.centre)/s.unit, -farthest), farthest))
}

func (h *history) add(x float64) {
	if h.n == len(h.values) {
		h.values = append(h.values, padding...)
		h.result = append(h.result, padding...)
	}
	h.values[h.n] = h.apply(x)
	h.n++
}

// contrast returns k(u, x) - k(v, x) for each past x, and the sum. Every
// statistic is built from contrasts, which makes it exactly antisymmetric:
// rounding cannot favour the bettor, and u = v gives exactly 0.
func (h *history) contrast(u, v float64) ([]float32, float64) {
	return h.result, float64(lanes.Contrast(h.result, h.values, h.apply(u), h.apply(v)))
}
