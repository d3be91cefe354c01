package drift

import (
	"cmp"
	"context"
	"slices"

	"github.com/embaudit/embaudit/engine/gram"
	"github.com/embaudit/embaudit/engine/search"
)

// outskirts returns the quarter of the points, or at least 2,048, that lie farthest from
// some landmarks, in random order. It returns none if the points are few.
func (p *pool) outskirts(ctx context.Context) ([]int, error) {
	const landmarks = 256
	n := p.points.Len()
	if n < 2*landmarks {
		return nil, nil
	}
	remoteness := make([]float32, n-landmarks)
	err := gram.Nearest(ctx, p.points.Slice(0, landmarks), p.points.Slice(landmarks, n), make([]int32, n-landmarks), remoteness)
	points := ascending(remoteness)
	points = points[len(points)-min(len(points), max(n/4, 2048)):]
	for i := range points {
		points[i] += landmarks
	}
	slices.Sort(points) // which restores the random order
	return points, err
}

// betOnClusters bets that the points nearest to some centre are nearly all
// tonight's, as those of a new topic are. It returns the log of the wealth.
func (p *pool) betOnClusters(ctx context.Context) (float64, error) {
	const (
		mostCentres = 768
		pairs       = 1 << 23 // bounds the centres times the points
		smoothing   = 16
		mostPoints  = 96
	)
	n := p.points.Len()
	centres := p.points.Take(count(min(n, mostCentres, pairs/n)))
	// The mean of a point's neighbours lies deeper in their cluster than the point does.
	around, err := search.Nearest(ctx, centres, p.points, smoothing)
	if err != nil {
		return 0, err
	}
	for i, neighbours := range around {
		search.SetMean(centres.Row(i), p.points, search.Indices(neighbours))
	}
	if around, err = search.Nearest(ctx, centres, p.points, mostPoints); err != nil {
		return 0, err
	}
	share := p.share(count(n))
	var wealth mixture
	for _, neighbours := range around {
		nearest := search.Indices(neighbours)
		for _, k := range [...]int{12, 16, 24, 32, 48, mostPoints} {
			k = min(k, len(nearest))
			wealth.add(logWealth(float64(p.tonights(nearest[:k])), float64(k), share, 25))
		}
	}
	return wealth.log(), nil
}

// betOnOutskirts looks among the outskirts' points, where a new kind of row may
// be too scattered to make a cluster. It goes through them in blocks. In each it
// bets that those are tonight's which lie much nearer to an earlier point of
// tonight's than to one of the baseline's. It returns the log of the wealth, and
// the points that it bet on most.
func (p *pool) betOnOutskirts(ctx context.Context, points []int) (log float64, likelyNew []int, err error) {
	const blocks = 8
	index := make([]int32, len(points))
	tops, odds := [...]int{2, 4, 8, 16, 32, 64}, [...]float64{2, 4, 12}
	var logs [len(tops)][len(odds)]float64
	earlier := [2]gram.Matrix{{Dims: p.points.Dims}, {Dims: p.points.Dims}}
	for b := range blocks {
		from := b * len(points) / blocks
		block := points[from : (b+1)*len(points)/blocks]
		if earlier[tonight].Len() > 0 && earlier[baseline].Len() > 0 {
			rows, gap, toBaseline := p.points.Take(block), make([]float32, len(block)), make([]float32, len(block))
			if err := cmp.Or(gram.Nearest(ctx, earlier[tonight], rows, index[:len(block)], gap),
				gram.Nearest(ctx, earlier[baseline], rows, index[:len(block)], toBaseline)); err != nil {
				return 0, nil, err
			}
			for i := range gap {
				gap[i] -= toBaseline[i]
			}
			best, share := ascending(gap)[:min(len(gap), tops[len(tops)-1])], p.share(points[from:])
			for i := range best {
				best[i] = block[best[i]]
			}
			likelyNew = append(likelyNew, best...)
			for t, k := range tops {
				k = min(k, len(best))
				for o := range odds {
					logs[t][o] += logWealth(float64(p.tonights(best[:k])), float64(k), share, odds[o])
				}
			}
		}
		for _, i := range block {
			m := &earlier[p.groups[i].side]
			m.Data = append(m.Data, p.points.Row(i)...)
		}
	}
	var wealth mixture
	for t := range logs {
		for _, log := range logs[t] {
			wealth.add(log)
		}
	}
	return wealth.log(), likelyNew, nil
}
