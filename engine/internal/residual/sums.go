package residual

import (
	"math"
	"slices"

	"github.com/embaudit/embaudit/engine/internal/simd"
)

// residualSums are all that the game needs of two models. A gap is the difference
// between their predictions.
//
// Each sum over some rows has a product for each of the concept's targets, and then the first few
// of those times each of the table's columns.
type residualSums struct {
	rows                   float64
	levels, crossed, width int
	others                 []int            // the columns that are held fixed, but for the constant
	squares                []float64        // of each target's held-out residual
	cells                  [][]float64      // of the held-out residuals, with the score's
	scoreGaps, conceptGaps []float64        // of the gaps, with the score's and with the concept's
	probed                 [][]float32      // each target's held-out residual on the probes
	inflations             []float64        // of each product, or nil if there is none
	moments                *buffer[moments] // for the payoffs
}

// heldOut visits each block of the table's columns with the targets' held-out residuals and their gaps, which it may change.
func (t *Table) heldOut(w *workspace, models [2]*model, visit func(from int, columns, held, gaps [][]float32)) {
	var residuals, scratch [2][][]float32
	for i, m := range models {
		m.refit()
		residuals[i], scratch[i] = w.block.several(len(m.columns)), m.program.scratch(&w.block)
	}
	defer w.block.put(slices.Concat(residuals[0], residuals[1], scratch[0], scratch[1])...)
	for half := range models {
		for from, columns := range t.blocks(t.span(half)) {
			held, gaps := window(residuals[1-half], 0, len(columns[0])), window(residuals[half], 0, len(columns[0]))
			models[1-half].residuals(held, scratch[1-half], columns, from)
			models[half].residuals(gaps, scratch[half], columns, from)
			for i, gap := range gaps {
				simd.AddColumns(gap, held[i:i+1], minusOne)
			}
			visit(from, columns, held, gaps)
		}
	}
}

var minusOne = []float32{-1}

// sumResiduals sums over the rows where band is 1, or over all if it is nil.
// The sums and their payoffs are valid until the next call with that workspace.
func (t *Table) sumResiduals(w *workspace, models [2]*model, band []float32) *residualSums {
	m := models[0]
	score := len(m.columns) - 1
	s := &residualSums{
		rows: float64(t.len()), levels: m.levels, crossed: min(m.levels, crossedLevels), width: len(t.columns),
		others: m.linearFit.columns[1:], squares: make([]float64, len(m.columns)), moments: &w.moments,
	}
	sums := rowsOf(w.cells.zeros((t.cellCount()+2)*(score+s.crossed*s.width)), t.cellCount()+2)
	s.cells, s.scoreGaps, s.conceptGaps = sums[2:], sums[0], sums[1]

	if band != nil {
		s.rows = total(band)
	}
	probes := t.sources().probes
	s.probed = make([][]float32, len(m.columns))
	products := w.block.several(score)
	defer w.block.put(products...)

	t.heldOut(w, models, func(from int, columns, held, gaps [][]float32) {
		to := from + len(columns[0])
		count, _ := slices.BinarySearch(probes, int32(to))
		for i, r := range held {
			if band != nil {
				simd.Multiply(r, r, band[from:])
				simd.Multiply(gaps[i], gaps[i], band[from:])
			}
			s.squares[i] += simd.Dot(r, r)
			s.probed[i] = slices.Grow(s.probed[i], len(probes)-len(s.probed[i]))
			for _, row := range probes[len(s.probed[i]):count] {
				s.probed[i] = append(s.probed[i], r[int(row)-from])
			}
		}
		multiply := func(left [][]float32, right func(target int) []float32) {
			for i, product := range products {
				simd.Multiply(product[:to-from], left[i], right(i))
			}
		}
		add := func(sums []float64, lo, hi int) {
			for _, product := range products {
				clear(product[hi : lo+simd.Padded(hi-lo)])
			}
			simd.AddDots(sums, columns[:1], products, lo, lo+simd.Padded(hi-lo))
			simd.AddDots(sums[score:], products[:s.crossed], columns, lo, lo+simd.Padded(hi-lo))
		}
		multiply(gaps, func(int) []float32 { return gaps[score] })
		add(s.scoreGaps, 0, to-from)
		multiply(gaps, func(i int) []float32 { return gaps[i%s.levels] })
		add(s.conceptGaps, 0, to-from)
		multiply(held, func(int) []float32 { return held[score] })
		// Backwards, since padding a cell overwrites the start of the next.
		for cell, _ := slices.BinarySearch(t.cells, to); cell > 0 && t.cells[cell] > from; cell-- {
			add(s.cells[cell-1], max(t.cells[cell-1], from)-from, min(t.cells[cell], to)-from)
		}
	})
	return s
}

// sd is that of a target's residual. It has a floor, so that rounding errors are not blown up.
func (s *residualSums) sd(target int) float64 { return math.Sqrt(s.squares[target]/s.rows + 1e-4) }

// payoffs returns the product of each level's residual with the score's, and the
// other payoffs: the same for the magnitude, and times each other column. A level
// that the other concepts determine has no share.
func (s *residualSums) payoffs(g *game, gapWeight float64) (levels, others []payoff) {
	score, sd, all := len(s.squares)-1, s.sd, g.payoffs(s.cells, s.moments)
	effects := make([]float64, s.levels)
	for level := range effects {
		effects[level] = all[level].total().sum / (s.rows * sd(level) * sd(score))
	}
	build := func(target int, share float64, at int) payoff {
		level, p := target%s.levels, all[at]
		p.scale(1 / (sd(target) * sd(score)))
		if p.share = share; s.inflations != nil {
			p.inflation = s.inflations[target]
		}
		// A real effect carries the concept's gap into the score's, which is no bias.
		bias := (s.scoreGaps[at]/sd(score) - effects[level]*s.conceptGaps[at]/sd(level)) / (sd(target) * s.rows)
		agreement := 1 - s.conceptGaps[level]/(s.rows*sd(level)*sd(level))
		bias /= max(0.3, agreement)
		// What sources do to a payoff shows in the gap too, and need not be paid for twice.
		gap := max(gapWeight*math.Abs(bias)-usualReach*(math.Sqrt(max(p.inflation, 1))-1)/math.Sqrt(s.rows), 0)
		p.margin, p.lean = leastMargin+gap, math.Copysign(max(gap-math.Abs(bias), 0), bias)
		return p
	}
	mainShare, magnitudeShare, crossedShare := 1.0, 0.1, 0.1
	others = make([]payoff, 0, len(all))
	if score > s.levels {
		mainShare -= magnitudeShare
		others = append(others, build(1, magnitudeShare, 1))
	}
	if len(s.others) > 0 {
		mainShare -= crossedShare
	}
	levels = make([]payoff, s.levels)
	for level := range levels {
		if s.squares[level] < determined*s.rows {
			continue
		}
		levels[level] = build(level, mainShare/float64(s.levels), level)
		for i := 0; i < len(s.others) && level < s.crossed; i++ {
			others = append(others, build(level, crossedShare/float64(s.crossed*len(s.others)), score+level*s.width+s.others[i]))
		}
	}
	return levels, others
}
