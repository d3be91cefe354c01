package drift

import (
	"context"
	"iter"
	"math"

	"github.com/embaudit/embaudit/engine/gram"
)

// distances yields each row of from with its squared distances to all rows of to,
// until ctx ends. It takes several rows at once, so that to is read from the cache.
// A row of from may be changed once it has been yielded.
func distances(ctx context.Context, from, to gram.Matrix) iter.Seq2[int, []float32] {
	const together, cachedValues = 16, 8 << 10
	return func(yield func(int, []float32) bool) {
		n, cached := to.Len(), max(cachedValues/to.Dims, 16)
		dist2 := make([]float32, together*n)
		for first := 0; first < from.Len() && ctx.Err() == nil; first += together {
			rows := min(together, from.Len()-first)
			for lo := 0; lo < n; lo += cached {
				hi := min(lo+cached, n)
				for r := range rows {
					gram.Distances(from.Row(first+r), to.Slice(lo, hi), dist2[r*n:][lo:hi])
				}
			}
			for r := range rows {
				if !yield(first+r, dist2[r*n:][:n]) {
					return
				}
			}
		}
	}
}

// least returns the indices of the k least values, least first. Ties keep their order.
func least(values []float32, k int) []int {
	best, bar := make([]int, 0, k+1), float32(math.Inf(1))
	for i, v := range values {
		if v >= bar && len(best) == k {
			continue
		}
		at := len(best)
		for best = append(best, i); at > 0 && values[best[at-1]] > v; at-- {
			best[at] = best[at-1]
		}
		if best[at] = i; len(best) >= k {
			best, bar = best[:k], values[best[k-1]]
		}
	}
	return best
}

func setMean(mean []float32, m gram.Matrix, rows []int) {
	sum := make([]float64, len(mean))
	for _, i := range rows {
		for d, v := range m.Row(i) {
			sum[d] += float64(v)
		}
	}
	for d := range mean {
		mean[d] = float32(sum[d] / float64(len(rows)))
	}
}
