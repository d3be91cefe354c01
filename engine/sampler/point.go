package sampler

import (
	"context"
	"math"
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
	score   []float32
	near    [2]*neighbourhood // reused by Regressed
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
	// Margin covers the sampler's own error. It belongs in the rules of the game.
	Margin float64
}

// Regressed returns the laws of a score, which has a value for each row of the
// table, with and without concept j held fixed beside the given ones. They are
// valid until the next call.
//
// A draw takes a nearby row's score and moves it to the point along a weighted
// linear regression, plus a little noise. Both laws weight distances at the same rate,
// so they differ in j alone. neff is 500 by default, and at most a quarter of the rows.
func (p *Point) Regressed(score []float64, j int, given []int, neff float64, rng *rand.Rand) Laws {
	rows := p.table.len()
	if p.score == nil {
		p.score = make([]float32, rows)
		p.near = [2]*neighbourhood{newNeighbourhood(rows), newNeighbourhood(rows)}
	}
	with, without := p.near[0], p.near[1]
	p.measure(without, given)
	copy(with.Squares, without.Squares)
	lanes.AddSquares(with.Squares, p.offset(j), 0)

	neff = capped(neff, regressedNeff, rows, regressedShare)
	without.Weigh(lanes.Min(without.Squares), with.Solve(neff, 4))

	// Centring on the nearest row keeps the digits of a saturated score.
	centre := score[slices.Index(with.Squares, lanes.Min(with.Squares))]
	subtract(p.score, score, centre)
	drawWith, spreadWith := p.regress(with, append(slices.Clip(given), j), rng)
	drawWithout, spreadWithout := p.regress(without, given, rng)
	overall := math.Sqrt(float64(lanes.Dot(p.score, p.score)) / float64(rows))
	noise := max(blur*spreadWith, blur*spreadWithout, resolution*overall)
	return Laws{
		With:    func() float64 { return centre + drawWith() + noise*rng.NormFloat64() },
		Without: func() float64 { return centre + drawWithout() + noise*rng.NormFloat64() },
		Margin:  margin(neff),
	}
}

// The game has no scale of its own. Where a law is a spike, as for a saturated
// probability or a score that the given concepts determine, it would win on the
// regressions' slightest error. The same noise on both laws hides that error, and
// leaves equal laws equal.
const (
	blur       = 0.25 // of the spread about the regression
	resolution = 1e-3 // of the score's spread in the whole table
)

// margin grows as the error of an estimate from neff rows does. A small table
// would otherwise let the bettor win on the chance differences between its rows.
func margin(neff float64) float64 {
	return min(0.05*math.Sqrt(max(regressedNeff/neff, 1)), 0.95)
}

// regress returns the draws from one law, and their standard deviation.
func (p *Point) regress(n *neighbourhood, given []int, rng *rand.Rand) (draw func() float64, spread float64) {
	q := len(given)
	columns := make([][]float32, q, q+1)
	for c, j := range given {
		columns[c] = p.offset(j)
	}
	f := newFactor(n.covariance(append(columns, p.score)), n.Total, q)
	beta, row := f.coefficients(q), n.draws(rng)
	return func() float64 {
		i := row()
		y := float64(p.score[i])
		for c, b := range beta {
			y -= b * float64(columns[c][i])
		}
		return y
	}, math.Sqrt(max(f.residual(q, q), 0))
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
	n.Solve(capped(neff, kdeNeff, rows, kdeShare), 1)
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
