package residual

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"
)

// A cholesky is the factor of the products of some variables, grown a row at a time.
// Row k has variable k's coordinates in an orthonormal basis of the first k+1.
type cholesky [][]float64

const (
	ridge = 0.01
	// Sums of float32 products cannot resolve a smaller share of a variable.
	resolvable = 1e-5
)

// add appends a variable, given its products with the earlier ones and then with
// itself. If those determine it, it gets no part in any regression.
func (f *cholesky) add(products []float64) {
	row := f.coordinates(products)
	square := products[len(row)]
	if left := square - floats.Dot(row, row); left > resolvable*square {
		*f = append(*f, append(row, math.Sqrt(left+ridge)))
	} else {
		*f = append(*f, append(row, math.Inf(1)))
	}
}

// coordinates returns those of a variable with the given products.
func (f cholesky) coordinates(products []float64) []float64 {
	c := make([]float64, len(f), len(f)+1)
	for k, row := range f {
		c[k] = (products[k] - floats.Dot(row[:k], c[:k])) / row[k]
	}
	return c
}

// coefficients returns the regression of a variable with the given coordinates.
func (f cholesky) coefficients(coordinates []float64) []float64 {
	beta := slices.Clone(coordinates)
	for k, row := range slices.Backward(f) {
		beta[k] /= row[k]
		floats.AddScaled(beta[:k], -beta[k], row[:k])
	}
	return beta
}

// solve returns the regression of a variable with the given products.
func (f cholesky) solve(products []float64) []float64 { return f.coefficients(f.coordinates(products)) }
