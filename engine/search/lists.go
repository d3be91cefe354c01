package search

import (
	"math"
	"slices"
	"unsafe"

	"github.com/embaudit/embaudit/engine/internal/simd"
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
	depth, width int
	found        []Found // width for each row, nearest first; those beyond the depth do not count
	across       []Found // the nearest row of a larger split
}

// NewLists returns empty lists of up to depth rows.
func NewLists(rows, depth int) *Lists {
	width := (depth + simd.ListStep - 1) / simd.ListStep * simd.ListStep
	all := slices.Repeat([]Found{nothing}, rows*(width+1))
	return &Lists{depth, width, all[:rows*width], all[rows*width:]}
}

// ListBytes returns the memory of one row's.
func ListBytes(depth int) int { return 8 * (NewLists(0, depth).width + 1) }

// Nearest returns row i's list.
func (l *Lists) Nearest(i int32) []Found {
	list := l.found[int(i)*l.width:][:l.depth]
	for len(list) > 0 && list[len(list)-1] == nothing {
		list = list[:len(list)-1]
	}
	return list
}

// Across returns the nearest row of a larger split than row i's, if it has met one.
func (l *Lists) Across(i int32) (f Found, ok bool) { return l.across[i], l.across[i] != nothing }

// Found returns the lists' memory, for [Lists.Merge].
func (l *Lists) Found() []Found { return l.found[:len(l.found)+len(l.across)] }

// Merge adds what other lists of the same shape have found for the same rows.
func (l *Lists) Merge(found []Found) {
	offers := make([]simd.Offer, len(l.found))
	for i := range offers {
		offers[i] = simd.Offer{Key: uint64(found[i]), List: i - i%l.width}
	}
	l.insert(offers)
	for i, f := range found[len(l.found):] {
		l.across[i] = min(l.across[i], f)
	}
}

func (l *Lists) insert(offers []simd.Offer) {
	simd.Insert(unsafe.Slice((*uint64)(unsafe.SliceData(l.found)), len(l.found)), l.width, offers)
}
