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
	for range rounds {
		cells, err := Cells(ctx, centres, rows)
		if err != nil {
			return gram.Matrix{}, err
		}
		for c, cell := range cells {
			if len(cell) > 0 {
				SetMean(centres.Row(c), rows, cell)
			}
		}
	}
	return centres, nil
}

// Cells returns, for each centre, the rows that have it as their nearest.
func Cells(ctx context.Context, centres, rows gram.Matrix) ([][]int, error) {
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
