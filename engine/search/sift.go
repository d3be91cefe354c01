package search

import (
	"math"
	"math/bits"

	"github.com/embaudit/embaudit/engine/internal/simd"
)

// A meeting is the state of one call of meet.
//
// A mispredicted branch costs more than a pair's distance. So the pairs that pass a bar are queued as
// offers without further tests, and the lists take a whole queue at once.
type meeting struct {
	simd.Sieve
	strip, columns side
	stripBars      [8]float32
	named          bool // no row may list its own ID
	verify         bool
	turn           float32
}

// A side is the rows of a tile, or its columns.
type side struct {
	*Set
	members []member
	// bars has the largest squared distance, as the tiles give it, at which each member may want a row.
	bars     []float32
	plain    bool         // no member is a copy, or has a larger split
	unlisted int          // the most members that one row may not list: the copies, and itself
	offers   []simd.Offer // whose tags are members
}

type member struct {
	index int32
	id    uint32
	Role
}

func (s *Set) member(i int32) member {
	m := member{index: i, id: uint32(i)}
	if s.IDs != nil {
		m.id = s.IDs[i]
	}
	if s.Roles != nil {
		m.Role = s.Roles[i]
	}
	return m
}

func (m *meeting) release() {
	m.Release()
	m.strip.Set, m.columns.Set = nil, nil
	meetings.Put(m)
}

// seat makes some rows the side's members.
func (m *meeting) seat(s *side, rows []int32, bars []float32) {
	s.members, s.bars, s.plain = s.members[:0], bars, true
	if s.unlisted = 0; m.named {
		s.unlisted++
	}
	for _, i := range rows {
		each := s.member(i)
		if each.Copy {
			s.unlisted++
		}
		s.members, s.plain = append(s.members, each), s.plain && !each.Copy && each.Split <= 1
	}
	for k := range rows { // their lists are far apart, and are fetched faster together
		if bars[k] = -math.MaxFloat32; s.Lists != nil {
			bars[k] = s.farthest(k)
		}
	}
	for k := 0; k < len(rows) && m.verify && s.Lists != nil; k++ {
		m.allowForRounding(s, k)
	}
}

// farthest returns the squared distance beyond which a member wants no other row.
func (s *side) farthest(k int) float32 {
	row, l := &s.members[k], s.Lists
	last := l.found[int(row.index)*l.width+l.depth-1]
	if row.Split > 1 {
		last = max(last, l.across[row.index])
	}
	return last.Dist2()
}

// allowForRounding raises a member's bar by the most that rounding may add to a distance. A row so near is no
// longer than this one plus the distance, which bounds how far rounding moved both.
func (m *meeting) allowForRounding(s *side, k int) {
	_, length := s.points.Rounding(int(s.members[k].index))
	distance := float32(math.Sqrt(float64(s.bars[k])))
	moved := m.turn * (2*length + distance)
	distance += s.risk * moved
	s.bars[k] = min(distance*distance+(1-s.risk*s.risk)*moved*moved+1e-5*length*length, math.MaxFloat32)
}

// settle has the side's lists take its offers, and lowers its bars.
func (m *meeting) settle(s *side) {
	if len(s.offers) == 0 {
		return
	}
	s.Lists.insert(s.offers)
	for i, o := range s.offers {
		if i > 0 && o.Tag == s.offers[i-1].Tag {
			continue
		}
		if s.bars[o.Tag] = s.farthest(o.Tag); m.verify {
			m.allowForRounding(s, o.Tag)
		}
	}
	s.offers = s.offers[:0]
}

// sift offers the pairs of row r of the strip with the columns, to either side that may want them.
func (m *meeting) sift(r int) {
	rows, columns, reach := &m.strip, &m.columns, len(m.columns.members)
	row, dist2, careful := rows.members[r], m.Row(r), m.verify || !rows.plain || !columns.plain
	masks := m.Within(rows.points, r, reach, rows.bars[r])
	// Where far more pass than the list can hold, a bound costs less than their offers.
	if rows.Lists != nil && !m.verify && row.Split <= 1 && passed(masks) > rows.Lists.depth*3/2+4 {
		rows.bars[r] = min(rows.bars[r], m.Bound(rows.points, r, reach, rows.Lists.depth+columns.unlisted))
		masks = m.Within(rows.points, r, reach, rows.bars[r])
	}
	for word, mask := range masks {
		if mask.Row|mask.Columns == 0 {
			continue
		}
		first := word * simd.SieveWidth
		if careful {
			mask = m.vet(r, first, mask)
		}
		dist2, others := (*[simd.SieveWidth]float32)(dist2[first:]), columns.members[first:]
		if mask.Row != 0 {
			offers, list := rows.offers, int(row.index)*rows.Lists.width
			for ; mask.Row != 0; mask.Row &= mask.Row - 1 {
				at := bits.TrailingZeros64(mask.Row) % simd.SieveWidth
				if id := others[at].id; id != row.id || !m.named {
					offers = append(offers, simd.Offer{Key: uint64(found(dist2[at], id)), List: list, Tag: r})
				}
			}
			rows.offers = offers
		}
		if mask.Columns != 0 {
			offers, width := columns.offers, columns.Lists.width
			for ; mask.Columns != 0; mask.Columns &= mask.Columns - 1 {
				at := bits.TrailingZeros64(mask.Columns) % simd.SieveWidth
				if others[at].id != row.id || !m.named {
					offers = append(offers, simd.Offer{Key: uint64(found(dist2[at], row.id)), List: int(others[at].index) * width, Tag: first + at})
				}
			}
			columns.offers = offers
		}
		if careful { // lower bars save measuring
			m.settle(rows)
		}
	}
}

func passed(masks []simd.Masks) (count int) {
	for _, mask := range masks {
		count += bits.OnesCount64(mask.Row)
	}
	return count
}

// vet takes the pairs of row r with the columns from first on that have passed a bar. It measures them
// in float32 if need be, notes those across splits, and returns the ones that the lists may take.
func (m *meeting) vet(r, first int, mask simd.Masks) simd.Masks {
	rows, columns := &m.strip, &m.columns
	row := rows.members[r]
	for pairs := mask.Row | mask.Columns; pairs != 0; pairs &= pairs - 1 {
		j, bit := first+bits.TrailingZeros64(pairs), pairs&-pairs
		column, dist2 := columns.members[j], m.Row(r)[j:j+1]
		if dist2[0] > rows.bars[r] {
			mask.Row &^= bit
		}
		if (mask.Row|mask.Columns)&bit == 0 || m.named && row.id == column.id {
			continue
		}
		if m.verify {
			simd.Distances(rows.exact.Row(int(row.index)), columns.exact.Row(int(column.index)), dist2)
		}
		if mask.Row&bit != 0 && !rows.meets(r, column, dist2[0]) {
			mask.Row &^= bit
		}
		if mask.Columns&bit != 0 && !columns.meets(j, row, dist2[0]) {
			mask.Columns &^= bit
		}
	}
	return mask
}

// meets tells a member of another row, in case that is of a larger split, and reports whether its list may have it.
func (s *side) meets(k int, other member, dist2 float32) bool {
	if row := s.members[k]; other.Split < row.Split && other.Split > 0 {
		s.Lists.across[row.index] = min(s.Lists.across[row.index], found(dist2, other.id))
	}
	return !other.Copy
}
