package gram

import (
	"cmp"
	"context"
	"iter"
	"sync"

	"golang.org/x/sync/errgroup"
	"gonum.org/v1/gonum/floats"

	"github.com/embaudit/embaudit/engine/internal/simd"
)

// scratch is the memory of one call.
type scratch struct {
	block              simd.Block
	decay              simd.Decay
	rowNorms, colNorms []float32
}

var scratches = sync.Pool{New: func() any { return new(scratch) }}

func getScratch() *scratch { return scratches.Get().(*scratch) }

func (s *scratch) release() {
	s.block.Release()
	scratches.Put(s)
}

// bandLen is how many rows stream past each packed block: enough to pay for the
// packing, and few enough to stay in the last-level cache.
func bandLen(dims int) int { return min(max(3<<20/max(dims, 1), 1024), 1<<14) }

// spans yields the bounds of consecutive pieces of [0, n).
func spans(n, size int) iter.Seq2[int, int] {
	return func(yield func(lo, hi int) bool) {
		for lo := 0; lo < n; lo += size {
			if !yield(lo, min(lo+size, n)) {
				return
			}
		}
	}
}

// part is s[lo:hi], or nil if s is.
func part[F float32 | float64](s []F, lo, hi int) []F {
	if s == nil {
		return nil
	}
	return s[lo:hi]
}

// SelfSums adds Σ_i k(a_i,a_j) to sums[j]. It uses the matrix's symmetry, and
// k(a_j,a_j) is exactly 1. After an error the sums are unspecified.
func (k Kernel) SelfSums(ctx context.Context, a Matrix, sums []float64) error {
	if err := cmp.Or(k.check(), checkShapes(a, a), checkRows(a, sums, "sums")); err != nil {
		return err
	}
	s := getScratch()
	defer s.release()
	for lo, hi := range spans(a.Len(), bandLen(a.Dims)) {
		band := a.Slice(lo, hi)
		s.rowNorms = simd.Norms(s.rowNorms[:0], band.Data, a.Dims)
		if err := s.triangle(ctx, k, band, sums[lo:hi]); err != nil {
			return err
		}
		if err := s.rectangle(ctx, k, band, nil, a.Slice(hi, a.Len()), sums[lo:hi], sums[hi:]); err != nil {
			return err
		}
	}
	return nil
}

// CrossSums adds Σ_j k(a_i,b_j) to sumsA[i] and Σ_i k(a_i,b_j) to sumsB[j].
// Either may be nil. After an error the sums are unspecified.
func (k Kernel) CrossSums(ctx context.Context, a, b Matrix, sumsA, sumsB []float64) error {
	err := cmp.Or(k.check(), checkShapes(a, b))
	if sumsA != nil {
		err = cmp.Or(err, checkRows(a, sumsA, "sumsA"))
	}
	if sumsB != nil {
		err = cmp.Or(err, checkRows(b, sumsB, "sumsB"))
	}
	if err != nil {
		return err
	}
	return k.cross(ctx, a, nil, b, sumsA, sumsB)
}

// WeightedSums sets out[j] to Σ_i weights[i]·k(a_i,b_j). The weights count to
// float32 precision, relative to the largest of them.
func (k Kernel) WeightedSums(ctx context.Context, a Matrix, weights []float64, b Matrix, out []float64) error {
	err := cmp.Or(k.check(), checkShapes(a, b), checkRows(a, weights, "weights"), checkRows(b, out, "out"))
	if err != nil {
		return err
	}
	clear(out)
	scaled, scale := simd.ScaleWeights(weights)
	err = k.cross(ctx, a, scaled, b, nil, out)
	floats.Scale(scale, out)
	return err
}

// cross is [Kernel.CrossSums] in which the rows of a, unless weights is nil, count so much in sumsB.
func (k Kernel) cross(ctx context.Context, a Matrix, weights []float32, b Matrix, sumsA, sumsB []float64) error {
	s := getScratch()
	defer s.release()
	for lo, hi := range spans(a.Len(), bandLen(a.Dims)) {
		band := a.Slice(lo, hi)
		s.rowNorms = simd.Norms(s.rowNorms[:0], band.Data, a.Dims)
		if err := s.rectangle(ctx, k, band, part(weights, lo, hi), b, part(sumsA, lo, hi), sumsB); err != nil {
			return err
		}
	}
	return nil
}

// rectangle sums the tiles of band, whose norms are in s.rowNorms, against b.
func (s *scratch) rectangle(ctx context.Context, k Kernel, band Matrix, weights []float32, b Matrix, rowSums, colSums []float64) error {
	for lo, hi := range spans(b.Len(), simd.BlockLen(band.Dims)) {
		if err := ctx.Err(); err != nil {
			return err
		}
		columns := b.Slice(lo, hi).Data
		s.block.Pack(columns, b.Dims)
		s.colNorms = simd.Norms(s.colNorms[:0], columns, b.Dims)
		s.block.StartSums(k.Gamma, s.colNorms)
		s.block.Sum(band.Data, s.rowNorms, weights, rowSums)
		if colSums != nil {
			floats.Add(colSums[lo:hi], s.block.Sums())
		}
	}
	return nil
}

// triangle sums the tiles of band, whose norms are in s.rowNorms, against itself.
func (s *scratch) triangle(ctx context.Context, k Kernel, band Matrix, sums []float64) error {
	for lo, hi := range spans(band.Len(), simd.BlockLen(band.Dims)) {
		if err := ctx.Err(); err != nil {
			return err
		}
		columns := band.Slice(lo, hi).Data
		s.block.Pack(columns, band.Dims)
		s.block.StartSums(k.Gamma, s.rowNorms[lo:hi])
		s.block.SumSelf(columns, sums[lo:hi])
		s.block.Sum(band.Slice(0, lo).Data, s.rowNorms[:lo], nil, sums[:lo])
		floats.Add(sums[lo:hi], s.block.Sums())
	}
	return nil
}

// Means returns the kernel means (1/n)·Σ_i k(x_i,x_j) of the n rows of x, using
// up to threads goroutines. Their number does not change the result.
func (k Kernel) Means(ctx context.Context, x Matrix, threads int) ([]float64, error) {
	if err := cmp.Or(k.check(), checkShapes(x, x)); err != nil {
		return nil, err
	}
	// No two squares on one diagonal of the matrix share rows or columns, so
	// they run together with no lock, and each sum grows in a fixed order.
	const side = 768
	n := x.Len()
	rowSums, colSums := make([]float64, n), make([]float64, n)
	for offset := 0; offset < n; offset += side {
		var g errgroup.Group
		g.SetLimit(max(threads, 1))
		for lo, hi := range spans(n-offset, side) {
			from, to := lo+offset, hi+offset
			hi = min(lo+side, n)
			g.Go(func() error {
				if offset == 0 {
					return k.SelfSums(ctx, x.Slice(lo, hi), rowSums[lo:hi])
				}
				return k.CrossSums(ctx, x.Slice(lo, hi), x.Slice(from, to), rowSums[lo:hi], colSums[from:to])
			})
		}
		if err := g.Wait(); err != nil {
			return nil, err
		}
	}
	for j := range rowSums {
		rowSums[j] = (rowSums[j] + colSums[j]) / float64(n)
	}
	return rowSums, nil
}
