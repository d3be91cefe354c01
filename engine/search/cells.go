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

// NewCells takes the rows of each cell, and has them meet each other. The set must have IDs.
// A row of a crowded cell looks into so many of its parts.
func NewCells(ctx context.Context, s *Set, homes [][]int32, probes int) (*Cells, error) {
	c := &Cells{s, make([]cell, len(homes)), probes}
	for i, rows := range homes {
		var err error
		if c.cells[i], err = c.settle(ctx, rows); err != nil {
			return c, err
		}
	}
	return c, nil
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
