package gram

import (
	"cmp"
	"errors"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"
)

// NystromWeights solves (K + εI)·w = means, where K is the Gram matrix of the
// landmarks and means are their kernel means over the whole data set.
// [Kernel.WeightedSums] of the landmarks with w then estimates any row's mean.
//
// ε is 1e-5, or the first power of ten above it that keeps the matrix positive
// definite after rounding. The solve takes 4r² bytes for r landmarks.
func (k Kernel) NystromWeights(landmarks Matrix, means []float64) ([]float64, error) {
	if err := cmp.Or(k.check(), checkShapes(landmarks, landmarks), checkRows(landmarks, means, "means")); err != nil {
		return nil, err
	}
	l := make(lower, triangular(landmarks.Len()))
	for ridge := leastRidge; ridge < 1; ridge *= 10 {
		if l.factorize(k, landmarks, ridge) {
			return l.solve(means), nil
		}
	}
	return nil, errors.New("gram: the landmarks' Gram matrix is not positive definite: are they finite?")
}

// BestLandmarks returns the indices of up to count of the landmarks, whose kernel means are
// given. Each is the one that brings the estimates nearest to the true means, beside those
// before it, so they serve as well as many more random ones. It takes 8·count bytes a landmark.
//
// It is a Cholesky factorisation that pivots on what is left of the means. It panics if
// those do not fit the landmarks.
func (k Kernel) BestLandmarks(landmarks Matrix, means []float64, count int) (best []int) {
	n := landmarks.Len()
	count = min(count, n)
	factor, column := make([]float64, n*count), make([]float32, len(means))
	left, remainder := slices.Clone(means), slices.Repeat([]float64{1 + leastRidge}, n)
	for t := range count {
		pivot, most := -1, 0.0
		for i, r := range remainder {
			if gain := left[i] * left[i] / r; r > leastRidge/2 && gain > most {
				pivot, most = i, gain
			}
		}
		if pivot < 0 {
			break
		}
		k.Column(landmarks.Row(pivot), landmarks, column)
		inverse, earlier := 1/math.Sqrt(remainder[pivot]), factor[pivot*count:][:t]
		best, remainder[pivot] = append(best, pivot), 0
		for i, r := range remainder {
			if row := factor[i*count:][:t+1]; r > 0 {
				row[t] = (float64(column[i]) - floats.Dot(row[:t], earlier)) * inverse
				remainder[i] -= row[t] * row[t]
				left[i] -= row[t] * left[pivot] * inverse
			}
		}
	}
	return best
}

const leastRidge = 1e-5

// lower is a lower triangular matrix, row after row. It takes a quarter of the
// memory of gonum's Cholesky, and starts no goroutines.
type lower []float64

func (l lower) row(i int) []float64 { return l[triangular(i):][:i+1] }

// factorize sets l to the Cholesky factor of K + ridge·I, if there is one.
func (l lower) factorize(k Kernel, x Matrix, ridge float64) bool {
	// A few rows advance together, so each earlier row is fetched once for all.
	const together = 16
	var column [together]float32
	for lo, hi := range spans(x.Len(), together) {
		for j := range hi {
			first, earlier := max(lo, j), l.row(j)
			k.Column(x.Row(j), x.Slice(first, hi), column[:hi-first])
			for i := first; i < hi; i++ {
				row := l.row(i)
				rest := float64(column[i-first]) - floats.Dot(row[:j], earlier[:j])
				switch {
				case i > j:
					row[j] = rest / earlier[j]
				case rest+ridge > ridge/2: // without rounding it is at least ridge
					row[j] = math.Sqrt(rest + ridge)
				default:
					return false
				}
			}
		}
	}
	return true
}

// solve returns x such that l·lᵀ·x = b.
func (l lower) solve(b []float64) []float64 {
	x := slices.Clone(b)
	for i := range x {
		row := l.row(i)
		x[i] = (x[i] - floats.Dot(row[:i], x[:i])) / row[i]
	}
	for i := range slices.Backward(x) {
		row := l.row(i)
		x[i] /= row[i]
		floats.AddScaled(x[:i], -x[i], row[:i])
	}
	return x
}
