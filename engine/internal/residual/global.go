package residual

import (
	"math"

	"gonum.org/v1/gonum/floats"

	"github.com/embaudit/embaudit/engine/internal/simd"
)

// Global tests whether z and the score y are independent.
//
// It bets on pairs of rows from different groups. The payoff is the difference of
// their z times that of their y, and likewise for the magnitudes. Under the null,
// exchanging the two z only changes its sign, so the level is exact.
//
// The effect is the correlation of each level's amount with score, over all rows. These
// are z and y in the caller's own scale, standardised.
func (t *Table) Global(z, y *Variable, amount func(level int) []float64, score []float64, inflation float64, rules Rules) Result {
	if len(t.Leaders) < fewestGroups {
		return Result{}
	}
	left, right := withMagnitude(z), withMagnitude(y)
	pairs := len(t.Leaders) / 2
	cells := min(mostCells, pairs) &^ 1
	bounds := make([]int, cells+1)
	for c := range bounds {
		bounds[c] = c * pairs / cells
	}
	g := newGame(sizesOf(bounds), 1)
	levels, others := g.productPayoffs(t.differences(left), t.differences(right), len(z.Columns), bounds, (1+inflation)/2) // half as many pairs vary twice as much already
	r := Result{Wealth: g.play(append(levels, others...), rules.Goal)}

	// The correlations of normal scores count as other payoffs, since outliers cannot dilute them.
	g = newGame(sizesOf(t.cells), t.clustering)
	levels, others = g.productPayoffs(left, right, len(z.Columns), t.cells, inflation)
	others = append(others, levels...)
	for level := range levels {
		values, sums := amount(level), make([]float64, t.cellCount())
		for c := range sums {
			sums[c] = floats.Dot(values[t.cells[c]:t.cells[c+1]], score[t.cells[c]:t.cells[c+1]])
		}
		levels[level].looks = g.payoff(sums).looks
	}
	g.measure(&r, levels, others, rules.Alpha, 1)
	return r
}

// differences returns those of each column between pairs of leaders, with a variance of about 1.
func (l *Layout) differences(columns [][]float32) [][]float32 {
	all := make([][]float32, len(columns))
	for c, column := range columns {
		all[c] = make([]float32, len(l.Leaders)/2)
		for i := range all[c] {
			all[c][i] = (column[l.Leaders[2*i]] - column[l.Leaders[2*i+1]]) / math.Sqrt2
		}
	}
	return all
}

// productPayoffs multiplies each column on the left with each on the right. The main
// payoffs are those of the first count on the left with the first on the right.
func (g *game) productPayoffs(left, right [][]float32, count int, bounds []int, inflation float64) (levels, others []payoff) {
	const otherShare = 0.3
	product := make([]float32, len(left[0]))
	for a := range left {
		for b := range right {
			simd.Multiply(product, left[a], right[b])
			p := g.payoff(sumCells(product, bounds))
			if p.inflation = inflation; a < count && b == 0 {
				p.share = (1 - otherShare) / float64(count)
				levels = append(levels, p)
			} else {
				p.share = otherShare / float64(len(left)*len(right)-count)
				others = append(others, p)
			}
		}
	}
	return levels, others
}

func sumCells(column []float32, bounds []int) []float64 {
	sums := make([]float64, len(bounds)-1)
	for c := range sums {
		sums[c] = total(column[bounds[c]:bounds[c+1]])
	}
	return sums
}
