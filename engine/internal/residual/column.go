package residual

import (
	"math"
	"slices"

	"github.com/embaudit/embaudit/engine/internal/simd"
)

// newColumn has spare zeros after its rows, so that sums over a cell can take whole vectors.
func newColumn(rows int) []float32 { return make([]float32, rows, rows+simd.Padded(1)) }

// Standardised returns values, which float32 must be able to hold, with a mean of 0
// and a variance of 1. A constant becomes zeros.
func Standardised(values []float64) []float32 {
	column := newColumn(len(values))
	for i, v := range values {
		column[i] = float32(v)
	}
	return standardise(column)
}

// NormalScores returns the standardised normal quantiles of the values' ranks. Equal
// values share their middle rank.
func NormalScores(values []float64) []float32 {
	n, sorted := len(values), ranked(values)
	column := newColumn(n)
	for from, to := 0, 0; from < n; from = to {
		for to < n && sorted[to].key == sorted[from].key {
			to++
		}
		score := float32(math.Erfinv(float64(from+to)/float64(n) - 1))
		for _, k := range sorted[from:to] {
			column[k.row] = score
		}
	}
	return standardise(column)
}

func standardise(column []float32) []float32 {
	var sum, squares float64
	origin := float64(column[0])
	for _, x := range column {
		d := float64(x) - origin
		sum += d
		squares += d * d
	}
	n := float64(len(column))
	r := units(origin+sum/n, math.Sqrt(max(squares/n-sum*sum/n/n, 0)))
	r.Apply(column, column)
	return column
}

// units returns the ramp that standardises a variable, or makes a constant 0.
func units(mean, sd float64) simd.Ramp {
	r := simd.Ramp{Knot: float32(mean), Low: -math.MaxFloat32, High: math.MaxFloat32}
	if sd > 1e-15 {
		r.Slope = float32(1 / sd)
	}
	return r
}

// magnitude returns the standardised absolute value of a column, or nil if that
// tells nothing new because the column has only two values.
func magnitude(column []float32) []float32 {
	other := slices.IndexFunc(column, func(x float32) bool { return x != column[0] })
	if other < 0 || !slices.ContainsFunc(column, func(x float32) bool { return x != column[0] && x != column[other] }) {
		return nil
	}
	q := newColumn(len(column))
	for i, x := range column {
		q[i] = max(x, -x)
	}
	return standardise(q)
}
