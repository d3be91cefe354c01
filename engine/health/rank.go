package health

import (
	"context"
	"math"
	"slices"

	"gonum.org/v1/gonum/mat"

	"github.com/embaudit/embaudit/engine/gram"
	"github.com/embaudit/embaudit/engine/internal/simd"
	"github.com/embaudit/embaudit/engine/search"
)

// rankRows is how many rows the rank is measured at, and so the most that it can be.
const rankRows = 192

// rank looks at the steps from rows to others nearby. Clusters that lie far apart then do not
// pass for a few directions. Nor does a little noise pass for many, as those rows are not the very nearest.
func rank(ctx context.Context, sample gram.Matrix) (effective float64, spanned int, err error) {
	nearest, err := search.Nearest(ctx, sample.Slice(0, min(sample.Len(), rankRows)), sample, sample.Len()/32+2)
	if err != nil {
		return 0, 0, err
	}
	steps := make([][]float32, len(nearest))
	for i, list := range nearest {
		steps[i] = direction(sample.Row(i), sample.Row(int(list[len(list)-1].Index)))
	}
	var eigen mat.EigenSym
	eigen.Factorize(mat.NewSymDense(len(steps), cosines(steps, steps)), false) // it fails only on NaN
	var entropy, held float64
	for _, value := range slices.Backward(eigen.Values(nil)) {
		share := max(value/float64(len(steps)), 1e-300)
		if held < 0.98 && share > 1e-9 {
			spanned++
		}
		entropy, held = entropy-share*math.Log(share), held+share
	}
	return math.Exp(entropy), spanned, nil
}

// direction returns the unit vector from a to b, or zeros.
func direction(a, b []float32) []float32 {
	var length float64
	for j := range a {
		length += float64(b[j]-a[j]) * float64(b[j]-a[j])
	}
	step, scale := make([]float32, len(a)), 1/math.Sqrt(max(length, 1e-300))
	for j := range a {
		step[j] = float32(float64(b[j]-a[j]) * scale)
	}
	return step
}

// cosines returns those between two lists of directions, by row.
func cosines(a, b [][]float32) []float64 {
	products := make([]float64, len(a)*len(b))
	simd.AddDots(products, a, b, 0, len(a[0]))
	return products
}
