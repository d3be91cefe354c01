package drift

import (
	"context"
	"math"
	"slices"

	"github.com/embaudit/embaudit/engine/gram"
)

// partitions divides the points into cells in several ways, coarse and fine. In a large
// pool it divides the outskirts too, where a kind that is too rare for a cell of all points gets one.
func (p *pool) partitions(ctx context.Context, outskirts []int) (all [][][]int, err error) {
	divide := func(points gram.Matrix, numbers []int, sizes ...int) {
		start := 0
		for _, k := range sizes {
			if 8*k <= points.Len() && err == nil {
				var cells [][]int
				cells, err = kMeans(ctx, points, start, k, numbers)
				all, start = append(all, cells), start+k
			}
		}
	}
	n := p.points.Len()
	divide(p.points, count(n), 2, 4, 8, 16, 24, 32, 48, 64)
	if n > 2*fittingPoints {
		divide(p.take(outskirts), outskirts, 32, 64, 96)
	}
	return all, err
}

const fittingPoints = 4096

// kMeans returns k cells of points that are in random order, beginning with
// the k from start on as centres. The cells have the points' numbers.
func kMeans(ctx context.Context, points gram.Matrix, start, k int, numbers []int) ([][]int, error) {
	const rounds = 4
	n := points.Len()
	centres := gram.Matrix{Data: slices.Clone(points.Slice(start, start+k).Data), Dims: points.Dims}
	index, dist2 := make([]int32, n), make([]float32, n)
	assign := func(names []int) ([][]int, error) {
		cells, used := make([][]int, k), len(names)
		err := gram.Nearest(ctx, centres, points.Slice(0, used), index[:used], dist2[:used])
		for i, name := range names {
			cells[index[i]] = append(cells[index[i]], name)
		}
		return cells, err
	}
	for range rounds {
		cells, err := assign(count(min(n, fittingPoints)))
		if err != nil {
			return nil, err
		}
		for c, cell := range cells {
			if len(cell) > 0 {
				setMean(centres.Row(c), points, cell)
			}
		}
	}
	return assign(numbers)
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
	const margin, deviations = 0.8, 3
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
