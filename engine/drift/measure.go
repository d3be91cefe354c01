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

// A Mass is a vector that has a large share of the rows of either table. A sample of distinct vectors hides that.
type Mass struct {
	Vector []float32
	Shares [2]float64 // of the tables that x and y are of
}

// Measure compares every row of x and y with every other, so it suits samples of
// some thousands of rows. Each stands for what the masses leave of its table. The samples
// show no discrepancy, and have no witnesses, if they are equal or either has under 2 rows.
func Measure(ctx context.Context, k gram.Kernel, x, y gram.Matrix, masses ...Mass) (d Discrepancy, err error) {
	if err := check(k, x, y); err != nil || trivial(x, y) && masses == nil {
		return d, err
	}
	n, m, c := x.Len(), y.Len(), centre(x, y)
	centredX, centredY := gather(x, count(n), c), gather(y, count(m), c)
	xx, xy := make([]float64, n), make([]float64, n)
	yy, yx := make([]float64, m), make([]float64, m)
	if err := cmp.Or(k.SelfSums(ctx, centredX, xx), k.SelfSums(ctx, centredY, yy), k.CrossSums(ctx, centredX, centredY, xy, yx)); err != nil {
		return d, err
	}
	if !trivial(x, y) {
		d = Discrepancy{WitnessX: witness(xx, xy, m), WitnessY: witness(yy, yx, n)}
		d.MMD2 = mean(d.WitnessX) + mean(d.WitnessY)
	}
	if masses == nil {
		return d, nil
	}
	within := func(sums []float64) float64 {
		if len(sums) == 1 {
			return 1
		}
		return (mean(sums) - 1) / float64(len(sums)-1)
	}
	restX, restY := 1.0, 1.0
	for _, mass := range masses {
		restX, restY = max(restX-mass.Shares[0], 0), max(restY-mass.Shares[1], 0)
	}
	d.MMD2 = restX*restX*within(xx) + restY*restY*within(yy) - 2*restX*restY*mean(xy)/float64(m)
	for _, a := range masses {
		// Its kernel values with the two rests, and with the other masses.
		sum := 2 * (restX*meanKernel(k, a.Vector, x) - restY*meanKernel(k, a.Vector, y))
		for _, b := range masses {
			sum += (b.Shares[0] - b.Shares[1]) * meanKernel(k, a.Vector, gram.Matrix{Data: b.Vector, Dims: x.Dims})
		}
		d.MMD2 += (a.Shares[0] - a.Shares[1]) * sum
	}
	return d, nil
}

// meanKernel returns the mean kernel value of x with some rows.
func meanKernel(k gram.Kernel, x []float32, rows gram.Matrix) (sum float64) {
	column := make([]float32, rows.Len())
	k.Column(x, rows, column)
	for _, v := range column {
		sum += float64(v)
	}
	return sum / float64(len(column))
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
