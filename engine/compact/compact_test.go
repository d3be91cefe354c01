package compact_test

import (
	"context"
	"errors"
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/embaudit/embaudit/engine/compact"
	"github.com/embaudit/embaudit/engine/gram"
	"github.com/embaudit/embaudit/engine/internal/simd"
	"github.com/embaudit/embaudit/engine/internal/simd/simdtest"
)

func filled(seed uint64, n, dims int, value func(rng *rand.Rand, row, j int) float64) gram.Matrix {
	rng, m := rand.New(rand.NewPCG(seed, 0)), gram.Matrix{Data: make([]float32, n*dims), Dims: dims}
	for i := range m.Data {
		m.Data[i] = float32(value(rng, i/dims, i%dims))
	}
	return m
}

func normal(seed uint64, n, dims int) gram.Matrix { return filled(seed, n, dims, kinds["normal"]) }

func typical(dims int) gram.Kernel { return gram.Kernel{Gamma: 0.5 / float64(dims)} }

// Beside usual rows, these drive the sums in int16 to their limits, in both directions.
var kinds = map[string]func(rng *rand.Rand, row, j int) float64{
	"normal":   func(rng *rand.Rand, _, _ int) float64 { return rng.NormFloat64() },
	"constant": func(_ *rand.Rand, row, _ int) float64 { return float64(row%3 - 1) },
	"spikes": func(_ *rand.Rand, row, j int) float64 {
		if j%256 > row%7 {
			return 0
		}
		return float64(row%2*2 - 1)
	},
	"one half of each word": func(rng *rand.Rand, row, j int) float64 { return float64(j&2*(row%2*2-1)) * (1 + 0.03*rng.Float64()) },
	"all lengths": func(rng *rand.Rand, row, _ int) float64 {
		return rng.NormFloat64() * math.Pow(10, float64(row%12*3-21))
	},
}

func dist2(x, y []float32) (sum float64) {
	for i := range x {
		sum += (float64(x[i]) - float64(y[i])) * (float64(x[i]) - float64(y[i]))
	}
	return sum
}

func norm2(x []float32) float64 { return dist2(x, make([]float32, len(x))) }

// guarded rounds m between unreadable pages.
func guarded(t *testing.T, m gram.Matrix) compact.Rows {
	t.Helper()
	return compact.Round(simdtest.Guarded(t, make([]byte, compact.Size(m.Len(), m.Dims))), gram.Matrix{Data: simdtest.Guarded(t, m.Data), Dims: m.Dims})
}

func widths() []int {
	if testing.Short() {
		return []int{3, 32, 300, 512}
	}
	return []int{1, 3, 24, 32, 33, 100, 256, 257, 300, 512, 784, 2100}
}

func TestRoundingKeepsLengthsAndMovesLittle(t *testing.T) {
	simdtest.EachPath(t, func(t *testing.T) {
		for name, kind := range kinds {
			for _, dims := range widths() {
				x := filled(1, 25, dims, kind)
				memory := simdtest.Guarded(t, make([]byte, compact.Size(x.Len(), dims)))
				rounded := compact.Round(memory, gram.Matrix{Data: simdtest.Guarded(t, x.Data), Dims: dims}).Vectors()
				for i := range x.Len() {
					length, moved := math.Sqrt(norm2(x.Row(i))), math.Sqrt(dist2(x.Row(i), rounded.Row(i)))
					if length < 1e-13 { // it may count as zero
						continue
					}
					bound := float64(simd.CodesIn(memory, dims).Moved[i])
					if math.Abs(math.Sqrt(norm2(rounded.Row(i)))/length-1) > 1e-6 || moved > bound+1e-6*length || bound > 0.04*length {
						t.Fatalf("%s, %d wide: row %d of length %g moved by %g, within %g", name, dims, i, length, moved, bound)
					}
				}
			}
		}
	})
}

func TestDistancesAreThoseOfTheRoundedVectors(t *testing.T) {
	simdtest.EachPath(t, func(t *testing.T) {
		for name, kind := range kinds {
			for _, dims := range widths() {
				const n, m = 53, 15
				x := filled(2, n, dims, kind)
				rows, probes := guarded(t, x), compact.NewProbes(x.Slice(0, m))
				rounded, all := rows.Vectors(), make([]float32, m*n)
				compact.Distances(probes, rows, all)
				for at, got := range all {
					a, b := rounded.Row(at/n), rounded.Row(at%n)
					if want := dist2(a, b); !(math.Abs(float64(got)-want) <= 2e-6*(norm2(a)+norm2(b))) {
						t.Fatalf("%s, %d wide: probe %d and row %d are %g apart, want %g", name, dims, at/n, at%n, got, want)
					}
				}

				// The same bits come from one probe, from any slice, and from a copy.
				some := make([]float32, 20)
				if compact.Distances(probes.Slice(7, 8), rows.Slice(31, 51), some); !slices.Equal(some, all[7*n+31:][:20]) {
					t.Fatalf("%s, %d wide: a slice gives other distances", name, dims)
				}
				if compact.Distances(probes.Slice(2, 3), rows.Slice(1, n).Take([]int{50, 4}), some[:2]); some[0] != all[2*n+51] || some[1] != all[2*n+5] {
					t.Fatalf("%s, %d wide: a copy gives other distances", name, dims)
				}
			}
		}
	})
}

