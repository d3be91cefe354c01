// Package order computes order statistics.
package order

import (
	"math"
	"math/bits"
	"slices"
)

// Quantile interpolates the q quantile of ascending values, as NumPy does by default.
func Quantile(sorted []float64, q float64) float64 {
	at := q * float64(len(sorted)-1)
	i := int(at)
	return sorted[i] + (at-float64(i))*(sorted[min(i+1, len(sorted)-1)]-sorted[i])
}

// Batch is the number of searches in [SearchBatch].
const Batch = 16

// SearchBatch returns, for each x, how many of the ascending values are at most x. The
// searches advance together, so that their waits for memory overlap. Its callers
// look for random values, so it has no branch that could be mispredicted.
func SearchBatch(sorted []float64, x *[Batch]float64) (at [Batch]int) {
	for n := len(sorted); n > 0; n -= (n + 1) / 2 {
		half := (n + 1) / 2
		for i := range at {
			at[i] += half & -count(sorted[at[i]+half-1] <= x[i])
		}
	}
	return at
}

func count(b bool) int {
	if b {
		return 1
	}
	return 0
}

// Sorted returns an ascending copy of finite values, of which there should be a
// few hundred at most. It deals them into equal buckets and finishes by insertion,
// which for a game's pilot is several times faster than [slices.Sort].
func Sorted(values []float64) []float64 {
	sorted := make([]float64, len(values))
	if len(values) == 0 {
		return sorted
	}
	const buckets = 512
	low := slices.Min(values)
	width := max((slices.Max(values)-low)/(buckets-1), 1e-300)
	// The modulus only keeps a NaN within bounds.
	bucket := func(x float64) int { return int(uint(int((x-low)/width)) % buckets) }
	var starts [buckets + 1]int32
	for _, x := range values {
		starts[bucket(x)+1]++
	}
	for b := range buckets {
		starts[b+1] += starts[b]
	}
	for _, x := range values {
		at := &starts[bucket(x)]
		sorted[*at] = x
		*at++
	}
	for i, x := range sorted {
		for ; i > 0 && sorted[i-1] > x; i-- {
			sorted[i] = sorted[i-1]
		}
		sorted[i] = x
	}
	return sorted
}

// GapQuantile returns the q quantile of the nonzero distances between pairs of
// ascending values, or 0 if all are equal. It counts pairs without listing them.
func GapQuantile(sorted []float64, q float64) float64 {
	n := len(sorted)
	pairs, ties := n*(n-1)/2, gapsWithin(sorted, 0)
	if ties == pairs {
		return 0
	}
	at := q * float64(pairs-ties-1)
	rank := ties + int(at)
	next := min(rank+1, pairs-1)

	// Narrow (low, high] around both ranks until it holds few gaps.
	low, below := 0.0, ties
	high, upTo := sorted[n-1]-sorted[0], pairs
	for turn := 0; upTo-below > 64 && turn < 4*bits.Len(uint(pairs)); turn++ {
		// Aim a little past the ranks, on the side whose bound is further off.
		aim := rank - 16
		if upTo-rank > rank-below {
			aim = rank + 16
		}
		share := min(max(float64(aim-below)/float64(upTo-below), 1.0/32), 31.0/32)
		if turn%3 == 2 {
			share = 0.5
		}
		mid := low + share*(high-low)
		switch within := gapsWithin(sorted, mid); {
		case within <= rank:
			low, below = mid, within
		case within > next:
			high, upTo = mid, within
		default:
			lower, upper := gapsAround(sorted, mid)
			return lower + (at-math.Floor(at))*(upper-lower)
		}
	}
	gaps := make([]float64, 0, upTo-below)
	for j, first := 0, 0; j < n; j++ {
		for sorted[j]-sorted[first] > high {
			first++
		}
		for i := first; sorted[j]-sorted[i] > low; i++ {
			gaps = append(gaps, sorted[j]-sorted[i])
		}
	}
	slices.Sort(gaps)
	return gaps[rank-below] + (at-math.Floor(at))*(gaps[next-below]-gaps[rank-below])
}

// gapsWithin counts the pairs at most d apart.
func gapsWithin(sorted []float64, d float64) (pairs int) {
	first := 0
	for j, x := range sorted {
		for x-sorted[first] > d {
			first++
		}
		pairs += j - first
	}
	return pairs
}

// gapsAround returns the largest gap that is at most d and the smallest above it.
func gapsAround(sorted []float64, d float64) (lower, upper float64) {
	upper = math.Inf(1)
	first := 0
	for _, x := range sorted {
		for ; x-sorted[first] > d; first++ {
			upper = min(upper, x-sorted[first])
		}
		lower = max(lower, x-sorted[first])
	}
	return lower, upper
}
