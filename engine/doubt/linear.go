package doubt

import (
	"math"
	"math/bits"
	"slices"

	"gonum.org/v1/gonum/blas"
	"gonum.org/v1/gonum/blas/blas64"
	"gonum.org/v1/gonum/lapack/lapack64"

	"github.com/embaudit/embaudit/engine/gram"
	"github.com/embaudit/embaudit/engine/internal/simd"
	"github.com/embaudit/embaudit/engine/search"
)

const (
	// shrinkage is the weight of a sphere in the labels' covariance.
	shrinkage = 0.3
	// maxWidth bounds the covariance matrix: wider vectors are folded to it.
	maxWidth = 768
	// chunkRows is how many rows are multiplied at a time.
	chunkRows = 256
)

// A linear is a linear discriminant: each label is a Gaussian about its own mean,
// and all have one covariance Σ. A label's score is its log density, less what
// all labels share.
type linear struct {
	means, weights gram.Matrix // by label: μ and Σ⁻¹μ
	offsets        []float64   // -μᵀΣ⁻¹μ/2
	sizes          []int32     // by label: the rows that gave its mean
	// leverages has eᵀΣ⁻¹e for each row of the sample, where e is its residual from
	// its label's mean. It is negative for a row that was not fitted.
	leverages []float32
	usual     float64 // the median leverage
	perRow    float64 // the weight of one eeᵀ in Σ; 0 if Σ could not be estimated
}

func fitLinear(s Sample) linear {
	dims, labels := s.Vectors.Dims, len(s.LabelRows)
	l := linear{
		means: gram.Matrix{Data: make([]float32, labels*dims), Dims: dims}, weights: gram.Matrix{Data: make([]float32, labels*dims), Dims: dims},
		offsets: make([]float64, labels), sizes: make([]int32, labels), leverages: slices.Repeat([]float32{-1}, s.Vectors.Len()),
	}
	fitted := slices.DeleteFunc(search.All(len(s.Labels)), func(i int32) bool { return s.Labels[i] == None })
	freedom := len(fitted)
	for _, i := range fitted {
		label := s.Labels[i]
		if l.sizes[label]++; l.sizes[label] == 1 {
			freedom--
		}
		mean, share := l.means.Row(int(label)), 1/float32(l.sizes[label])
		for j, x := range s.Vectors.Row(int(i)) {
			mean[j] += share * (x - mean[j])
		}
		l.leverages[i] = 0
	}
	if labels < 2 || freedom == 0 {
		return l
	}

	residuals := func(rows []int32) [][]float32 {
		out, e := newVectors(len(rows), min(dims, maxWidth)), make([]float32, dims)
		for k, i := range rows {
			mean := l.means.Row(int(s.Labels[i]))
			for j, x := range s.Vectors.Row(int(i)) {
				e[j] = x - mean[j]
			}
			fold(out[k], e)
		}
		return out
	}
	w, ok := newWhitener(fitted, residuals, min(dims, maxWidth), freedom)
	if !ok {
		return l
	}
	l.perRow = (1 - shrinkage) / float64(freedom)
	var all []float32
	for rows := range slices.Chunk(fitted, chunkRows) {
		for k, z := range w.apply(residuals(rows)) {
			l.leverages[rows[k]] = float32(simd.Dot(z, z))
			all = append(all, l.leverages[rows[k]])
		}
	}
	l.usual = float64(quantile(all, 0.5))
	for label := range labels {
		folded := newVectors(2, len(w))
		fold(folded[0], l.means.Row(label))
		z := w.apply(folded[:1])[0]
		simd.AddColumns(folded[1], w, z)
		unfold(l.weights.Row(label), folded[1])
		l.offsets[label] = -simd.Dot(z, z) / 2
	}
	return l
}

// A whitener is the rows of a lower triangular A with AᵀA = Σ⁻¹.
type whitener [][]float32

