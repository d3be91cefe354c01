package simd_test

import (
	"math"
	"math/rand/v2"
	"testing"

	"github.com/embaudit/embaudit/engine/internal/simd"
	"github.com/embaudit/embaudit/engine/internal/simd/simdtest"
)

var denseLengths = []int{0, 1, 15, 16, 17, 48, 77, 1024, 2100}

func guardedColumns(t *testing.T, rng *rand.Rand, count, rows int) [][]float32 {
	columns := make([][]float32, count)
	for c := range columns {
		columns[c] = simdtest.Guarded(t, make([]float32, rows))
		for i := range rows {
			columns[c][i] = float32(rng.NormFloat64())
		}
	}
	return columns
}

func TestAddDots(t *testing.T) {
	simdtest.EachPath(t, func(t *testing.T) {
		rng := rand.New(rand.NewPCG(1, 2))
		for _, rows := range denseLengths {
			for _, shape := range [][2]int{{1, 1}, {1, 7}, {4, 6}, {5, 13}, {3, 2}, {15, 9}} {
				a, b, from := guardedColumns(t, rng, shape[0], rows), guardedColumns(t, rng, shape[1], rows), rows/9
				got := make([]float64, len(a)*len(b))
				simd.AddDots(got, a, b, from, rows)
				alone := make([]float64, 1)
				if simd.AddDots(alone, a[:1], b[:1], from, rows); alone[0] != got[0] {
					t.Errorf("%v columns of %d rows: the first product is %v among them, and %v alone", shape, rows, got[0], alone[0])
				}
				for at, sum := range got {
					x, y, want := a[at/len(b)][from:], b[at%len(b)][from:], 0.0
					for i := range x {
						want += float64(x[i]) * float64(y[i])
					}
					if math.Abs(sum-want) > 1e-4 || math.Abs(simd.Dot(x, y)-want) > 1e-4 {
						t.Fatalf("%v columns of %d rows: product %d is %v, and %v alone, want %v", shape, rows, at, sum, simd.Dot(x, y), want)
					}
				}
			}
		}
	})
}

func TestAddCombinations(t *testing.T) {
	simdtest.EachPath(t, func(t *testing.T) {
		rng := rand.New(rand.NewPCG(1, 2))
		for _, rows := range denseLengths {
			for count := range 10 {
				columns, outs, weights := guardedColumns(t, rng, count, rows), guardedColumns(t, rng, 3, rows), guardedColumns(t, rng, 3, count)
				want := make([]float64, len(outs)*rows)
				for at := range want {
					want[at] = float64(outs[at/rows][at%rows])
					for c, w := range weights[at/rows] {
						want[at] += float64(w) * float64(columns[c][at%rows])
					}
				}
				simd.AddColumns(outs[0], columns, weights[0])
				simd.AddCombinations(outs[1:], columns, weights[1:])
				for at := range want {
					if got := outs[at/rows][at%rows]; math.Abs(float64(got)-want[at]) > 1e-5 {
						t.Fatalf("%d columns of %d rows: row %d of output %d is %v, want %v", count, rows, at%rows, at/rows, got, want[at])
					}
				}
			}
		}
	})
}

func TestMultiplyAndRamp(t *testing.T) {
	ramp := simd.Ramp{Knot: 0.25, Slope: -2, Low: -1, High: 1.5}
	simdtest.EachPath(t, func(t *testing.T) {
		rng := rand.New(rand.NewPCG(1, 2))
		for _, rows := range denseLengths {
			c := guardedColumns(t, rng, 4, rows)
			simd.Multiply(c[2], c[0], c[1])
			ramp.Apply(c[3], c[0])
			for i, x := range c[0] {
				if c[2][i] != x*c[1][i] || c[3][i] != min(max(-2*(x-0.25), -1), 1.5) {
					t.Fatalf("row %d of %d: %v and %v give the product %v and the ramp %v", i, rows, x, c[1][i], c[2][i], c[3][i])
				}
			}
		}
	})
}
