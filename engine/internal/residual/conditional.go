package residual

import (
	"context"
	"slices"
)

const (
	// A payoff's margin is leastMargin plus gapMargin times the bias that the gap
	// between the two halves' predictions suggests.
	leastMargin = 0.005
	gapMargin   = 2.5
	// usualReach is about how many standard errors an interval reaches.
	usualReach = 3
	// A concept is determined by the others when they leave less than this share of its variance.
	determined = 1e-3
	// crossedLevels is the most levels that are also tested in interaction with each other column.
	crossedLevels = 8
	// fewestGroups is the least number of independent rows that a test needs.
	fewestGroups = 8
	// With fewer rows for each column that is held fixed, a half's fit is so wild that its errors pass for effects.
	rowsPerColumn = 4
)

// Conditional tests whether the score y is independent of z, given the concepts other
// than the tested ones. z has their columns, or is a placebo in their place.
func (t *Table) Conditional(ctx context.Context, tested []int, z, y *Variable, rules Rules) (Result, error) {
	if len(t.Leaders) < fewestGroups || t.len() < rowsPerColumn*(len(t.without(tested))-1) {
		return Result{}, nil
	}
	w := t.borrow()
	defer t.giveBack(w)
	g := newGame(sizesOf(t.cells), t.clustering)
	var s *residualSums
	if t.shares(tested, rules) {
		if models, ok := t.sharedModels(w, tested, z, y); ok {
			s = t.sumResiduals(w, models, nil)
		}
	}
	if s == nil {
		var err error
		if s, err = t.searchTogether(ctx, w, t.newModels(w, tested, z, y), g, rules); err != nil {
			return Result{}, err
		}
	}
	if !rules.Independent {
		s.inflations = t.conditionalInflations(tested, targetsOf(z, y), s.probed)
	}
	levels, others := s.payoffs(g, gapMargin)
	if !slices.ContainsFunc(levels, func(p payoff) bool { return p.share > 0 }) {
		return Result{}, nil
	}
	r := Result{Wealth: g.play(slices.Concat(levels, others), rules.Goal)}
	g.measure(&r, levels, others, rules.Alpha, 1)
	return r, nil
}

// searchTogether has the models search for as long as that pays, and sums their residuals.
func (t *Table) searchTogether(ctx context.Context, w *workspace, models [2]*model, g *game, rules Rules) (*residualSums, error) {
	unfinished := slices.DeleteFunc(slices.Clone(models[:]), func(m *model) bool { return !m.round() })
	if !rules.Thorough {
		// A concept that loses money even without the gap's margin is not worth more rounds.
		s := t.sumResiduals(w, models, nil)
		levels, others := s.payoffs(g, 0)
		if wealth := g.play(slices.Concat(levels, others), rules.Goal); wealth[len(wealth)-1] < 1 || len(unfinished) == 0 {
			return s, nil
		}
	}
	if err := finish(ctx, unfinished); err != nil {
		return nil, err
	}
	return t.sumResiduals(w, models, nil), nil
}

// targetsOf returns what a model of z and y predicts. Either may be nil.
func targetsOf(z, y *Variable) (targets [][]float32) {
	if z != nil {
		targets = withMagnitude(z)
	}
	if y != nil {
		targets = append(targets, y.Columns[0])
	}
	return targets
}

// withMagnitude returns a variable's columns, and then its magnitude if it is an amount.
func withMagnitude(v *Variable) [][]float32 {
	if len(v.Columns) == 1 {
		if q := magnitude(v.Columns[0]); q != nil {
			return [][]float32{v.Columns[0], q}
		}
	}
	return slices.Clip(v.Columns)
}
