package ingest

import (
	"math"
	"slices"

	"github.com/embaudit/embaudit/pipeline/internal/tasks/dataset"
	"github.com/embaudit/embaudit/storage/table"
)

// appendVectors appends some of a batch's vectors as float32(x - centre),
// after scaling x to unit length if asked. A nil centre is the origin.
func appendVectors(to []float32, batch *table.Batch, rows dataset.Stretch, dims int, normalize bool, centre []float32) []float32 {
	if dims == 0 {
		return to
	}
	start, size := len(to), (rows.To-rows.From)*dims
	to = slices.Grow(to, size)[:start+size]
	out := to[start:]
	switch {
	case batch.Float64 != nil:
		convert(out, batch.Float64[rows.From*dims:], dims, normalize, centre)
	case normalize:
		convert(out, batch.Float32[rows.From*dims:], dims, normalize, centre)
	default: // the same bits as convert gives, several times faster
		values := batch.Float32[rows.From*dims:]
		for some := range slices.Chunk(out, max(2048/dims, 1)*dims) { // shifted while still in the first cache
			if values = values[copy(some, values):]; centre != nil {
				dataset.Shift(some, centre, -1)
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

// shortShare is the length, as a share of the centre's, below which the rounding
// of a centred vector moves its cosines by more than about 1e-6.
const shortShare = 1.0 / 16

// appendShort appends those of a batch's rows that belong in [dataset.Extras].ShortRows.
// The first of the rows has the given offset in its shard.
func appendShort(short []float64, batch *table.Batch, rows dataset.Stretch, offset int, centre []float32) []float64 {
	dims, least := len(centre), shortShare*norm(centre)
	for i := range rows.All() {
		at := float64(offset + i - rows.From)
		if batch.Float64 != nil {
			short = appendIfShorter(short, at, batch.Float64[i*dims:][:dims], least)
		} else {
			short = appendIfShorter(short, at, batch.Float32[i*dims:][:dims], least)
		}
	}
	return short
}

func appendIfShorter[T float32 | float64](to []float64, offset float64, vector []T, length float64) []float64 {
	var squares float64
	for _, x := range vector { // a usual row is told from its first few numbers
		if squares += float64(x) * float64(x); squares > length*length {
			return to
		}
	}
	to = append(to, offset)
	for _, x := range vector {
		to = append(to, float64(x))
	}
	return to
}