func newWhitener(rows []int32, residuals func([]int32) [][]float32, width, freedom int) (w whitener, ok bool) {
	sigma, columns := make([]float64, width*width), newVectors(width, chunkRows)
	for some := range slices.Chunk(rows, chunkRows) {
		for k, e := range residuals(some) {
			for j, x := range e {
				columns[j][k] = x
			}
		}
		simd.AddDots(sigma, columns, columns, 0, len(some))
	}
	var trace float64
	for j := range width {
		trace += sigma[j*width+j]
	}
	if !(trace > 0) || math.IsInf(trace, 1) {
		return nil, false
	}
	for i := range sigma {
		sigma[i] *= (1 - shrinkage) / float64(freedom)
	}
	for j := range width {
		sigma[j*width+j] += shrinkage * trace / float64(freedom*width)
	}
	factor, ok := lapack64.Potrf(blas64.Symmetric{N: width, Stride: width, Data: sigma, Uplo: blas.Lower})
	if !ok || !lapack64.Trtri(factor) {
		return nil, false
	}
	w = newVectors(width, width)
	for i, row := range w {
		for j := range i + 1 {
			row[j] = float32(sigma[i*width+j])
		}
	}
	return w, true
}

func (w whitener) apply(vectors [][]float32) [][]float32 {
	products, out := make([]float64, len(vectors)*len(w)), newVectors(len(vectors), len(w))
	simd.AddDots(products, vectors, w, 0, len(w))
	for k, z := range out {
		for j := range z {
			z[j] = float32(products[k*len(w)+j])
		}
	}
	return out
}

func newVectors(count, width int) [][]float32 {
	return slices.Collect(slices.Chunk(make([]float32, count*width), width))
}

// fold adds the coordinates of x into the narrower out, with signs that look
// random, which keeps distances about right. Unfold is its transpose.
func fold(out, x []float32) {
	for j := copy(out, x); j < len(x); j++ {
		out[j%len(out)] += foldSign(j) * x[j]
	}
}

func unfold(out, folded []float32) {
	for j := copy(out, folded); j < len(out); j++ {
		out[j] = foldSign(j) * folded[j%len(folded)]
	}
}

func foldSign(j int) float32 {
	return float32(1 - 2*(bits.OnesCount64(uint64(j)*0x9e3779b97f4a7c15)&1))
}

// knows reports whether a label has a mean, once a row that was fitted as another is left out.
func (l *linear) knows(label, fittedAs int32) bool {
	return label != None && (l.sizes[label] > 1 || l.sizes[label] == 1 && label != fittedAs)
}

// score sets the linear score of each candidate for x. If x is the row self of the
// sample and was fitted, they are those of the fit without it.
func (l *linear) score(candidates []candidate, x []float32, self, fittedAs int32) {
	if l.perRow == 0 {
		return
	}
	// By Sherman and Morrison, leaving out the residual e adds gain·(eᵀΣ⁻¹v)² to each vᵀΣ⁻¹v.
	var leverage, stretch, gain, along float64
	if fittedAs != None && l.sizes[fittedAs] > 1 {
		size := float64(l.sizes[fittedAs])
		leverage, stretch = float64(l.leverages[self]), size/(size-1)
		gain = stretch * l.perRow / max(1-stretch*l.perRow*leverage, 1e-6)
		along = leverage + simd.Dot(x, l.weights.Row(int(fittedAs))) + 2*l.offsets[fittedAs]
	}
	for i := range candidates {
		c := &candidates[i]
		weights, size := l.weights.Row(int(c.label)), float64(l.sizes[c.label])
		dot := simd.Dot(x, weights)
		c.linear = dot + l.offsets[c.label]
		if c.label == fittedAs {
			c.linear -= (stretch*stretch*(leverage+gain*leverage*leverage) - leverage) / 2
			size--
		} else if gain > 0 {
			cross := along - dot + simd.Dot(l.means.Row(int(fittedAs)), weights)
			c.linear -= gain * cross * cross / 2
		}
		c.linear += l.usual / (2 * size) // the noise in a mean of few rows makes it seem farther
	}
}

// quantile sorts the values, of which there must be some.
func quantile(values []float32, q float64) float32 {
	slices.Sort(values)
	return values[int(math.Round(q*float64(len(values)-1)))]
}
