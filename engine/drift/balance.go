package drift

import (
	"context"
	"math"
	"slices"

	"github.com/embaudit/embaudit/engine/gram"
	"github.com/embaudit/embaudit/engine/search"
)

// partitions divides the points into cells by k-means in several ways, coarse and fine. In a large
// pool it divides the outskirts too, where a kind that is too rare for a cell of all points gets one.
func (p *pool) partitions(ctx context.Context, outskirts []int) ([][][]int, error) {
	all, err := divide(ctx, p.points, 2, 4, 8, 16, 24, 32, 48, 64)
	if err != nil || p.points.Len() <= 2*fittingPoints {
		return all, err
	}
	remote, err := divide(ctx, p.points.Take(outskirts), 32, 64, 96)
	for _, cell := range slices.Concat(remote...) {
		for i := range cell {
			cell[i] = outskirts[cell[i]]
		}
	}
	return append(all, remote...), err
}

// K-means takes kMeansRounds on the first fittingPoints.
const kMeansRounds, fittingPoints = 4, 4096

// divide returns a partition into each number of cells for which there are enough points.
// Those are in random order, and each partition starts from its own few as centres.
func divide(ctx context.Context, points gram.Matrix, sizes ...int) (partitions [][][]int, err error) {
	start, fitting := 0, points.Slice(0, min(points.Len(), fittingPoints))
	for _, k := range sizes {
		if 8*k > points.Len() {
			break
		}
		centres, err := search.KMeans(ctx, points.Slice(start, start+k), fitting, kMeansRounds)
		if err != nil {
			return nil, err
		}
		cells, err := search.Assign(ctx, centres, points)
		if err != nil {
			return nil, err
		}
		partitions, start = append(partitions, cells), start+k
	}
	return partitions, nil
}

// betOnBalance goes through the cells of each partition, and stakes a part of its
// wealth on each cell's having too many or too few of tonight's points, given
// the cells before. It returns the log of the wealth.
func (p *pool) betOnBalance(partitions [][][]int) float64 {
	var wealth mixture
	all := count(p.points.Len())
	for _, cells := range partitions {
		// A low stake suits a change in a few cells, and a high one a change in most.
		for _, stake := range [...]float64{min(2/float64(len(cells)), 0.5), 0.5} {
			log, left, tonights := 0.0, float64(len(all)), float64(p.tonights(all))
			for _, cell := range cells {
				c, k := float64(p.tonights(cell)), float64(len(cell))
				var bet mixture
				for _, odds := range [...]float64{1.15, 1.4, 2, 4} {
					bet.add(logWealth(c, k, tonights/max(left, 1), odds))
					bet.add(logWealth(c, k, tonights/max(left, 1), 1/odds))
				}
				log += logSum(math.Log1p(-stake), math.Log(stake)+bet.log())
				left, tonights = left-k, tonights-c
			}
			wealth.add(log)
		}
	}
	return wealth.log()
}

// outnumbered marks the groups in the cells where a night has clearly more
// distinct vectors than the other, both in number and as a share. So nothing
// seems to have gone only because something else came, or because a night is smaller.
func (p *pool) outnumbered(partitions [][][]int, night int) []bool {
	const margin, deviations = 0.8, 3.5 // of some 200 cells, one often strays by 3
	other := 1 - night
	// The other night's points that one of this night's leads us to expect.
	expected := margin * min(p.weight(night)/p.weight(other), float64(p.sampled(other))/float64(p.sampled(night)))
	marked := make([]bool, len(p.groups))
	for _, cells := range partitions {
		for _, cell := range cells {
			var has [2]float64
			for _, i := range cell {
				for n, entries := range p.groups[i].sampled {
					has[n] += float64(entries)
				}
			}
			if expected*has[night]-has[other] > deviations*math.Sqrt(expected*(has[night]+has[other])) {
				for _, i := range cell {
					marked[i] = true
				}
			}
		}
	}
	return marked
}

// weight is the number of a night's distinct vectors that each sampled one stands for.
func (p *pool) weight(night int) float64 {
	return max(1, float64(p.nights[night].Distinct)/float64(p.sampled(night)))
}
