package critic

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/embaudit/embaudit/engine/compact"
	"github.com/embaudit/embaudit/engine/internal/simd"
)

// minRemainder is the smallest remainder that float32 kernel values can tell
// from none.
const minRemainder = 1e-6

// A factor is the Cholesky factor L of the Gram matrix of some criticisms.
type factor struct {
	vectors []float32      // the criticisms, row-major
	rows    [][]float64    // the rows of L, left of the diagonal
	inverse []float64      // 1 over its diagonal
	probes  compact.Probes // of the vectors
}

// A projection is the scratch of [factor.remainder].
type projection struct {
	k []float32 // kernel values with the criticisms
	c []float64 // L⁻¹·k

	// Compact rows meet the criticisms several at a time. This has the distances of those in held.
	dist2 []float32
	held  span
}

// together is how many compact rows meet the criticisms at once.
const together = 48

// remainder returns that of row j, which lies in the span.
func (f *factor) remainder(decay *simd.Decay, rows Rows, sp span, j int, p *projection) float64 {
	n := len(f.rows)
	p.k = slices.Grow(p.k[:0], n)[:n]
	if rows.Compact == nil {
		decay.Column(rows.Vectors.Row(j), f.vectors, p.k)
		return f.project(p)
	}
	if j < p.held.lo || j >= p.held.hi {
		p.held = span{lo: j, hi: min(j-j%together+together, sp.hi)}
		p.dist2 = slices.Grow(p.dist2[:0], n*together)[:n*(p.held.hi-j)]
		compact.Distances(f.probes, rows.Compact.Slice(j, p.held.hi), p.dist2)
	}
	for i := range p.k {
		p.k[i] = p.dist2[i*(p.held.hi-p.held.lo)+j-p.held.lo]
	}
	decay.Apply(p.k)
	return f.project(p)
}

// project returns 1 - ‖L⁻¹k‖², or 0 if that is below minRemainder.
// A longer factor repeats the same operations and then subtracts more, so even
// with rounding a row's remainder never rises.
func (f *factor) project(p *projection) float64 {
	p.c = slices.Grow(p.c[:0], len(p.k))[:len(p.k)]
	rest := 1.0
	for i, row := range f.rows {
		c := (float64(p.k[i]) - floats.Dot(row, p.c[:i])) * f.inverse[i]
		p.c[i] = c
		if rest -= c * c; rest < minRemainder {
			return 0
		}
	}
	return rest
}

// add extends the factor by x, unless the criticisms already span it.
func (f *factor) add(decay *simd.Decay, x []float32) {
	p := projection{k: make([]float32, len(f.rows))}
	decay.Column(x, f.vectors, p.k)
	if rest := f.project(&p); rest > 0 {
		f.vectors = append(f.vectors, x...)
		f.probes = f.probes.Join(probeOf(x))
		f.rows = append(f.rows, p.c)
		f.inverse = append(f.inverse, 1/math.Sqrt(rest))
	}
}

// penalty returns the LogDet term of a score. With no remainder it is finite,
// but lower than any witness, which lies in [-1, 1], can make up for.
func penalty(weight, logRemainder float64) float64 {
	if logRemainder < -math.MaxFloat64 {
		return float64(2*weight*math.Log(minRemainder)) - 4
	}
	return float64(weight * logRemainder)
}

// roundUp returns a float32 that is not below a log remainder, with room for the
// logarithm's own rounding.
func roundUp(logRemainder float64) float32 { return float32(logRemainder * (1 - 0x1p-22)) }