func TestSumsAreThoseOfTheRoundedVectors(t *testing.T) {
	simdtest.EachPath(t, func(t *testing.T) {
		for _, shape := range [][3]int{{1, 1, 5}, {13, 900, 40}, {7, 50, 600}} {
			m, n, dims := shape[0], shape[1], shape[2]
			k, a := typical(dims), normal(3, m, dims)
			rows, probes := guarded(t, normal(4, n+9, dims)).Slice(5, n+5), compact.NewProbes(a)
			weights, sums, weighted := make([]float64, m), make([]float64, m), make([]float64, n)
			for i := range weights {
				weights[i], sums[i] = 1e3*float64(i-3), 1
			}
			if err := errors.Join(compact.Sums(t.Context(), k, probes, rows, sums), compact.WeightedSums(t.Context(), k, probes, weights, rows, weighted)); err != nil {
				t.Fatal(err)
			}
			a, b := compact.Round(nil, a).Vectors(), rows.Vectors()
			for i := range m {
				for j := range n {
					value := math.Exp(-k.Gamma * dist2(a.Row(i), b.Row(j)))
					sums[i], weighted[j] = sums[i]-value, weighted[j]-weights[i]*value
				}
			}
			if slices.ContainsFunc(sums, func(s float64) bool { return !(math.Abs(s-1) < 1e-6*float64(n)) }) ||
				slices.ContainsFunc(weighted, func(s float64) bool { return !(math.Abs(s) < 3e-3*float64(m)) }) {
				t.Errorf("%v: the sums end at %v, want 1, and the weighted ones are off by %v", shape, sums, weighted)
			}
		}
	})
}

func TestPlacesAreExactWhereRoundingCannotTell(t *testing.T) {
	simdtest.EachPath(t, func(t *testing.T) {
		const n, m, dims = 150, 20, 70
		// Within each of two clusters, rows differ by less than rounding moves them.
		x := filled(5, n, dims, func(rng *rand.Rand, row, j int) float64 { return math.Sin(float64(j+row%2)) + 3e-3*rng.NormFloat64() })
		copy(x.Row(9), x.Row(3))
		k, rows, centres := typical(dims), guarded(t, x), x.Slice(0, m)
		places, err := compact.Places(t.Context(), k, centres, x, &rows, make([]float64, centres.Len()))
		if err != nil {
			t.Fatal(err)
		}
		rough, exact, rounded, corrected := make([]float32, m), make([]float32, m), rows.Vectors(), 0
		for j, got := range places {
			gram.Distances(x.Row(j), centres, exact)
			var sum float64
			for i := range m {
				sum += math.Exp(-k.Gamma * dist2(rounded.Row(i), rounded.Row(j)))
			}
			if least := slices.Min(exact); got.Dist2 != least || int(got.Nearest) != slices.Index(exact, least) || math.Abs(got.Sum-sum) > 1e-6*m {
				t.Fatalf("row %d: got %+v, want the least of %v and a sum of %g", j, got, exact, sum)
			}
			compact.Distances(compact.NewProbes(centres), rows.Slice(j, j+1), rough)
			if slices.Index(rough, slices.Min(rough)) != int(got.Nearest) {
				corrected++
			}
		}
		if corrected < n/4 {
			t.Errorf("rounding misleads on only %d rows, so this shows little", corrected)
		}
	})
}

func TestPassesEndWithTheirContext(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	k, x := typical(8), normal(6, 2, 8)
	rows, probes, two := compact.Round(nil, x), compact.NewProbes(x), make([]float64, 2)
	_, err := compact.Places(ctx, k, x, x, &rows, make([]float64, x.Len()))
	for _, err := range []error{err, compact.Sums(ctx, k, probes, rows, two), compact.WeightedSums(ctx, k, probes, two, rows, two)} {
		if !errors.Is(err, context.Canceled) {
			t.Errorf("got %v", err)
		}
	}
}
