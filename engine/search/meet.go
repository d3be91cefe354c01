package search

import (
	"context"
	"math"
	"math/bits"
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
	return meet(ctx, s, rows, s, rows, true)
}

// meet passes strips of rows over blocks of columns. In a triangle, a row meets only the columns before it.
func meet(ctx context.Context, a *Set, rows []int32, b *Set, columns []int32, triangle bool) error {
	m := meetings.Get().(*meeting)
	defer m.release()
	m.a, m.b, m.verify, m.turn = a, b, a.exact.Dims > 0 && b.exact.Dims > 0, max(a.turn, b.turn)
	width, height := a.points.Shape()
	for block := range slices.Chunk(columns, width) {
		if err := ctx.Err(); err != nil {
			return err
		}
		m.Pack(b.points, block)
		m.columns = m.seat(m.columns[:0], b, block)
		for j := range m.columns {
			m.Bars[j] = m.columns[j].bar
		}
		for i := 0; i < len(rows); i += height {
			strip, reach := rows[i:min(i+height, len(rows))], len(block)
			if triangle {
				reach = min(reach, i+len(strip))
			}
			m.strip = m.seat(m.strip[:0], a, strip)
			m.Measure(a.points, strip, reach)
			for r := range m.strip {
				if triangle {
					reach = min(len(block), i+r)
				}
				m.sift(r, reach)
			}
		}
		if triangle {
			rows = rows[len(block):]
		}
	}
	return nil
}

// A meeting is the state of one call of meet.
type meeting struct {
	simd.Sieve
	a, b           *Set
	strip, columns []member
	verify         bool
	turn           float32
}

func (m *meeting) release() {
	m.Release()
	clear(m.strip[:cap(m.strip)])
	clear(m.columns[:cap(m.columns)])
	m.a, m.b = nil, nil
	meetings.Put(m)
}

// A member is a row of a tile, with all that sifting needs of it in one place.
type member struct {
	list  []Found // nil if it wants no rows
	index int32
	id    uint32
	Role
	bar float32 // the largest squared distance, as the tiles give it, at which it may want a row
}

// seat appends the members for some rows. Their memory is far apart, and is fetched faster together.
func (m *meeting) seat(members []member, s *Set, rows []int32) []member {
	for _, i := range rows {
		each := member{index: i, id: uint32(i), bar: -math.MaxFloat32}
		if s.IDs != nil {
			each.id = s.IDs[i]
		}
		if s.Roles != nil {
			each.Role = s.Roles[i]
		}
		if s.Lists != nil {
			each.list = s.Lists.of(i)
			each.bar = each.farthest()
		}
		members = append(members, each)
	}
	for i := 0; i < len(members) && m.verify && s.Lists != nil; i++ {
		m.allowForRounding(s, &members[i])
	}
	return members
}

// farthest returns the squared distance beyond which the row wants no other.
func (row *member) farthest() float32 {
	last := row.list[len(row.list)-2]
	if row.Split > 1 {
		last = max(last, row.list[len(row.list)-1])
	}
	return last.Dist2()
}

// allowForRounding raises a row's bar by the most that rounding may add to a distance. A row so near is no
// longer than this one plus the distance, which bounds how far rounding moved both.
func (m *meeting) allowForRounding(s *Set, row *member) {
	_, length := s.points.Rounding(int(row.index))
	distance := float32(math.Sqrt(float64(row.bar)))
	moved := m.turn * (2*length + distance)
	distance += s.risk * moved
	row.bar = min(distance*distance+(1-s.risk*s.risk)*moved*moved+1e-5*length*length, math.MaxFloat32)
}

// sift offers the pairs of row r of the strip with the first so many columns, where either side may want them.
func (m *meeting) sift(r, reach int) {
	row, named := &m.strip[r], m.a.IDs != nil && m.b.IDs != nil
	for first := 0; first < reach; first += simd.SieveWidth {
		all, mask := m.Within(m.a.points, r, first, row.bar)
		if left := reach - first; left < simd.SieveWidth {
			mask &= 1<<left - 1
		}
		for ; mask != 0; mask &= mask - 1 {
			at := bits.TrailingZeros64(mask) % simd.SieveWidth
			dist2, column := all[at], &m.columns[first+at]
			forRow, forColumn := dist2 <= row.bar, dist2 <= column.bar
			if !forRow && !forColumn || named && row.id == column.id {
				continue
			}
			if m.verify {
				simd.Distances(m.a.exact.Row(int(row.index)), m.b.exact.Row(int(column.index)), all[at:at+1])
				dist2 = all[at]
			}
			if forRow {
				if row.offer(dist2, column); m.verify {
					m.allowForRounding(m.a, row)
				}
			}
			if forColumn {
				if column.offer(dist2, row); m.verify {
					m.allowForRounding(m.b, column)
				}
				m.Bars[first+at] = column.bar
			}
		}
	}
}

// offer tells the row of another.
func (row *member) offer(dist2 float32, other *member) {
	f, across := found(dist2, other.id), len(row.list)-1
	if other.Split < row.Split && other.Split > 0 {
		row.list[across] = min(row.list[across], f)
	}
	if !other.Copy {
		insert(row.list[:across], f)
	}
	row.bar = row.farthest()
}
