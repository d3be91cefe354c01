package gram

import (
	"fmt"
	"math"

	"github.com/embaudit/embaudit/engine/internal/simd"
)

// A Matrix is a list of vectors, one after another in Data.
type Matrix struct {
	Data []float32
	Dims int
}

// Len returns the number of rows.
func (m Matrix) Len() int {
	if m.Dims <= 0 {
		return 0
	}
	return len(m.Data) / m.Dims
}

// Row returns row i, sharing its memory.
func (m Matrix) Row(i int) []float32 { return m.Slice(i, i+1).Data }

// Slice returns rows i up to j, sharing their memory.
func (m Matrix) Slice(i, j int) Matrix {
	return Matrix{m.Data[i*m.Dims : j*m.Dims : j*m.Dims], m.Dims}
}

// Take returns a copy of the rows with the given indices.
func (m Matrix) Take(indices []int) Matrix {
	taken := Matrix{make([]float32, 0, len(indices)*m.Dims), m.Dims}
	for _, i := range indices {
		taken.Data = append(taken.Data, m.Row(i)...)
	}
	return taken
}

// A Kernel is the Gaussian kernel exp(-Gamma·‖x-y‖²). Values below 2⁻⁶⁴ are 0.
type Kernel struct {
	Gamma float64
}

// CPUPath names the instruction set in use: avx512, avx2, neon or generic, and
// avx512-plain or neon-plain without the extension that multiplies bytes.
// It is the fastest that the CPU has, unless the environment variable EMBAUDIT_SIMD
// names another. The error tells that the variable could not be honoured.
func CPUPath() (string, error) { return simd.Name(), simd.Err() }

func (k Kernel) check() error {
	if !(k.Gamma >= 0) || math.IsInf(k.Gamma, 1) {
		return fmt.Errorf("gram: gamma is %v, want a finite number that is not negative", k.Gamma)
	}
	return nil
}

// checkRows reports whether perRow has an element for each row of m.
func checkRows[E any](m Matrix, perRow []E, name string) error {
	if len(perRow) != m.Len() {
		return fmt.Errorf("gram: %s has %d elements for %d rows", name, len(perRow), m.Len())
	}
	return nil
}

// checkShapes reports whether a and b are whole rows of one width.
func checkShapes(a, b Matrix) error {
	for _, m := range [...]Matrix{a, b} {
		if m.Len()*m.Dims != len(m.Data) {
			return fmt.Errorf("gram: %d values are not whole rows of %d", len(m.Data), m.Dims)
		}
	}
	if a.Dims != b.Dims && a.Len() > 0 && b.Len() > 0 {
		return fmt.Errorf("gram: rows of %d dimensions against rows of %d", a.Dims, b.Dims)
	}
	return nil
}
