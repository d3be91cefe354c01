package importance

import (
	"context"
	"fmt"
	"math"
	"slices"
	"sort"

	"github.com/embaudit/embaudit/engine/internal/residual"
)

// A Breakdown looks at each part of a concept: a level, or a range of an amount. It sees
// what one correlation over all rows cannot: a wave, a rare level, a cap on the score, or more noise.
// The other members of the concept's set are not held fixed.
type Breakdown struct {
	// Least is the size that the effect in some part is shown to reach, or 0. It is the correlation
	// that the same shift would give if the part had half of the rows.
	Least float64
	// Part names where that is. Reading says how it differs: in the "mean" score, in that among the rows with
	// "high_scores" or "low_scores" by the other concepts, or in "spread". Higher gives the direction.
	Part, Reading string
	Higher        bool
	// Doubtful is the level that may lie farthest from the others, and Most how far, in standard
	// deviations of the score. An amount has neither, since its effect bounds them.
	Doubtful string
	Most     float64
	// GivenAway is the share of rows in which a single other concept tells this one. Nothing
	// can be learnt from those. StandIn is the concept that does so most, if the share is not 0.
	GivenAway float64
	StandIn   int
}

// cuts are the quantiles between an amount's parts: twelfths, with the outer 2% apart.
var cuts = []float64{0.02, 1. / 12, 2. / 12, 3. / 12, 4. / 12, 5. / 12, 6. / 12, 7. / 12, 8. / 12, 9. / 12, 10. / 12, 11. / 12, 0.98}

// parts returns a concept as a category, and whether it was one already, or a flag.
func (t *residualTable) parts(c *concept) (parts *concept, levels bool) {
	if c.names != nil {
		return c, true
	}
	values := t.arrange(c.given)
	sorted := slices.Sorted(slices.Values(values))
	var edges []float64 // the first value of each part
	for _, cut := range append([]float64{0}, cuts...) {
		// A value that spans a cut is a part by itself.
		at := sorted[int(cut*float64(len(sorted)))]
		from, to := sort.SearchFloat64s(sorted, at), sort.Search(len(sorted), func(i int) bool { return sorted[i] > at })
		if edges = append(edges, at); to < len(sorted) && to-from > len(sorted)/len(cuts) {
			edges = append(edges, sorted[to])
		}
	}
	edges = slices.Compact(slices.Sorted(slices.Values(edges)))
	span := func(low, high float64) string {
		if low == high {
			return fmt.Sprintf("%.4g", low)
		}
		return fmt.Sprintf("%.4g to %.4g", low, high)
	}
	names := make([]string, len(edges))
	for p, low := range edges {
		high := sorted[len(sorted)-1]
		if p+1 < len(edges) {
			high = sorted[sort.SearchFloat64s(sorted, edges[p+1])-1]
		}
		names[p] = span(low, high)
	}
	codes := make([]float64, len(values))
	for i, v := range values {
		codes[i] = float64(sort.Search(len(edges), func(p int) bool { return edges[p] > v }) - 1)
	}
	if parts = newCategory(codes, names, mostLevels); len(parts.Columns) <= 3 {
		return parts, len(slices.Compact(sorted)) == 2
	}
	// A steady trend shows best in the outer thirds.
	n := len(sorted)
	for _, third := range [][2]float64{{sorted[0], sorted[n/3]}, {sorted[2*n/3], sorted[n-1]}} {
		for i, v := range values {
			if codes[i] = 0; third[0] <= v && v <= third[1] {
				codes[i] = 1
			}
		}
		parts.Columns, parts.names = append(parts.Columns, residual.Standardised(codes)), append(parts.names, span(third[0], third[1]))
	}
	return parts, false
}

