package residual

import (
	"math/rand/v2"
	"slices"
)

// mostCells is the number of cells, unless there are fewer groups.
const mostCells = 256

// A Layout orders rows by cell. The first half of the cells is one half of the table.
type Layout struct {
	// Rows has the caller's number for each row.
	Rows []int32
	// Leaders has one row of each group, in a random order.
	Leaders []int32
	// Strata, unless nil, has a value for each of the caller's rows, such as its label.
	// The input may be sorted by it without its rows depending on each other.
	Strata []uint64

	cells  []int   // cell c has the rows from cells[c] up to cells[c+1]
	groups []int32 // of each row, or nil if each is its own
	// clustering is the mean size of a row's group.
	clustering float64
}

// Deal puts the given rows into cells at random. Rows with the same value in groups,
// unless that is nil, stay together.
func Deal(rows []int32, groups []uint64, rng *rand.Rand) *Layout {
	rows = slices.Clone(rows)
	rng.Shuffle(len(rows), func(a, b int) { rows[a], rows[b] = rows[b], rows[a] })
	starts := gatherGroups(rows, groups, rng)
	count := len(starts) - 1

	l := &Layout{Rows: rows, Leaders: starts[:count]}
	cells := max(min(mostCells, count)&^1, 2)
	for c := range cells + 1 {
		l.cells = append(l.cells, int(starts[c*count/cells]))
	}
	if count < len(rows) {
		l.groups = make([]int32, len(rows))
	}
	for g := range count {
		size := float64(starts[g+1] - starts[g])
		l.clustering += size * size / float64(len(rows))
		for i := starts[g]; l.groups != nil && i < starts[g+1]; i++ {
			l.groups[i] = int32(g)
		}
	}
	return l
}

// gatherGroups sorts rows by group, with the groups in a random order. It returns
// where each group starts, and then where the last ends.
func gatherGroups(rows []int32, groups []uint64, rng *rand.Rand) (starts []int32) {
	if groups != nil {
		places := map[uint64]uint64{}
		sorted := make([]keyed, len(rows))
		for i, row := range rows {
			if _, ok := places[groups[row]]; !ok {
				places[groups[row]] = rng.Uint64()
			}
			sorted[i] = keyed{places[groups[row]], row}
		}
		for i, k := range sortByKey(sorted) {
			rows[i] = k.row
		}
	}
	for i, row := range rows {
		if i == 0 || groups == nil || groups[row] != groups[rows[i-1]] {
			starts = append(starts, int32(i))
		}
	}
	return append(starts, int32(len(rows)))
}

func (l *Layout) len() int       { return len(l.Rows) }
func (l *Layout) cellCount() int { return len(l.cells) - 1 }

// span returns the rows of one half.
func (l *Layout) span(half int) (from, to int) {
	return l.cells[half*l.cellCount()/2], l.cells[(half+1)*l.cellCount()/2]
}

// sizesOf returns the rows in each cell, given their bounds.
func sizesOf(bounds []int) []float64 {
	sizes := make([]float64, len(bounds)-1)
	for c := range sizes {
		sizes[c] = float64(bounds[c+1] - bounds[c])
	}
	return sizes
}
