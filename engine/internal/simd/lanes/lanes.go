// Package lanes holds the float32 kernels of the betting tests and their
// samplers. They work on columns: one variable, many rows.
//
// Slices may have any length. The other slices of a call must be at least as
// long as the first. Assembly takes the largest multiple of [Step] elements and
// the Go twin takes the rest, so hot callers pad.
package lanes

import (
	"math"

	"github.com/embaudit/embaudit/engine/internal/simd"
)

//go:generate go run -C ../gen ./lanes -pkg lanes -out ../lanes/avx2_amd64.s -stubs ../lanes/avx2_amd64.go

// Step is the number of elements that the assembly handles at once.
const Step = 16

// vectored returns how many of n elements the assembly takes. The AVX-512 path
// runs the AVX2 kernels: these columns are too short to gain from wider ones.
func vectored(n int) int {
	if p := simd.Active(); p == simd.AVX2 || p == simd.AVX512 {
		return n &^ (Step - 1)
	}
	return 0
}

// halve returns 2^-min(t, 40) for t ≥ 0, to a relative error of 3e-7. The floor
// keeps differences of two results, and products of those, clear of denormals.
func halve(t float32) float32 {
	const floor, rounder = 40, 3 << 22
	if t > floor {
		t = floor
	}
	whole := t + rounder // its low bits now hold round(t)
	f := t - (whole - rounder)
	p := 1 + f*(-0.69314698+f*(0.24022242+f*(-0.055507337+f*(0.009671513+f*-0.0013264727))))
	return math.Float32frombits(math.Float32bits(p) - math.Float32bits(whole)<<23)
}

// Contrast sets out[i] = 2^-(x[i]-u)² - 2^-(x[i]-v)².
// Exchanging u and v negates every result exactly.
func Contrast(out, x []float32, u, v float32) {
	x = x[:len(out)]
	n := vectored(len(out))
	if n > 0 {
		contrastAVX2(out[:n], x, u, v)
	}
	for i := n; i < len(out); i++ {
		a, b := x[i]-u, x[i]-v
		out[i] = halve(a*a) - halve(b*b)
	}
}

// Decay sets out[i] = 2^(-rate·(x[i]-from)) and returns the sum and the sum of
// squares. No x[i] may be less than from.
func Decay(out, x []float32, from, rate float32) (sum, squares float32) {
	x = x[:len(out)]
	n := vectored(len(out))
	if n > 0 {
		sum, squares = decayAVX2(out[:n], x, from, rate)
	}
	for i := n; i < len(out); i++ {
		w := halve(rate * (x[i] - from))
		out[i] = w
		sum += w
		squares += w * w
	}
	return sum, squares
}

// AddSquares adds (x[i]-u)² to out[i].
func AddSquares(out, x []float32, u float32) {
	x = x[:len(out)]
	n := vectored(len(out))
	if n > 0 {
		addSquaresAVX2(out[:n], x, u)
	}
	for i := n; i < len(out); i++ {
		out[i] += (x[i] - u) * (x[i] - u)
	}
}

// AddScaled adds a·x[i] to out[i].
func AddScaled(out, x []float32, a float32) {
	x = x[:len(out)]
	n := vectored(len(out))
	if n > 0 {
		addScaledAVX2(out[:n], x, a)
	}
	for i := n; i < len(out); i++ {
		out[i] += a * x[i]
	}
}

// Min returns the least element of x, which must not be empty.
func Min(x []float32) float32 {
	least := x[0]
	n := vectored(len(x))
	if n > 0 {
		least = minAVX2(x[:n], least)
	}
	for _, v := range x[n:] {
		if v < least {
			least = v
		}
	}
	return least
}

// Dot returns Σ x[i]·y[i].
func Dot(x, y []float32) (sum float32) {
	y = y[:len(x)]
	n := vectored(len(x))
	if n > 0 {
		sum = dotAVX2(x[:n], y)
	}
	for i := n; i < len(x); i++ {
		sum += x[i] * y[i]
	}
	return sum
}

// AddDots adds the dot product of a[i] and b[j] to out[i][j]. Each product is
// summed in float32, so callers pass a few hundred rows at a time.
func AddDots(out [][]float64, a, b [][]float32) {
	rows := len(a[0])
	n := vectored(rows)
	// A tile that overhangs the edge repeats the last column.
	column := func(of [][]float32, i int) []float32 { return of[min(i, len(of)-1)][:rows] }
	var tile [3][4]float32
	for j := 0; j < len(b); j += 4 {
		b0, b1, b2, b3 := column(b, j), column(b, j+1), column(b, j+2), column(b, j+3)
		width := min(4, len(b)-j)
		for i := 0; i < len(a); i += 3 {
			if n > 0 {
				dotsAVX2(&tile, column(a, i)[:n], column(a, i+1), column(a, i+2), b0, b1, b2, b3)
			}
			for r := range min(3, len(a)-i) {
				to := out[i+r][j : j+width]
				for c := range to {
					to[c] += float64(tile[r][c])
				}
				if n < rows {
					addFourDots(to, a[i+r][n:rows], b0[n:], b1[n:], b2[n:], b3[n:])
				}
			}
		}
	}
}

func addFourDots(out []float64, a, b0, b1, b2, b3 []float32) {
	b0, b1, b2, b3 = b0[:len(a)], b1[:len(a)], b2[:len(a)], b3[:len(a)]
	var s0, s1, s2, s3 float64 // in float32, one long sum would lose more than eight lanes do
	for k, x := range a {
		s0 += float64(x * b0[k])
		s1 += float64(x * b1[k])
		s2 += float64(x * b2[k])
		s3 += float64(x * b3[k])
	}
	sums := [4]float64{s0, s1, s2, s3}
	for c := range out {
		out[c] += sums[c]
	}
}
