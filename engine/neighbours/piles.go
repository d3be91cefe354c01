package neighbours

import (
	"context"
	"math"
	"slices"

	"github.com/embaudit/embaudit/engine/gram"
)

const (
	leastPile = 4  // rows of the sample
	maxPiles  = 64 // each costs every row one more distance
	// pileRadius is the square of a pile's radius, as a share of the squared distance between other neighbours.
	pileRadius = 1e-3
	// A pile stands alone: within three times its radius lie at most a quarter more rows.
	pileMoat, pileCrowd = 9, 1.25
	// spacingRows is how many rows the distance between neighbours is measured on.
	spacingRows = 1024
)

// CollapsePiles returns the sample with each row of a pile replaced by the pile's
// first row, or the sample itself if it has no pile. It takes time in proportion to
// the square of the rows, so about a thousand suit it.
//
// A pile is at least 4 rows that lie within 3% of the distance between other
// neighbours, with next to nothing else around them. Centre is what was
// subtracted from the vectors, and may be nil.
func CollapsePiles(sample gram.Matrix, centre []float32) gram.Matrix {
	third := thirdNearest(sample)
	p := findPiles(sample, third, spacingOf(third, sample, centre))
	if len(p.firsts) == 0 {
		return sample
	}
	collapsed := gram.Matrix{Data: slices.Clone(sample.Data), Dims: sample.Dims}
	piled, _ := p.assign(context.Background(), sample) // it fails only when its context ends
	for i, pile := range piled {
		if pile != None {
			copy(collapsed.Row(i), p.centres.Row(int(pile)))
		}
	}
	return collapsed
}

// A trio is the three least of some squared distances, ascending.
type trio [leastPile - 1]float32

func newTrio() trio {
	inf := float32(math.Inf(1))
	return trio{inf, inf, inf}
}

func (t *trio) offer(dist2 float32) {
	if dist2 < t[2] {
		*t = trio{min(t[0], dist2), max(t[0], min(t[1], dist2)), max(t[1], dist2)}
	}
}

// thirdNearest returns the squared distance from each row to the third nearest of the others.
func thirdNearest(sample gram.Matrix) []float32 {
	const cached = 32 // rows that all later ones meet in turn
	trios := slices.Repeat([]trio{newTrio()}, sample.Len())
	var dist2 [cached]float32
	for lo := 0; lo < len(trios); lo += cached {
		for i := lo + 1; i < len(trios); i++ {
			some := dist2[:min(cached, i-lo)]
			gram.Distances(sample.Row(i), sample.Slice(lo, lo+len(some)), some)
			for j, d := range some {
				trios[i].offer(d)
				trios[lo+j].offer(d)
			}
		}
	}
	third := make([]float32, len(trios))
	for i, t := range trios {
		third[i] = t[2]
	}
	return third
}

// spacingOf returns the usual squared distance between neighbours that are in no
// pile, or 0 if there are too few rows to tell.
//
// Seen from a few wild rows, any table is a pile. So the rows that set the scale
// must be a twentieth of all, unless the rest also differ by next to nothing of
// their own length.
func spacingOf(third []float32, sample gram.Matrix, centre []float32) float32 {
	n := len(third)
	if n < 2*leastPile {
		return 0
	}
	sorted := slices.Sorted(slices.Values(third))
	wide := sorted[n-max(n/20, leastPile)]
	if wide <= pileRadius*medianLength2(sample, centre) {
		wide = sorted[n-leastPile+1]
	}
	piled, _ := slices.BinarySearch(sorted, pileRadius*wide)
	return sorted[(piled+n-1)/2]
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

// piles are balls of one radius, each around a row of the sample.
type piles struct {
	centres gram.Matrix
	firsts  []int32 // the centres' indices in the sample
	radius2 float32
}

// findPiles looks around the rows whose third nearest is close. Third need only be about right.
func findPiles(sample gram.Matrix, third []float32, spacing float32) piles {
	p := piles{centres: gram.Matrix{Dims: sample.Dims}, radius2: pileRadius * spacing}
	if sample.Dims == 1 { // on a line, rows come that close by chance
		p.radius2 *= pileRadius
	}
	seen, dist2 := make([]bool, len(third)), make([]float32, len(third))
	for i, tries := 0, 0; i < len(third) && spacing > 0 && len(p.firsts) < maxPiles && tries < 4*maxPiles; i++ {
		if seen[i] || third[i] > pileMoat*p.radius2 {
			continue
		}
		tries++
		gram.Distances(sample.Row(i), sample, dist2)
		var inside, around float64
		for j, d := range dist2 {
			if d <= p.radius2 {
				inside, seen[j] = inside+1, true
			}
			if d <= pileMoat*p.radius2 {
				around++
			}
		}
		if inside >= leastPile && around <= pileCrowd*inside {
			p.firsts, p.centres.Data = append(p.firsts, int32(i)), append(p.centres.Data, sample.Row(i)...)
		}
	}
	return p
}

// assign returns the pile of each row, or None.
func (p *piles) assign(ctx context.Context, rows gram.Matrix) ([]int32, error) {
	piled := slices.Repeat([]int32{None}, rows.Len())
	if len(p.firsts) == 0 {
		return piled, nil
	}
	dist2 := make([]float32, rows.Len())
	err := gram.Nearest(ctx, p.centres, rows, piled, dist2)
	for j, d := range dist2 {
		if d > p.radius2 {
			piled[j] = None
		}
	}
	return piled, err
}
