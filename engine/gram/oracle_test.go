package gram_test

import (
	"math"
	"math/rand/v2"
	"testing"

	"github.com/embaudit/embaudit/engine/gram"
	"github.com/embaudit/embaudit/engine/internal/simd/simdtest"
)

func must(tb testing.TB, err error) {
	tb.Helper()
	if err != nil {
		tb.Fatal(err)
	}
}

func skipIfShort(t *testing.T) {
	t.Helper()
	if testing.Short() {
		t.Skip("too long for an emulator")
	}
}

func normal(seed uint64, n, dims int) gram.Matrix {
	rng := rand.New(rand.NewPCG(seed, uint64(dims)))
	x := gram.Matrix{Data: make([]float32, n*dims), Dims: dims}
	for i := range x.Data {
		x.Data[i] = float32(rng.NormFloat64())
	}
	return x
}

// guarded is normal rows that end at an unreadable page.
func guarded(t *testing.T, seed uint64, n, dims int) gram.Matrix {
	t.Helper()
	return gram.Matrix{Data: simdtest.Guarded(t, normal(seed, n, dims).Data), Dims: dims}
}

// typical is the kernel whose values on normal rows are about 1/e.
func typical(dims int) gram.Kernel { return gram.Kernel{Gamma: 0.5 / float64(dims)} }

func filled[E float32 | float64 | int32](t *testing.T, n int, v E) []E {
	t.Helper()
	s := simdtest.Guarded(t, make([]E, n))
	for i := range s {
		s[i] = v
	}
	return s
}

func naiveDistance(x, y []float32) (dist2 float64) {
	for i := range x {
		d := float64(x[i]) - float64(y[i])
		dist2 += d * d
	}
	return dist2
}

// naiveSums returns start + Σ_i weights[i]·k(a_i,b_j). Nil weights are 1.
func naiveSums(k gram.Kernel, a gram.Matrix, weights []float64, b gram.Matrix, start float64) []float64 {
	sums := make([]float64, b.Len())
	for j := range sums {
		sums[j] = start
		for i := range a.Len() {
			v := math.Exp(-k.Gamma * naiveDistance(a.Row(i), b.Row(j)))
			if weights != nil {
				v *= weights[i]
			}
			sums[j] += v
		}
	}
	return sums
}

// near fails unless got is within tolerance of want: relatively above 1, and
// absolutely below.
func near[E float32 | float64](t *testing.T, what string, got []E, want []float64, tolerance float64) {
	t.Helper()
	for i, w := range want {
		if !(math.Abs(float64(got[i])-w) <= tolerance*max(1, math.Abs(w))) {
			t.Fatalf("%s: element %d of %d is %v, want %v", what, i, len(want), got[i], w)
		}
	}
}
