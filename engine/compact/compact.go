package compact

import (
	"fmt"

	"github.com/embaudit/embaudit/engine/gram"
	"github.com/embaudit/embaudit/engine/internal/simd"
)

// Pays reports whether rows of this width are faster when compact, on this CPU.
func Pays(dims int) bool { return dims >= 24 && simd.CodesPay() }

// Rows are rounded vectors, laid out for passes over all of them.
type Rows struct {
	codes  *simd.Codes
	lo, hi int
}

// Size returns the bytes that so many rows take.
func Size(rows, dims int) int { return simd.CodesSize(rows, dims) }

// Round rounds the vectors into memory, which has their [Size] or is nil. A vector's
// rounded form does not depend on the others.
func Round(memory []byte, m gram.Matrix) Rows {
	if memory == nil {
		memory = make([]byte, Size(m.Len(), m.Dims))
	}
	r := In(memory, m.Len(), m.Dims)
	r.codes.Fill(m.Data)
	return r
}

// In returns the rows that [Round] left in memory, or in a copy of it. The form is
// for spilling to disk, not for keeping: it depends on the CPU and on this package's version.
func In(memory []byte, rows, dims int) Rows {
	mustMatch("bytes", len(memory), Size(rows, dims))
	return Rows{simd.CodesIn(memory, dims), 0, rows}
}

// Len returns the number of rows.
func (r Rows) Len() int { return r.hi - r.lo }

// Slice returns rows i up to j, sharing their memory.
func (r Rows) Slice(i, j int) Rows {
	if i < 0 || j < i || j > r.Len() {
		panic(fmt.Sprintf("compact: rows %d up to %d of %d", i, j, r.Len()))
	}
	return Rows{r.codes, r.lo + i, r.lo + j}
}

// Take returns a copy of the rows with the given indices.
func (r Rows) Take(indices []int) Rows {
	taken := In(make([]byte, Size(len(indices), r.codes.Dims)), len(indices), r.codes.Dims)
	for i, j := range indices {
		taken.codes.Copy(i, r.codes, r.Slice(j, j+1).lo)
	}
	return taken
}

// Vectors returns the rounded vectors.
func (r Rows) Vectors() gram.Matrix {
	m := gram.Matrix{Data: make([]float32, r.Len()*r.codes.Dims), Dims: r.codes.Dims}
	for i := range r.Len() {
		r.codes.Vector(r.lo+i, m.Row(i))
	}
	return m
}

// Probes are vectors that are rounded as [Rows] are, and laid out to meet those.
type Probes struct{ codes simd.Probes }

// NewProbes rounds the vectors.
func NewProbes(m gram.Matrix) Probes { return Probes{simd.NewProbes(m.Data, m.Dims)} }

// Join returns the probes followed by more. As with append, p's memory may be reused.
func (p Probes) Join(more Probes) Probes { return Probes{p.codes.Join(more.codes)} }

// Len returns the number of probes.
func (p Probes) Len() int { return p.codes.Len() }

// Slice returns probes i up to j, sharing their memory.
func (p Probes) Slice(i, j int) Probes { return Probes{p.codes.Slice(i, j)} }

func mustMatch(what string, got, want int) {
	if got != want {
		panic(fmt.Sprintf("compact: %d %s, want %d", got, what, want))
	}
}
