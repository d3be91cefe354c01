package search

import (
	"context"

	"github.com/embaudit/embaudit/engine/gram"
)

// An Index finds the nearest of a few thousand rows to each of very many others. It is safe for concurrent use.
type Index struct {
	rows    gram.Matrix
	set     *Set
	centres *Set      // nil if every row is compared
	cells   [][]int32 // the rows of each
}

// A query of an index with cells looks into indexProbes of its indexCells.
const indexCells, indexProbes = 64, 6

// NewIndex keeps the rows, which must be centred and in a random order. If it need not be exact,
// a query meets a tenth of them, and now and then gives a row that is only nearly the nearest.
func NewIndex(ctx context.Context, rows gram.Matrix, exact bool) (*Index, error) {
	exact = exact || rows.Len() < 16*indexCells
	x := &Index{rows: rows, set: SetOf(rows, !exact), cells: [][]int32{All(rows.Len())}}
	if exact {
		return x, nil
	}
	centres, err := KMeans(ctx, rows.Slice(0, indexCells), rows, 3)
	if err == nil {
		x.centres = SetOf(centres, true)
		x.cells, err = x.set.Divide(ctx, x.centres, x.cells[0], 1)
	}
	return x, err
}

// Nearest returns each query's nearest row, at its exact distance.
func (x *Index) Nearest(ctx context.Context, queries gram.Matrix) (_ []Neighbour, err error) {
	set, visitors := SetOf(queries, x.centres != nil), [][]int32{All(queries.Len())}
	if x.centres != nil {
		visitors, err = set.Divide(ctx, x.centres, visitors[0], indexProbes)
	}
	set.Lists = NewLists(queries.Len(), 2) // rounding may swap the first two
	for c := 0; c < len(x.cells) && err == nil; c++ {
		err = Meet(ctx, set, visitors[c], x.set, x.cells[c])
	}
	nearest := make([]Neighbour, queries.Len())
	for i := range nearest {
		candidates := []int{0} // in case its cells are empty
		for _, found := range set.Lists.Nearest(int32(i)) {
			candidates = append(candidates, int(found.ID()))
		}
		for k, row := range candidates {
			if dist2 := gram.Dist2(queries.Row(i), x.rows.Row(row)); k == 0 || dist2 < nearest[i].Dist2 {
				nearest[i] = Neighbour{int32(row), dist2}
			}
		}
	}
	return nearest, err
}

// AllNearest returns each of some centred rows' k nearest among the others.
func AllNearest(ctx context.Context, rows gram.Matrix, k int) ([][]Neighbour, error) {
	set := SetOf(rows, false)
	set.Lists = NewLists(rows.Len(), k)
	err := set.MeetEachOther(ctx, All(rows.Len()))
	lists := make([][]Neighbour, rows.Len())
	for i := range lists {
		for _, found := range set.Lists.Nearest(int32(i)) {
			lists[i] = append(lists[i], Neighbour{int32(found.ID()), found.Dist2()})
		}
	}
	return lists, err
}
