package sampler

import (
	"errors"
	"fmt"
	"math"
	"sync"

	"github.com/embaudit/embaudit/engine/gram"
)

// A Table holds the concept amounts that samplers learn from. It is safe for
// concurrent use.
type Table struct {
	columns [][]float64
	rows    func() gram.Matrix // built for the first nearest-neighbour search
}

// largest bounds the values, so that their squares are finite in float32.
const largest = 1e15

// NewTable wraps one column for each concept. It keeps the slices, which must not change.
func NewTable(concepts [][]float64) (*Table, error) {
	if len(concepts) == 0 || len(concepts[0]) == 0 {
		return nil, errors.New("sampler: a table needs a concept and a row")
	}
	for j, column := range concepts {
		if len(column) != len(concepts[0]) {
			return nil, fmt.Errorf("sampler: concept %d has %d rows, but concept 0 has %d", j, len(column), len(concepts[0]))
		}
		for i, x := range column {
			if !(math.Abs(x) <= largest) {
				return nil, fmt.Errorf("sampler: concept %d is %v in row %d, want a magnitude of at most %g", j, x, i, largest)
			}
		}
	}
	return &Table{concepts, sync.OnceValue(func() gram.Matrix { return transpose(concepts) })}, nil
}

func (t *Table) len() int { return len(t.columns[0]) }

func transpose(columns [][]float64) gram.Matrix {
	m := len(columns)
	data := make([]float32, len(columns[0])*m)
	for j, column := range columns {
		for i, x := range column {
			data[i*m+j] = float32(x)
		}
	}
	return gram.Matrix{Data: data, Dims: m}
}

// narrow converts to float32, within the range that the kernels can square.
func narrow(x float64) float32 {
	if x > largest || x < -largest {
		x = math.Copysign(largest, x)
	}
	return float32(x)
}

// matrix returns rows of one backing array.
func matrix[F float32 | float64](rows, columns int) [][]F {
	data, m := make([]F, rows*columns), make([][]F, rows)
	for i := range m {
		m[i] = data[i*columns:][:columns:columns]
	}
	return m
}
