package residual

import (
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/embaudit/embaudit/engine/internal/simd"
)

// mostInputs is the most columns that a search makes features of. Its cost grows
// with their square.
const mostInputs = 32

// shortlist returns the columns, other than the tested concepts', that matter most to z and to y. One may be nil.
func (t *Table) shortlist(h *half, w *workspace, tested []int, z, y *Variable) (inputs []int) {
	var orders [][]int
	rank := func(v *Variable, without []int) {
		if v != nil {
			order := make([]int, len(t.columns))
			floats.ArgsortStable(slices.Clone(t.relevance(h, w, v, without)), order)
			slices.Reverse(order)
			orders = append(orders, order)
		}
	}
	rank(z, tested)
	rank(y, nil)
	for i := 0; len(inputs) < mostInputs; i++ {
		if c := orders[i%len(orders)][i/len(orders)]; c > 0 && !slices.Contains(tested, t.owners[c]) && !slices.Contains(inputs, c) {
			inputs = append(inputs, c)
		}
	}
	slices.Sort(inputs)
	return inputs
}

// relevance rates each column by what it explains of a variable, alone or times
// another, beyond the linear fit. It leaves out the tested concepts, and is computed once for
// each variable: a score's serves every concept, and a concept's every score.
func (t *Table) relevance(h *half, w *workspace, v *Variable, tested []int) []float64 {
	hint := &v.hints[h.index]
	hint.Do(func() {
		const commonLevels, linearShare = 4, 0.1
		targets := v.Columns[:min(len(v.Columns), commonLevels)]
		fit := t.fitLinear(h, t.without(tested), targets)
		columns, squares := pick(h.columns, fit.columns), h.pairSquares()
		n, residual := float64(len(h.rows)), w.search.get()[:len(h.rows)]
		defer w.search.put(residual)
		hint.relevance = make([]float64, len(t.columns))
		for i, target := range targets {
			beta := fit.factor.solve(fit.products[i])
			simd.AddColumns(h.gather(residual, target), columns, narrow(beta, -1))
			variance := simd.Dot(residual, residual)/n + 1e-6
			for a, sums := range sumTriples(&w.block, residual, columns, columns) {
				var gain float64
				for b, sum := range sums {
					gain = max(gain, sum*sum/(squares[fit.columns[a]][fit.columns[b]]+1e-3*n))
				}
				rating := &hint.relevance[fit.columns[a]]
				*rating = max(*rating, (gain+linearShare*n*beta[a]*beta[a])/variance)
			}
		}
	})
	return hint.relevance
}
