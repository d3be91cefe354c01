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
			for _, shape := range [][2]int{{1, 1}, {1, 7}, {4, 6}, {5, 13}, {3, 2}} {
				a, b, from := guardedColumns(t, rng, shape[0], rows), guardedColumns(t, rng, shape[1], rows), rows/9
				got := make([]float64, len(a)*len(b))
				simd.AddDots(got, a, b, from, rows)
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

func TestAddColumns(t *testing.T) {
	simdtest.EachPath(t, func(t *testing.T) {
		rng := rand.New(rand.NewPCG(1, 2))
		for _, rows := range denseLengths {
			for count := range 10 {
				columns, weights := guardedColumns(t, rng, 1+count, rows), guardedColumns(t, rng, 1, count)[0]
				out, want := columns[count], make([]float64, rows)
				for i := range want {
					want[i] = float64(out[i])
					for c, w := range weights {
						want[i] += float64(w) * float64(columns[c][i])
					}
				}
				simd.AddColumns(out, columns[:count], weights)
				for i := range want {
					if math.Abs(float64(out[i])-want[i]) > 1e-5 {
						t.Fatalf("%d columns of %d rows: row %d is %v, want %v", count, rows, i, out[i], want[i])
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
