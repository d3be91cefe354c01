package simd

func dotGo(x, y []float32) float32 {
	var sum float64
	for i, v := range x {
		sum += float64(v * y[i])
	}
	return float32(sum)
}

func dotRowGo(out []float32, a, b [][]float32, from, n int) {
	b0, b1, b2, b3 := b[0][from:][:n], b[1][from:][:n], b[2][from:][:n], b[3][from:][:n]
	var s0, s1, s2, s3 float64 // in float32, one long sum would lose more than a vector of them does
	for i, x := range a[0][from:][:n] {
		s0 += float64(x * b0[i])
		s1 += float64(x * b1[i])
		s2 += float64(x * b2[i])
		s3 += float64(x * b3[i])
	}
	out[0], out[1], out[2], out[3] = float32(s0), float32(s1), float32(s2), float32(s3)
}

func addFourGo(out []float32, columns [][]float32, from int, weights []float32) {
	n, w := len(out), [4]float32(weights)
	a, b, c, d := columns[0][from:][:n], columns[1][from:][:n], columns[2][from:][:n], columns[3][from:][:n]
	for i := range out {
		out[i] += w[0]*a[i] + w[1]*b[i] + w[2]*c[i] + w[3]*d[i]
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
