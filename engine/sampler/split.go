package sampler

import (
	"math"
	"math/rand/v2"
	"slices"

	"github.com/embaudit/embaudit/engine/betting"
	"github.com/embaudit/embaudit/engine/internal/simd"
	"github.com/embaudit/embaudit/engine/internal/simd/lanes"
)

// pilotRows is the most fitting rows that set a game's bandwidths.
const pilotRows = 256

// A Split divides a table at random into rows that are held out for betting and
// rows that samplers are fitted on. Tests of any concepts and scores may share
// one. It is not safe for concurrent use.
type Split struct {
	rows    []int32     // the held-out ones, then the fitting ones
	held    int         // how many are held out
	columns [][]float32 // the concepts, in the order of rows
	z, y    []float32   // the concept under test and the score, likewise
}

// Split holds out the given number of rows, or half of them if that is fewer.
func (t *Table) Split(held int, rng *rand.Rand) *Split {
	n, m := t.len(), len(t.columns)
	s := &Split{rows: make([]int32, n), held: min(max(held, 0), n/2)}
	for i := range s.rows {
		s.rows[i] = int32(i)
	}
	// The held-out rows and the pilot must be in random order. Most others are faster to gather as they lie.
	for i := range min(2*s.held+pilotRows, n) {
		k := i + rng.IntN(n-i)
		s.rows[i], s.rows[k] = s.rows[k], s.rows[i]
	}
	columns := matrix[float32](m+2, n)
	s.columns, s.z, s.y = columns[:m], columns[m], columns[m+1]
	for j, column := range t.columns {
		s.gather(s.columns[j], column)
	}
	return s
}

// SetScore sets the score that concepts are tested against, with a value for each row of the table.
func (s *Split) SetScore(score []float64) { s.gather(s.y, score) }

func (s *Split) fitting() int { return len(s.rows) - s.held }

// gather reorders a column and standardises it over the fitting rows, which
// keeps the regressions well scaled when an outlier is held out.
func (s *Split) gather(out []float32, column []float64) {
	fitting := s.rows[s.held:]
	origin := column[fitting[0]]
	var sum, squares float64
	for _, i := range fitting {
		d := column[i] - origin
		sum += d
		squares += d * d
	}
	shift, scale := sum/float64(len(fitting)), 1.0
	if variance := squares/float64(len(fitting)) - shift*shift; variance > 0 {
		scale = 1 / math.Sqrt(variance)
	}
	for k, i := range s.rows {
		out[k] = narrow((column[i] - origin - shift) * scale)
	}
}

// A Trial holds the arguments of [betting.Conditional]. It is valid until the
// split's next use.
type Trial struct {
	Rows, Pilot betting.Sample
	Draw        func(row int) float64
	// Effect is the correlation of the concept and the score, once the other
	// concepts are regressed out of both linearly.
	Effect float64
}

// KDE prepares the test of concept j, given the others. A stand-in, unless nil, is
// a column to test in its place.
//
// A draw is z in a fitting row whose other concepts are near, plus Gaussian
// noise. neff is the effective number of such rows: 2,000 if 0, and at most half
// the fitting rows.
func (s *Split) KDE(j int, standIn []float64, neff float64, rng *rand.Rand) Trial {
	if copy(s.z, s.columns[j]); standIn != nil {
		s.gather(s.z, standIn)
	}
	others := slices.Delete(slices.Clone(s.columns), j, j+1)
	trial := Trial{
		Rows:   s.sample(others, 0, s.held),
		Pilot:  s.sample(others, s.held, min(s.held+pilotRows, len(s.rows))),
		Effect: s.effect(others),
	}

	neff = capped(neff, s.fitting())
	near, fitted, rate := newNeighbourhood(s.fitting()), s.z[s.held:], 1.0
	trial.Draw = func(row int) float64 {
		clear(near.Squares)
		for _, column := range others {
			lanes.AddSquares(near.Squares, column[s.held:], column[row])
		}
		rate = near.Solve(neff, min(max(rate, 1e-3), 1e3))
		deviations := near.Squares // free again
		clear(deviations)
		lanes.AddSquares(deviations, fitted, lanes.Dot(near.Weights, fitted)/float32(near.Total))
		spread := math.Sqrt(float64(lanes.Dot(near.Weights, deviations)) / near.Total)
		return float64(fitted[near.drawOne(rng)]) + scott(near.Size, 1)*spread*rng.NormFloat64()
	}
	return trial
}

// effect is the partial correlation of z and y over the fitting rows, on which every column has a mean of 0.
func (s *Split) effect(others [][]float32) float64 {
	columns := append(slices.Clip(others), s.z, s.y)
	q := len(columns)
	sums := make([]float64, q*q)
	simd.AddDots(sums, columns, columns, s.held, len(s.rows))
	return newFactor(slices.Collect(slices.Chunk(sums, q)), float64(s.fitting()), q-2).correlation(q-1, q-2)
}

func (s *Split) sample(others [][]float32, lo, hi int) betting.Sample {
	sample := betting.Sample{Y: widen(s.y[lo:hi]), Z: widen(s.z[lo:hi])}
	for _, column := range others {
		sample.Others = append(sample.Others, widen(column[lo:hi]))
	}
	return sample
}

func widen(x []float32) []float64 {
	wide := make([]float64, len(x))
	for i, v := range x {
		wide[i] = float64(v)
	}
	return wide
}
