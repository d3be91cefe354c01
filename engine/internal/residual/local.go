package residual

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/embaudit/embaudit/engine/internal/nearby"
	"github.com/embaudit/embaudit/engine/internal/simd"
	"github.com/embaudit/embaudit/engine/internal/simd/lanes"
)

const (
	localMargin = 0.05 // in standard deviations of the score
	// localNeff rows count as near in a table of up to localRows, and beyond that they
	// grow as the root of its size.
	localNeff, localRows = 2000, 20_000
	// ownScale shrinks distances along the concept under test. At full size they would pull
	// the two neighbourhoods apart, and the bettor could win on the regressions' errors.
	ownScale = 0.35
)

// A Point tests concepts at one row of a table. It is not safe for concurrent use.
type Point struct {
	table  *Table
	row    int
	score  []float32
	neff   float64
	near   [2]nearby.Rows // without and with the concept
	payoff [2][]float32   // of each row, and the square of its weight
	blocks arena
}

// At returns the point at a row, for a standardised score. neff is the effective number
// of rows that count as near, or 0 for the default.
func (t *Table) At(row int, score []float32, neff float64) *Point {
	n := t.len()
	if neff == 0 {
		neff = localNeff * math.Sqrt(max(float64(n)/localRows, 1))
	}
	return &Point{
		table: t, row: row, score: score, neff: max(min(neff, float64(n)/4), 1), blocks: arena{rows: blockRows},
		near: [2]nearby.Rows{nearby.New(n), nearby.New(n)}, payoff: [2][]float32{newColumn(n), newColumn(n)},
	}
}

// Local tests whether the mean score at the point moves when z is known beside the given columns.
//
// Two weighted regressions estimate that mean, one with z and one without. Each is a
// weighted sum of the scores, so the shift is a sum over rows too. A row's payoff is the
// difference of its two weights times its residual without z.
func (p *Point) Local(z []float32, given [][]float32, rules Rules) Result {
	t := p.table
	if len(t.Leaders) < fewestGroups {
		return Result{}
	}
	p.weigh(z, given)
	scratch := p.blocks.several(2*quadraticTerms(len(given)) + 8)
	defer p.blocks.put(scratch...)
	weights, residual, variance := p.regress(z, given, scratch)

	for from := 0; from < t.len(); from += blockRows {
		to := min(from+blockRows, t.len())
		design := p.design(z, given, window(scratch, 0, to-from), from)
		parts := window(scratch[len(design):][:2], 0, to-from)
		for i, part := range parts {
			clear(part)
			simd.AddColumns(part, design[:len(weights[i])], weights[i])
			simd.Multiply(part, part, p.near[i].Weights[from:])
		}
		difference, r := parts[1], p.payoff[0][from:to]
		simd.AddColumns(difference, parts[:1], []float32{-1})
		copy(r, p.score[from:])
		simd.AddColumns(r, design[:len(residual)], residual)
		simd.Multiply(r, r, difference)
		simd.Multiply(p.payoff[1][from:to], difference, difference)
	}

	// In the game's units, a row of weight 1 has a variance of 1.
	shift, sizes := payoff{sums: sumCells(p.payoff[0], t.cells), margin: localMargin, share: 1}, sumCells(p.payoff[1], t.cells)
	squares := floats.Sum(sizes)
	if !(squares > 1e-12) {
		return Result{Wealth: []float64{1}}
	}
	rows := 1 / (squares * (variance + 1e-4))
	floats.Scale(rows, shift.sums)
	floats.Scale(rows/squares, sizes)
	g := newGame(sizes, t.clustering)
	r := Result{Wealth: g.play([]payoff{shift}, rules.Goal)}
	g.measure(&r, []payoff{shift}, nil, rules.Alpha, 2*math.Sqrt(float64(t.len())))
	return r
}

// weigh sets both neighbourhoods at the same rate, so that they differ in z alone.
func (p *Point) weigh(z []float32, given [][]float32) {
	without, with := &p.near[0], &p.near[1]
	clear(without.Squares)
	for _, column := range given {
		lanes.AddSquares(without.Squares, column, column[p.row])
	}
	offset := units(float64(z[p.row]), 1/ownScale)
	offset.Apply(with.Weights, z)
	copy(with.Squares, without.Squares)
	lanes.AddSquares(with.Squares, with.Weights, 0)
	without.Weigh(0, with.Solve(p.neff, 2))
}

// regress returns, as coefficients of the design, each regression's weight on a row's
// score and the negated fit without z. It also returns the variance about that fit.
func (p *Point) regress(z []float32, given, scratch [][]float32) (weights [2][]float32, residual []float32, variance float64) {
	var products [2][]float64
	var width int
	for from := 0; from < p.table.len(); from += blockRows {
		to := min(from+blockRows, p.table.len())
		design := append(p.design(z, given, window(scratch, 0, to-from), from), p.score[from:to])
		width = len(design)
		weighted := scratch[width:][:width]
		for i, near := range p.near {
			if products[i] == nil {
				products[i] = make([]float64, width*width)
			}
			for c, column := range design {
				simd.Multiply(weighted[c][:to-from], column, near.Weights[from:])
			}
			simd.AddDots(products[i], weighted, design, 0, padWithZeros(weighted, to-from))
		}
	}
	for i, terms := range [2]int{1 + quadraticTerms(len(given)), width - 1} {
		rows := rowsOf(products[i], width)
		var f cholesky
		for _, row := range rows[:terms] {
			f.add(row)
		}
		// The design is centred on the point, so the estimate there is the intercept.
		weights[i] = narrow(f.solve(slices.Insert(make([]float64, terms-1), 0, 1)), 1)
		if score := rows[width-1]; i == 0 {
			fitted := f.coordinates(score)
			residual = narrow(f.coefficients(fitted), -1)
			variance = max(score[width-1]-floats.Dot(fitted, fitted), 0) / p.near[0].Total
		}
	}
	return weights, residual, variance
}

// Up to crossedSubset given columns enter with all their products, and up to
// squaredSubset with their squares.
const crossedSubset, squaredSubset = 4, 16

func quadraticTerms(q int) int {
	switch {
	case q <= crossedSubset:
		return q + q*(q+1)/2
	case q <= squaredSubset:
		return 2 * q
	}
	return q
}

// design returns, for the rows from one on, a constant, the given columns' offsets
// from the point, their products, and last the offset of z.
func (p *Point) design(z []float32, given, scratch [][]float32, from int) [][]float32 {
	design := [][]float32{p.table.columns[0][from:][:len(scratch[0])]}
	next := func() []float32 {
		design = append(design, scratch[len(design)])
		return design[len(design)-1]
	}
	offset := func(column []float32) {
		r := units(float64(column[p.row]), 1)
		r.Apply(next(), column[from:])
	}
	for _, column := range given {
		offset(column)
	}
	for a := 1; a <= len(given) && len(given) <= squaredSubset; a++ {
		for b := 1; b <= a; b++ {
			if a == b || len(given) <= crossedSubset {
				simd.Multiply(next(), design[a], design[b])
			}
		}
	}
	offset(z)
	return design
}
