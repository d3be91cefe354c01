package order

import (
	"math"
	"math/rand/v2"
	"slices"
	"testing"
)

func TestQuantileInterpolates(t *testing.T) {
	for q, want := range map[float64]float64{0: 1, 0.25: 1.5, 0.75: 6, 1: 10} {
		if got := Quantile([]float64{1, 2, 10}, q); got != want {
			t.Errorf("Quantile(%v) = %v, want %v", q, got, want)
		}
	}
}

func TestSearchesCountValuesAtMostX(t *testing.T) {
	rng := rand.New(rand.NewPCG(1, 1))
	var sorted []float64
	for range 40 {
		var x [Batch]float64
		for i := range x {
			x[i] = float64(rng.IntN(24) - 2)
		}
		for i, batched := range SearchBatch(sorted, &x) {
			want, _ := slices.BinarySearch(sorted, x[i]+0.5)
			if batched != want {
				t.Fatalf("%v in %v: %d, want %d", x[i], sorted, batched, want)
			}
		}
		sorted = append(sorted, float64(rng.IntN(20)))
		slices.Sort(sorted)
	}
}

func TestGapQuantileMatchesAllPairs(t *testing.T) {
	rng := rand.New(rand.NewPCG(1, 1))
	laws := map[string]func() float64{
		"normal":    rng.NormFloat64,
		"constant":  func() float64 { return 3 },
		"binary":    func() float64 { return float64(rng.IntN(2)) },
		"rare":      func() float64 { return float64(rng.IntN(100) / 99) },
		"counts":    func() float64 { return math.Round(3 * rng.NormFloat64()) },
		"saturated": func() float64 { return math.Exp(-700 * rng.Float64()) },
	}
	for name, draw := range laws {
		for _, n := range []int{0, 1, 2, 3, 12, 13, 40, 128, 256} {
			values := make([]float64, n)
			var gaps []float64
			for i := range values {
				values[i] = draw()
				for _, x := range values[:i] {
					if x != values[i] {
						gaps = append(gaps, math.Abs(x-values[i]))
					}
				}
			}
			slices.Sort(gaps)
			sorted := Sorted(values)
			if !slices.Equal(sorted, slices.Sorted(slices.Values(values))) {
				t.Fatalf("%s: Sorted(%v) = %v", name, values, sorted)
			}
			for _, q := range []float64{0, 0.5, 0.9, 1} {
				want := 0.0
				if len(gaps) > 0 {
					want = Quantile(gaps, q)
				}
				if got := GapQuantile(sorted, q); math.Abs(got-want) > 1e-12*want {
					t.Errorf("%s, %d values: GapQuantile(%v) = %v, want %v", name, n, q, got, want)
				}
			}
		}
	}
}
