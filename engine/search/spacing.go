package search

import (
	"slices"

	"github.com/embaudit/embaudit/engine/gram"
)

// spacingRows is the most rows that the spacing is measured on.
const spacingRows = 1024

// Spacing returns the usual squared distance between neighbours: the median distance to
// the third nearest among the first 1,024 rows of a random sample, without those in
// piles. It is 0 if there are too few rows to tell. Centre is what was subtracted from
// the rows, and may be nil.
func Spacing(sample gram.Matrix, centre []float32) float32 {
	sample = sample.Slice(0, min(sample.Len(), spacingRows))
	return spacingOf(sample, nearestOthers(sample, leastPile-1), centre)
}

// spacingOf is [Spacing], given each row's three nearest.
//
// Seen from a few wild rows, any table is a pile. So the rows that set the scale
// must be a twentieth of all, unless the rest also differ by next to nothing of
// their own length.
func spacingOf(sample gram.Matrix, nearest [][]Neighbour, centre []float32) float32 {
	n := len(nearest)
	if n < 2*leastPile {
		return 0
	}
	third := make([]float32, n)
	for i, three := range nearest {
		third[i] = three[2].Dist2
	}
	slices.Sort(third)
	wide := third[n-max(n/20, leastPile)]
	if wide <= pileShare*medianLength2(sample, centre) {
		wide = third[n-leastPile+1]
	}
	piled, _ := slices.BinarySearch(third, pileShare*wide)
	return third[(piled+n-1)/2]
}

// medianLength2 is the usual squared length of the vectors before they were centred.
func medianLength2(sample gram.Matrix, centre []float32) float32 {
	origin, lengths := make([]float32, sample.Dims), make([]float32, sample.Len())
	for j, c := range centre {
		origin[j] = -c
	}
	gram.Distances(origin, sample, lengths)
	slices.Sort(lengths)
	return lengths[len(lengths)/2]
}
