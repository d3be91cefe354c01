package drift

import (
	"errors"
	"fmt"
	"math"
	"slices"

	"github.com/embaudit/embaudit/engine/gram"
)

func check(k gram.Kernel, x, y gram.Matrix) error {
	if !(k.Gamma > 0) || math.IsInf(k.Gamma, 1) {
		return fmt.Errorf("drift: gamma is %v, want a positive number", k.Gamma)
	}
	for _, m := range [...]gram.Matrix{x, y} {
		if m.Len()*m.Dims != len(m.Data) {
			return fmt.Errorf("drift: %d values are not whole rows of %d", len(m.Data), m.Dims)
		}
		if slices.ContainsFunc(m.Data, func(v float32) bool { return !(math.Abs(float64(v)) <= math.MaxFloat32) }) {
			return errors.New("drift: a value is NaN or infinite")
		}
	}
	if x.Dims != y.Dims && x.Len() > 0 && y.Len() > 0 {
		return fmt.Errorf("drift: rows of %d dimensions against rows of %d", x.Dims, y.Dims)
	}
	return nil
}

// trivial reports whether the samples can show no drift.
func trivial(x, y gram.Matrix) bool {
	return x.Len() < 2 || y.Len() < 2 || slices.Equal(x.Data, y.Data)
}

// centre returns the mean of both samples together. Float32 dot products lose
// the distances between rows that lie far from the origin.
func centre(x, y gram.Matrix) []float64 {
	c := make([]float64, x.Dims)
	for _, m := range [...]gram.Matrix{x, y} {
		for row := range slices.Chunk(m.Data, m.Dims) {
			for d, v := range row {
				c[d] += float64(v)
			}
		}
	}
	for d := range c {
		c[d] /= float64(x.Len() + y.Len())
	}
	return c
}

// gather copies the given rows of m, minus the centre c.
func gather(m gram.Matrix, rows []int, c []float64) gram.Matrix {
	out := gram.Matrix{Data: make([]float32, len(rows)*m.Dims), Dims: m.Dims}
	for i, row := range rows {
		to := out.Row(i)
		for d, v := range m.Row(row) {
			to[d] = float32(float64(v) - c[d])
		}
	}
	return out
}

// count returns 0, 1, ..., n-1.
func count(n int) []int {
	rows := make([]int, n)
	for i := range rows {
		rows[i] = i
	}
	return rows
}
