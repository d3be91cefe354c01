package gram_test

import (
	"math"
	"slices"
	"testing"

	"gonum.org/v1/gonum/floats"

	"github.com/embaudit/embaudit/engine/gram"
	"github.com/embaudit/embaudit/engine/internal/simd/simdtest"
)

func TestColumn(t *testing.T) {
	eachShape(t, func(t *testing.T, k gram.Kernel, _, b gram.Matrix) {
		x := guarded(t, 3, 1, b.Dims)
		want, wantDist2 := naiveSums(k, x, nil, b, 0), make([]float64, b.Len())
		for j := range wantDist2 {
			wantDist2[j] = naiveDistance(x.Data, b.Row(j))
		}
		simdtest.EachPath(t, func(t *testing.T) {
			out, dist2 := filled[float32](t, b.Len(), -1), filled[float32](t, b.Len(), -1)
			k.Column(x.Data, b, out)
			gram.Distances(x.Data, b, dist2)
			near(t, "Column", out, want, 5e-7)
			near(t, "Distances", dist2, wantDist2, 1e-6)

			var alone [1]float32
			for j := range b.Len() {
				if k.Column(b.Row(j), x, alone[:]); alone[0] != out[j] {
					t.Fatalf("row %d gives %v alone and transposed, but %v in place", j, alone[0], out[j])
				}
				if k.Column(b.Row(j), b.Slice(j, j+1), alone[:]); alone[0] != 1 {
					t.Fatalf("row %d gives %v with itself", j, alone[0])
				}
			}
		})
	})
}

func TestColumnRefusesOtherWidths(t *testing.T) {
	defer func() {
		if recover() == nil {
			t.Error("no panic")
		}
	}()
	typical(2).Column(make([]float32, 3), normal(1, 4, 2), make([]float32, 4))
}

func TestNearest(t *testing.T) {
	eachShape(t, func(t *testing.T, _ gram.Kernel, a, b gram.Matrix) {
		if a.Len() == 0 {
			return
		}
		// Each centre is there twice, so each row is in a tie.
		centres := gram.Matrix{Data: simdtest.Guarded(t, slices.Concat(a.Data, a.Data)), Dims: a.Dims}
		wantIndex, wantDist2, all := make([]int32, b.Len()), make([]float64, b.Len()), make([]float64, a.Len())
		for j := range wantIndex {
			for i := range all {
				all[i] = naiveDistance(a.Row(i), b.Row(j))
			}
			wantIndex[j], wantDist2[j] = int32(floats.MinIdx(all)), floats.Min(all)
		}
		simdtest.EachPath(t, func(t *testing.T) {
			index, dist2 := filled[int32](t, b.Len(), -1), filled[float32](t, b.Len(), -1)
			must(t, gram.Nearest(t.Context(), centres, b, index, dist2))
			if !slices.Equal(index, wantIndex) {
				t.Errorf("index\n got %v\nwant %v", index, wantIndex)
			}
			near(t, "dist2", dist2, wantDist2, 5e-6)
		})
	})
}

func TestMedianGamma(t *testing.T) {
	for _, n := range []int{2, 3, 4, 41} { // odd and even numbers of pairs
		x := normal(1, n, 11)
		x.Data = append(x.Data, x.Row(0)...)
		var dist2 []float64
		for i := range x.Len() {
			for j := range i {
				if d := naiveDistance(x.Row(i), x.Row(j)); d > 0 {
					dist2 = append(dist2, d)
				}
			}
		}
		slices.Sort(dist2)
		median := (dist2[(len(dist2)-1)/2] + dist2[len(dist2)/2]) / 2
		if gamma, ok := gram.MedianGamma(x); !ok || math.Abs(gamma*median-1) > 1e-6 {
			t.Errorf("%d rows: gamma = %v, %v, want %v", n, gamma, ok, 1/median)
		}
	}
	for _, n := range []int{0, 1, 5} {
		if gamma, ok := gram.MedianGamma(gram.Matrix{Data: slices.Repeat([]float32{1, 2}, n), Dims: 2}); ok {
			t.Errorf("%d identical rows: gamma = %v, want none", n, gamma)
		}
	}
}
