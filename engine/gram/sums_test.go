package gram_test

import (
	"context"
	"errors"
	"fmt"
	"math"
	"slices"
	"strings"
	"testing"

	"gonum.org/v1/gonum/floats"

	"github.com/embaudit/embaudit/engine/gram"
	"github.com/embaudit/embaudit/engine/internal/simd/simdtest"
)

// shapes lie on both sides of every vector width, tile, block and band.
var shapes = []struct{ a, b, dims int }{
	{0, 3, 2}, {3, 0, 2}, {1, 1, 1}, {2, 5, 3}, {5, 4, 4}, {6, 16, 7}, {7, 17, 8}, {8, 48, 9}, {9, 49, 15},
	{47, 15, 16}, {49, 33, 17}, {13, 97, 31}, {17, 3, 33}, {390, 401, 5}, {101, 99, 787}, {19, 50, 4099},
	{7, 50, 700}, {3, 390, 2}, {3, 1100, 2}, {1<<14 + 7, 5, 3},
}

func eachShape(t *testing.T, test func(t *testing.T, k gram.Kernel, a, b gram.Matrix)) {
	t.Helper()
	for _, s := range shapes {
		t.Run(fmt.Sprintf("%dx%dx%d", s.a, s.b, s.dims), func(t *testing.T) {
			if (s.a+s.b)*s.b*(s.dims+20) > 4e6 {
				skipIfShort(t)
			}
			test(t, typical(s.dims), guarded(t, 1, s.a, s.dims), guarded(t, 2, s.b, s.dims))
		})
	}
}

func TestCrossSums(t *testing.T) {
	eachShape(t, func(t *testing.T, k gram.Kernel, a, b gram.Matrix) {
		wantA, wantB := naiveSums(k, b, nil, a, 1), naiveSums(k, a, nil, b, 2)
		simdtest.EachPath(t, func(t *testing.T) {
			sumsA, sumsB := filled(t, a.Len(), 1.0), filled(t, b.Len(), 2.0)
			must(t, k.CrossSums(t.Context(), a, b, sumsA, sumsB))
			near(t, "sumsA", sumsA, wantA, 5e-7)
			near(t, "sumsB", sumsB, wantB, 5e-7)

			onlyA, onlyB := filled(t, a.Len(), 1.0), filled(t, b.Len(), 2.0)
			must(t, k.CrossSums(t.Context(), a, b, onlyA, nil))
			must(t, k.CrossSums(t.Context(), a, b, nil, onlyB))
			near(t, "sumsA alone", onlyA, sumsA, 0)
			near(t, "sumsB alone", onlyB, sumsB, 0)
		})
	})
}

func TestSelfSums(t *testing.T) {
	eachShape(t, func(t *testing.T, k gram.Kernel, _, b gram.Matrix) {
		want := naiveSums(k, b, nil, b, 3)
		simdtest.EachPath(t, func(t *testing.T) {
			sums := filled(t, b.Len(), 3.0)
			must(t, k.SelfSums(t.Context(), b, sums))
			near(t, "sums", sums, want, 5e-7)
		})
	})
}

// Rows in several bands are too many for the oracle, so CrossSums stands in.
func TestSelfSumsAcrossBands(t *testing.T) {
	skipIfShort(t)
	x, k := normal(1, 1<<14+50, 1), typical(1)
	got, want := make([]float64, x.Len()), make([]float64, x.Len())
	must(t, k.SelfSums(t.Context(), x, got))
	must(t, k.CrossSums(t.Context(), x, x, want, nil))
	near(t, "sums", got, want, 1e-6)
}

func TestWeightedSums(t *testing.T) {
	eachShape(t, func(t *testing.T, k gram.Kernel, a, b gram.Matrix) {
		weights := make([]float64, a.Len())
		for i := range weights {
			weights[i] = []float64{3, -2, 1e-300, 0.1}[i%4] * 1e60
		}
		want := naiveSums(k, a, weights, b, 0)
		floats.Scale(1e-60, want)
		simdtest.EachPath(t, func(t *testing.T) {
			out := filled(t, b.Len(), math.NaN())
			must(t, k.WeightedSums(t.Context(), a, weights, b, out))
			floats.Scale(1e-60, out)
			near(t, "out", out, want, 1e-5)
		})
	})
}

func TestMeans(t *testing.T) {
	skipIfShort(t)
	x, k := normal(1, 1601, 3), typical(3)
	want := naiveSums(k, x, nil, x, 0)
	floats.Scale(1/float64(x.Len()), want)
	simdtest.EachPath(t, func(t *testing.T) {
		one, err := k.Means(t.Context(), x, 1)
		must(t, err)
		near(t, "means", one, want, 1e-7)
		three, err := k.Means(t.Context(), x, 3)
		must(t, err)
		near(t, "means on 3 threads", three, one, 0)
	})
}

