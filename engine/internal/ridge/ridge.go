// Package ridge fits a kernel ridge regression to a few hundred rows.
package ridge

import (
	"gonum.org/v1/gonum/mat"

	"github.com/embaudit/embaudit/engine/gram"
)

// Fit returns the weights with which [gram.Kernel.WeightedSums] over the rows predicts the targets,
// and what it would predict for each row if that were left out. The penalty must be positive.
func Fit(k gram.Kernel, rows gram.Matrix, targets []float64, penalty float64) (weights, leftOut []float64) {
	n := rows.Len()
	kernel, column := mat.NewSymDense(n, nil), make([]float32, n)
	for a := range n {
		k.Column(rows.Row(a), rows.Slice(0, a), column[:a])
		for b, value := range column[:a] {
			kernel.SetSym(a, b, float64(value))
		}
		kernel.SetSym(a, a, 1+penalty)
	}
	weights, leftOut = make([]float64, n), make([]float64, n)
	var factor mat.Cholesky
	if !factor.Factorize(kernel) || factor.InverseTo(kernel) != nil { // only values that are not finite do that
		return weights, leftOut
	}
	mat.NewVecDense(n, weights).MulVec(kernel, mat.NewVecDense(n, targets))
	for a, weight := range weights {
		leftOut[a] = targets[a] - weight/kernel.At(a, a)
	}
	return weights, leftOut
}
