package search

import (
	"context"
	"slices"
	"sync"

	"github.com/embaudit/embaudit/engine/internal/simd"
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
	if s.exact.Dims > 0 {
		if err := s.guess(ctx, rows); err != nil {
			return err
		}
	}
	return meet(ctx, s, rows, s, rows, true)
}

// guess offers each row those that rounding makes its nearest, at their true distances. An empty
// list would take many rows on the way to them, and verifying a pair costs as much as a hundred rounded ones.
func (s *Set) guess(ctx context.Context, rows []int32) error {
	rough := s.asQueries(s.Lists.depth)
	if err := rough.MeetEachOther(ctx, rows); err != nil {
		return err
	}
	var offers []simd.Offer
	dist2 := make([]float32, 1)
	for _, i := range rows {
		offers = offers[:0]
		for _, f := range rough.Lists.Nearest(i) {
			if other := s.member(int32(f.ID())); !other.Copy {
				simd.Distances(s.exact.Row(int(i)), s.exact.Row(int(other.index)), dist2)
				offers = append(offers, simd.Offer{Key: uint64(found(dist2[0], other.id)), List: int(i) * s.Lists.width})
			}
		}
		s.Lists.insert(offers)
	}
	return nil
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
