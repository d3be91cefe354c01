package residual

import "math"

// A keyed is a row and what it sorts by.
type keyed struct {
	key uint64
	row int32
}

// keyOf returns an integer that sorts as x does.
func keyOf(x float64) uint64 {
	bits := math.Float64bits(x + 0) // adding 0 turns -0 into 0
	return bits ^ (uint64(int64(bits)>>63) | 1<<63)
}

// sortByKey is a stable radix sort, five times as fast as one by comparisons. Every
// test ranks its score, and every placebo a concept too. It overwrites rows.
func sortByKey(rows []keyed) []keyed {
	const bits = 11
	spare := make([]keyed, len(rows))
	for shift := 0; shift < 64 && len(rows) > 0; shift += bits {
		var starts [1 << bits]int32
		digit := func(k keyed) uint64 { return k.key >> (shift & 63) % (1 << bits) }
		for _, k := range rows {
			starts[digit(k)]++
		}
		if int(starts[digit(rows[0])]) == len(rows) {
			continue
		}
		var sum int32
		for d, count := range starts {
			starts[d], sum = sum, sum+count
		}
		for _, k := range rows {
			spare[starts[digit(k)]] = k
			starts[digit(k)]++
		}
		rows, spare = spare, rows
	}
	return rows
}

// ranked returns the rows in ascending order of their values.
func ranked[F float32 | float64](values []F) []keyed {
	rows := make([]keyed, len(values))
	for i, v := range values {
		rows[i] = keyed{keyOf(float64(v)), int32(i)}
	}
	return sortByKey(rows)
}
