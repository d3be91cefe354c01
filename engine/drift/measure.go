package drift

import (
	"cmp"
	"context"

	"github.com/embaudit/embaudit/engine/gram"
)

// A Discrepancy says how much two samples differ, and where.
type Discrepancy struct {
	// MMD2 is the unbiased estimate of the squared MMD, which may be negative.
	MMD2 float64
	// WitnessX has, for each row of x, its mean kernel value with the other rows
	// of x minus that with the rows of y. It is largest where x is denser than y.
	WitnessX []float64
	// WitnessY is the same for the rows of y against x.
	WitnessY []float64
}

// Measure compares every row of x and y with every other, so it suits samples of
// some thousands of rows. The discrepancy is zero, without witnesses, if the
// samples are equal or either has under 2 rows.
func Measure(ctx context.Context, k gram.Kernel, x, y gram.Matrix) (Discrepancy, error) {
	if err := check(k, x, y); err != nil || trivial(x, y) {
		return Discrepancy{}, err
	}
	n, m, c := x.Len(), y.Len(), centre(x, y)
	x, y = gather(x, count(n), c), gather(y, count(m), c)
	xx, xy := make([]float64, n), make([]float64, n)
	yy, yx := make([]float64, m), make([]float64, m)
	if err := cmp.Or(k.SelfSums(ctx, x, xx), k.SelfSums(ctx, y, yy), k.CrossSums(ctx, x, y, xy, yx)); err != nil {
		return Discrepancy{}, err
	}
	d := Discrepancy{WitnessX: witness(xx, xy, m), WitnessY: witness(yy, yx, n)}
	d.MMD2 = mean(d.WitnessX) + mean(d.WitnessY)
	return d, nil
}

// witness takes each row's kernel sums over its own sample, itself included, and
// over the other sample.
func witness(own, other []float64, otherRows int) []float64 {
	f := make([]float64, len(own))
	for i := range f {
		f[i] = (own[i]-1)/float64(len(own)-1) - other[i]/float64(otherRows)
	}
	return f
}

func mean(values []float64) float64 {
	var sum float64
	for _, v := range values {
		sum += v
	}
	return sum / float64(len(values))
}
