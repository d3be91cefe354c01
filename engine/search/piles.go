package search

import (
	"slices"

	"github.com/embaudit/embaudit/engine/gram"
)

const (
	// pileShare is the square of a pile's radius, as a share of the spacing.
	pileShare = 1e-3
	leastPile = 4 // rows of the sample
	maxPiles  = 64
	// A pile stands alone: within three times its radius lie at most a quarter more rows.
	clearance2, mostAround = 9, 1.25
)

// PileRadius2 defines a pile: rows that are equal, or lie within about 3% of the usual
// distance between neighbours from one of them. It returns that radius, squared, given the [Spacing].
func PileRadius2(spacing float32, dims int) float32 {
	if dims == 1 { // on a line, rows come that close by chance
		return pileShare * spacing * pileShare
	}
	return pileShare * spacing
}

// CollapsePiles returns the sample's spacing, and a copy of it in which each row of a pile is replaced
// by the pile's first. That is done for the first 64 piles that have at least 4 rows, and next to
// nothing else around them. It takes time in proportion to the square of the rows, so about a
// thousand suit it. Centre is as in [Spacing].
func CollapsePiles(sample gram.Matrix, centre []float32) (collapsed gram.Matrix, spacing float32) {
	nearest := nearestOthers(sample, leastPile-1)
	spacing = spacingOf(sample, nearest, centre)
	collapsed = gram.Matrix{Data: slices.Clone(sample.Data), Dims: sample.Dims}
	radius2, seen := PileRadius2(spacing, sample.Dims), make([]bool, sample.Len())
	for i, tries, piles := 0, 0, 0; i < len(seen) && spacing > 0 && piles < maxPiles && tries < 4*maxPiles; i++ {
		if seen[i] || countWithin(nearest[i], clearance2*radius2) < leastPile-1 {
			continue
		}
		tries++
		around := Within(sample.Row(i), sample, clearance2*radius2)
		inside := countWithin(around, radius2)
		alone := inside >= leastPile && float64(len(around)) <= mostAround*float64(inside)
		for _, n := range around {
			if n.Dist2 > radius2 {
				continue
			}
			if seen[n.Index] = true; alone {
				copy(collapsed.Row(int(n.Index)), sample.Row(i))
			}
		}
		if alone {
			piles++
		}
	}
	return collapsed, spacing
}

func countWithin(neighbours []Neighbour, radius2 float32) (count int) {
	for _, n := range neighbours {
		if n.Dist2 <= radius2 {
			count++
		}
	}
	return count
}
