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

// without returns the factor of all variables but some, which ascend, in far less time than to build it anew. It must be full.
func (f cholesky) without(gone []int) cholesky {
	rest := slices.Clone(f)
	if len(gone) == 0 {
		return rest
	}
	changed := rest[gone[0]+1:]
	memory := slices.Concat(changed...)
	for k, row := range changed {
		changed[k], memory = memory[:len(row):len(row)], memory[len(row):]
	}
	for _, k := range slices.Backward(gone) {
		rest = rest.drop(k)
	}
	return rest
}

// drop removes a variable in place. Givens rotations fold each later row's coordinate along it into its others.
func (f cholesky) drop(gone int) cholesky {
	rotations := make([][2]float64, 0, len(f)-gone)
	for i, row := range f[gone+1:] {
		last, along := len(row)-2, row[gone]
		for k, r := range rotations {
			x := row[gone+1+k]
			row[gone+k], along = r[0]*x+r[1]*along, r[0]*along-r[1]*x
		}
		row[last] = math.Hypot(row[last+1], along)
		f[gone+i], rotations = row[:last+1], append(rotations, [2]float64{row[last+1] / row[last], along / row[last]})
	}
	return f[:len(f)-1]
}
