package search

import (
	"context"
	"slices"

	"github.com/embaudit/embaudit/engine/gram"
)

const (
	// pileShare is the square of a pile's radius, as a share of the spacing.
	pileShare = 1e-3
	leastPile = 4  // rows of the sample
	maxPiles  = 64 // each costs every row one more distance
	// A pile stands alone: within three times its radius lie at most a quarter more rows.
	clearance2, mostAround = 9, 1.25
)

// NoPile is the pile of a row that lies in none.
const NoPile = -1

// PileRadius2 defines a pile: rows that are equal, or lie within about 3% of the usual
// distance between neighbours from one of them. It returns that radius, squared, given the [Spacing].
func PileRadius2(spacing float32, dims int) float32 {
	if dims == 1 { // on a line, rows come that close by chance
		return pileShare * spacing * pileShare
	}
	return pileShare * spacing
}

// Piles are those that show in a sample. Each is a ball around its first row.
type Piles struct {
	Centres gram.Matrix
	Firsts  []int32 // the centres' indices in the sample
	Radius2 float32
}

// FindPiles returns the first 64 piles that have at least 4 of the sample's rows, and next
// to nothing else around them. Nearest has some of each row's nearest others, in any
// order. They need only be about right, since they only say where to look.
func FindPiles(sample gram.Matrix, nearest [][]Neighbour, spacing float32) Piles {
	p := Piles{Centres: gram.Matrix{Dims: sample.Dims}, Radius2: PileRadius2(spacing, sample.Dims)}
	seen := make([]bool, sample.Len())
	for i, tries := 0, 0; i < len(seen) && spacing > 0 && len(p.Firsts) < maxPiles && tries < 4*maxPiles; i++ {
		if seen[i] || countWithin(nearest[i], clearance2*p.Radius2) < leastPile-1 {
			continue
		}
		tries++
		around := Within(sample.Row(i), sample, clearance2*p.Radius2)
		for _, n := range around {
			seen[n.Index] = seen[n.Index] || n.Dist2 <= p.Radius2
		}
		if inside := countWithin(around, p.Radius2); inside >= leastPile && float64(len(around)) <= mostAround*float64(inside) {
			p.Firsts, p.Centres.Data = append(p.Firsts, int32(i)), append(p.Centres.Data, sample.Row(i)...)
		}
	}
	return p
}

func countWithin(neighbours []Neighbour, radius2 float32) (count int) {
	for _, n := range neighbours {
		if n.Dist2 <= radius2 {
			count++
		}
	}
	return count
}

// Assign returns the pile of each row, or NoPile.
func (p *Piles) Assign(ctx context.Context, rows gram.Matrix) ([]int32, error) {
	piled := slices.Repeat([]int32{NoPile}, rows.Len())
	if len(p.Firsts) == 0 {
		return piled, nil
	}
	dist2 := make([]float32, rows.Len())
	err := gram.Nearest(ctx, p.Centres, rows, piled, dist2)
	for j, d := range dist2 {
		if d > p.Radius2 {
			piled[j] = NoPile
		}
	}
	return piled, err
}

// CollapsePiles returns the sample's spacing, and the sample with each row of a pile replaced
// by the pile's first row: a copy, unless there is no pile. It takes time in proportion to
// the square of the rows, so about a thousand suit it. Centre is as in [Spacing].
func CollapsePiles(sample gram.Matrix, centre []float32) (collapsed gram.Matrix, spacing float32) {
	nearest := nearestOthers(sample, leastPile-1)
	spacing = spacingOf(sample, nearest, centre)
	p := FindPiles(sample, nearest, spacing)
	if len(p.Firsts) == 0 {
		return sample, spacing
	}
	collapsed = gram.Matrix{Data: slices.Clone(sample.Data), Dims: sample.Dims}
	piled, _ := p.Assign(context.Background(), sample) // it fails only when its context ends
	for i, pile := range piled {
		if pile != NoPile {
			copy(collapsed.Row(i), p.Centres.Row(int(pile)))
		}
	}
	return collapsed, spacing
}
