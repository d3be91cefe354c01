package simd

func dotGo(x, y []float32) float32 {
	var sum float64
	for i, v := range x {
		sum += float64(v * y[i])
	}
	return float32(sum)
}

func dotRowGo(out []float64, a, b [][]float32, from, n int) {
	for j, column := range b {
		out[j] += float64(dotGo(a[0][from:from+n], column[from:from+n]))
	}
}

func addFourGo(out []float32, columns [][]float32, from int, weights []float32) {
	n, w := len(out), [4]float32(weights)
	a, b, c, d := columns[0][from:][:n], columns[1][from:][:n], columns[2][from:][:n], columns[3][from:][:n]
	for i := range out {
		out[i] += w[0]*a[i] + w[1]*b[i] + w[2]*c[i] + w[3]*d[i]
	}
}

func addOneGo(out []float32, columns [][]float32, from int, weights []float32) {
	for i, x := range columns[0][from:][:len(out)] {
		out[i] += weights[0] * x
	}
}

func multiplyGo(out, x, y []float32) {
	for i := range out {
		out[i] = x[i] * y[i]
	}
}

func rampGo(out, x []float32, r *Ramp) {
	for i := range out {
		out[i] = max(min((x[i]-r.Knot)*r.Slope, r.High), r.Low)
	}
}
