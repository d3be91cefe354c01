package residual

import (
	"context"
	"slices"

	"github.com/embaudit/embaudit/engine/internal/simd"
)

// A linearFit regresses targets on some of the table's columns, over a whole half.
type linearFit struct {
	columns  []int
	factor   cholesky
	products [][]float64 // of each target with those columns
}

func (t *Table) fitLinear(h *half, columns []int, targets [][]float32) linearFit {
	f := linearFit{columns: columns, factor: slices.Clip(h.factor)}
	if h.factor.isFull() && len(t.columns)-len(columns) < len(columns)/4 {
		for c := range slices.Backward(t.columns) {
			if _, kept := slices.BinarySearch(columns, c); !kept {
				f.factor = f.factor.without(c)
			}
		}
	} else {
		f.factor = h.factorise(columns, len(t.columns))
	}
	f.products = dots(window(targets, h.from, h.to), window(pick(t.columns, columns), h.from, h.to))
	return f
}

// A model is one half's regression of the targets on the other concepts.
type model struct {
	*search
	linearFit linearFit
	leaves    []*feature // the columns of the linear fit
	columns   [][]float32

	program program
	terms   []*feature
	weights [][]float32 // of the terms, for each target
	// coordinates are the last target's, in an orthonormal basis of the terms. They are nil until the model is refitted.
	coordinates []float64
}

// newModels starts each half's model of z, which stands in the place of the tested concepts, and of the score y.
func (t *Table) newModels(w *workspace, tested []int, z, y *Variable) (models [2]*model) {
	targets := targetsOf(z, y)
	for i, h := range t.halves() {
		models[i] = t.newModel(h, w, tested, z, y, targets)
	}
	return models
}

// finish has the models search until they find no more.
func finish(ctx context.Context, models []*model) error {
	for _, m := range models {
		for more := true; more; more = m.round() {
			if err := ctx.Err(); err != nil {
				return err
			}
		}
	}
	return nil
}

// linearModel returns one without a search, and its leaves by column.
func (t *Table) linearModel(h *half, tested []int, targets [][]float32) (*model, []*feature) {
	m := &model{linearFit: t.fitLinear(h, t.without(tested), targets), columns: targets}
	leaves, memory := make([]*feature, len(t.columns)), make([]feature, len(t.columns))
	for _, c := range m.linearFit.columns {
		memory[c] = feature{column: t.columns[c], index: c, values: [2][]float32{searched: h.columns[c]}}
		leaves[c] = &memory[c]
	}
	m.leaves = pick(leaves, m.linearFit.columns)
	return m, leaves
}

// linearPrediction returns that of a target, as a feature.
func (m *model) linearPrediction(target int) *feature {
	return &feature{terms: m.leaves, weights: narrow(m.linearFit.factor.solve(m.linearFit.products[target]), 1)}
}

// newModel starts one of z and y. Either may be nil, for a model of the other alone.
func (t *Table) newModel(h *half, w *workspace, tested []int, z, y *Variable, targets [][]float32) *model {
	m, leaves := t.linearModel(h, tested, targets)
	inputs, linear := m.linearFit.columns[1:], m.leaves
	if len(inputs) > mostInputs {
		// The columns that the search does not see count through the linear predictions.
		inputs = t.shortlist(h, w, tested, z, y)
		linear = append([]*feature{leaves[0]}, pick(leaves, inputs)...)
		for target := range targets {
			index := m.linearPrediction(target)
			index.compute(searched, w.search.get()[:len(h.rows)])
			linear = append(linear, index)
		}
	}
	if m.search = newSearch(h, w, inputs, linear, targets); z != nil {
		m.levels = len(z.Columns)
	}
	m.scored = y != nil
	return m
}

// refit regresses the targets on the columns and the chosen features, over the whole half.
func (m *model) refit() {
	chosen := m.chosen()
	if m.coordinates != nil && len(m.terms) == len(m.leaves)+len(chosen) {
		return
	}
	m.terms = slices.Concat(m.leaves, chosen)
	m.program = compile(m.terms)
	scratch := m.program.scratch(m.blocks)
	defer m.blocks.put(scratch...)

	width := len(m.terms) + len(m.columns)
	sums := make([]float64, len(chosen)*width)
	for from := m.from; from < m.to && len(chosen) > 0; from += blockRows {
		to := min(from+blockRows, m.to)
		m.program.run(scratch, from, to)
		values := valuesOf(chosen, block)
		simd.AddDots(sums, values, append(valuesOf(m.terms, block), window(m.columns, from, to)...), 0, padWithZeros(values, to-from))
	}
	rows, factor := rowsOf(sums, len(chosen)), slices.Clip(m.linearFit.factor)
	for _, products := range rows {
		factor.add(products)
	}
	m.weights = m.weights[:0]
	for t, linear := range m.linearFit.products {
		products := slices.Clone(linear)
		for _, row := range rows {
			products = append(products, row[len(m.terms)+t])
		}
		m.coordinates = factor.coordinates(products)
		m.weights = append(m.weights, narrow(factor.coefficients(m.coordinates), -1))
	}
}

// residuals sets out to those of each target on the table's rows from to to-1.
func (m *model) residuals(out, scratch [][]float32, from, to int) {
	m.program.run(scratch, from, to)
	terms := valuesOf(m.terms, block)
	for t, column := range m.columns {
		copy(out[t], column[from:to])
		simd.AddColumns(out[t][:to-from], terms, m.weights[t])
	}
}