// breakDown examines concept j. The score is in the table's order.
func (s *Study) breakDown(ctx context.Context, test Test, j int, score []float64) (*Breakdown, error) {
	t := s.residual
	parts, levels := t.parts(t.concepts[j])
	b := new(Breakdown)
	if !parts.varies() { // the rows are too few for two parts
		return b, nil
	}
	tested := []int{j}
	for _, each := range s.sets(test) {
		if slices.Contains(each.members, j) { // or a synonym would hide every shift
			tested = each.members
		}
	}
	shifts, err := t.Shifts(ctx, tested, parts.Variable, newAmount(score).Variable, test == Global, s.rules.Alpha)
	for _, shift := range shifts {
		// A correlation r is a shift of 2r/√(1-r²) between two equal halves.
		if least := shift.Least / shift.Noise; least/math.Hypot(2, least) > b.Least {
			b.Least, b.Part, b.Reading, b.Higher = least/math.Hypot(2, least), parts.level(shift.Part), string(shift.Reading), shift.Size > 0
		}
		if most := min(shift.Most, widestShift); levels && shift.Reading == residual.Mean && most > b.Most {
			b.Most, b.Doubtful = most, parts.level(shift.Part)
		}
	}
	if test == Conditional {
		var standIn int
		if b.GivenAway, standIn = t.givenAway(j, tested); b.GivenAway > 0 {
			b.StandIn = slices.Index(s.place, standIn)
		}
	}
	return b, err
}

const (
	widestShift = 10 // stands for any
	// Some rows give a concept away if they leave it less than this share of its variance.
	leftOver = 1.0 / 25
)

// givenAway returns the share of rows whose level or range of some other concept tells concept j,
// and the concept that tells most. It passes over those that are tested with j.
func (t *residualTable) givenAway(j int, tested []int) (share float64, standIn int) {
	z, n := t.concepts[j], len(t.Rows)
	told, most := make([]bool, n), 0
	for k, other := range t.concepts {
		if slices.Contains(tested, k) {
			continue
		}
		cells := other.cells()
		var byCell [256]tally
		var all tally
		for i, cell := range cells {
			byCell[cell].add(z, i)
			all.add(z, i)
		}
		// One contrary row is added, so that a few rows cannot agree by luck.
		contrary := 2.0
		if column := z.Columns[0]; z.levels == nil {
			contrary = math.Pow(float64(max(slices.Max(column), -slices.Min(column))), 2)
		}
		var tells [256]bool
		rows := 0
		for cell, each := range byCell {
			if tells[cell] = each.rows > 0 && each.squares()+contrary <= leftOver*each.rows*all.squares()/all.rows; tells[cell] {
				rows += int(each.rows)
			}
		}
		for i, cell := range cells {
			if tells[cell] && !told[i] {
				told[i], share = true, share+1/float64(n)
			}
		}
		if rows > most {
			standIn, most = k, rows
		}
	}
	return share, standIn
}

// cells returns each row's level, or its narrow range of an amount.
func (c *concept) cells() []uint8 {
	if c.levels != nil {
		return c.levels
	}
	cells := make([]uint8, len(c.Columns[0]))
	low, high := slices.Min(c.Columns[0]), slices.Max(c.Columns[0])
	for i, x := range c.Columns[0] {
		cells[i] = uint8(32 * (x - low) / (high - low))
	}
	return cells
}

// A tally measures how much a concept varies among some rows. A level counts as a 0-or-1 column.
type tally struct {
	rows, sumSquares float64
	sums             [mostLevels]float64
}

func (t *tally) add(c *concept, row int) {
	level, x := uint8(0), float64(c.Columns[0][row])
	if c.levels != nil {
		level, x = c.levels[row], 1
	}
	t.rows, t.sumSquares, t.sums[level] = t.rows+1, t.sumSquares+x*x, t.sums[level]+x
}

// squares returns the sum of the squared deviations.
func (t *tally) squares() float64 {
	squares := t.sumSquares
	for _, sum := range t.sums {
		squares -= sum * sum / t.rows
	}
	return squares
}
