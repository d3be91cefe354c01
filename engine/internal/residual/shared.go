package residual

import (
	"cmp"
	"context"
	"maps"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/embaudit/embaudit/engine/internal/simd"
)

// Among many concepts, each matters little to the search for a score's features, and no score matters to
// that for a concept's. So each variable is searched for alone, once, and a test regresses on both sets.
//
// The score's search saw the tested concept too, whose linear prediction from the others then takes its place.
// If that spoils the fit, the concept has shaped the search, and the test makes one of its own.

// mostSpoilt is the share by which the score's squared residuals may grow without the tested concept.
const mostSpoilt = 0.05

// learnt is what one half's search for a variable alone has found. It is not changed, so tests can share it.
type learnt struct {
	features []*feature
	left     float64 // the sum of the squared residuals, of a score
}

// learn returns that of z, given the concepts other than the tested ones, or else that of y, given all. It frees the workspace.
func (t *Table) learn(h *half, w *workspace, tested []int, z, y *Variable) learnt {
	alone := &cmp.Or(z, y).alone[h.index]
	alone.Do(func() {
		defer w.free()
		m := t.newModel(h, w, tested, z, y, targetsOf(z, y))
		_ = finish(context.Background(), []*model{m}) // only a context can fail it
		if y != nil {
			m.refit()
			alone.left = m.leftAfter(len(m.chosen()))
		}
		alone.features = copyFeatures(m.chosen(), nil)
	})
	return alone.learnt
}

// leftAfter returns the sum of the last target's squared residuals on its half, after so many of the chosen features.
func (m *model) leftAfter(features int) float64 {
	terms := len(m.linearFit.columns) + features
	score := m.columns[len(m.columns)-1][m.from:m.to]
	return simd.Dot(score, score) - floats.Dot(m.coordinates[:terms], m.coordinates[:terms])
}

// sharedModels returns finished models of z and y, unless z matters too much to y's.
func (t *Table) sharedModels(w *workspace, tested []int, z, y *Variable) (models [2]*model, ok bool) {
	targets := targetsOf(z, y)
	var with, without float64
	for i, h := range t.halves() {
		m, standIns := t.linearModel(h, tested, targets), map[int]*feature{}
		for k, j := range tested {
			standIns[slices.Index(t.owners, j)] = m.linearFit.prediction(k)
		}
		ofScore := t.learn(h, w, nil, nil, y)
		features := copyFeatures(slices.Concat(ofScore.features, t.learn(h, w, tested, z, nil).features), standIns)
		m.search = &search{half: h, workspace: w, levels: len(z.Columns), features: features}
		m.refit()
		models[i], with, without = m, with+ofScore.left, without+m.leftAfter(len(ofScore.features))
	}
	return models, without <= (1+mostSpoilt)*with
}

// shares reports whether a test may start from the searches for each variable alone. A category needs
// its own, in which the score says which level to learn most about.
func (t *Table) shares(tested []int, rules Rules) bool {
	return t.ManyScores && !rules.Thorough && len(t.columns)-len(tested) > mostInputs+1 &&
		!slices.ContainsFunc(tested, func(j int) bool { return len(t.concepts[j].Columns) > 1 })
}

// copyFeatures returns the same recipes without any values, and with linear features that stand in for some columns.
func copyFeatures(features []*feature, standIns map[int]*feature) []*feature {
	copies := map[*feature]*feature{nil: nil}
	var one func(*feature) *feature
	all := func(features []*feature) []*feature {
		all := make([]*feature, len(features))
		for i, f := range features {
			all[i] = one(f)
		}
		return all
	}
	one = func(f *feature) *feature {
		if copied, ok := copies[f]; ok {
			return copied
		}
		switch {
		case f.isColumn:
			copies[f] = cmp.Or(standIns[f.column], &feature{isColumn: true, column: f.column})
		case f.linear != nil:
			linear := slices.Clone(f.linear)
			for _, c := range slices.Sorted(maps.Keys(standIns)) {
				simd.AddColumns(linear, [][]float32{standIns[c].linear}, f.linear[c:])
				linear[c] = 0
			}
			copies[f] = &feature{linear: linear}
		default:
			copies[f] = &feature{input: one(f.input), factor: one(f.factor), gate: one(f.gate), ramp: f.ramp, terms: all(f.terms), weights: f.weights}
		}
		return copies[f]
	}
	return all(features)
}