func TestDegenerateSums(t *testing.T) {
	const n, dims = 70, 19
	changed := func(f func(row int, v float32) float32) gram.Matrix {
		x := normal(1, n, dims)
		for i, v := range x.Data {
			x.Data[i] = f(i/dims, v)
		}
		return x
	}
	scaled := func(by float32) gram.Matrix { return changed(func(_ int, v float32) float32 { return v * by }) }
	half := normal(1, n/2, dims).Data
	twice := gram.Matrix{Data: slices.Concat(half, half), Dims: dims}
	gamma := typical(dims).Gamma
	for _, c := range []struct {
		name             string
		x                gram.Matrix
		gamma, tolerance float64
	}{
		{"all identical", scaled(0), 1, 0},
		{"duplicates", twice, gamma, 5e-7},
		{"scaled by 1e-6", scaled(1e-6), gamma * 1e12, 5e-7},
		{"scaled by 1e6", scaled(1e6), gamma / 1e12, 5e-7},
		{"scaled by 1e15", scaled(1e15), gamma / 1e30, 5e-7},
		{"not centred", changed(func(_ int, v float32) float32 { return v + 1e4 }), gamma, 5e-7},
		{"a far cluster", changed(func(row int, v float32) float32 { return v + float32(row%3/2)*1e4 }), gamma, 5e-7},
		{"huge gamma counts copies", twice, 1e6, 0},
		{"gamma above float32", twice, 1e300, 0},
		{"tiny gamma", twice, 1e-30, 0},
		{"gamma below float32", twice, 1e-300, 0},
		{"gamma 0", twice, 0, 0},
	} {
		t.Run(c.name, func(t *testing.T) {
			k := gram.Kernel{Gamma: c.gamma}
			want := naiveSums(k, c.x, nil, c.x, 0)
			simdtest.EachPath(t, func(t *testing.T) {
				self, cross := make([]float64, n), make([]float64, n)
				must(t, k.SelfSums(t.Context(), c.x, self))
				must(t, k.CrossSums(t.Context(), c.x, c.x, nil, cross))
				near(t, "SelfSums", self, want, c.tolerance)
				near(t, "CrossSums", cross, want, c.tolerance)
			})
		})
	}
}

// Scratch is reused, so what one call leaves in it must not reach the next.
func TestSumsForgetEarlierCalls(t *testing.T) {
	poison := gram.Matrix{Data: slices.Repeat([]float32{float32(math.NaN())}, 100*9), Dims: 9}
	x, k := normal(1, 5, 9), typical(9)
	want := naiveSums(k, x, nil, x, 0)
	simdtest.EachPath(t, func(t *testing.T) {
		must(t, gram.Kernel{Gamma: 7}.SelfSums(t.Context(), poison, make([]float64, 100)))
		sums := make([]float64, 5)
		must(t, k.CrossSums(t.Context(), x, x, sums, nil))
		near(t, "sums", sums, want, 5e-7)
	})
}

func TestCancellation(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	x, k, sums := normal(1, 4, 2), typical(2), make([]float64, 4)
	_, errMeans := k.Means(ctx, x, 2)
	for name, err := range map[string]error{
		"SelfSums":     k.SelfSums(ctx, x, sums),
		"CrossSums":    k.CrossSums(ctx, x, x, sums, nil),
		"WeightedSums": k.WeightedSums(ctx, x, make([]float64, 4), x, sums),
		"Means":        errMeans,
		"Nearest":      gram.Nearest(ctx, x, x, make([]int32, 4), make([]float32, 4)),
	} {
		if !errors.Is(err, context.Canceled) {
			t.Errorf("%s: error %v, want the context's", name, err)
		}
	}
}

func TestBadArguments(t *testing.T) {
	ctx, x, k, sums := t.Context(), normal(1, 4, 2), typical(2), make([]float64, 4)
	for want, err := range map[string]error{
		"gamma is NaN":                   gram.Kernel{Gamma: math.NaN()}.SelfSums(ctx, x, sums),
		"gamma is -1":                    gram.Kernel{Gamma: -1}.CrossSums(ctx, x, x, sums, nil),
		"sums has 3 elements for 4 rows": k.SelfSums(ctx, x, sums[:3]),
		"sumsB has 1 elements":           k.CrossSums(ctx, x, x, nil, sums[:1]),
		"weights has 0 elements":         k.WeightedSums(ctx, x, nil, x, sums),
		"2 dimensions against rows of 3": k.CrossSums(ctx, x, normal(1, 4, 3), sums, nil),
		"8 values are not whole rows":    k.SelfSums(ctx, gram.Matrix{Data: x.Data, Dims: 3}, sums[:2]),
		"no centres":                     gram.Nearest(ctx, gram.Matrix{}, x, make([]int32, 4), make([]float32, 4)),
	} {
		if err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("error %v, want one with %q", err, want)
		}
	}
	must(t, k.CrossSums(ctx, x, gram.Matrix{}, sums, nil))
	must(t, k.CrossSums(ctx, gram.Matrix{}, x, nil, sums))
	must(t, k.SelfSums(ctx, gram.Matrix{}, nil))
}
