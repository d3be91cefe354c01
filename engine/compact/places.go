package compact

import (
	"cmp"
	"context"
	"math"
	"slices"

	"github.com/embaudit/embaudit/engine/gram"
	"github.com/embaudit/embaudit/engine/internal/simd"
)

// A Place is how a row stands to some centres.
type Place struct {
	Nearest int32   // the first of the nearest centres
	Dist2   float32 // to that one, as [gram.Distances] gives it
	Sum     float64 // of the kernel values with all centres, between rounded vectors
}

// Places finds the place of each of the vectors, given their rounded form or nil.
// Rounding has no effect on Nearest and Dist2: it only rules out the centres that
// cannot be the nearest, and the others are measured in float32.
// It adds to centreSums what [Sums] would.
func Places(ctx context.Context, k gram.Kernel, centres, vectors gram.Matrix, rounded *Rows, centreSums []float64) ([]Place, error) {
	if rounded == nil {
		return wholePlaces(ctx, k, centres, vectors, centreSums)
	}
	r := *rounded
	mustMatch("vectors", vectors.Len(), r.Len())
	mustMatch("sums", len(centreSums), centres.Len())
	p := NewProbes(centres)
	s := getScratch(p, r)
	defer s.release()
	s.decay.Reset(k.Gamma)
	moved, norm2 := slices.Max(p.codes.Moved), slices.Max(p.codes.Norm2)
	const size = 192 // whole panels on every CPU path
	places, reach, sums, ones := make([]Place, r.Len()), make([]float32, size), make([]float64, size), slices.Repeat([]float32{1}, size)
	for lo, hi := range s.windows(r, size) {
		if err := ctx.Err(); err != nil {
			return nil, err
		}
		n, some := hi-lo, places[lo:hi]
		measure := func(i int32, j int) float32 {
			var dist2 [1]float32
			simd.Distances(vectors.Row(lo+j), centres.Row(int(i)), dist2[:])
			return dist2[0]
		}
		s.dist2 = slices.Grow(s.dist2[:0], p.Len()*n+size)[:p.Len()*n]
		s.Distances(p.codes, s.dist2)
		for j := range some {
			reach[j] = math.MaxFloat32
		}
		for i := range int32(p.Len()) {
			row := s.dist2[int(i)*n:]
			for j := range simd.Within(row[:n], reach, &s.masks) {
				some[j].Nearest, reach[j] = i, row[j]
			}
		}
		for j := range some {
			some[j].Dist2 = measure(some[j].Nearest, j)
			// By the triangle inequality, with room for float32's own rounding.
			far := float32(math.Sqrt(float64(some[j].Dist2))) + r.codes.Moved[r.lo+lo+j] + moved
			reach[j] = far*far + 1e-5*(r.codes.Norm2[r.lo+lo+j]+norm2)
		}
		clear(sums)
		for i := range int32(p.Len()) {
			row := s.dist2[int(i)*n:][:n]
			for j := range simd.Within(row, reach, &s.masks) {
				if i == some[j].Nearest {
					continue
				}
				if d := measure(i, j); d < some[j].Dist2 || d == some[j].Dist2 && i < some[j].Nearest {
					some[j].Nearest, some[j].Dist2 = i, d
				}
			}
			s.decay.Apply(row)
			simd.Accumulate(sums, row)
			centreSums[i] += simd.Dot(row, ones)
		}
		for j := range some {
			some[j].Sum = sums[j]
		}
	}
	return places, nil
}

func wholePlaces(ctx context.Context, k gram.Kernel, centres, vectors gram.Matrix, centreSums []float64) ([]Place, error) {
	n := vectors.Len()
	places, nearest, dist2, sums := make([]Place, n), make([]int32, n), make([]float32, n), make([]float64, n)
	err := cmp.Or(gram.Nearest(ctx, centres, vectors, nearest, dist2), k.CrossSums(ctx, centres, vectors, centreSums, sums))
	for j := range places {
		places[j] = Place{nearest[j], dist2[j], sums[j]}
	}
	return places, err
}
