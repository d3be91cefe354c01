package sampler

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"
)

const (
	ridge = 1e-6
	// A variable is determined by others when they leave less than this share of
	// its mean square. Sums of float32 products cannot resolve much less.
	determined = 1e-5
)

// A factor is the Cholesky factor of the second moments of some predictors, with
// a ridge. Its diagonal is 0 for a predictor that the earlier ones determine, which
// gives that one no part in a regression.
type factor struct {
	lower   [][]float64
	inverse []float64 // of the diagonal, or 0
	moments [][]float64
	weight  float64
}

// newFactor factors moments/weight. The first variables are the predictors, and
// the later ones can be regressed on them.
func newFactor(moments [][]float64, weight float64, predictors int) *factor {
	f := &factor{matrix[float64](predictors, predictors), make([]float64, predictors), moments, weight}
	// Going column by column leaves the products of each independent, so they overlap.
	for k, row := range f.lower {
		square := moments[k][k] / weight
		if left := square - floats.Dot(row[:k], row[:k]); left > determined*square+2*ridge {
			row[k] = math.Sqrt(left + ridge)
			f.inverse[k] = 1 / row[k]
		}
		for i := k + 1; i < predictors; i++ {
			f.project(f.lower[i], k, i)
		}
	}
	return f
}

// project sets a later variable's kth coordinate in the orthonormal basis of the
// predictors, from its earlier ones.
func (f *factor) project(coordinates []float64, k, variable int) {
	moment := f.moments[variable][k] / f.weight
	coordinates[k] = (moment - floats.Dot(f.lower[k][:k], coordinates[:k])) * f.inverse[k]
}

// coordinates returns those of a later variable on all the predictors.
func (f *factor) coordinates(variable int) []float64 {
	c := make([]float64, len(f.lower))
	for k := range c {
		f.project(c, k, variable)
	}
	return c
}

// residual returns the mean product of what the predictors leave of two later variables, a ≥ b.
func (f *factor) residual(a, b int) float64 {
	return f.moments[a][b]/f.weight - floats.Dot(f.coordinates(a), f.coordinates(b))
}

// coefficients returns the regression of a later variable on the predictors.
func (f *factor) coefficients(variable int) []float64 {
	beta := f.coordinates(variable)
	for k := range slices.Backward(beta) {
		beta[k] *= f.inverse[k]
		floats.AddScaled(beta[:k], -beta[k], f.lower[k][:k])
	}
	return beta
}

// correlation returns that of what the predictors leave of two later variables, a ≥ b,
// or 0 if they determine either. Both must be standardised.
func (f *factor) correlation(a, b int) float64 {
	for _, v := range [...]int{a, b} {
		// The ridge and rounding alone may leave this much.
		if beta := f.coefficients(v); f.residual(v, v) < determined+4*ridge*floats.Dot(beta, beta) {
			return 0
		}
	}
	return min(max(f.residual(a, b)/math.Sqrt(f.residual(a, a)*f.residual(b, b)), -1), 1)
}
