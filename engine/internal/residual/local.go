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
	// bendRidge keeps the concept's effect straight, where the near rows cannot tell how it bends.
	bendRidge = 0.05
	// shownRows are kept of the near ones.
	shownRows = 256
)

// A Point tests concepts at one row of a table. It is not safe for concurrent use.
type Point struct {
	table  *Table
	row    int
	score  []float32
	neff   float64
	near   nearby.Rows
	blocks arena
	// Of each row: its weight in the effect, that times its residual, and its score moved to the point.
	weights, payoff, moved []float32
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
		near: nearby.New(n), payoff: newColumn(n), weights: newColumn(n), moved: newColumn(n),
	}
}

// Local tests whether the row's amount of z moves its score, while the given columns stay as they are.
// It also returns the scores of some near rows, as they would be at the point.
//
// A regression on the rows that are near in the given columns says how the score follows z
// and its magnitude. The effect is the fit at the row's z, less its mean over everyone's z.
// That is a weighted sum of the scores, whose noise is each row's weight times its residual.
func (p *Point) Local(z []float32, given [][]float32, inflation float64, rules Rules) (Result, []float64) {
	t := p.table
	if len(t.Leaders) < fewestGroups {
		return Result{}, nil
	}
	clear(p.near.Squares)
	for _, column := range given {
		lanes.AddSquares(p.near.Squares, column, column[p.row])
	}
	p.near.Solve(p.neff, 0.5)
	own := withMagnitude(&Variable{Columns: [][]float32{z}})
	scratch := p.blocks.several(2*quadraticTerms(len(given)) + 8)
	defer p.blocks.put(scratch...)
	fit, ok := p.regress(own, given, scratch)
	if !ok {
		return Result{}, nil
	}

	for from := 0; from < t.len(); from += blockRows {
		to := min(from+blockRows, t.len())
		design := p.design(own, given, window(scratch, 0, to-from), from)
		weights, r, moved := p.weights[from:to], p.payoff[from:to], p.moved[from:to]
		clear(weights)
		simd.AddColumns(weights, design, fit.weights)
		simd.Multiply(weights, weights, p.near.Weights[from:])
		copy(moved, p.score[from:])
		simd.AddColumns(moved, design[1:], fit.negated[1:])
		copy(r, moved)
		simd.AddColumns(r, design[:1], fit.negated[:1])
		simd.Multiply(r, r, weights)
	}

	sums, squares := sumCells(p.payoff, t.cells), simd.Dot(p.weights, p.weights)
	if !(squares > 1e-12) { // the row has the usual amount
		return Result{Wealth: []float64{1}, Inflation: inflation}, p.shown()
	}
	// The game takes as many rows of variance 1 as would give the effect its variance. A few
	// cells may hold most of the weight, so each gets an equal share of the effect beside its own noise.
	cells, rows := float64(t.cellCount()), 1/(squares*(fit.variance+1e-4))
	floats.AddConst((fit.effect-floats.Sum(sums))/cells, sums)
	floats.Scale(rows, sums)
	g := newGame(slices.Repeat([]float64{rows / cells}, t.cellCount()), t.clustering)
	shift := g.payoff(sums)
	shift.margin, shift.inflation = localMargin, inflation
	r := Result{Wealth: g.play([]payoff{shift}, rules.Goal)}
	g.measure(&r, []payoff{shift}, nil, rules.Alpha, 2*float64(slices.Max(p.score)-slices.Min(p.score)))
	return r, p.shown()
}

// shown returns the moved scores of rows that lie evenly along the sum of the weights.
func (p *Point) shown() (scores []float64) {
	var sum float64
	for i, weight := range p.near.Weights {
		for sum += float64(weight); len(scores) < shownRows && sum*shownRows > (float64(len(scores))+0.5)*p.near.Total; {
			scores = append(scores, float64(p.moved[i]))
		}
	}
	return scores
}

type localFit struct {
	// Coefficients of the design: for a row's weight in the effect, and for the negated fit.
	weights, negated []float32
	effect, variance float64
}

// regress reports false if the given columns determine the concept among the near rows.
func (p *Point) regress(own, given, scratch [][]float32) (fit localFit, ok bool) {
	terms := 1 + quadraticTerms(len(given))
	width := terms + len(own) + 1
	products := make([]float64, width*width)
	for from := 0; from < p.table.len(); from += blockRows {
		to := min(from+blockRows, p.table.len())
		design, weighted := append(p.design(own, given, window(scratch, 0, to-from), from), p.score[from:to]), scratch[width:][:width]
		for c, column := range design {
			simd.Multiply(weighted[c][:to-from], column, p.near.Weights[from:])
		}
		simd.AddDots(products, weighted, design, 0, padWithZeros(weighted, to-from))
	}
	rows, contrast := rowsOf(products, width), make([]float64, width-1)
	for i, column := range own {
		contrast[terms+i] = float64(column[p.row]) // its mean is 0
		rows[terms+i][terms+i] += float64(i) * bendRidge * p.near.Total
	}
	var f cholesky
	for _, row := range rows[:width-1] {
		f.add(row)
	}
	score, left := rows[width-1], f[terms][terms]
	fitted := f.coordinates(score)
	beta := f.coefficients(fitted)
	return localFit{
		weights: narrow(f.solve(contrast), 1), negated: narrow(beta, -1),
		effect: floats.Dot(beta, contrast), variance: max(score[width-1]-floats.Dot(fitted, fitted), 0) / p.near.Total,
	}, left*left > determined*p.near.Total && !math.IsInf(left, 1)
}

// Predictors returns so many of the columns, each the one that adds most to a linear prediction of the score from those before.
func Predictors(columns [][]float32, score []float32, count int) (chosen []int) {
	n := float64(len(score))
	products, novel := dots([][]float32{score}, columns)[0], slices.Repeat([]float64{n}, len(columns))
	var coordinates [][]float64 // of all columns, along the novel part of each chosen one
	for len(chosen) < min(count, len(columns)) {
		best, most := -1, -1.0
		for c := range columns {
			if gain := products[c] * products[c] / (max(novel[c], 0) + determined*n); gain > most && !slices.Contains(chosen, c) {
				best, most = c, gain
			}
		}
		along, length := dots(columns[best:best+1], columns)[0], math.Sqrt(max(novel[best], 0)+determined*n)
		for _, earlier := range coordinates {
			floats.AddScaled(along, -earlier[best], earlier)
		}
		floats.Scale(1/length, along)
		floats.AddScaled(products, -products[best]/length, along)
		for c, x := range along {
			novel[c] -= x * x
		}
		chosen, coordinates = append(chosen, best), append(coordinates, along)
	}
	return chosen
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
// from the point, their products, and last the offsets of the concept's own.
func (p *Point) design(own, given, scratch [][]float32, from int) [][]float32 {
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
	for _, column := range own {
		offset(column)
	}
	return design
}
