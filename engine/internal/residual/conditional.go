package residual

import (
	"context"
	"math"
	"slices"

	"github.com/embaudit/embaudit/engine/internal/simd"
)

const (
	// A payoff's margin is leastMargin plus gapMargin times the bias that the gap
	// between the two halves' predictions suggests.
	leastMargin = 0.005
	gapMargin   = 2.5
	// A concept is determined by the others when they leave less than this share of its variance.
	determined = 1e-3
	// crossedLevels is the most levels that are also tested in interaction with each other column.
	crossedLevels = 8
	// fewestGroups is the least number of independent rows that a test needs.
	fewestGroups = 8
)

// Conditional tests whether the score y is independent of z, given the concepts
// other than j. z is concept j, or a placebo in its place.
func (t *Table) Conditional(ctx context.Context, j int, z, y *Variable, rules Rules) (Result, error) {
	if len(t.Leaders) < fewestGroups {
		return Result{}, nil
	}
	w := t.borrow()
	defer t.giveBack(w)
	targets := append(withMagnitude(z), y.Columns[0])
	var models [2]*model
	var unfinished []*model
	for i, h := range t.halves() {
		if models[i] = t.newModel(h, w, j, z, y, targets); models[i].round() {
			unfinished = append(unfinished, models[i])
		}
	}
	g := newGame(sizesOf(t.cells), t.clustering)
	var s *residualSums
	if !rules.Thorough {
		// A concept that loses money even without the gap's margin is not worth more rounds.
		s = t.sumResiduals(w, models)
		levels, others := s.payoffs(0)
		if wealth := g.play(slices.Concat(levels, others), rules.Goal); wealth[len(wealth)-1] < 1 {
			unfinished = nil
		}
	}
	for _, m := range unfinished {
		for more := true; more; more = m.round() {
			if err := ctx.Err(); err != nil {
				return Result{}, err
			}
		}
	}
	if s == nil || len(unfinished) > 0 {
		s = t.sumResiduals(w, models)
	}
	levels, others := s.payoffs(gapMargin)
	if !slices.ContainsFunc(levels, func(p payoff) bool { return p.share > 0 }) {
		return Result{}, nil
	}
	r := Result{Wealth: g.play(slices.Concat(levels, others), rules.Goal)}
	g.measure(&r, levels, others, rules.Alpha, 1)
	return r, nil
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
}

func (t *Table) sumResiduals(w *workspace, models [2]*model) *residualSums {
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

	var residuals, scratch [2][][]float32
	for i, m := range models {
		m.refit()
		residuals[i], scratch[i] = w.block.several(len(m.columns)), m.program.scratch(&w.block)
	}
	products := w.block.several(score)
	defer w.block.put(slices.Concat(residuals[0], residuals[1], scratch[0], scratch[1], products)...)

	for half := range models {
		held, gaps := residuals[1-half], residuals[half]
		for from, end := t.span(half); from < end; from += blockRows {
			to := min(from+blockRows, end)
			for i, m := range models {
				m.residuals(residuals[i], scratch[i], from, to)
			}
			for i, r := range window(held, 0, to-from) {
				s.squares[i] += simd.Dot(r, r)
				simd.AddColumns(gaps[i][:to-from], held[i:i+1], []float32{-1})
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
		}
	}
	return s
}

// payoffs returns the product of each level's residual with the score's, and the
// other payoffs: the same for the magnitude, and times each other column. A level
// that the other concepts determine has no share.
func (s *residualSums) payoffs(gapWeight float64) (levels, others []payoff) {
	score := len(s.squares) - 1
	sd := func(target int) float64 { return math.Sqrt(s.squares[target]/s.rows + 1e-4) }
	build := func(target int, share float64, of func(productSums) float64) payoff {
		level := target % s.levels
		p := payoff{sums: make([]float64, len(s.cells)), share: share}
		var effect float64
		for c, cell := range s.cells {
			p.sums[c] = of(cell) / (sd(target) * sd(score))
			effect += cell.plain[level]
		}
		effect /= s.rows * sd(level) * sd(score)
		// A real effect carries the concept's gap into the score's, which is no bias.
		bias := (of(s.scoreGaps)/sd(score) - effect*of(s.conceptGaps)/sd(level)) / (sd(target) * s.rows)
		agreement := 1 - s.conceptGaps.plain[level]/(s.rows*sd(level)*sd(level))
		bias /= max(0.3, agreement)
		p.margin, p.lean = leastMargin+gapWeight*math.Abs(bias), max(gapWeight-1, 0)*bias
		return p
	}
	mainShare, magnitudeShare, crossedShare := 1.0, 0.1, 0.1
	if score > s.levels {
		mainShare -= magnitudeShare
		others = append(others, build(1, magnitudeShare, func(p productSums) float64 { return p.plain[1] }))
	}
	if s.others > 0 {
		mainShare -= crossedShare
	}
	levels = make([]payoff, s.levels)
	for level := range levels {
		if levels[level].sums = make([]float64, len(s.cells)); s.squares[level] < determined*s.rows {
			continue
		}
		levels[level] = build(level, mainShare/float64(s.levels), func(p productSums) float64 { return p.plain[level] })
		for c := 0; c < s.others && level < s.crossed; c++ {
			others = append(others, build(level, crossedShare/float64(s.crossed*s.others), func(p productSums) float64 { return p.crossed[level*s.others+c] }))
		}
	}
	return levels, others
}
