package residual

import (
	"math"
	"slices"

	"github.com/embaudit/embaudit/engine/internal/simd"
)

// productClip bounds a product, in units of its root mean square.
const productClip = 8

// products returns those of a feature and an atom that go most with each guide's
// residual. The first links of each prediction may stand on either side.
func (s *search) products(guides []*target, links [][]*feature) (products []*feature) {
	left, right := slices.Clone(s.features), slices.Clone(s.atoms)
	for _, l := range links {
		left, right = append(left, l[:min(len(l), 2)]...), append(right, l[:min(len(l), 4)]...)
	}
	n := float64(len(s.rows))
	// A feature's squares with the atoms are the same in every round.
	unknown := slices.DeleteFunc(slices.Clone(left), func(f *feature) bool { return f.squares != nil })
	for i, squares := range sumSquares(&s.workspace.block, len(s.rows), valuesOf(unknown, searched), valuesOf(s.atoms, searched)) {
		unknown[i].squares = squares
	}
	squares := sumSquares(&s.workspace.block, len(s.rows), valuesOf(left, searched), valuesOf(right[len(s.atoms):], searched))
	for i, f := range left {
		squares[i] = slices.Concat(f.squares, squares[i])
	}

	type pair struct {
		gain        float64
		left, right int
	}
	taken := map[[2]*feature]bool{}
	for _, t := range guides {
		best := make([]pair, shortProducts) // descending
		for i, sums := range sumTriples(&s.workspace.block, t.residual, valuesOf(left, searched), valuesOf(right, searched)) {
			for j, sum := range sums {
				if square := squares[i][j] + 1e-3*n; sum*sum > best[len(best)-1].gain*square {
					p := pair{sum * sum / square, i, j}
					at := len(best) - 1
					for ; at > 0 && best[at-1].gain < p.gain; at-- {
						best[at] = best[at-1]
					}
					best[at] = p
				}
			}
		}
		for _, p := range best {
			a, b := left[p.left], right[p.right]
			if p.gain > 0 && !taken[[2]*feature{a, b}] && !taken[[2]*feature{b, a}] {
				taken[[2]*feature{a, b}] = true
				clip := simd.Ramp{Slope: float32(1 / math.Sqrt(squares[p.left][p.right]/n+1e-3)), Low: -productClip, High: productClip}
				products = append(products, s.build(&feature{input: a, factor: b, ramp: clip}))
			}
		}
	}
	return products
}

// sumTriples returns Σ r·a·b for each of a and each of b.
func sumTriples(blocks *arena, r []float32, a, b [][]float32) [][]float64 {
	sums := make([]float64, len(a)*len(b))
	weighted := blocks.several(len(a))
	defer blocks.put(weighted...)
	for from := 0; from < len(r); from += blockRows {
		to := min(from+blockRows, len(r))
		rows := to - from
		for i, column := range a {
			simd.Multiply(weighted[i][:rows], column[from:to], r[from:to])
		}
		simd.AddDots(sums, weighted, window(b, from, to), 0, padWithZeros(weighted, rows))
	}
	return rowsOf(sums, len(a))
}

// sumSquares returns Σ a²·b² for each of a and each of b.
func sumSquares(blocks *arena, rows int, a, b [][]float32) [][]float64 {
	sums, both := make([]float64, len(a)*len(b)), slices.Concat(a, b)
	squared := blocks.several(len(both))
	defer blocks.put(squared...)
	for from := 0; from < rows; from += blockRows {
		to := min(from+blockRows, rows)
		for i, column := range both {
			simd.Multiply(squared[i][:to-from], column[from:to], column[from:to])
		}
		simd.AddDots(sums, squared[:len(a)], squared[len(a):], 0, padWithZeros(squared, to-from))
	}
	return rowsOf(sums, len(a))
}

// padWithZeros extends columns of so many rows to whole vectors, and returns their new length.
func padWithZeros(columns [][]float32, rows int) int {
	for _, column := range columns {
		clear(column[rows:simd.Padded(rows)])
	}
	return simd.Padded(rows)
}
