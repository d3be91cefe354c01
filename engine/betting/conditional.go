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
	var statistic relevance
	if game.rules.Kernel == RBF {
		statistic = newRBFRelevance(pilotScale(pilot.Y), pilotScale(pilot.Z), pilotScales(pilot.Others), min(len(rows.Y), game.rules.MaxSteps))
	} else {
		statistic = newLinearRelevance(pilot)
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
		if g := statistic.observe(rows.Y[i], rows.Z[i], null, others); i > 0 && !game.Bet(g) {
			break
		}
	}
	return game.Outcome()
}

// A relevance scores a row and a draw z̃ against the earlier ones, then adds them
// to those. The score is ρ(z) - ρ(z̃), where
// ρ(u) = mean k(y,yᵢ)·k(o,oᵢ)·(k(u,zᵢ) - k(u,z̃ᵢ)).
type relevance interface {
	observe(y, z, null float64, others []float64) float64
}

type rbfRelevance struct {
	pairs  // with the weight 1 on each (y, z) and -1 on each (y, z̃)
	others []*history
	n      float64
}

func newRBFRelevance(y, z scale, others []scale, steps int) *rbfRelevance {
	r := &rbfRelevance{pairs: pairs{y: newHistory(y, 2*steps), z: newHistory(z, 2*steps)}}
	for _, s := range others {
		r.others = append(r.others, newHistory(s, 2*steps))
	}
	return r
}

func (r *rbfRelevance) observe(y, z, null float64, others []float64) float64 {
	u, v, w := r.y.apply(y), r.z.apply(z), r.z.apply(null)
	// A product of RBF kernels is one RBF kernel of the summed squares.
	k := r.y.result
	clear(k)
	lanes.AddSquares(k, r.y.places, u)
	for j, h := range r.others {
		lanes.AddSquares(k, h.places, h.apply(others[j]))
	}
	lanes.Decay(k, k, 0, 1)
	g := r.sum(k, r.z.contrast(v, w)) / max(r.n, 1)

	r.n++
	// No grid covers many variables, so each row keeps places of its own.
	r.addPlace(u, v, 1)
	r.addPlace(u, w, -1)
	for j, h := range r.others {
		h.addPlace(h.apply(others[j]), 1)
		h.addPlace(h.apply(others[j]), -1)
	}
	return g
}

// A linearRelevance measures y and the others from their means in the pilot. Its
// kernel on the others is 1 + o·oᵢ: without the 1, it would see only interactions.
type linearRelevance struct {
	n       float64
	meanY   float64
	means   []float64 // of the others
	main    float64   // Σ yᵢ·(zᵢ - z̃ᵢ)
	crosses []float64 // Σ yᵢ·(zᵢ - z̃ᵢ)·oᵢ
}

func newLinearRelevance(pilot Sample) *linearRelevance {
	r := &linearRelevance{meanY: average(pilot.Y), crosses: make([]float64, len(pilot.Others))}
	for _, column := range pilot.Others {
		r.means = append(r.means, average(column))
	}
	return r
}

func average(x []float64) (mean float64) {
	for _, v := range x {
		mean += v / float64(len(x))
	}
	return mean
}

func (r *linearRelevance) observe(y, z, null float64, others []float64) float64 {
	lift, sum := (y-r.meanY)*(z-null), r.main
	r.main += lift
	for j, o := range others {
		o -= r.means[j]
		sum += o * r.crosses[j]
		r.crosses[j] += lift * o
	}
	r.n++
	return lift * sum / max(r.n-1, 1)
}
