package search

import (
	"cmp"
	"context"
	"slices"
)

// crowded is the most rows of a cell that all meet each other.
const crowded = 8 * CellRows

// Cells are some cells with the rows that are at home in them. The rows of a cell meet each
// other and its visitors, and both sides' lists gain by it.
type Cells struct {
	rows   *Set
	cells  []cell
	probes int
}

// A cell that is crowded is divided again, so the time stays in proportion to the rows.
type cell struct {
	rows    []int32
	centres *Set   // of its parts, or nil
	parts   []cell // which are not divided
}

// NewCells takes the rows of each cell and its visitors from the other cells, and has them meet.
// The set must have IDs. A row of a crowded cell looks into so many of its parts.
func NewCells(ctx context.Context, s *Set, homes, visitors [][]int32, probes int) (*Cells, error) {
	c := &Cells{s, make([]cell, len(homes)), probes}
	for i, rows := range homes {
		var err error
		if c.cells[i], err = c.settle(ctx, rows); err != nil {
			return c, err
		}
	}
	return c, c.Visit(ctx, s, joinVisits(s.Len(), homes, visitors))
}

// joinVisits returns visitors that bring about the same meetings, or more, for less work. Where many rows of two
// cells visit the other, most pairs meet twice. So all of the smaller go to the larger, and none the other way.
func joinVisits(rows int, homes, visitors [][]int32) [][]int32 {
	const enough = 0.8 // of the pairs: the rest cost little, and hold a few more neighbours
	cells, homeOf := len(homes), make([]int32, rows)
	for cell, own := range homes {
		for _, i := range own {
			homeOf[i] = int32(cell)
		}
	}
	visits := make([]uint16, cells*cells) // only a crowded cell can have more
	for to, some := range visitors {
		for _, i := range some {
			visits[to*cells+int(homeOf[i])]++
		}
	}
	joined, whole := make([][]int32, cells), make([]bool, cells)
	for to, some := range visitors {
		for from, others := range homes {
			a, b := len(homes[to]), len(others)
			pairs := int(visits[to*cells+from])*a + int(visits[from*cells+to])*b
			if whole[from] = max(a, b) <= crowded && float64(pairs) > enough*float64(a*b); whole[from] && cmp.Or(a-b, to-from) > 0 {
				joined[to] = append(joined[to], others...)
			}
		}
		for _, i := range some {
			if !whole[homeOf[i]] {
				joined[to] = append(joined[to], i)
			}
		}
	}
	return joined
}

func (c *Cells) settle(ctx context.Context, rows []int32) (whole cell, err error) {
	s := c.rows
	if whole.rows = rows; len(rows) <= crowded {
		return whole, s.MeetEachOther(ctx, rows)
	}
	slices.SortFunc(rows, func(a, b int32) int { return cmp.Compare(s.IDs[a], s.IDs[b]) })
	sample := s.subset(spread(rows, len(rows)*CellSample/CellRows))
	centres := sample.take(spread(All(sample.Len()), len(rows)/CellRows))
	if _, err := sample.lloyd(ctx, centres, All(sample.Len()), trainRounds); err != nil {
		return whole, err
	}
	whole.centres = SetOf(centres, s.points.Rounded())
	homes, err := s.Divide(ctx, whole.centres, rows, 1)
	for _, home := range homes {
		whole.parts = append(whole.parts, cell{rows: home[:min(len(home), 4*crowded)]})
		for some := range slices.Chunk(home, 4*crowded) { // rows that no centres tell apart
			err = cmp.Or(err, s.MeetEachOther(ctx, some))
		}
	}
	return whole, cmp.Or(err, c.visit(ctx, whole, s, rows))
}

// Visit has the rows of each cell meet its visitors, which are rows of any set.
func (c *Cells) Visit(ctx context.Context, s *Set, visitors [][]int32) (err error) {
	for i := 0; i < len(visitors) && err == nil; i++ {
		err = c.visit(ctx, c.cells[i], s, visitors[i])
	}
	return err
}

func (c *Cells) visit(ctx context.Context, to cell, s *Set, visitors []int32) error {
	if to.centres == nil {
		return Meet(ctx, s, visitors, c.rows, to.rows)
	}
	byPart, err := s.Divide(ctx, to.centres, visitors, c.probes)
	for i := 0; i < len(byPart) && err == nil; i++ {
		err = c.visit(ctx, to.parts[i], s, byPart[i])
	}
	return err
}

// ProbesToMeet returns how many cells each of two rows must look into for them to meet, given
// up to so many of their nearest cells. If those are too few, it is one more.
func ProbesToMeet(a, b []Found, most int) int {
	for i := range most {
		if i < len(a) && a[i].ID() == b[0].ID() || i < len(b) && b[i].ID() == a[0].ID() {
			return i + 1
		}
	}
	return most + 1
}
