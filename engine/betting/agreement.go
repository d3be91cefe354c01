package betting

import (
	"cmp"
	"slices"
)

// RankAgreement returns the weighted Kendall τ of two rankings of the same items,
// from -1 for reversed to 1 for equal. Item i has the ranks a[i] and b[i], the
// lower the better; only their order matters. A pair at positions r and s weighs
// 1/r + 1/s, so the top counts most, and the result is averaged over taking the
// positions from a and from b (Vigna 2015).
//
// Only pairs with an item that counts take part, which suits rankings whose other items
// are in an order that means nothing. Without any such pair, the rankings agree.
// It panics if the lengths differ.
func RankAgreement(a, b []int, counts []bool) float64 {
	if len(a) != len(b) || len(a) != len(counts) {
		panic("betting: rankings of different lengths")
	}
	if len(a) < 2 || !slices.Contains(counts, true) {
		return 1
	}
	return (weightedTau(a, b, counts) + weightedTau(b, a, counts)) / 2
}

func weightedTau(a, b []int, counts []bool) float64 {
	items := make([]int, len(a))
	for i := range items {
		items[i] = i
	}
	slices.SortFunc(items, func(i, j int) int { return cmp.Or(cmp.Compare(a[i], a[j]), cmp.Compare(b[i], b[j])) })
	var concordance, total float64
	for s, j := range items {
		for r, i := range items[:s] {
			if !counts[i] && !counts[j] {
				continue
			}
			weight := 1/float64(r+1) + 1/float64(s+1)
			concordance += weight * float64(cmp.Compare(a[i], a[j])*cmp.Compare(b[i], b[j]))
			total += weight
		}
	}
	return concordance / total
}
