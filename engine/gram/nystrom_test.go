package gram_test

import (
	"math"
	"slices"
	"testing"

	"gonum.org/v1/gonum/floats"

	"github.com/embaudit/embaudit/engine/gram"
	"github.com/embaudit/embaudit/engine/internal/simd/simdtest"
)

func TestNystromWeightsSolveTheSystem(t *testing.T) {
	x, k := normal(1, 53, 21), typical(21)
	means := naiveSums(k, normal(2, 10, 21), nil, x, 0)
	simdtest.EachPath(t, func(t *testing.T) {
		w, err := k.NystromWeights(x, means)
		must(t, err)
		got := naiveSums(k, x, w, x, 0)
		floats.AddScaled(got, 1e-5, w)
		near(t, "(K + εI)·w", got, means, 5e-7)
	})
}

func TestNystromError(t *testing.T) {
	skipIfShort(t)
	const n, r = 900, 200
	for name, x := range map[string]gram.Matrix{
		"4 dimensions":       normal(1, n, 4),
		"a matrix of rank 3": {Data: slices.Repeat(normal(1, 3, 9).Data, n/3), Dims: 9},
		"1 dimension":        normal(1, n, 1),
	} {
		t.Run(name, func(t *testing.T) {
			k, landmarks := typical(x.Dims), x.Slice(0, r)
			exact, sampled := naiveSums(k, x, nil, x, 0), naiveSums(k, landmarks, nil, x, 0)
			floats.Scale(1.0/n, exact)
			floats.Scale(1.0/r, sampled)
			simdtest.EachPath(t, func(t *testing.T) {
				w, err := k.NystromWeights(landmarks, exact[:r])
				must(t, err)
				got := make([]float64, n)
				must(t, k.WeightedSums(t.Context(), landmarks, w, x, got))
				if e, plain := floats.Distance(got, exact, 2), floats.Distance(sampled, exact, 2); !(e < plain/100) {
					t.Errorf("error %v, want a hundredth of a plain sample's %v", e, plain)
				}
			})
		})
	}
}

func TestNystromOnIdenticalLandmarks(t *testing.T) {
	w, err := typical(2).NystromWeights(gram.Matrix{Data: make([]float32, 200), Dims: 2}, slices.Repeat([]float64{1}, 100))
	must(t, err)
	if sum := floats.Sum(w); math.Abs(sum-1) > 1e-6 {
		t.Errorf("the weights add up to %v, want 1", sum)
	}
}

func TestBestLandmarksAreTheGreedyChoice(t *testing.T) {
	const n, count = 30, 6
	x, k := normal(1, n, 5), typical(5)
	copy(x.Row(9), x.Row(4))
	means := naiveSums(k, normal(2, 40, 5), nil, x, 0)
	// explained is the squared length of the part of the means that some landmarks span.
	explained := func(some []int) float64 {
		rows, targets := gram.Matrix{Dims: x.Dims}, make([]float64, 0, len(some))
		for _, i := range some {
			rows.Data, targets = append(rows.Data, x.Row(i)...), append(targets, means[i])
		}
		w, err := k.NystromWeights(rows, targets)
		must(t, err)
		return floats.Dot(w, targets)
	}
	best := k.BestLandmarks(x, means, count)
	for step := range count {
		for other := range n {
			if got, rival := explained(best[:step+1]), explained(append(best[:step:step], other)); got < rival*(1-1e-5) {
				t.Errorf("after %v, landmark %d explains %g, and %d would explain %g", best[:step], best[step], got, other, rival)
			}
		}
	}
	if all := k.BestLandmarks(x, means, 2*n); len(slices.Compact(slices.Sorted(slices.Values(all)))) != len(all) || len(all) < n-1 {
		t.Errorf("asked for all, it gives %v", all)
	}
}
