package betting

import (
	"errors"

	"github.com/embaudit/embaudit/engine/internal/simd/lanes"
)

// A Sample holds rows for a conditional test, as columns of one length.
type Sample struct {
	Y, Z []float64
	// Others are the variables conditioned on.
	Others [][]float64
}

func (s Sample) validate(others int) error {
	if len(s.Others) != others {
		return errors.New("betting: the pilot and the rows have different numbers of columns")
	}
	for _, column := range append([][]float64{s.Y, s.Z}, s.Others...) {
		if len(column) != len(s.Y) {
			return errors.New("betting: the columns of a sample differ in length")
		}
		for _, x := range column {
			if !finite(x) {
				return errNotFinite
			}
		}
	}
	return nil
}

// Conditional tests the null that Y is independent of Z given the others
// (c-SKIT). It takes the rows in order, one for each bet after the first, so
// their order must be random. As it reaches row i it calls draw(i) for a fresh
// value of Z given that row's others. The first 256 rows of the pilot, which
// should not be among those bet on, set the bandwidths.
//
// The level is exact if draw follows the true conditional law.
func Conditional(rules Rules, rows, pilot Sample, draw func(row int) float64) (Outcome, error) {
	game, err := NewGame(rules)
	if err != nil {
		return Outcome{}, err
	}
	if err := errors.Join(rows.validate(len(rows.Others)), pilot.validate(len(rows.Others))); err != nil {
		return Outcome{}, err
	}
	var observe relevance
	if game.rules.Kernel == RBF {
		observe = rbfRelevance(pilotScale(pilot.Y), pilotScale(pilot.Z), pilotScales(pilot.Others), min(len(rows.Y), game.rules.MaxSteps))
	} else {
		observe = linearRelevance(pilot)
	}
	others := make([]float64, len(rows.Others))
	for i := range rows.Y {
		for j, column := range rows.Others {
			others[j] = column[i]
		}
		null := draw(i)
		if !game.check(null) {
			break
		}
		if g := observe(rows.Y[i], rows.Z[i], null, others); i > 0 && !game.Bet(g) {
			break
		}
	}
	return game.Outcome()
}

// A relevance scores a row and a draw z̃ against the earlier ones, then adds them
// to those. The score is ρ(z) - ρ(z̃), where
// ρ(u) = mean k(y,yᵢ)·k(o,oᵢ)·(k(u,zᵢ) - k(u,z̃ᵢ)).
type relevance func(y, z, null float64, others []float64) float64

func rbfRelevance(scaleY, scaleZ scale, scales []scale, steps int) relevance {
	// The weight is 1 on each (y, z) and -1 on each (y, z̃).
	past, n := pairs{y: newHistory(2 * steps), z: newHistory(2 * steps)}, 0.0
	pastOthers := make([]*history, len(scales))
	for j := range pastOthers {
		pastOthers[j] = newHistory(2 * steps)
	}
	return func(y, z, null float64, others []float64) float64 {
		u, v, w := scaleY.apply(y), scaleZ.apply(z), scaleZ.apply(null)
		// A product of RBF kernels is one RBF kernel of the summed squares.
		k := past.y.result
		clear(k)
		lanes.AddSquares(k, past.y.places, u)
		for j, h := range pastOthers {
			lanes.AddSquares(k, h.places, scales[j].apply(others[j]))
		}
		lanes.Decay(k, k, 0, 1)
		g := past.sum(k, past.z.contrast(v, w)) / max(n, 1)

		n++
		// No grid covers many variables, so each row keeps places of its own.
		past.addPlace(u, v, 1)
		past.addPlace(u, w, -1)
		for j, h := range pastOthers {
			h.addPlace(scales[j].apply(others[j]), 1)
			h.addPlace(scales[j].apply(others[j]), -1)
		}
		return g
	}
}

// linearRelevance measures y and the others from their means in the pilot. Its
// kernel on the others is 1 + o·oᵢ: without the 1, it would see only interactions.
func linearRelevance(pilot Sample) relevance {
	meanY, means := average(pilot.Y), make([]float64, len(pilot.Others))
	for j, column := range pilot.Others {
		means[j] = average(column)
	}
	var n, main float64                    // Σ 1, and Σ yᵢ·(zᵢ - z̃ᵢ)
	crosses := make([]float64, len(means)) // Σ yᵢ·(zᵢ - z̃ᵢ)·oᵢ
	return func(y, z, null float64, others []float64) float64 {
		lift, sum := (y-meanY)*(z-null), main
		main += lift
		for j, o := range others {
			o -= means[j]
			sum += o * crosses[j]
			crosses[j] += lift * o
		}
		n++
		return lift * sum / max(n-1, 1)
	}
}

func average(x []float64) (mean float64) {
	for _, v := range x {
		mean += v / float64(len(x))
	}
	return mean
}
