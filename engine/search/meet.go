package search

import (
	"cmp"
	"context"
	"slices"
	"sync"

	"github.com/embaudit/embaudit/engine/internal/simd"
)

var meetings = sync.Pool{New: func() any { return new(meeting) }}

// Meet has some rows of a meet some rows of b, and updates the lists of both sides. It passes strips of the
// first over blocks of the second. The sets must be of one width, and both rounded or neither.
func Meet(ctx context.Context, a *Set, rows []int32, b *Set, columns []int32) error {
	if len(rows) == 0 {
		return ctx.Err()
	}
	m := meetings.Get().(*meeting)
	defer m.release()
	m.verify, m.turn = a.exact.Dims > 0 && b.exact.Dims > 0, max(a.turn, b.turn)
	m.named, m.strip.Set, m.columns.Set = a.points == b.points || a.IDs != nil && b.IDs != nil, a, b
	width, height := a.points.Shape()
	for block := range slices.Chunk(columns, width) {
		if err := ctx.Err(); err != nil {
			return err
		}
		m.Pack(b.points, block)
		m.seat(&m.columns, block, m.Bars)
		for strip := range slices.Chunk(rows, height) {
			m.seat(&m.strip, strip, m.stripBars[:])
			m.Measure(a.points, strip)
			for r := range strip {
				m.sift(r)
			}
			m.settle(&m.strip)
			m.settle(&m.columns)
		}
	}
	return nil
}

// MeetEachOther has each pair of some rows meet.
//
// First each row looks at its whole block. That measures those pairs twice, but a
// row that sees many distances at once can pass over all but the least.
func (s *Set) MeetEachOther(ctx context.Context, rows []int32) (err error) {
	if s.exact.Dims > 0 {
		err = s.guess(ctx, rows)
	}
	candidates := *s
	candidates.Lists = nil
	width, _ := s.points.Shape()
	for from := 0; from < len(rows) && err == nil; from += width {
		block := rows[from:min(from+width, len(rows))]
		err = cmp.Or(Meet(ctx, s, block, &candidates, block), Meet(ctx, s, rows[:from], s, block))
	}
	return err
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
