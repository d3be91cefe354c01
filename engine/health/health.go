// Package health measures whether a sample of embeddings looks as an encoder's output should.
//
// It tells breaks from what healthy data has too: far clusters, sparse, binary and 8-bit vectors,
// raw pixels, and a few wild rows. The sample must be of distinct vectors, not centred, and in random order.
package health

import (
	"context"
	"math"
	"slices"

	"github.com/embaudit/embaudit/engine/gram"
)

// LeastRows is the fewest that can be measured.
const LeastRows = 32

// Measures describe a sample.
type Measures struct {
	Rows int // that were looked at
	// Dominant are the columns that hold most of the variance. All else is measured with those scaled down.
	Dominant      []Column
	DominantShare float64
	// Dead counts the columns that never vary. Sparse says that most others seldom do.
	Dead   int
	Sparse bool
	// Top and Bottom are the shares of a row's values at its two ends, unless the values are quantised to a few.
	Top, Bottom float64
	// Rank is the effective number of directions in which rows differ from those around them,
	// and Spanned the number that hold 98% of that.
	Rank    float64
	Spanned int
	// Lengths are those of the rows, ascending.
	Lengths []float64
	// Island has the rows that lie in another space than the rest.
	Island []int
}

// Rows returns how many rows of that width [Measure] looks at. Its time grows with their square.
func Rows(dims int) int { return min(max(int(math.Sqrt(2.2e9/float64(dims))), rankRows), 2048) }

// Measure takes at least [LeastRows] rows, and their labels or nil. An empty label is none.
func Measure(ctx context.Context, sample gram.Matrix, labels []string) (m Measures, err error) {
	m.Rows = min(sample.Len(), Rows(sample.Dims))
	sample = sample.Slice(0, m.Rows)
	labels = append(slices.Clone(labels[:min(len(labels), m.Rows)]), make([]string, m.Rows)...)[:m.Rows]
	if m.Dominant, m.DominantShare = dominant(sample, labels); m.Dominant != nil {
		sample.Data = slices.Clone(sample.Data)
		for x := range slices.Chunk(sample.Data, sample.Dims) {
			for _, c := range m.Dominant {
				x[c.Index] = (x[c.Index] - c.Middle) * c.Scale
			}
		}
	}
	m.Dead, m.Sparse = dead(sample)
	m.Top, m.Bottom = saturation(sample)
	squares := make([]float32, m.Rows)
	gram.Distances(make([]float32, sample.Dims), sample, squares)
	for _, square := range squares {
		m.Lengths = append(m.Lengths, math.Sqrt(float64(square)))
	}
	slices.Sort(m.Lengths)
	if m.Rank, m.Spanned, err = rank(ctx, sample); err == nil {
		m.Island = island(sample, labels)
	}
	return m, err
}

// Collapsed reports whether vectors of that width vary in only a few directions.
func (m Measures) Collapsed(dims int) bool {
	return m.Spanned <= min(dims/4, 16, m.Rows/8)
}

// MostlyDead reports whether a third of the columns never vary, though the rest are dense.
func (m Measures) MostlyDead(dims int) bool {
	return !m.Sparse && 3*m.Dead >= dims && dims >= leastDims
}

// Saturated reports whether many values are cut off. Pixels and rectified values crowd at the bottom by nature.
func (m Measures) Saturated() bool { return min(m.Top, m.Bottom) >= 0.12 || m.Top >= 0.25 }

// Length returns a quantile of the rows' lengths.
func (m Measures) Length(q float64) float64 { return quantile(m.Lengths, q) }

func quantile[T any](sorted []T, q float64) T {
	return sorted[int(math.Round(q*float64(len(sorted)-1)))]
}
