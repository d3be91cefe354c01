package residual

import (
	"iter"
	"slices"
	"sync"

	"github.com/embaudit/embaudit/engine/internal/simd"
)

// A Variable is a concept or a score, in the order of a layout.
type Variable struct {
	// Columns are standardised: the normal scores of an amount, or an indicator for
	// each level of a categorical concept, commonest first.
	Columns [][]float32

	hints [2]struct { // for each half, kept from one test to the next
		sync.Once
		relevance []float64
	}
	alone [2]struct { // likewise: see shared.go
		sync.Once
		learnt
	}
}

// A Table holds the concepts, and the work that their tests share. It is safe for concurrent use.
type Table struct {
	*Layout
	// ManyScores says that each concept will be tested against several, so that sharing searches pays. Set it before any test.
	ManyScores bool

	concepts []*Variable
	columns  [][]float32 // a constant 1, and then those of each concept
	owners   []int       // the concept of each column, or -1
	arenas   sync.Pool

	// Each of these is computed on first use.
	halves   func() [2]*half
	sources  func() *sources
	clumping func() float64
}

// NewTable returns the table of concepts that vary.
func NewTable(l *Layout, concepts []*Variable) *Table {
	ones := newColumn(l.len())
	for i := range ones {
		ones[i] = 1
	}
	t := &Table{Layout: l, concepts: concepts, columns: [][]float32{ones}, owners: []int{-1}}
	for j, c := range concepts {
		t.columns = append(t.columns, c.Columns...)
		t.owners = append(t.owners, slices.Repeat([]int{j}, len(c.Columns))...)
	}
	t.halves, t.sources, t.clumping = sync.OnceValue(t.newHalves), sync.OnceValue(t.newSources), sync.OnceValue(t.measureClumping)
	return t
}

// without lists the columns but those of the tested concepts. The constant comes first.
func (t *Table) without(tested []int) (columns []int) {
	for c, owner := range t.owners {
		if !slices.Contains(tested, owner) {
			columns = append(columns, c)
		}
	}
	return columns
}

// blocks yields where each block of some rows starts, and the columns there. All but the first start on a cache line.
func (t *Table) blocks(from, end int) iter.Seq2[int, [][]float32] {
	return func(yield func(int, [][]float32) bool) {
		columns := make([][]float32, len(t.columns))
		for from := from; from < end; from += len(columns[0]) {
			for c, column := range t.columns {
				columns[c] = column[from:min(from-from%blockRows+blockRows, end)]
			}
			if !yield(from, columns) {
				return
			}
		}
	}
}

// searchRows is the most rows of a half that features are chosen on.
const searchRows = 10_240

// A half is the rows that one model is fitted on.
type half struct {
	index    int
	from, to int
	products []float64 // of every two columns, over all of these rows
	factor   cholesky  // of those

	// The rest is about the search rows, which are spread evenly over the half.
	rows    []int32
	groups  [][2]int // where those with several rows start and end
	columns [][]float32
	bins    [][]uint8
	edges   [][]float32 // a value is in bin b if it is above b of its column's edges
	// pairSquares has the sum of the squared product of every two columns.
	pairSquares func() [][]float64
}

func (t *Table) newHalves() (halves [2]*half) {
	for i := range halves {
		h := &half{index: i}
		h.from, h.to = t.span(i)
		h.products = allProducts(t.columns, h.from, h.to)
		h.factor = h.factorise(t.without(nil), len(t.columns))
		h.rows = spread(h.to-h.from, searchRows)
		for k := range h.rows {
			h.rows[k] += int32(h.from)
		}
		for from, to := 0, 1; t.groups != nil && from < len(h.rows); from, to = to, to+1 {
			for to < len(h.rows) && t.groups[h.rows[to]] == t.groups[h.rows[from]] {
				to++
			}
			if to > from+1 {
				h.groups = append(h.groups, [2]int{from, to})
			}
		}
		storage := arena{rows: len(h.rows)}
		for _, column := range t.columns {
			h.columns = append(h.columns, h.gather(storage.get(), column))
		}
		h.pairSquares = sync.OnceValue(func() [][]float64 {
			return sumSquares(&arena{rows: blockRows}, len(h.rows), h.columns, h.columns)
		})
		halves[i] = h
	}
	for c := range t.columns {
		bin(halves, c)
	}
	return halves
}

// factorise returns the factor of the products of some of so many columns.
func (h *half) factorise(columns []int, of int) (f cholesky) {
	for i, c := range columns {
		f.add(pick(h.products[c*of:], columns[:i+1]))
	}
	return f
}

// gather sets out to the search rows of a column.
func (h *half) gather(out, column []float32) []float32 {
	for k, row := range h.rows {
		out[k] = column[row]
	}
	return out
}

// allProducts returns those of every two columns over some rows. Only the lower triangle is sure to be set.
func allProducts(columns [][]float32, from, to int) []float64 {
	const band = 12 // a narrow one wastes little above the diagonal
	k := len(columns)
	products, sums := make([]float64, k*k), make([]float64, band*k)
	for lo := 0; lo < k; lo += band {
		hi := min(lo+band, k)
		clear(sums)
		simd.AddDots(sums, columns[lo:hi], columns[:hi], from, to)
		for i := lo; i < hi; i++ {
			copy(products[i*k:], sums[(i-lo)*hi:][:hi])
		}
	}
	return products
}

// dots returns the product of each of a with each of b, a row for each of a.
func dots(a, b [][]float32) [][]float64 {
	if len(a) == 0 {
		return nil
	}
	sums := make([]float64, len(a)*len(b))
	simd.AddDots(sums, a, b, 0, len(a[0]))
	return rowsOf(sums, len(a))
}

func rowsOf[T any](values []T, count int) [][]T {
	rows, width := make([][]T, count), len(values)/max(count, 1)
	for i := range rows {
		rows[i] = values[i*width:][:width:width]
	}
	return rows
}

func pick[T any, I int | int32](list []T, indices []I) []T {
	picked := make([]T, len(indices))
	for i, index := range indices {
		picked[i] = list[index]
	}
	return picked
}

// window returns rows from to to-1 of each column.
func window(columns [][]float32, from, to int) [][]float32 {
	parts := make([][]float32, len(columns))
	for c, column := range columns {
		parts[c] = column[from:to]
	}
	return parts
}

func narrow(x []float64, scale float64) []float32 {
	narrowed := make([]float32, len(x))
	for i, v := range x {
		narrowed[i] = float32(scale * v)
	}
	return narrowed
}
