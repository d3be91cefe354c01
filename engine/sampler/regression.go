package sampler

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/embaudit/embaudit/engine/internal/simd/lanes"
)

const (
	ridge = 1e-6
	// A variable is determined by others when they leave less than this share of
	// its mean square. Sums of float32 products cannot resolve much less.
	determined = 1e-5
	// blockRows rows are summed at a time: few enough for float32, and for the cache.
	blockRows = lanes.BlockRows
)

// unresolved returns the residual variance that the ridge and rounding alone may
// leave of a standardised variable with these coefficients.
func unresolved(beta []float64) float64 { return determined + 4*ridge*floats.Dot(beta, beta) }

// addMoments adds the products of a block of columns to moments.
// It fills the lower triangle, and some entries beside it.
func addMoments(moments [][]float64, columns [][]float32) {
	const band = 6 // a narrow one wastes little above the diagonal
	for i := 0; i < len(columns); i += band {
		end := min(i+band, len(columns))
		lanes.AddDots(moments[i:end], columns[i:end], columns[:end])
	}
}

// A factor is the Cholesky factor of the second moments of some variables, with
// a ridge. Its diagonal is 0 for a variable that the earlier ones determine, which
// gives that variable no part in a regression.
type factor struct {
	lower   [][]float64
	inverse []float64 // of the diagonal, or 0
	moments [][]float64
	weight  float64
	members []int
	rank    int
}

func newFactor(capacity int) *factor {
	return &factor{lower: matrix[float64](capacity, capacity), inverse: make([]float64, capacity)}
}

// decompose factors moments/weight for the given variables, in ascending order.
func (f *factor) decompose(moments [][]float64, weight float64, members []int) {
	f.moments, f.weight, f.members, f.rank = moments, weight, members, 0
	// Going column by column leaves the products of each independent, so they overlap.
	for k, v := range members {
		row, square := f.lower[k], moments[v][v]/weight
		row[k], f.inverse[k] = 0, 0
		if left := square - floats.Dot(row[:k], row[:k]); left > determined*square+2*ridge {
			row[k] = math.Sqrt(left + ridge)
			f.inverse[k] = 1 / row[k]
			f.rank++
		}
		for i := k + 1; i < len(members); i++ {
			f.project(f.lower[i], k, members[i])
		}
	}
}

// project sets a later variable's kth coordinate in the orthonormal basis of the
// members, from its earlier ones.
func (f *factor) project(coordinates []float64, k, variable int) {
	moment := f.moments[variable][f.members[k]] / f.weight
	coordinates[k] = (moment - floats.Dot(f.lower[k][:k], coordinates[:k])) * f.inverse[k]
}

// coordinates returns those of a later variable on all the members.
func (f *factor) coordinates(variable int) []float64 {
	c := make([]float64, len(f.members))
	for k := range c {
		f.project(c, k, variable)
	}
	return c
}

// residual returns the mean product of what the members leave of two later variables, a ≥ b.
func (f *factor) residual(a, b int) float64 {
	return f.moments[a][b]/f.weight - floats.Dot(f.coordinates(a), f.coordinates(b))
}

// coefficients returns the regression of a later variable on the members.
func (f *factor) coefficients(variable int) []float64 {
	beta := f.coordinates(variable)
	for k := range slices.Backward(beta) {
		beta[k] *= f.inverse[k]
		floats.AddScaled(beta[:k], -beta[k], f.lower[k][:k])
	}
	return beta
}

// upTo lists the numbers below n.
func upTo(n int) []int {
	list := make([]int, n)
	for i := range list {
		list[i] = i
	}
	return list
}
