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
	width    int         // of the table
}

func (t *Table) fitLinear(h *half, columns []int, targets [][]float32) linearFit {
	f := linearFit{columns: columns, width: len(t.columns)}
	var gone []int
	for c := range t.columns {
		if _, kept := slices.BinarySearch(columns, c); !kept {
			gone = append(gone, c)
		}
	}
	if h.factor.isFull() && len(gone) < len(columns)/4 {
		f.factor = h.factor.without(gone)
	} else {
		f.factor = h.factorise(columns, len(t.columns))
	}
	f.products = dots(window(targets, h.from, h.to), window(pick(t.columns, columns), h.from, h.to))
	return f
}

// onAll returns coefficients, which start with those of the fit's columns, with a 0 for each that it leaves out.
func (f linearFit) onAll(beta []float64, scale float64) []float32 {
	weights := make([]float32, f.width, f.width+len(beta)-len(f.columns))
	for i, c := range f.columns {
		weights[c] = float32(scale * beta[i])
	}
	return append(weights, narrow(beta[len(f.columns):], scale)...)
}

// prediction returns that of a target, as a feature.
func (f linearFit) prediction(target int) *feature {
	return &feature{linear: f.onAll(f.factor.solve(f.products[target]), 1)}
}

// A model is one half's regression of the targets on the other concepts.
type model struct {
	*search
	table     *Table
	linearFit linearFit
	columns   [][]float32 // of the targets

	program program
	fitted  int         // how many chosen features the weights are for
	weights [][]float32 // of the table's columns and then those features, for each target
	// coordinates are the last target's, in an orthonormal basis of the fit's columns and the features. They are nil until the model is refitted.
	coordinates []float64
	terms       [][]float32 // scratch, kept from one block to the next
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

// linearModel returns one without a search.
func (t *Table) linearModel(h *half, tested []int, targets [][]float32) *model {
	return &model{table: t, linearFit: t.fitLinear(h, t.without(tested), targets), columns: targets}
}

// newModel starts one of z and y. Either may be nil, for a model of the other alone.
func (t *Table) newModel(h *half, w *workspace, tested []int, z, y *Variable, targets [][]float32) *model {
	m := t.linearModel(h, tested, targets)
	inputs, predictions := m.linearFit.columns[1:], []*feature(nil)
	if len(inputs) > mostInputs {
		// The columns that the search does not see count through the linear predictions.
		inputs = t.shortlist(h, w, tested, z, y)
		for target := range targets {
			p := m.linearFit.prediction(target)
			p.values[searched] = w.search.get()[:len(h.rows)]
			clear(p.values[searched])
			simd.AddColumns(p.values[searched], h.columns, p.linear)
			predictions = append(predictions, p)
		}
	}
	var linear []*feature
	for _, c := range append([]int{0}, inputs...) {
		linear = append(linear, &feature{isColumn: true, column: c, values: [2][]float32{searched: h.columns[c]}})
	}
	if m.search = newSearch(h, w, inputs, append(linear, predictions...), targets); z != nil {
		m.levels = len(z.Columns)
	}
	m.scored = y != nil
	return m
}

// refit regresses the targets on the columns and the chosen features, over the whole half.
func (m *model) refit() {
	chosen, fit := m.chosen(), m.linearFit
	if m.coordinates != nil && m.fitted == len(chosen) {
		return
	}
	m.program, m.fitted = compile(chosen), len(chosen)
	scratch := m.program.scratch(&m.workspace.block)
	defer m.workspace.block.put(scratch...)

	targetsAt := fit.width + len(chosen)
	sums, right := m.workspace.products.zeros(len(chosen)*(targetsAt+len(m.columns))), [][]float32(nil)
	for from, columns := range m.table.blocks(m.from, m.to) {
		m.program.run(scratch, columns)
		rows, values := len(columns[0]), valuesOf(chosen, block)
		right = append(append(append(right[:0], columns...), values...), window(m.columns, from, from+rows)...)
		simd.AddDots(sums, values, right, 0, padWithZeros(values, rows))
	}
	rows, factor := rowsOf(sums, len(chosen)), slices.Clip(fit.factor)
	for _, products := range rows {
		for i, c := range fit.columns {
			products[i] = products[c]
		}
		factor.add(append(products[:len(fit.columns)], products[fit.width:targetsAt]...))
	}
	m.weights = m.weights[:0]
	for t, linear := range fit.products {
		products := slices.Clone(linear)
		for _, row := range rows {
			products = append(products, row[targetsAt+t])
		}
		m.coordinates = factor.coordinates(products)
		m.weights = append(m.weights, fit.onAll(factor.coefficients(m.coordinates), -1))
	}
}

// residuals sets out to those of each target, on the block of the table's columns that starts at from.
func (m *model) residuals(out, scratch, columns [][]float32, from int) {
	m.program.run(scratch, columns)
	for t, column := range m.columns {
		copy(out[t], column[from:])
	}
	m.terms = append(append(m.terms[:0], columns...), valuesOf(m.chosen(), block)...)
	simd.AddCombinations(out, m.terms, m.weights)
}
