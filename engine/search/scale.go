package search

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/embaudit/embaudit/engine/compact"
	"github.com/embaudit/embaudit/engine/gram"
	"github.com/embaudit/embaudit/engine/internal/simd"
)

const (
	// Nearby is how many neighbours set a row's own scale.
	Nearby = 10
	// nearRatio is the most that the distance to a near copy may be, over that scale.
	nearRatio = 0.6
	// mostTwins is the largest number of near copies that is told from a kind of row, in a table of at least
	// sources times as many rows.
	mostTwins, sources = 100, 25
	// TwinDepth is how long a list must be to show that many.
	TwinDepth = mostTwins + Nearby
	// roundingShare of a centred vector's length is a few units in float32's last place.
	roundingShare = 2e-6
)

// A Scale says how near two rows of a table must be for that to be no chance.
type Scale struct {
	// CopyRadius is the distance within which rows are copies.
	CopyRadius float32
	// NearRatio and MostTwins are for [Scale.Twins].
	NearRatio float32
	MostTwins int
	// Spacing is that of the sample, and Moved2 the square of how far rounding to bytes moves 19 rows in 20 at most.
	Spacing, Moved2 float32
}

// Measure returns the scale of a table with so many rows, from a random sample of its distinct vectors.
// Centre is as in [Spacing].
//
// Copies are as near as the rows of a pile. Where the data has few dimensions, rows come that near by
// chance. So the radius shrinks until no pair in the table should, and the ratio until one row in 100 has a twin.
func Measure(sample gram.Matrix, centre []float32, rows int64) Scale {
	sample = sample.Slice(0, min(sample.Len(), spacingRows))
	spacing := Spacing(sample, centre)
	rounded, moved := SetOf(sample, true), make([]float32, sample.Len())
	for i := range moved {
		moved[i], _ = rounded.points.Rounding(i)
	}
	slices.Sort(moved)
	far := moved[len(moved)*19/20]
	s := Scale{MostTwins: int(min(max(rows/sources, 1), mostTwins)), Spacing: spacing, Moved2: far * far}
	radius := max(math.Sqrt(float64(PileRadius2(spacing, sample.Dims))), roundingShare*math.Sqrt(float64(medianLength2(sample, nil))))
	if apart := withoutCopies(sample, float32(radius*radius)); spacing > 0 && apart.Len() >= 2*leastPile {
		local := localDimension(apart)
		// Within the spacing of a row lie 3 rows of the sample.
		pairs := float64(rows) * float64(rows) * 3 / float64(sample.Len())
		radius = min(radius, math.Sqrt(float64(Spacing(apart, centre)))*math.Pow(0.01/pairs, 1/local))
		s.NearRatio = float32(min(nearRatio, math.Pow(0.01/Nearby, 1/max(local, linearDimension(apart)))))
	}
	s.CopyRadius = float32(max(radius, 1e-30))
	return s
}

// Rounds reports whether rows of that width should be rounded to bytes: that is faster, and blurs the spacing little.
func (s Scale) Rounds(dims int) bool { return compact.Pays(dims) && s.Moved2 <= s.Spacing/100 }

func withoutCopies(sample gram.Matrix, radius2 float32) gram.Matrix {
	apart := gram.Matrix{Dims: sample.Dims}
	for i := range sample.Len() {
		if Within(sample.Row(i), apart, radius2) == nil {
			apart.Data = append(apart.Data, sample.Row(i)...)
		}
	}
	return apart
}

// localDimension says how fast the rows near one grow in number with their distance. It tries several
// ranks, since a gap behind a row's twins spoils the estimate at one.
func localDimension(sample gram.Matrix) float64 {
	nearest, dimension := nearestOthers(sample, 32), 1.0
	for rank := 2; 2*rank <= len(nearest[0]); rank *= 2 {
		growth := make([]float64, len(nearest))
		for i, list := range nearest {
			growth[i] = math.Log(float64(list[2*rank-1].Dist2)/float64(list[rank-1].Dist2)) / 2
		}
		slices.Sort(growth)
		dimension = max(dimension, math.Ln2/growth[len(growth)/2])
	}
	return min(dimension, float64(sample.Dims))
}

// linearDimension is the number of directions that share the variance: its square over that of the covariance.
func linearDimension(sample gram.Matrix) float64 {
	rows := make([][]float32, min(sample.Len(), 256))
	mean, indices := make([]float32, sample.Dims), make([]int, len(rows))
	for i := range indices {
		indices[i] = i
	}
	SetMean(mean, sample, indices)
	for i := range rows {
		rows[i] = slices.Clone(sample.Row(i))
		simd.AddColumns(rows[i], [][]float32{mean}, []float32{-1})
	}
	n := len(rows)
	products := make([]float64, n*n)
	simd.AddDots(products, rows, rows, 0, sample.Dims)
	var variance, squares float64
	for i := range n {
		variance += products[i*n+i] / float64(n)
		squares += floats.Dot(products[i*n:][:i], products[i*n:][:i]) / float64(n*(n-1)/2)
	}
	if dimension := variance * variance / squares; dimension < float64(sample.Dims) {
		return dimension
	}
	return float64(sample.Dims)
}

// Twins takes the squared distances to a row's neighbours, nearest first and without its copies.
// It returns how many of those are near copies, and the squared distance within which a row is one.
//
// A neighbour is a twin if it is much nearer than the row that comes 9 places after it, or if a later one
// is a twin. So the scale comes from beyond the twins, however many they are.
func (s Scale) Twins(dist2 []float32) (twins int, reach2 float32) {
	last := len(dist2) - 1
	if last < 1 {
		return 0, 0
	}
	ratio2, step := s.NearRatio*s.NearRatio, min(Nearby-1, max(s.MostTwins, 2))
	for i := min(last, s.MostTwins) - 1; ; i-- {
		if reach2 = ratio2 * dist2[min(i+step, last)]; dist2[i] < reach2 {
			return i + 1, reach2
		} else if i == 0 {
			return 0, reach2
		}
	}
}
