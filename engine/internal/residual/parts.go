package residual

import (
	"context"
	"math"
	"slices"
)

// A Reading is a way in which the rows of one part may differ from the others.
type Reading string

// The readings.
const (
	Mean       Reading = "mean"
	HighScores Reading = "high_scores" // the mean, among the rows that the other concepts predict the highest scores for
	LowScores  Reading = "low_scores"
	Spread     Reading = "spread"
)

// bandShare of the rows are at each end of the predicted score.
const bandShare = 0.2

// A Shift is how far the rows of one part lie from the others, all else alike.
type Shift struct {
	Part    int
	Reading Reading
	// Size is the estimate. Least is what all sizes are shown to reach at once, except with the chance alpha.
	// Most is what this one is shown to be within: a claim that all are small needs no more. All three are in
	// standard deviations of the score, or of its spread. Noise is what the other concepts leave of that.
	Size, Least, Most, Noise float64
}

// Shifts returns those of each part of a concept, in each reading. The parts' columns are
// standardised indicators. A part that the concepts other than the tested ones determine may have any shift.
// A global test holds none of them fixed.
func (t *Table) Shifts(ctx context.Context, tested []int, parts, y *Variable, global bool, alpha float64) ([]Shift, error) {
	fitted := t
	if global {
		fitted = NewTable(t.Layout, nil)
	}
	w := fitted.borrow()
	defer fitted.giveBack(w)
	odds := 2 * 4 * float64(len(parts.Columns)) / alpha
	once := 1 / math.Sqrt(alpha) // these odds are enough for one side of one normal estimate, which is read once
	var shifts []Shift
	read := func(reading Reading, models [2]*model, band []float32) {
		s, targets := fitted.sumResiduals(w, models, band), models[0].columns
		for i := 0; global && i < len(parts.Columns); i++ {
			s.inflations = append(s.inflations, t.Inflation(tested[0], targets[i], targets[len(targets)-1], false))
		}
		if !global {
			s.inflations = t.conditionalInflations(tested, targets, s.probed)
		}
		g := newGame(sizesOf(t.cells), t.clustering)
		if band != nil {
			g = newGame(sumCells(band, t.cells), t.clustering)
		}
		levels, _ := s.payoffs(g, gapMargin)
		for part, p := range levels {
			shift := Shift{Part: part, Reading: reading, Most: math.Inf(1), Noise: s.sd(len(targets) - 1)}
			if column := parts.Columns[part]; p.share > 0 {
				// The correlation becomes a slope, and that the step from 0 to 1 of the indicator.
				scale := shift.Noise / s.sd(part) * float64(slices.Max(column)-slices.Min(column))
				size, side := math.Abs(g.mean(p)), math.Copysign(1, g.mean(p))
				shift.Size, shift.Least = scale*side*size, scale*max(size-g.reach(p, -side, odds, 2), 0)
				shift.Most = scale * max(g.reach(p, side, once, 2)+size, g.reach(p, -side, once, 2)-size)
			}
			shifts = append(shifts, shift)
		}
	}

	models := fitted.newModels(w, tested, parts, y)
	if err := finish(ctx, models[:]); err != nil {
		return nil, err
	}
	predicted, spread := make([]float64, t.len()), make([]float64, t.len())
	fitted.heldOut(w, models, func(from int, _, held, _ [][]float32) {
		for i, r := range held[len(held)-1] {
			predicted[from+i], spread[from+i] = float64(y.Columns[0][from+i]-r), math.Abs(float64(r))
		}
	})
	read(Mean, models, nil)
	if sorted, size := ranked(predicted), int(bandShare*float64(t.len())); !global && size >= fewestGroups {
		read(HighScores, models, indicator(t.len(), sorted[len(sorted)-size:]))
		read(LowScores, models, indicator(t.len(), sorted[:size]))
	}

	w.free()
	models = fitted.newModels(w, tested, parts, &Variable{Columns: [][]float32{NormalScores(spread)}})
	if err := finish(ctx, models[:]); err != nil {
		return nil, err
	}
	read(Spread, models, nil)
	return shifts, nil
}

func indicator(rows int, among []keyed) []float32 {
	column := newColumn(rows)
	for _, k := range among {
		column[k.row] = 1
	}
	return column
}
