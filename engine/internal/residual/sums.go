package residual

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/embaudit/embaudit/engine/internal/simd"
)

// productSums hold a product for each of the concept's targets, summed over some rows.
type productSums struct {
	plain   []float64
	crossed []float64 // the first few products, times each other column
}

// residualSums are all that the game needs of two models. A gap is the difference
// between their predictions.
type residualSums struct {
	rows                    float64
	levels, crossed, others int
	squares                 []float64     // of each target's held-out residual
	cells                   []productSums // of the held-out residuals, with the score's
	scoreGaps, conceptGaps  productSums   // of the gaps, with the score's and with the concept's
	probed                  [][]float32   // each target's held-out residual on the probes
	inflations              []float64     // of each product, or nil if there is none
}

// heldOut visits each block of rows with the targets' held-out residuals and their gaps, which it may change.
func (t *Table) heldOut(w *workspace, models [2]*model, visit func(from, to int, held, gaps [][]float32)) {
	var residuals, scratch [2][][]float32
	for i, m := range models {
		m.refit()
		residuals[i], scratch[i] = w.block.several(len(m.columns)), m.program.scratch(&w.block)
	}
	defer w.block.put(slices.Concat(residuals[0], residuals[1], scratch[0], scratch[1])...)
	for half := range models {
		held, gaps := residuals[1-half], residuals[half]
		for from, end := t.span(half); from < end; from += blockRows {
			to := min(from+blockRows, end)
			for i, m := range models {
				m.residuals(residuals[i], scratch[i], from, to)
			}
			for i, gap := range window(gaps, 0, to-from) {
				simd.AddColumns(gap, held[i:i+1], []float32{-1})
			}
			visit(from, to, held, gaps)
		}
	}
}

// sumResiduals sums over the rows where band is 1, or over all if it is nil.
func (t *Table) sumResiduals(w *workspace, models [2]*model, band []float32) *residualSums {
	m := models[0]
	score := len(m.columns) - 1
	s := &residualSums{
		rows: float64(t.len()), levels: m.levels, crossed: min(m.levels, crossedLevels), others: len(m.leaves) - 1,
		squares: make([]float64, len(m.columns)), cells: make([]productSums, t.cellCount()+2),
	}
	for c, sums := range rowsOf(make([]float64, len(s.cells)*(score+s.crossed*s.others)), len(s.cells)) {
		s.cells[c] = productSums{sums[:score], sums[score:]}
	}
	s.cells, s.scoreGaps, s.conceptGaps = s.cells[2:], s.cells[0], s.cells[1]

	if band != nil {
		s.rows = total(band)
	}
	probes := t.sources().probes
	s.probed = make([][]float32, len(m.columns))
	products := w.block.several(score)
	defer w.block.put(products...)

	t.heldOut(w, models, func(from, to int, held, gaps [][]float32) {
		count, _ := slices.BinarySearch(probes, int32(to))
		for i, r := range window(held, 0, to-from) {
			if band != nil {
				simd.Multiply(r, r, band[from:])
				simd.Multiply(gaps[i][:to-from], gaps[i], band[from:])
			}
			s.squares[i] += simd.Dot(r, r)
			s.probed[i] = slices.Grow(s.probed[i], len(probes)-len(s.probed[i]))
			for _, row := range probes[len(s.probed[i]):count] {
				s.probed[i] = append(s.probed[i], r[int(row)-from])
			}
		}
		columns := valuesOf(m.leaves, block)
		multiply := func(left [][]float32, right func(target int) []float32) {
			for i, product := range products {
				simd.Multiply(product[:to-from], left[i], right(i))
			}
		}
		add := func(sums productSums, lo, hi int) {
			for _, product := range products {
				clear(product[hi : lo+simd.Padded(hi-lo)])
			}
			simd.AddDots(sums.plain, columns[:1], products, lo, lo+simd.Padded(hi-lo))
			simd.AddDots(sums.crossed, products[:s.crossed], columns[1:], lo, lo+simd.Padded(hi-lo))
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
func (s *residualSums) payoffs(gapWeight float64) (levels, others []payoff) {
	score, sd := len(s.squares)-1, s.sd
	effects, memory := make([]float64, s.levels), make([]float64, len(s.cells)*(score+s.crossed*s.others))
	for _, cell := range s.cells {
		floats.Add(effects, cell.plain[:s.levels])
	}
	build := func(target int, share float64, of func(*productSums) float64) payoff {
		level, scale := target%s.levels, 1/(sd(target)*sd(score))
		p := payoff{sums: memory[:len(s.cells)], share: share}
		if memory = memory[len(s.cells):]; s.inflations != nil {
			p.inflation = s.inflations[target]
		}
		for c := range s.cells {
			p.sums[c] = scale * of(&s.cells[c])
		}
		effect := effects[level] / (s.rows * sd(level) * sd(score))
		// A real effect carries the concept's gap into the score's, which is no bias.
		bias := (of(&s.scoreGaps)/sd(score) - effect*of(&s.conceptGaps)/sd(level)) / (sd(target) * s.rows)
		agreement := 1 - s.conceptGaps.plain[level]/(s.rows*sd(level)*sd(level))
		bias /= max(0.3, agreement)
		// What sources do to a payoff shows in the gap too, and need not be paid for twice.
		gap := max(gapWeight*math.Abs(bias)-usualReach*(math.Sqrt(max(p.inflation, 1))-1)/math.Sqrt(s.rows), 0)
		p.margin, p.lean = leastMargin+gap, math.Copysign(max(gap-math.Abs(bias), 0), bias)
		return p
	}
	mainShare, magnitudeShare, crossedShare := 1.0, 0.1, 0.1
	if score > s.levels {
		mainShare -= magnitudeShare
		others = append(others, build(1, magnitudeShare, func(p *productSums) float64 { return p.plain[1] }))
	}
	if s.others > 0 {
		mainShare -= crossedShare
	}
	levels = make([]payoff, s.levels)
	for level := range levels {
		if levels[level].sums = make([]float64, len(s.cells)); s.squares[level] < determined*s.rows {
			continue
		}
		levels[level] = build(level, mainShare/float64(s.levels), func(p *productSums) float64 { return p.plain[level] })
		for c := 0; c < s.others && level < s.crossed; c++ {
			others = append(others, build(level, crossedShare/float64(s.crossed*s.others), func(p *productSums) float64 { return p.crossed[level*s.others+c] }))
		}
	}
	return levels, others
}
