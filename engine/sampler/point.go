package sampler

import (
	"context"
	"math/rand/v2"
	"slices"

	"github.com/embaudit/embaudit/engine/gram"
	"github.com/embaudit/embaudit/engine/internal/simd/lanes"
)

// A Point samples the laws that arise when some concepts are held at the values
// of one row. It is not safe for concurrent use.
//
// In its methods, neff is the effective number of rows that a law draws on, and
// 0 is the sampler's default.
type Point struct {
	table   *Table
	at      []float64
	offsets [][]float32 // each concept less its value here, converted on first use
}

// At returns the point with the given value of each concept. It panics unless
// there is one for each.
func (t *Table) At(values []float64) *Point {
	if len(values) != len(t.columns) {
		panic("sampler: a point needs one value for each concept")
	}
	return &Point{table: t, at: slices.Clone(values), offsets: make([][]float32, len(values))}
}

func (p *Point) offset(j int) []float32 {
	if p.offsets[j] == nil {
		p.offsets[j] = make([]float32, p.table.len())
		subtract(p.offsets[j], p.table.columns[j], p.at[j])
	}
	return p.offsets[j]
}

func subtract(out []float32, x []float64, centre float64) {
	for i, v := range x[:len(out)] {
		out[i] = narrow(v - centre)
	}
}

func (p *Point) measure(n *neighbourhood, given []int) {
	clear(n.Squares)
	for _, j := range given {
		lanes.AddSquares(n.Squares, p.offset(j), 0)
	}
}

// Laws are the two sides of a local test.
type Laws struct {
	// With draws the score given the concept under test and the others held fixed,
	// and Without draws it given the others alone.
	With, Without func() float64
}

// KDE returns a function that draws a vector of all the concepts, in which the
// given ones have the point's values. The others come from a nearby row, plus
// Gaussian noise. Pass the vector to a classifier, or use [Point.Retrieved]. Each
// draw overwrites the one before.
//
// neff is 2,000 by default, and at most half the rows.
func (p *Point) KDE(given []int, neff float64, rng *rand.Rand) func() []float64 {
	rows := p.table.len()
	n := newNeighbourhood(rows)
	p.measure(n, given)
	n.Solve(capped(neff, rows), 1)
	row := n.draws(rng)

	draw := slices.Clone(p.at)
	var free []int
	for j := range draw {
		if !slices.Contains(given, j) {
			free = append(free, j)
		}
	}
	if len(free) == 0 {
		return func() []float64 { return draw }
	}
	columns := make([][]float32, len(free))
	for c, j := range free {
		columns[c] = p.offset(j)
	}
	f := newFactor(n.covariance(columns), n.Total, len(free))
	spread, noise := scott(n.Size, len(free)), make([]float64, len(free))
	return func() []float64 {
		i := row()
		for c, j := range free {
			noise[c] = spread * rng.NormFloat64()
			draw[j] = p.table.columns[j][i]
			for k, l := range f.lower[c][:c+1] {
				draw[j] += l * noise[k]
			}
		}
		return draw
	}
}

// Retrieved returns the laws of a score, which has a value for each row of the
// table, with and without concept j held fixed beside the given ones. A draw is
// the score of the row nearest to a vector from [Point.KDE].
func (p *Point) Retrieved(score []float64, j int, given []int, neff float64, rng *rand.Rand) Laws {
	return Laws{
		With:    p.table.retrieve(score, p.KDE(append(slices.Clip(given), j), neff, rng)),
		Without: p.table.retrieve(score, p.KDE(given, neff, rng)),
	}
}

func (t *Table) retrieve(score []float64, draw func() []float64) func() float64 {
	const batch = 32 // draws that share a pass over the table
	queries := gram.Matrix{Data: make([]float32, batch*len(t.columns)), Dims: len(t.columns)}
	nearest, squares := make([]int32, batch), make([]float32, batch)
	next := batch
	return func() float64 {
		if next == batch {
			for i := range batch {
				subtract(queries.Row(i), draw(), 0)
			}
			// The shapes fit and the context never ends, so there is no error.
			_ = gram.Nearest(context.Background(), t.rows(), queries, nearest, squares)
			next = 0
		}
		next++
		return score[nearest[next-1]]
	}
}
