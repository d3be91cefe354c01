package critic_test

import (
	"math"
	"slices"
	"testing"

	"github.com/embaudit/embaudit/engine/critic"
	"github.com/embaudit/embaudit/engine/gram"
	"github.com/embaudit/embaudit/engine/internal/simd/simdtest"
	naive "github.com/embaudit/embaudit/internal/oracle"
)

// With so few rows every sweep tries them all, so no single swap should be left that gains.
func TestPolishLeavesNoBetterSwap(t *testing.T) {
	const n, gamma = 70, 0.1
	x := normal(8, n, 5)
	o := naive.New(x.Data, x.Dims, nil, gamma)
	cover := func(picks []int) (sum float64) {
		for j := range n {
			least := math.Inf(1)
			for _, i := range picks {
				least = min(least, o.Distance(i, j))
			}
			sum += least * least
		}
		return sum
	}
	simdtest.EachPath(t, func(t *testing.T) {
		for _, m := range []int{1, 2, 9} {
			s := critic.Settings{Kernel: gram.Kernel{Gamma: gamma}, Prototypes: m}
			start, _ := o.Select(m, 0, naive.Rule{})
			objective := func(picks []int) float64 { return cover(picks)/cover(start) + 0.02*o.MMD2(picks)/o.MMD2(start) }
			means, err := s.Kernel.Means(t.Context(), x, 1)
			picks := slices.Clone(start)
			if err == nil {
				err = critic.Polish(t.Context(), s, critic.Sample{Rows: critic.Rows{Vectors: x}, Means: means}, picks, o.MMD2(start))
			}
			if err != nil || objective(picks) > objective(start) || m == 9 && slices.Equal(picks, start) {
				t.Fatalf("%v became %v: %v", start, picks, err)
			}
			for i := range m * n {
				swapped := slices.Clone(picks)
				if swapped[i%m] = i / m; !slices.Contains(picks, i/m) && objective(swapped) < objective(picks)-1e-5 {
					t.Errorf("%v has an objective of %g, and %v one of %g", picks, objective(picks), swapped, objective(swapped))
				}
			}
		}
	})
}

func TestManyPrototypesArePolishedInPatches(t *testing.T) {
	const n, m, gamma = 2000, 240, 0.1
	x := normal(9, n, 5)
	copy(x.Data[n/2*5:], x.Data[:n/10*5])
	s := critic.Settings{Kernel: gram.Kernel{Gamma: gamma}, Prototypes: m}
	means, err := s.Kernel.Means(t.Context(), x, 1)
	if err != nil {
		t.Fatal(err)
	}
	cover := func(picks []int) (sum float32) {
		dist2 := make([]float32, n)
		_ = gram.Nearest(t.Context(), x.Take(picks), x, make([]int32, n), dist2)
		for _, d := range dist2 {
			sum += d
		}
		return sum
	}
	o, start := naive.New(x.Data, x.Dims, nil, gamma), make([]int, m)
	for i := range start {
		start[i] = i/2 + i%2*n/2 // each with its copy
	}
	picks := slices.Clone(start)
	err = critic.Polish(t.Context(), s, critic.Sample{Rows: critic.Rows{Vectors: x}, Means: means}, picks, o.MMD2(start))
	if distinct := slices.Compact(slices.Sorted(slices.Values(picks))); err != nil || len(distinct) != m || cover(picks) > 0.6*cover(start) || o.MMD2(picks) > o.MMD2(start)/2 {
		t.Errorf("%d distinct picks cover at %g for %g, with an MMD² of %g for %g: %v", len(distinct), cover(picks), cover(start), o.MMD2(picks), o.MMD2(start), err)
	}
}
