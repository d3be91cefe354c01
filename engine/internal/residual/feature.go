package residual

import (
	"math"
	"slices"

	"github.com/embaudit/embaudit/engine/internal/simd"
)

// A feature is a function of a row's concepts. It is one of the table's columns, a weighted sum of them all, or
//
//	ramp(input · factor) · gate + Σ weights · terms
//
// with any parts left out. It keeps that recipe so that, once chosen on the search
// rows, it can be computed on all rows, a block at a time.
type feature struct {
	isColumn bool
	column   int
	linear   []float32 // the weight of each column

	input, factor, gate *feature
	ramp                simd.Ramp
	terms               []*feature
	weights             []float32

	values     [2][]float32 // on each frame's rows
	termValues [][]float32  // scratch, kept from one block to the next
	// squares has the sum of the squared product with each of the search's atoms.
	squares []float64
}

// A frame is a set of rows that features are computed on.
type frame int

const (
	searched frame = iota
	block
)

// compute sets the feature's values on a frame from those of its parts.
func (f *feature) compute(on frame, out []float32) {
	f.values[on] = out
	switch {
	case f.input == nil:
		clear(out)
	case f.factor == nil:
		f.ramp.Apply(out, f.input.values[on])
	default:
		simd.Multiply(out, f.input.values[on], f.factor.values[on])
		f.ramp.Apply(out, out)
	}
	if f.gate != nil {
		simd.Multiply(out, out, f.gate.values[on])
	}
	f.termValues = slices.Grow(f.termValues[:0], len(f.terms))
	for _, term := range f.terms {
		f.termValues = append(f.termValues, term.values[on])
	}
	simd.AddColumns(out, f.termValues, f.weights)
}

func valuesOf(features []*feature, on frame) [][]float32 {
	columns := make([][]float32, len(features))
	for i, f := range features {
		columns[i] = f.values[on]
	}
	return columns
}

func hinge(knot float32) simd.Ramp { return simd.Ramp{Knot: knot, Slope: 1, High: math.MaxFloat32} }

// A program lists some features and all their parts, each after its own parts.
type program []*feature

func compile(features []*feature) (p program) {
	seen := map[*feature]bool{nil: true}
	var visit func(features ...*feature)
	visit = func(features ...*feature) {
		for _, f := range features {
			if !seen[f] {
				seen[f] = true
				visit(f.input, f.factor, f.gate)
				visit(f.terms...)
				p = append(p, f)
			}
		}
	}
	visit(features...)
	return p
}

// scratch returns a column for each feature that must be computed.
func (p program) scratch(a *arena) (columns [][]float32) {
	for _, f := range p {
		if !f.isColumn {
			columns = append(columns, a.get())
		}
	}
	return columns
}

// run computes the features on a block of the table's columns.
func (p program) run(scratch, columns [][]float32) {
	var sums, weights [][]float32
	for _, f := range p {
		if f.isColumn {
			f.values[block] = columns[f.column]
			continue
		}
		if f.values[block], scratch = scratch[0][:len(columns[0])], scratch[1:]; f.linear != nil {
			clear(f.values[block])
			sums, weights = append(sums, f.values[block]), append(weights, f.linear)
		}
	}
	simd.AddCombinations(sums, columns, weights)
	for _, f := range p {
		if !f.isColumn && f.linear == nil {
			f.compute(block, f.values[block])
		}
	}
}
