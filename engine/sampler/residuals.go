package sampler

import (
	"math"

	"github.com/embaudit/embaudit/engine/betting"
)

// Adjusted prepares the test of concept j, given the others. A stand-in, unless
// nil, is a column to test in its place.
//
// It regresses the concept and the score on the other concepts, on hinges at their
// quartiles, and on hinges along both linear predictions. The trial holds the
// residuals, and a draw is the concept's residual in a fitting row. If the others
// determine the concept or the score, there is nothing to bet on, and the trial has no rows.
func (s *Split) Adjusted(j int, standIn []float64) Trial {
	if s.basis == nil {
		s.basis = newBasis(s)
	}
	b := s.basis
	b.setTested(j, standIn)
	b.fit(j)

	zi, yi := len(b.moments)-2, len(b.moments)-1
	varZ, varY := b.factor.residual(zi, zi), b.factor.residual(yi, yi)
	betas := [2][]float64{b.factor.coefficients(zi), b.factor.coefficients(yi)}
	if varZ < unresolved(betas[0]) || b.factor.rank >= s.fitting() {
		return Trial{Determined: true}
	}
	if varY < unresolved(betas[1]) {
		return Trial{}
	}
	effect := b.factor.residual(yi, zi) / math.Sqrt(varZ*varY)

	// The first fitting rows are in random order, so they are uniform draws.
	end := s.shuffled()
	pilot := max(end-pilotRows, s.held)
	rz, ry := b.residuals(betas, end)
	// A row's residual is smaller, by its leverage, when the row was in the fit.
	// Left so, the draws would differ from the held-out rows even under the null.
	undo := float64(s.fitting()) / float64(s.fitting()-b.factor.rank)
	draws := rz[s.held:]
	return Trial{
		Rows:   betting.Sample{Y: widen(ry[:s.held], 1), Z: widen(rz[:s.held], 1)},
		Pilot:  betting.Sample{Y: widen(ry[pilot:], undo), Z: widen(rz[pilot:], undo)},
		Draw:   func(row int) float64 { return undo * float64(draws[row]) },
		Effect: min(max(effect, -1), 1),
	}
}
