package critic

import (
	"cmp"
	"math"
	"slices"
)

// Shortlist returns the rows that are likely criticisms when the means are only
// estimates: among those not picked, the k with the largest witness score and
// the k with the smallest mean. Call it after the last prototype and before the
// first criticism, as you would call [Shard.Best].
//
// Each row appears once, in order of position, with its witness score as Score and
// no Vector. The rivals are the shortlist of other shards, or nil: rows that cannot
// displace one of them are left out. [Likeliest] merges the lists of several shards.
func (s *Shard) Shortlist(h *History, rows Rows, k int, rivals []Pick) (list []Pick) {
	witness := h.witnessScore()
	leastScore, largestMean := math.Inf(-1), math.Inf(1)
	// Later rows must be as good as the last that stays, in one way or the other.
	raiseBars := func(picks []Pick) []Pick {
		high, low := leading(picks, k, byScore), leading(picks, k, byMean)
		if k > 0 && len(picks) >= k {
			leastScore, largestMean = max(leastScore, high[k-1].Score), min(largestMean, low[k-1].Mean)
		}
		return Union(high, low)
	}
	raiseBars(slices.Clone(rivals))
	s.sweep(h, rows, func(sp span) {
		for j := sp.lo; j < sp.hi; j++ {
			if score := witness.of(s.means[j], s.sums[j]); !math.IsNaN(score) && (score >= leastScore || s.means[j] <= largestMean) {
				list = append(list, s.candidate(rows, j, sp.group, score))
			}
		}
		if len(list) > 4*k {
			list = raiseBars(list)
		}
	})
	return Likeliest(list, k)
}

// Likeliest returns the shortlist of some distinct candidates, which it reorders.
func Likeliest(candidates []Pick, k int) []Pick {
	return Union(leading(candidates, k, byScore), leading(candidates, k, byMean))
}

func byScore(a, b Pick) int { return cmp.Or(cmp.Compare(b.Score, a.Score), cmp.Compare(a.Row, b.Row)) }
func byMean(a, b Pick) int  { return cmp.Or(cmp.Compare(a.Mean, b.Mean), cmp.Compare(a.Row, b.Row)) }

// leading sorts the picks, and returns a copy of the first k.
func leading(picks []Pick, k int, order func(a, b Pick) int) []Pick {
	slices.SortFunc(picks, order)
	return slices.Clone(picks[:min(max(k, 0), len(picks))])
}

// Union returns the picks of all lists in order of position, each once.
func Union(lists ...[]Pick) []Pick {
	all := slices.Concat(lists...)
	slices.SortFunc(all, func(a, b Pick) int { return cmp.Compare(a.Position, b.Position) })
	return slices.CompactFunc(all, func(a, b Pick) bool { return a.Position == b.Position })
}
