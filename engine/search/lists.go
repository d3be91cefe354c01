package search

import (
	"math"
	"slices"
)

// A Found is a row in a list: its squared distance and its ID, which order as the integer does.
type Found uint64

// nothing fills the places of a list that no row has taken. Its distance is the largest float32.
const nothing Found = 0x7f7fffff_ffffffff

func found(dist2 float32, id uint32) Found {
	bits := math.Float32bits(dist2)
	if int32(bits) < 0 {
		bits = 0
	}
	return Found(bits)<<32 | Found(id)
}

// Dist2 returns the squared distance.
func (f Found) Dist2() float32 { return math.Float32frombits(uint32(f >> 32)) }

// ID returns that of the row.
func (f Found) ID() uint32 { return uint32(f) }

// Lists has the nearest rows that each of some rows has met. They do not depend on the order of meeting.
type Lists struct {
	depth int
	// found has a row's list, nearest first, and then the nearest row of a larger split.
	found []Found
}

// NewLists returns empty lists of up to depth rows.
func NewLists(rows, depth int) *Lists {
	return &Lists{depth, slices.Repeat([]Found{nothing}, rows*(depth+1))}
}

func (l *Lists) of(i int32) []Found { return l.found[int(i)*(l.depth+1):][:l.depth+1] }

// Nearest returns row i's list.
func (l *Lists) Nearest(i int32) []Found {
	list := l.of(i)[:l.depth]
	for len(list) > 0 && list[len(list)-1] == nothing {
		list = list[:len(list)-1]
	}
	return list
}

// Across returns the nearest row of a larger split than row i's, if it has met one.
func (l *Lists) Across(i int32) (f Found, ok bool) {
	f = l.of(i)[l.depth]
	return f, f != nothing
}

// Found returns the lists' memory, for [Lists.Merge].
func (l *Lists) Found() []Found { return l.found }

// Merge adds what other lists of the same shape have found for the same rows.
func (l *Lists) Merge(found []Found) {
	for i, f := range found {
		if list := l.of(int32(i / (l.depth + 1))); i%(l.depth+1) < l.depth {
			insert(list[:l.depth], f)
		} else {
			list[l.depth] = min(list[l.depth], f)
		}
	}
}

// insert puts f into its place in a sorted list, unless it is there or too far.
func insert(list []Found, f Found) {
	at := len(list) - 1
	if f >= list[at] {
		return
	}
	last := list[at]
	for ; at > 0 && list[at-1] > f; at-- {
		list[at] = list[at-1]
	}
	if list[at] = f; at > 0 && list[at-1] == f { // which is rare, so it is undone and not checked for
		copy(list[at:], list[at+1:])
		list[len(list)-1] = last
	}
}
