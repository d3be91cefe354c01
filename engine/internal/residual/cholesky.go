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

// isFull reports whether no variable is determined by the earlier ones.
func (f cholesky) isFull() bool {
	return !slices.ContainsFunc(f, func(row []float64) bool { return math.IsInf(row[len(row)-1], 1) })
}

// without returns the factor of all variables but one, in far less time than to build it anew. It must be full.
// Givens rotations fold each later row's coordinate along that variable into its others.
func (f cholesky) without(gone int) cholesky {
	rest := append(make(cholesky, 0, len(f)-1), f[:gone]...)
	memory, rotations := make([]float64, (len(f)*(len(f)-1)-gone*(gone+1))/2), make([][2]float64, 0, len(f)-gone)
	for _, old := range f[gone+1:] {
		last := len(old) - 2
		row, along := memory[:last+1:last+1], old[gone]
		copy(row, old[:gone])
		for k, r := range rotations {
			x := old[gone+1+k]
			row[gone+k], along = r[0]*x+r[1]*along, r[0]*along-r[1]*x
		}
		row[last] = math.Hypot(old[last+1], along)
		rest, memory, rotations = append(rest, row), memory[last+1:], append(rotations, [2]float64{old[last+1] / row[last], along / row[last]})
	}
	return rest
}
