package simd

// The functions of this file work on columns: one variable, many rows. Assembly
// takes the largest multiple of denseStep rows, and Go takes the rest.
const (
	denseStep = 16
	// denseBlock rows are summed at a time: few enough for float32, and for the L1 cache.
	denseBlock = 1024
)

// Padded rounds n up to a length that leaves no rows to the slower Go code.
func Padded(n int) int { return (n + denseStep - 1) &^ (denseStep - 1) }

// AddDots adds to out[i·len(b)+j] the dot product of a[i] and b[j] over rows from
// to to-1. A product does not depend on which other columns are in the call.
func AddDots(out []float64, a, b [][]float32, from, to int) {
	if len(a) == 0 || len(b) == 0 || from == to {
		return
	}
	for _, side := range [...][][]float32{a, b} {
		for _, column := range side {
			_ = column[from:to] // the assembly checks no bounds
		}
	}
	k := current()
	left, kernel := k.dotLeft, k.dotTile
	if len(a) == 1 {
		left, kernel = 1, k.dotRow
	}
	var spare struct {
		a, b [6][]float32
		tile [24]float32
	}
	lastA, lastB := lastGroup(a, spare.a[:left]), lastGroup(b, spare.b[:k.dotRight])
	whole := to - (to-from)%denseStep
	for lo := from; lo < whole; lo += denseBlock {
		n := min(denseBlock, whole-lo)
		for i := 0; i < len(a); i += left {
			as := group(a, i, lastA)
			for j := 0; j < len(b); j += k.dotRight {
				kernel(spare.tile[:], as, group(b, j, lastB), lo, n)
				for r := range min(left, len(a)-i) {
					sums := out[(i+r)*len(b):][j:min(j+k.dotRight, len(b))]
					for c := range sums {
						sums[c] += float64(spare.tile[r*k.dotRight+c])
					}
				}
			}
		}
	}
	if whole < to {
		for i, x := range a {
			for j, y := range b {
				out[i*len(b)+j] += float64(dotGo(x[whole:to], y[whole:to]))
			}
		}
	}
}

// lastGroup fills a group with the columns beyond the last whole one, and then with the last again.
func lastGroup(columns, group [][]float32) [][]float32 {
	first := len(columns) / len(group) * len(group)
	for i := range group {
		group[i] = columns[min(first+i, len(columns)-1)]
	}
	return group
}

func group(columns [][]float32, first int, last [][]float32) [][]float32 {
	if first+len(last) > len(columns) {
		return last
	}
	return columns[first:]
}

// Dot returns the dot product of x and y.
func Dot(x, y []float32) (sum float64) {
	y = y[:len(x)]
	whole := len(x) &^ (denseStep - 1)
	for from := 0; from < whole; from += denseBlock {
		sum += float64(current().dot(x[from:min(from+denseBlock, whole)], y[from:]))
	}
	return sum + float64(dotGo(x[whole:], y[whole:]))
}

// AddColumns adds weights[c]·columns[c][i] to out[i], for every column c.
func AddColumns(out []float32, columns [][]float32, weights []float32) {
	if len(columns) == 0 {
		return
	}
	for _, column := range columns {
		_ = column[:len(out)]
	}
	var spare struct {
		columns [4][]float32
		weights [4]float32
	}
	whole, last := len(columns)&^3, lastGroup(columns, spare.columns[:])
	copy(spare.weights[:], weights[whole:len(columns)])
	add := func(kernel func([]float32, [][]float32, int, []float32), from, to int) {
		for c := 0; c < whole; c += 4 {
			kernel(out[from:to], columns[c:], from, weights[c:])
		}
		if whole < len(columns) {
			kernel(out[from:to], last, from, spare.weights[:])
		}
	}
	n := len(out) &^ (denseStep - 1)
	for from := 0; from < n; from += 2 * denseBlock {
		add(current().addFour, from, min(from+2*denseBlock, n))
	}
	add(addFourGo, n, len(out))
}

// Multiply sets out[i] to x[i]·y[i].
func Multiply(out, x, y []float32) {
	x, y = x[:len(out)], y[:len(out)]
	n := len(out) &^ (denseStep - 1)
	current().multiply(out[:n], x, y)
	multiplyGo(out[n:], x[n:], y[n:])
}

// A Ramp is the function (x - Knot)·Slope, held between Low and High. It can be a
// hinge, a step, a clip or a change of units.
type Ramp struct{ Knot, Slope, Low, High float32 }

// Apply sets out[i] to the ramp's value at x[i].
func (r *Ramp) Apply(out, x []float32) {
	x = x[:len(out)]
	n := len(out) &^ (denseStep - 1)
	current().ramp(out[:n], x, r)
	rampGo(out[n:], x[n:], r)
}
