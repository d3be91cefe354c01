package search

import (
	"context"
	"slices"
	"sync"
)

var meetings = sync.Pool{New: func() any { return new(meeting) }}

// Meet has some rows of a meet some rows of b, and updates the lists of both sides.
// The sets must be of one width, and both rounded or neither.
func Meet(ctx context.Context, a *Set, rowsOfA []int32, b *Set, rowsOfB []int32) error {
	if len(rowsOfA) == 0 {
		return ctx.Err()
	}
	return meet(ctx, a, rowsOfA, b, rowsOfB, false)
}

// MeetEachOther has each pair of some rows meet once.
func (s *Set) MeetEachOther(ctx context.Context, rows []int32) error {
	return meet(ctx, s, rows, s, rows, true)
}

// meet passes strips of rows over blocks of columns. In a triangle, a row meets only the columns before it.
func meet(ctx context.Context, a *Set, rows []int32, b *Set, columns []int32, triangle bool) error {
	m := meetings.Get().(*meeting)
	defer m.release()
	m.verify, m.turn = a.exact.Dims > 0 && b.exact.Dims > 0, max(a.turn, b.turn)
	m.named, m.strip.Set, m.columns.Set = a.IDs != nil && b.IDs != nil, a, b
	width, height := a.points.Shape()
	for block := range slices.Chunk(columns, width) {
		if err := ctx.Err(); err != nil {
			return err
		}
		m.Pack(b.points, block)
		m.seat(&m.columns, block, m.Bars)
		for i := 0; i < len(rows); i += height {
			strip, reach := rows[i:min(i+height, len(rows))], len(block)
			if triangle {
				reach = min(reach, i+len(strip))
			}
			m.seat(&m.strip, strip, m.stripBars[:])
			m.Measure(a.points, strip, reach)
			for r := range strip {
				if triangle {
					reach = min(len(block), i+r)
				}
				m.sift(r, reach)
			}
			m.settle(&m.strip)
			m.settle(&m.columns)
		}
		if triangle {
			rows = rows[len(block):]
		}
	}
	return nil
}
