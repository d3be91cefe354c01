// Package sample is the one way in which an audit draws rows.
//
// Each row has a priority, which is a hash of whatever the caller picks, and a
// sample keeps the rows with the smallest. So the samples of a table's parts merge
// into that of the whole in any order, and added rows displace only a few. Rows
// with one priority count once: hash the vector to draw distinct vectors, and
// the position to draw rows.
package sample

import (
	"cmp"
	"encoding/binary"
	"math"
	"slices"

	"github.com/zeebo/xxh3"
)

// An Item is a row that is offered to a sample.
type Item[T any] struct {
	Priority uint64
	Position int64 // of items with one priority, the first is kept
	Value    T
}

// A Sample keeps the items with the smallest priorities.
type Sample[T any] struct {
	size   int
	items  []Item[T]
	sorted bool
	bar    uint64 // no larger priority can be kept
}

// New returns an empty sample of up to size items.
func New[T any](size int) *Sample[T] { return &Sample[T]{size: size, bar: math.MaxUint64} }

// Offer adds the item, if it may be among the smallest.
func (s *Sample[T]) Offer(item Item[T]) {
	if item.Priority > s.bar {
		return
	}
	if s.items, s.sorted = append(s.items, item), false; len(s.items) > 2*s.size {
		s.Items()
	}
}

// Items returns the sample by ascending priority, so any prefix is a sample too.
// The caller may change the values. The slice is valid until the next Offer.
func (s *Sample[T]) Items() []Item[T] {
	if !s.sorted {
		s.items, s.sorted = Distinct(s.items), true
	}
	if len(s.items) >= s.size && s.size > 0 {
		s.bar = s.items[s.size-1].Priority
	}
	s.items = slices.Delete(s.items, min(len(s.items), s.size), len(s.items))
	return s.items
}

// Distinct sorts the items by priority, and keeps the first with each.
func Distinct[T any](items []Item[T]) []Item[T] {
	slices.SortFunc(items, func(a, b Item[T]) int {
		if a.Priority != b.Priority {
			return cmp.Compare(a.Priority, b.Priority)
		}
		return cmp.Compare(a.Position, b.Position)
	})
	return slices.CompactFunc(items, func(a, b Item[T]) bool { return a.Priority == b.Priority })
}

// A Stream gives priorities that have nothing to do with those of other streams.
type Stream uint64

// NewStream returns the stream for one purpose under an audit's seed.
func NewStream(seed int64, purpose string) Stream {
	return Stream(xxh3.HashStringSeed(purpose, uint64(seed)))
}

// Priority returns that of a position, or of a vector's hash.
func (s Stream) Priority(key uint64) uint64 {
	var bytes [8]byte
	binary.LittleEndian.PutUint64(bytes[:], key)
	return xxh3.HashSeed(bytes[:], uint64(s))
}

// Evenly returns a priority under which any stretch of the rows, and every nth row,
// gets very nearly its share of a sample. It is a multiple of the golden ratio.
func Evenly(position int64) uint64 { return uint64(position) * 0x9e3779b97f4a7c15 }

// Positions draws up to size of the count positions from first on, in random order.
func (s Stream) Positions(first, count int64, size int) []int64 {
	drawn := New[struct{}](size)
	for position := first; position < first+count; position++ {
		drawn.Offer(Item[struct{}]{Priority: s.Priority(uint64(position)), Position: position})
	}
	return Positions(drawn.Items())
}

// Positions returns those of the items.
func Positions[T any](items []Item[T]) []int64 {
	positions := make([]int64, len(items))
	for i, item := range items {
		positions[i] = item.Position
	}
	return positions
}
