package dataset

import (
	"context"
	"slices"

	"gonum.org/v1/gonum/blas/blas32"

	"github.com/embaudit/embaudit/pipeline/internal/tasks/task"
	"github.com/embaudit/embaudit/storage/shard"
	"github.com/embaudit/embaudit/storage/table"
)

// ReadInput returns rows of a shard as the input had them, up to rounding and
// data.normalize. Of the ascending row numbers, it passes over those that were skipped.
func (d *Dataset) ReadInput(ctx context.Context, env *task.Env, index int, wanted []int64, withText bool) (*table.Batch, error) {
	numbers, err := d.Numbers(ctx, env, index)
	if err != nil {
		return nil, err
	}
	var offsets []int
	for _, number := range wanted {
		if offset, ok := slices.BinarySearch(numbers, number); ok {
			offsets = append(offsets, offset)
		}
	}
	rows, err := d.ReadRows(ctx, env, index, offsets, withText)
	if err != nil {
		return nil, err
	}
	s := &d.Shards[index]
	var side [3][]byte
	if err := task.InOrder([]task.Piece{s.Side.ShortRows, s.Side.Categories, s.Side.Texts}, len(side),
		func(p task.Piece) ([]byte, error) { return p.Get(ctx, env.Scratch) }, func(i int, data []byte) { side[i] = data }); err != nil {
		return nil, err
	}

	batch := &table.Batch{Rows: rows.Numbers, IDs: rows.IDs, Labels: rows.Labels, Float64: make([]float64, len(rows.Vectors))}
	for i := range rows.Len() {
		for j, x := range rows.Vector(i) {
			batch.Float64[i*d.Dims+j] = float64(x) + float64(d.Centre[j])
		}
	}
	for short := range slices.Chunk(task.Values[float64](side[0]), 1+d.Dims) {
		if i, ok := slices.BinarySearch(offsets, int(short[0])); ok {
			copy(batch.Float64[i*d.Dims:], short[1:])
		}
	}
	values, err := d.Columns(ctx, env, index)
	if err != nil {
		return nil, err
	}
	categories := task.Texts(side[1])
	batch.Columns, batch.Categories = make([][]float64, len(d.Categorical)), make([][]string, len(d.Categorical))
	for c, categorical := range d.Categorical {
		if categorical {
			batch.Categories[c], categories = cloned(At(categories, offsets)), categories[s.Rows:]
		} else {
			batch.Columns[c] = At(values[c], offsets)
		}
	}
	for column := range slices.Chunk(task.Texts(side[2]), s.Rows) {
		batch.Texts = append(batch.Texts, cloned(At(column, offsets)))
	}
	return batch, nil
}

// Uncentred returns a copy of rows i to j-1 in the input's own coordinates.
func (d *Dataset) Uncentred(rows *shard.Rows, i, j int) shard.Rows {
	var part shard.Rows
	part.Append(rows, i, j)
	Shift(part.Vectors, d.Centre, 1)
	return part
}

// Shift adds sign times the centre to each vector.
func Shift(vectors, centre []float32, sign float32) {
	c := blas32.Vector{N: len(centre), Inc: 1, Data: centre}
	for row := range slices.Chunk(vectors, len(centre)) {
		blas32.Axpy(sign, c, blas32.Vector{N: len(row), Inc: 1, Data: row})
	}
}

// Medians returns that of each coordinate: a centre that an outlier cannot drag away.
func Medians(vectors []float32, dims int) []float32 {
	if len(vectors) == 0 {
		return nil
	}
	centre, column := make([]float32, dims), make([]float32, len(vectors)/dims)
	for j := range centre {
		for i := range column {
			column[i] = vectors[i*dims+j]
		}
		slices.Sort(column)
		centre[j] = column[len(column)/2]
	}
	return centre
}
