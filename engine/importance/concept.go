package importance

import (
	"cmp"
	"math/rand/v2"
	"slices"

	"github.com/embaudit/embaudit/engine/internal/residual"
)

// A concept is an amount or a category as [Residual] sees it, in the order of its table.
type concept struct {
	*residual.Variable
	given  []float64 // an amount in the caller's order and units; nil if it is made up
	names  []string  // of a category's levels, commonest first
	levels []uint8   // of each row
	merged int       // the rows in levels that were merged
}

func newAmount(values []float64) *concept {
	return &concept{Variable: &residual.Variable{Columns: [][]float32{residual.NormalScores(values)}}}
}

const (
	// A level of fewer rows, or beyond the most that are kept, is merged with the others like it.
	levelRows  = 10
	mostLevels = 64
	// levelBudget is shared by all categories, each of which keeps at least fewestLevels.
	levelBudget, fewestLevels = 1024, 8
	mergedLevel               = "(rare levels)"
)

// keptLevels is the most levels that each of so many categories keeps, the merged one included.
func keptLevels(categories int) int {
	return min(max(levelBudget/max(categories, 1), fewestLevels), mostLevels)
}

// newCategory returns the concept whose values are indices into names. It has no
// columns if only one level is left.
func newCategory(values []float64, names []string, most int) *concept {
	rows := make([]int, len(names))
	for _, v := range values {
		rows[int(v)]++
	}
	var present []int
	for index, count := range rows {
		if count > 0 {
			present = append(present, index)
		}
	}
	slices.SortFunc(present, func(a, b int) int { return cmp.Or(rows[b]-rows[a], cmp.Compare(names[a], names[b])) })
	kept := 0
	for kept < min(len(present), most-1) && rows[present[kept]] >= levelRows {
		kept++
	}
	c, levelOf := &concept{Variable: new(residual.Variable), levels: make([]uint8, len(values))}, make([]uint8, len(names))
	for rank, index := range present {
		levelOf[index] = uint8(min(rank, kept))
		if rank <= kept {
			c.names = append(c.names, names[index])
		} else {
			c.names[kept], c.merged = mergedLevel, max(c.merged, rows[present[kept]])+rows[index]
		}
	}
	for i, v := range values {
		c.levels[i] = levelOf[int(v)]
	}
	indicator := make([]float64, len(values))
	for level := c.firstColumn(); level < len(c.names); level++ {
		clear(indicator)
		for i, l := range c.levels {
			if int(l) == level {
				indicator[i] = 1
			}
		}
		c.Columns = append(c.Columns, residual.Standardised(indicator))
	}
	return c
}

// firstColumn is the first level that has a column. Of two levels, the rarer says it all.
func (c *concept) firstColumn() int {
	if len(c.names) <= 2 {
		return 1
	}
	return 0
}

func (c *concept) varies() bool {
	return len(c.Columns) > 0 && slices.ContainsFunc(c.Columns[0], func(x float32) bool { return x != 0 })
}

// level names that of a column, or returns "" for an amount.
func (c *concept) level(column int) string {
	if c.names == nil {
		return ""
	}
	return c.names[c.firstColumn()+column]
}

// columnAt returns the column that holds the concept fixed at a row: for a category, that of the row's own level.
func (c *concept) columnAt(row int) []float32 {
	if len(c.Columns) == 1 {
		return c.Columns[0]
	}
	return c.Columns[c.levels[row]]
}

func (c *concept) shuffled(rng *rand.Rand) *concept {
	order := rng.Perm(len(c.Columns[0]))
	shuffled := &concept{Variable: new(residual.Variable), names: c.names}
	for _, column := range c.Columns {
		shuffled.Columns = append(shuffled.Columns, reorder(column, order))
	}
	if c.levels != nil {
		shuffled.levels = reorder(c.levels, order)
	}
	return shuffled
}

// reorder keeps the capacity, which the residual tests read into.
func reorder[T any](values []T, order []int) []T {
	out := make([]T, len(values), cap(values))
	for i, from := range order {
		out[i] = values[from]
	}
	return out
}

func widen(x []float32) []float64 {
	wide := make([]float64, len(x))
	for i, v := range x {
		wide[i] = float64(v)
	}
	return wide
}
