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
	k, whole := current(), to-(to-from)%denseStep
	for lo := from; lo < whole; lo += denseBlock {
		for i := 0; i < len(a); {
			left, kernel := min(len(a)-i, k.dotLeft), k.dotRow
			switch {
			case left == k.dotLeft:
				kernel = k.dotTile
			case left > 1:
				left, kernel = 2, k.dotPair
			}
			kernel(out[i*len(b):(i+left)*len(b)], a[i:], b, lo, min(denseBlock, whole-lo))
			i += left
		}
	}
	for i := 0; i < len(a) && whole < to; i++ {
		dotRowGo(out[i*len(b):], a[i:], b, whole, to-whole)
	}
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
	AddCombinations([][]float32{out}, columns, [][]float32{weights})
}

// AddCombinations is [AddColumns] for several outputs of one length, each with its own weights. It fetches the columns once for all.
func AddCombinations(outs, columns, weights [][]float32) {
	if len(outs) == 0 || len(columns) == 0 {
		return
	}
	rows := len(outs[0])
	for _, column := range columns {
		_ = column[:rows]
	}
	add := func(k *kernels, from, to int) {
		for c, count := 0, 4; c < len(columns) && from < to; c += count {
			kernel := k.addFour
			if len(columns)-c < 4 {
				count, kernel = 1, k.addOne
			}
			for o, out := range outs {
				kernel(out[from:to], columns[c:], from, weights[o][c:c+count])
			}
		}
	}
	whole := rows &^ (denseStep - 1)
	for from := 0; from < whole; from += denseBlock {
		add(current(), from, min(from+denseBlock, whole))
	}
	add(&twins, whole, rows)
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
