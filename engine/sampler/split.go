package sampler

import (
	"math"
	"math/rand/v2"

	"github.com/embaudit/embaudit/engine/betting"
	"github.com/embaudit/embaudit/engine/internal/simd/lanes"
)

// pilotRows is the most fitting rows that set a game's bandwidths.
const pilotRows = 256

// A Split divides a table at random into rows that are held out for betting and
// rows that samplers are fitted on. Tests of any concepts and scores may share
// one, and then share most of the fitting. It is not safe for concurrent use.
type Split struct {
	rows    []int32     // the held-out ones, then the fitting ones
	held    int         // how many are held out
	columns [][]float32 // the concepts, in the order of rows
	z, y    []float32   // the concept under test and the score, likewise
	basis   *basis      // built for the first regression
}

// Split holds out the given number of rows, or half of them if that is fewer.
func (t *Table) Split(held int, rng *rand.Rand) *Split {
	n, m := t.len(), len(t.columns)
	s := &Split{rows: make([]int32, n), held: min(max(held, 0), n/2)}
	for i := range s.rows {
		s.rows[i] = int32(i)
	}
	// Later rows are only summed over, and are faster to gather in order.
	for i := range s.shuffled() {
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
func (s *Split) SetScore(score []float64) {
	s.gather(s.y, score)
	if s.basis != nil {
		s.basis.crossTarget(1, s.y)
	}
}

// shuffled is the number of rows in random order: those held out, as many to draw from, and a pilot.
func (s *Split) shuffled() int { return min(2*s.held+pilotRows, len(s.rows)) }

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
	// concepts are regressed out of both.
	Effect float64
	// Determined tells that the other concepts leave nothing of this one to test.
	Determined bool
}

// KDE prepares the test of concept j, given the others. A stand-in, unless nil, is
// a column to test in its place.
//
// A draw is z in a fitting row whose other concepts are near, plus Gaussian
// noise. neff is the effective number of such rows: 2,000 if 0, and at most half
// the fitting rows.
func (s *Split) KDE(j int, standIn []float64, neff float64, rng *rand.Rand) Trial {
	trial := Trial{Effect: s.Adjusted(j, standIn).Effect}
	trial.Rows = s.sample(j, 0, s.held)
	trial.Pilot = s.sample(j, s.held, min(s.held+pilotRows, len(s.rows)))

	neff = capped(neff, kdeNeff, s.fitting(), kdeShare)
	near, fitted, rate := newNeighbourhood(s.fitting()), s.z[s.held:], 1.0
	trial.Draw = func(row int) float64 {
		clear(near.Squares)
		for c, column := range s.columns {
			if c != j {
				lanes.AddSquares(near.Squares, column[s.held:], column[row])
			}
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

func (s *Split) sample(j, lo, hi int) betting.Sample {
	sample := betting.Sample{Y: widen(s.y[lo:hi], 1), Z: widen(s.z[lo:hi], 1)}
	for c, column := range s.columns {
		if c != j {
			sample.Others = append(sample.Others, widen(column[lo:hi], 1))
		}
	}
	return sample
}

func widen(x []float32, scale float64) []float64 {
	wide := make([]float64, len(x))
	for i, v := range x {
		wide[i] = scale * float64(v)
	}
	return wide
}
