package compact

import (
	"context"
	"iter"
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
