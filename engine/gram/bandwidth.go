package gram

import (
	"math"
	"slices"
)

// MedianGamma returns 1 over the median of the nonzero squared distances between
// the rows of sample. It holds them all, so about a thousand rows suit it.
// If no two rows differ, ok is false.
func MedianGamma(sample Matrix) (gamma float64, ok bool) {
	const cached = 32 // rows that all later ones meet in turn
	dist2 := make([]float32, triangular(sample.Len()-1))
	for lo, hi := range spans(sample.Len(), cached) {
		for i := lo + 1; i < sample.Len(); i++ {
			end := min(hi, i)
			Distances(sample.Row(i), sample.Slice(lo, end), dist2[triangular(i-1):][lo:end])
		}
	}
	dist2 = slices.DeleteFunc(dist2, func(d float32) bool { return d == 0 })
	n := len(dist2)
	if n == 0 {
		return 0, false
	}
	return 2 / (ranked(dist2, (n-1)/2) + ranked(dist2, n/2)), true
}

// triangular is 1 + 2 + ... + n.
func triangular(n int) int { return n * (n + 1) / 2 }

// ranked returns what positive[rank] would be after sorting, at a small part of
// the cost. Positive floats order as their bits do, so counting finds the
// answer's bytes one by one.
func ranked(positive []float32, rank int) float64 {
	var found, mask uint32
	for shift := 24; shift >= 0; shift -= 8 {
		var counts [256]int
		for _, v := range positive {
			if bits := math.Float32bits(v); bits&mask == found {
				counts[byte(bits>>shift)]++
			}
		}
		var digit uint32
		for ; rank >= counts[digit]; digit++ {
			rank -= counts[digit]
		}
		found, mask = found|digit<<shift, mask|0xff<<shift
	}
	return float64(math.Float32frombits(found))
}
