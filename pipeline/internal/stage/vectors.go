package stage

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/blas/blas32"

	"github.com/embaudit/embaudit/storage/shard"
	"github.com/embaudit/embaudit/storage/table"
)

// appendVectors appends some of a batch's vectors as float32(x - centre),
// after scaling x to unit length if asked. A nil centre is the origin.
func appendVectors(to []float32, batch *table.Batch, rows stretch, dims int, normalize bool, centre []float32) []float32 {
	start, size := len(to), (rows.to-rows.from)*dims
	to = slices.Grow(to, size)[:start+size]
	out := to[start:]
	switch {
	case batch.Float64 != nil:
		convert(out, batch.Float64[rows.from*dims:], dims, normalize, centre)
	case normalize:
		convert(out, batch.Float32[rows.from*dims:], dims, normalize, centre)
	default: // the same bits as convert gives, several times faster
		values := batch.Float32[rows.from*dims:]
		for some := range slices.Chunk(out, max(2048/dims, 1)*dims) { // shifted while still in the first cache
			if values = values[copy(some, values):]; centre != nil {
				shift(some, centre, -1)
			}
		}
	}
	return to
}

// convert rounds last, so that float64 data far from the origin keeps its digits.
func convert[T float32 | float64](out []float32, values []T, dims int, normalize bool, centre []float32) {
	if centre == nil {
		centre = make([]float32, dims)
	}
	for row := range slices.Chunk(out, dims) {
		x := values[:len(row)]
		values = values[len(row):]
		scale := 1.0
		if normalize {
			scale = 1 / norm(x)
		}
		for j, c := range centre[:len(row)] {
			row[j] = float32(float64(float64(x[j])*scale) - float64(c))
		}
	}
}

// norm is never 0: the table refuses zero vectors, and a tiny one becomes about zero.
func norm[T float32 | float64](x []T) float64 {
	var sum float64
	for _, v := range x {
		sum += float64(v) * float64(v)
	}
	return math.Sqrt(max(sum, math.SmallestNonzeroFloat64))
}

// shift adds sign times the centre to each vector.
func shift(vectors, centre []float32, sign float32) {
	c := blas32.Vector{N: len(centre), Inc: 1, Data: centre}
	for row := range slices.Chunk(vectors, len(centre)) {
		blas32.Axpy(sign, c, blas32.Vector{N: len(row), Inc: 1, Data: row})
	}
}

// uncentred returns a copy of rows i to j-1 in the input's own coordinates.
func (t *layout) uncentred(rows *shard.Rows, i, j int) shard.Rows {
	var part shard.Rows
	part.Append(rows, i, j)
	shift(part.Vectors, t.Centre, 1)
	return part
}
