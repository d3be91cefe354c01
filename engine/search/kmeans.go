package search

import (
	"context"
	"slices"

	"github.com/embaudit/embaudit/engine/gram"
)

// KMeans returns where so many rounds of Lloyd's algorithm on the rows take the
// starting centres. A centre that is nearest to no row stays where it is.
func KMeans(ctx context.Context, start, rows gram.Matrix, rounds int) (gram.Matrix, error) {
	centres := gram.Matrix{Data: slices.Clone(start.Data), Dims: start.Dims}
	_, err := SetOf(rows, false).lloyd(ctx, centres, All(rows.Len()), rounds)
	return centres, err
}

// lloyd moves the centres by so many rounds on some of the rows, and returns how many each is the mean of.
func (s *Set) lloyd(ctx context.Context, centres gram.Matrix, rows []int32, rounds int) ([]int32, error) {
	sums, sizes := make([]float64, centres.Dims), make([]int32, centres.Len())
	for range rounds {
		cells, err := s.Divide(ctx, SetOf(centres, s.points.Rounded()), rows, 1)
		if err != nil {
			return nil, err
		}
		for c, cell := range cells {
			if sizes[c] = int32(len(cell)); len(cell) > 0 {
				s.setMean(centres.Row(c), cell, sums)
			}
		}
	}
	return sizes, nil
}

// Divide returns, for each centre, those of the rows that have it among their few nearest.
func (s *Set) Divide(ctx context.Context, centres *Set, rows []int32, few int) ([][]int32, error) {
	queries, at := s, rows
	if 2*len(rows) < s.Len() { // lists for all rows would cost more than a copy of these
		queries, at = s.subset(rows), All(len(rows))
	}
	queries = queries.asQueries(few)
	if err := Meet(ctx, queries, at, centres, All(centres.Len())); err != nil {
		return nil, err
	}
	cells := make([][]int32, centres.Len())
	for i, row := range rows {
		for _, f := range queries.Lists.Nearest(at[i]) {
			cells[f.ID()] = append(cells[f.ID()], row)
		}
	}
	return cells, nil
}

// Assign returns, for each centre, the rows that have it as their nearest.
func Assign(ctx context.Context, centres, rows gram.Matrix) ([][]int, error) {
	index := make([]int32, rows.Len())
	if err := gram.Nearest(ctx, centres, rows, index, make([]float32, rows.Len())); err != nil {
		return nil, err
	}
	cells := make([][]int, centres.Len())
	for i, c := range index {
		cells[c] = append(cells[c], i)
	}
	return cells, nil
}

// SetMean sets mean to that of the rows with the given indices, of which there must be some.
func SetMean(mean []float32, rows gram.Matrix, indices []int) {
	sum := make([]float64, len(mean))
	for _, i := range indices {
		for d, v := range rows.Row(i) {
			sum[d] += float64(v)
		}
	}
	for d := range mean {
		mean[d] = float32(sum[d] / float64(len(indices)))
	}
}
