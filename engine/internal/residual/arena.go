package residual

import (
	"slices"

	"github.com/embaudit/embaudit/engine/internal/simd"
)

// An arena lends columns of one length. A search makes and drops hundreds in each
// round, which would otherwise keep the garbage collector busy.
type arena struct {
	rows      int
	all, free [][]float32
}

// get returns a column with arbitrary values.
func (a *arena) get() []float32 {
	if len(a.free) == 0 {
		const slab = 16
		// An odd number of cache lines between columns spreads them over the cache's sets.
		line := simd.Padded(1)
		stride := simd.Padded(a.rows+line) | line
		values := make([]float32, slab*stride)
		for c := range slab {
			a.free = append(a.free, values[c*stride:][:a.rows:stride])
		}
		a.all = append(a.all, a.free...)
	}
	column := a.free[len(a.free)-1]
	a.free = a.free[:len(a.free)-1]
	return column
}

func (a *arena) several(count int) [][]float32 {
	columns := make([][]float32, count)
	for c := range columns {
		columns[c] = a.get()
	}
	return columns
}

func (a *arena) put(columns ...[]float32) {
	for _, column := range columns {
		a.free = append(a.free, column[:a.rows])
	}
}

// blockRows rows are predicted at a time, so that memory does not grow with the table.
const blockRows = 1024

// A buffer is memory for one use at a time.
type buffer[T any] []T

func (b *buffer[T]) zeros(n int) []T {
	*b = slices.Grow((*b)[:0], n)[:n]
	clear(*b)
	return *b
}

// A workspace has the memory of one test.
type workspace struct {
	search, block   arena
	products, cells buffer[float64] // of a refit, and of the residuals
	moments         buffer[moments]
}

func (t *Table) borrow() *workspace {
	if w, ok := t.arenas.Get().(*workspace); ok {
		return w
	}
	_, middle := t.span(0)
	return &workspace{search: arena{rows: min(max(middle, t.len()-middle), searchRows)}, block: arena{rows: blockRows}}
}

// free takes back every column.
func (w *workspace) free() {
	for _, a := range []*arena{&w.search, &w.block} {
		a.free = append(a.free[:0], a.all...)
	}
}

func (t *Table) giveBack(w *workspace) {
	w.free()
	t.arenas.Put(w)
}
