package compact

import (
	"context"
	"iter"
	"math"
	"slices"
	"sync"

	"gonum.org/v1/gonum/floats"

	"github.com/embaudit/embaudit/engine/gram"
	"github.com/embaudit/embaudit/engine/internal/simd"
)

// scratch is the memory of one call.
type scratch struct {
	simd.Window
	decay simd.Decay
	dist2 []float32
	masks []simd.Masks
}

var scratches = sync.Pool{New: func() any { return new(scratch) }}

func getScratch(p Probes, r Rows) *scratch {
	mustMatch("dimensions", p.codes.Dims, r.codes.Dims)
	return scratches.Get().(*scratch)
}

func (s *scratch) release() {
	s.Release()
	scratches.Put(s)
}

// windows aims at up to size of the rows at a time, and yields their bounds.
func (s *scratch) windows(r Rows, size int) iter.Seq2[int, int] {
	return func(yield func(lo, hi int) bool) {
		for lo := r.lo; lo < r.hi; {
			hi := min(lo-lo%size+size, r.hi)
			if s.Aim(r.codes, lo, hi); !yield(lo-r.lo, hi-r.lo) {
				return
			}
			lo = hi
		}
	}
}

// Distances sets dist2[i·r.Len()+j] to the squared distance from probe i to row j.
// It errs by about a millionth of their squared lengths, and may be below 0, but does
// not depend on the other probes and rows. It suits a few hundred rows at a time.
func Distances(p Probes, r Rows, dist2 []float32) {
	mustMatch("distances", len(dist2), p.Len()*r.Len())
	s := getScratch(p, r)
	defer s.release()
	if r.Len() > 0 {
		s.Aim(r.codes, r.lo, r.hi)
		s.Distances(p.codes, dist2)
	}
}

// Sums adds Σ_j k(p_i,r_j) to sums[i].
func Sums(ctx context.Context, k gram.Kernel, p Probes, r Rows, sums []float64) error {
	mustMatch("sums", len(sums), p.Len())
	s := getScratch(p, r)
	defer s.release()
	for range s.windows(r, r.codes.WindowLen()) {
		if err := ctx.Err(); err != nil {
			return err
		}
		s.Sum(k.Gamma, p.codes, nil, sums)
	}
	return nil
}

// WeightedSums sets out[j] to Σ_i weights[i]·k(p_i,r_j), as [gram.Kernel.WeightedSums] does.
func WeightedSums(ctx context.Context, k gram.Kernel, p Probes, weights []float64, r Rows, out []float64) error {
	mustMatch("weights", len(weights), p.Len())
	mustMatch("sums", len(out), r.Len())
	s := getScratch(p, r)
	defer s.release()
	scaled, scale := simd.ScaleWeights(weights)
	for lo, hi := range s.windows(r, r.codes.WindowLen()) {
		if err := ctx.Err(); err != nil {
			return err
		}
		floats.ScaleTo(out[lo:hi], scale, s.Sum(k.Gamma, p.codes, scaled, nil))
	}
	return nil
}

// A Place is how a row stands to some centres.
type Place struct {
	Nearest int32   // the first of the nearest centres
	Dist2   float32 // to that one, as [gram.Distances] gives it
	Sum     float64 // of the kernel values with all centres, between rounded vectors
}

// Places finds the place of each of the vectors, of which r is the rounded form.
// Rounding has no effect on Nearest and Dist2: it only rules out the centres that
// cannot be the nearest, and the others are measured in float32.
// It adds to centreSums what [Sums] would.
func Places(ctx context.Context, k gram.Kernel, centres, vectors gram.Matrix, r Rows, centreSums []float64) ([]Place, error) {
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
