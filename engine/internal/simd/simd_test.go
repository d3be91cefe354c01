package simd_test

import (
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/embaudit/embaudit/engine/internal/simd"
	"github.com/embaudit/embaudit/engine/internal/simd/simdtest"
)

func TestDecay(t *testing.T) {
	// With γ = ln 2 and one coordinate a row, the value is 2^-x², and x² is exact.
	const dims = 8
	var rows []float32
	for x := float32(0); x < 12; x += 1.0 / 256 {
		rows = append(rows, x, 0, 0, 0, 0, 0, 0, 0)
	}
	var d simd.Decay
	d.Reset(math.Ln2)
	simdtest.EachPath(t, func(t *testing.T) {
		out := make([]float32, len(rows)/dims)
		d.Column(make([]float32, dims), rows, out)
		for j, got := range out {
			x := float64(rows[j*dims])
			want := max(math.Exp2(-x*x)-0x1p-64, 0)
			if math.Abs(float64(got)-want) > 2.5e-7*(want+0x1p-64) || (want == 0) != (got == 0) || (want == 1) != (got == 1) {
				t.Fatalf("2^-%v = %v, want %v", x*x, got, want)
			}
			if got != 0 && got < 0x1p-90 {
				t.Fatalf("2^-%v = %v, which a weight could make denormal", x*x, got)
			}
		}
	})
}

func TestAccumulate(t *testing.T) {
	simdtest.EachPath(t, func(t *testing.T) {
		rng := rand.New(rand.NewPCG(1, 2))
		for n := range 70 {
			sums, values := simdtest.Guarded(t, make([]float64, n)), simdtest.Guarded(t, make([]float32, n))
			want, largest := make([]float64, n), float32(0)
			for i := range n {
				sums[i], values[i] = rng.Float64(), rng.Float32()
				want[i], largest = sums[i]+float64(values[i]), max(largest, values[i])
			}
			if got := simd.Accumulate(sums, values); got != largest || !slices.Equal(sums, want) {
				t.Fatalf("got %v and %v, want %v and %v", got, sums, largest, want)
			}
		}
	})
}

func TestMaxGain(t *testing.T) {
	simdtest.EachPath(t, func(t *testing.T) {
		rng := rand.New(rand.NewPCG(1, 2))
		for n := range 40 {
			means, sums := simdtest.Guarded(t, make([]float64, n)), simdtest.Guarded(t, make([]float64, n))
			gains := make([]float64, n)
			for i := range n {
				means[i], sums[i] = rng.Float64(), float64(7*rng.Float64())
				gains[i] = float64(3*means[i]) - sums[i]
			}
			// Take the best out until none is left, as the greedy rounds do.
			for range n {
				want := slices.Max(gains)
				if got := simd.MaxGain(means, sums, 3); got != want {
					t.Fatalf("%d rows: got %v, want %v", n, got, want)
				}
				i := slices.Index(gains, want)
				gains[i], sums[i] = math.Inf(-1), math.NaN()
			}
			if got := simd.MaxGain(means, sums, 3); !math.IsInf(got, -1) {
				t.Fatalf("%d rows, all NaN: got %v, want -Inf", n, got)
			}
		}
	})
}

// A read that skipped bytes would spoil the benchmark that rests on it.
func TestRead(t *testing.T) {
	x := simdtest.Guarded(t, make([]float32, 192))
	for i := range x {
		x[i] = float32(i + 1)
	}
	simdtest.EachPath(t, func(t *testing.T) {
		if got := simd.Read(x); got != 192*193/2 {
			t.Errorf("got %v, want %v", got, 192*193/2)
		}
	})
}

func TestBoundHoldsEnoughColumnsAndFewMore(t *testing.T) {
	simdtest.EachPath(t, func(t *testing.T) {
		rng := rand.New(rand.NewPCG(1, 2))
		for _, c := range []struct{ columns, count, values, most int }{
			{1, 1, 9, 1}, {5, 9, 9, 5}, {31, 8, 1 << 20, 8}, {33, 17, 3, 33}, {300, 1, 1 << 20, 1}, {300, 17, 1 << 20, 40}, {300, 33, 1 << 20, 70}, {70, 129, 9, 70},
		} {
			p, all := simd.NewPoints(1, false, 0), make([]int32, c.columns)
			for j := range all {
				all[j] = int32(j)
				p.Add([]float32{float32(rng.IntN(c.values))})
			}
			var s simd.Sieve
			s.Pack(p, all)
			s.Measure(p, all[:1])
			bound := s.Bound(p, 0, c.columns, c.count)
			within := len(slices.DeleteFunc(slices.Clone(s.Row(0)[:c.columns]), func(d float32) bool { return d > bound }))
			if within < min(c.count, c.columns) || within > c.most {
				t.Errorf("%+v: %d columns lie within %v", c, within, bound)
			}
		}
	})
}

func TestInsert(t *testing.T) {
	simdtest.EachPath(t, func(t *testing.T) {
		rng := rand.New(rand.NewPCG(1, 2))
		for _, width := range []int{simd.ListStep, 3 * simd.ListStep} {
			const lists, empty = 3, 0x7f7fffff_ffffffff
			got, want := slices.Repeat([]uint64{empty}, lists*width), make([][]uint64, lists)
			for count := range 30 {
				offers := make([]simd.Offer, count)
				for i := range offers {
					list, key := rng.IntN(lists), rng.Uint64N(8)<<(32+rng.IntN(28))|rng.Uint64N(3) // many are equal, and some denormal as float64s
					offers[i], want[list] = simd.Offer{Key: key, List: list * width}, append(want[list], key)
				}
				simd.Insert(got, width, offers)
				for list, keys := range want {
					keys = append(slices.Compact(slices.Sorted(slices.Values(keys))), slices.Repeat([]uint64{empty}, width)...)
					if !slices.Equal(got[list*width:][:width], keys[:width]) {
						t.Fatalf("got %x, want %x", got[list*width:][:width], keys[:width])
					}
				}
			}
		}
	})
}
