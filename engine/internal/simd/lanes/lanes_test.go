package lanes

import (
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/embaudit/embaudit/engine/internal/simd/simdtest"
)

var lengths = []int{1, 15, 16, 17, 48, 333}

func random(t *testing.T, rng *rand.Rand, n int) []float32 {
	x := make([]float32, n)
	for i := range x {
		x[i] = float32(2 * rng.NormFloat64())
	}
	return simdtest.Guarded(t, x)
}

func near(t *testing.T, what string, got float32, want, tolerance float64) {
	t.Helper()
	if !(math.Abs(float64(got)-want) <= tolerance*(1+math.Abs(want))) {
		t.Fatalf("%s = %v, want %v", what, got, want)
	}
}

func TestElementwiseKernelsMatchFloat64(t *testing.T) {
	kernels := []struct {
		name string
		run  func(out, x []float32)
		want func(out, x float64) float64
	}{
		{"Contrast", func(out, x []float32) { Contrast(out, x, 0.5, -1) },
			func(_, x float64) float64 { return math.Exp2(-(x-0.5)*(x-0.5)) - math.Exp2(-(x+1)*(x+1)) }},
		{"Decay", func(out, x []float32) { Decay(out, x, -16, 0.125) },
			func(_, x float64) float64 { return math.Exp2(-(x + 16) / 8) }},
		{"AddSquares", func(out, x []float32) { AddSquares(out, x, 0.5) },
			func(out, x float64) float64 { return out + (x-0.5)*(x-0.5) }},
		{"AddScaled", func(out, x []float32) { AddScaled(out, x, -3) },
			func(out, x float64) float64 { return out - 3*x }},
	}
	simdtest.EachPath(t, func(t *testing.T) {
		rng := rand.New(rand.NewPCG(1, 1))
		for _, k := range kernels {
			for _, n := range lengths {
				out, x := random(t, rng, n), random(t, rng, n)
				before := slices.Clone(out)
				k.run(out, x)
				for i := range out {
					near(t, k.name, out[i], k.want(float64(before[i]), float64(x[i])), 1e-6)
				}
			}
		}
	})
}

func dot(x, y []float32) (sum float64) {
	for i := range x {
		sum += float64(x[i]) * float64(y[i])
	}
	return sum
}

func TestReductionsMatchFloat64(t *testing.T) {
	simdtest.EachPath(t, func(t *testing.T) {
		rng := rand.New(rand.NewPCG(2, 1))
		for _, n := range lengths {
			out, x, ones := random(t, rng, n), random(t, rng, n), slices.Repeat([]float32{1}, n)
			near(t, "Min", Min(x), float64(slices.Min(x)), 0)
			near(t, "Dot", Dot(x, out), dot(x, out), 1e-4)
			sum, squares := Decay(out, x, Min(x), 0.5)
			near(t, "Decay's sum", sum, dot(out, ones), 1e-5)
			near(t, "Decay's squares", squares, dot(out, out), 1e-5)
		}
	})
}

func TestAddDotsOnEveryEdge(t *testing.T) {
	simdtest.EachPath(t, func(t *testing.T) {
		rng := rand.New(rand.NewPCG(3, 1))
		for _, n := range lengths {
			columns := make([][]float32, 9)
			for i := range columns {
				columns[i] = random(t, rng, n)
			}
			for cut := 1; cut < len(columns); cut++ {
				a, b := columns[:cut], columns[cut:]
				out := make([][]float64, len(a))
				for i := range out {
					out[i] = slices.Repeat([]float64{7}, len(b))
				}
				AddDots(out, a, b)
				for i := range a {
					for j := range b {
						near(t, "AddDots", float32(out[i][j]), 7+dot(a[i], b[j]), 1e-4)
					}
				}
			}
		}
	})
}

func TestContrastIsExactlyAntisymmetric(t *testing.T) {
	simdtest.EachPath(t, func(t *testing.T) {
		x := random(t, rand.New(rand.NewPCG(4, 1)), 333)
		x[0], x[332] = math.MaxFloat32, -math.MaxFloat32
		forth, back := make([]float32, len(x)), make([]float32, len(x))
		Contrast(forth, x, 0.3, -1.1)
		Contrast(back, x, -1.1, 0.3)
		for i := range x {
			near(t, "the mirrored contrast", back[i], -float64(forth[i]), 0)
		}
	})
}

func TestNodesReproduceTheKernel(t *testing.T) {
	simdtest.EachPath(t, func(t *testing.T) {
		var weights, atNodes [Step]float32
		for u := -6.0; u < 6; u += 0.13 {
			for i, node := range Nodes {
				atNodes[i] = float32(math.Exp2(-math.Pow(float64(node)-u, 2)))
			}
			for _, x := range append(Nodes[:], -Reach, -1, -0.123, 0, 0.7, 1.6, Reach) {
				Interpolate(&weights, x)
				near(t, "the interpolated kernel", float32(dot(weights[:], atNodes[:])), math.Exp2(-math.Pow(float64(x)-u, 2)), 1e-6)
			}
		}
	})
}

func TestBilinearOfOuterProducts(t *testing.T) {
	simdtest.EachPath(t, func(t *testing.T) {
		rng := rand.New(rand.NewPCG(5, 1))
		vector := func() *[Step]float32 { return (*[Step]float32)(random(t, rng, Step)) }
		var m [Step][Step]float32
		a, b, want := vector(), vector(), 0.0
		for range 3 {
			u, v := vector(), vector()
			AddOuter(&m, u, v)
			want += dot(a[:], u[:]) * dot(b[:], v[:])
		}
		near(t, "Bilinear", Bilinear(&m, a, b), want, 1e-5)
	})
}
