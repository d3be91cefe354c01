package gram

import (
	"cmp"
	"context"
	"errors"

	"github.com/embaudit/embaudit/engine/internal/simd"
)

// columnLen is how many rows one call into assembly takes: Go cannot preempt it.
func columnLen(dims int) int { return max(1<<16/max(dims, 16), 16) }

// Distances sets dist2[j] to ‖x-b_j‖². It subtracts coordinates, so copies give
// exactly 0, and a row's result does not depend on its place in b.
// It panics if the lengths of x or dist2 do not fit b.
func Distances(x []float32, b Matrix, dist2 []float32) {
	mustFit(x, b, dist2)
	for lo, hi := range spans(len(dist2), columnLen(b.Dims)) {
		simd.Distances(x, b.Slice(lo, hi).Data, dist2[lo:hi])
	}
}

// Dist2 is [Distances] for one pair.
func Dist2(x, y []float32) float32 {
	var dist2 [1]float32
	Distances(x, Matrix{y, len(y)}, dist2[:])
	return dist2[0]
}

// Column sets out[j] to k(x,b_j). It works as [Distances] does, so copies give
// exactly 1.
func (k Kernel) Column(x []float32, b Matrix, out []float32) {
	mustFit(x, b, out)
	s := getScratch()
	defer s.release()
	s.decay.Reset(k.Gamma)
	for lo, hi := range spans(len(out), columnLen(b.Dims)) {
		s.decay.Column(x, b.Slice(lo, hi).Data, out[lo:hi])
	}
}

func mustFit(x []float32, b Matrix, out []float32) {
	if err := cmp.Or(checkShapes(Matrix{x, len(x)}, b), checkRows(b, out, "the output")); err != nil {
		panic(err)
	}
}

// Nearest sets index[j] to the row of centres that is nearest to b_j, the first
// of them in a tie, and dist2[j] to its squared distance. It subtracts
// coordinates, so a copy of a centre is at exactly 0.
func Nearest(ctx context.Context, centres, b Matrix, index []int32, dist2 []float32) error {
	if err := cmp.Or(checkShapes(centres, b), checkRows(b, index, "index"), checkRows(b, dist2, "dist2")); err != nil {
		return err
	}
	if centres.Len() == 0 {
		return errors.New("gram: no centres")
	}
	s := getScratch()
	defer s.release()
	for lo, hi := range spans(b.Len(), simd.BlockLen(centres.Dims)) {
		if err := ctx.Err(); err != nil {
			return err
		}
		s.block.Pack(b.Slice(lo, hi).Data, b.Dims)
		i, d := s.block.Nearest(centres.Data)
		copy(index[lo:], i)
		copy(dist2[lo:], d)
	}
	return nil
}
