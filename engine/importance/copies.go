package importance

import (
	"math"
	"math/bits"
	"slices"

	"github.com/embaudit/embaudit/engine/search"
)

const (
	// Equal rows are copies when chance would make fewer than this share of them equal.
	byChance = 1e-3
	// A concept with at most this many values is a scale or a category, on which rows often agree.
	fewValues = 32
)

// originals returns, for each row, the first one that it is a copy of, or itself.
//
// Rows that agree in every concept need not be copies: with three flags there are
// only eight kinds of row. So a set of equal rows is compared with the number that
// independent concepts would make equal. If all have few values no row is a copy,
// since flags that go together agree far more often than that.
func originals(concepts [][]float64) []int32 {
	n := len(concepts[0])
	if !slices.ContainsFunc(concepts, hasManyValues) {
		return search.All(n)
	}
	hashes := make([]uint64, n)
	for _, column := range concepts {
		for i, x := range column {
			high, low := bits.Mul64(hashes[i]^math.Float64bits(x+0)^0xa0761d6478bd642f, 0xe7037ed1a0b428db)
			hashes[i] = high ^ low
		}
	}
	type set struct{ rows, expected float64 }
	first, firstWith, sets := make([]int32, n), make(map[uint64]int32, n), map[int32]*set{}
	for i, hash := range hashes {
		row, seen := firstWith[hash]
		switch {
		case !seen:
			row, firstWith[hash] = int32(i), int32(i)
		case sets[row] == nil:
			sets[row] = &set{2, float64(n)}
		default:
			sets[row].rows++
		}
		first[i] = row
	}
	// Each concept narrows the expectation. What is left at the end is down to chance.
	for _, column := range concepts {
		if len(sets) == 0 {
			break
		}
		counts := map[float64]float64{}
		for _, x := range column {
			counts[x]++
		}
		for row, s := range sets {
			others := 0.0
			if len(counts) > fewValues {
				others = s.rows - 1 // or a large pile would vouch for itself
			}
			if s.expected *= (counts[column[row]] - others) / (float64(n) - others); s.expected < byChance*s.rows {
				delete(sets, row)
			}
		}
	}
	for i, row := range first {
		if sets[row] != nil {
			first[i] = int32(i)
		}
	}
	return first
}

func hasManyValues(column []float64) bool {
	seen := map[float64]bool{}
	return slices.ContainsFunc(column, func(x float64) bool {
		seen[x] = true
		return len(seen) > fewValues
	})
}
