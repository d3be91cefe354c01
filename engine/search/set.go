package search

import (
	"math"

	"github.com/embaudit/embaudit/engine/gram"
	"github.com/embaudit/embaudit/engine/internal/simd"
)

// A Set is rows as the search for all their neighbours holds them: whole, or rounded to a byte
// a coordinate as in package compact. Centre them before they are rounded.
type Set struct {
	points *simd.Points

	// IDs has what lists call each row. If it is nil, that is the index. Within a set, and where both have IDs, no row lists its own.
	IDs []uint32
	// Roles is by row. If it is nil, all have the zero Role.
	Roles []Role
	// Lists is by row. If it is nil, the rows are only candidates for others.
	Lists *Lists

	exact      gram.Matrix // of Verify
	turn, risk float32     // how far rounding turned any row, and how much of that may fall along a pair's difference
}

// A Role says what a row may be to others.
type Role struct {
	// Split ranks the row's split, from 1 for the largest. It is 0 for a row in none.
	Split uint8
	// Copy keeps it out of their lists, where an earlier row stands for it. It may still be nearest across splits.
	Copy bool
}

// NewSet returns an empty set with room for so many rows.
func NewSet(dims int, rounded bool, room int) *Set {
	return &Set{points: simd.NewPoints(dims, rounded, room)}
}

// SetOf returns a set of these rows.
func SetOf(rows gram.Matrix, rounded bool) *Set {
	s := NewSet(rows.Dims, rounded, rows.Len())
	s.Add(rows)
	return s
}

// Reset empties the set, and keeps the memory of its rows.
func (s *Set) Reset() {
	s.points.Reset()
	*s = Set{points: s.points}
}

// Len returns the number of rows.
func (s *Set) Len() int { return s.points.Len() }

// Add adds rows.
func (s *Set) Add(rows gram.Matrix) { s.points.Add(rows.Data) }

// RowSize returns the bytes that [Set.Append] writes, which is about a row's memory too.
func RowSize(dims int, rounded bool) int { return simd.PointSize(dims, rounded) }

// Append appends row i, for [Set.AddAppended] in a set of the same kind on any CPU.
func (s *Set) Append(data []byte, i int32) []byte { return s.points.Append(data, i) }

// AddAppended adds a row that [Set.Append] wrote.
func (s *Set) AddAppended(data []byte) { s.points.AddAppended(data) }

// Reorder makes row i the one that was at order[i], in a set that has nothing but its rows yet.
func (s *Set) Reorder(order []int32) { s.points.Reorder(order) }

// Verify gives a rounded set the rows that it was made of. Where two such sets meet, rounding only
// rules pairs out, and the lists have float32 distances.
//
// If strict, no neighbour can be ruled out. Otherwise that takes an error of over six standard deviations,
// if the errors spread over all coordinates, and the search is much faster where distances are all alike.
func (s *Set) Verify(exact gram.Matrix, strict bool) {
	if !s.points.Rounded() {
		return
	}
	if s.exact, s.turn, s.risk = exact, 0, 1; !strict {
		s.risk = min(1, 3/float32(math.Sqrt(float64(exact.Dims))))
	}
	for i := range s.Len() {
		if moved, length := s.points.Rounding(i); length > 0 {
			s.turn = max(s.turn, moved/length)
		}
	}
}

// All returns the indices of so many rows.
func All(rows int) []int32 {
	all := make([]int32, rows)
	for i := range all {
		all[i] = int32(i)
	}
	return all
}

// asQueries returns the same rows with empty lists, and nothing else.
func (s *Set) asQueries(depth int) *Set {
	return &Set{points: s.points, Lists: NewLists(s.Len(), depth)}
}

// subset returns a copy of the rows with the given indices, and nothing else.
func (s *Set) subset(indices []int32) *Set {
	some := NewSet(s.points.Dims(), s.points.Rounded(), len(indices))
	var data []byte
	for _, i := range indices {
		data = s.Append(data[:0], i)
		some.AddAppended(data)
	}
	return some
}

// take returns the rows with the given indices, as they are after any rounding.
func (s *Set) take(indices []int32) gram.Matrix {
	m := gram.Matrix{Data: make([]float32, len(indices)*s.points.Dims()), Dims: s.points.Dims()}
	sums := make([]float64, m.Dims)
	for i := range indices {
		s.setMean(m.Row(i), indices[i:i+1], sums)
	}
	return m
}

// setMean sets mean to that of some rows. Sums is scratch of its length.
func (s *Set) setMean(mean []float32, indices []int32, sums []float64) {
	clear(sums)
	for _, i := range indices {
		s.points.AddTo(sums, i)
	}
	for d, sum := range sums {
		mean[d] = float32(sum / float64(len(indices)))
	}
}
