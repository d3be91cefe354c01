package table

import (
	"slices"
	"sync"

	"github.com/embaudit/embaudit/storage/table/internal/columnar"
	"github.com/embaudit/embaudit/storage/table/internal/input"
)

// A Batch is some rows: in a scan, about a megabyte. It is valid until the next one
// is asked for, but its strings and errors may be kept. Its numbers are finite and
// at most 1e15 in magnitude.
type Batch struct {
	// Rows holds the input's row numbers, from 0, with gaps where rows were
	// skipped. It is empty if all were.
	Rows []int64
	// The vectors, row after row, are in Float64 if float32 could lose digits and
	// in Float32 otherwise. The choice is the same for all of a table's batches.
	Float32 []float32
	Float64 []float64
	// Ranges says where Float32 lies in local files, byte for byte. It is nil unless all of it does.
	Ranges Ranges
	// IDs and Labels are nil if the table has none. A null is "".
	IDs, Labels []string
	// Columns has a slice for each of [Options.Columns].
	Columns [][]float64
	// Categories has one too if [Options.Categorical] is set. A categorical
	// column's values are here, and any other's in Columns. A null is "".
	Categories [][]string
	// Texts has a slice for each of [Options.Texts], and then for those of [Options.UsualTexts] that the table has. A null is "".
	Texts [][]string
	// Skipped has an error for each bad row that was left out.
	Skipped []*Error
}

// Ranges are stretches of local files, in order.
type Ranges = input.Ranges

// A buffer is a Batch and the memory behind it.
type buffer struct {
	Batch
	cells []columnar.Cells // one for each binding
}

func newBuffer(bindings []binding) *buffer {
	b := &buffer{cells: make([]columnar.Cells, len(bindings))}
	for i, binding := range bindings {
		b.cells[i].Request = binding.Request
	}
	return b
}

// spareVectors saves each split fresh memory for its batches.
var spareVectors = sync.Pool{New: func() any { return new([]float32) }}

// borrowVectors gives the buffer memory for one column of vectors, until the function that it returns is called.
func (b *buffer) borrowVectors() (giveBack func()) {
	spare := spareVectors.Get().(*[]float32)
	b.cells[0].Float32s = *spare
	return func() {
		*spare = b.cells[0].Float32s
		spareVectors.Put(spare)
	}
}

// batchBytes bounds a batch's numbers, and about as well its text.
const batchBytes = 1 << 20

func (t *Table) batchRows() int64 {
	const overhead = 64
	row := overhead*(1+len(t.texts)) + 8*len(t.columns) + 4*t.schema.Dims
	if t.vector != nil && t.vector[0].Form == columnar.AsFloat64 {
		row += 4 * t.schema.Dims
	}
	return int64(max(batchBytes/row, 1))
}

// number appends n consecutive row numbers.
func (b *buffer) number(first, n int64) {
	for row := range n {
		b.Rows = append(b.Rows, first+row)
	}
}

// assemble makes a Batch of the cells read for b, and deals with its bad rows.
func (s *scanner) assemble(b *buffer) error {
	s.collect(b)
	for i := range b.cells {
		spell(&b.cells[i])
	}
	vector, rest := b.cells[:len(s.vector)], b.cells[len(s.vector):]
	switch {
	case len(vector) == 0:
	case vector[0].Form == columnar.AsFloat32:
		b.Float32 = interleave(b.Float32, vector, func(c *columnar.Cells) []float32 { return c.Float32s })
	default:
		b.Float64 = interleave(b.Float64, vector, func(c *columnar.Cells) []float64 { return c.Float64s })
	}
	columns, texts, rest := rest[:len(s.columns)], rest[len(s.columns):][:len(s.texts)], rest[len(s.columns)+len(s.texts):]
	b.Columns, b.Categories, b.Texts = b.Columns[:0], b.Categories[:0], b.Texts[:0]
	for _, c := range columns {
		if b.Columns = append(b.Columns, c.Float64s); s.options.Categorical {
			b.Categories = append(b.Categories, c.Texts)
		}
	}
	for _, c := range texts {
		b.Texts = append(b.Texts, c.Texts)
	}
	b.IDs, b.Labels = rest[0].Texts, rest[1].Texts
	if s.keys != nil {
		if err := s.checkKeys(b.Rows, rest[2].Texts, rest[3].Texts); err != nil {
			return err
		}
	}

	bad := s.badRows(b)
	b.Skipped, b.Ranges = b.Skipped[:0], nil
	if bad == nil {
		if len(vector) == 1 && vector[0].Ranges.Size() == 4*int64(len(b.Float32)) {
			b.Ranges = vector[0].Ranges
		}
		return nil
	}
	for _, fault := range bad {
		if fault == nil {
			continue
		}
		if !s.options.SkipBadRows {
			if err := s.data.verify(); err != nil {
				return err
			}
			return fault.Advise("correct the row, or set data.on_bad_row to skip")
		}
		b.Skipped = append(b.Skipped, fault)
	}
	b.Rows, b.IDs, b.Labels = dropRows(b.Rows, bad), dropRows(b.IDs, bad), dropRows(b.Labels, bad)
	b.Float32, b.Float64 = dropRows(b.Float32, bad), dropRows(b.Float64, bad)
	for i, values := range b.Columns {
		b.Columns[i] = dropRows(values, bad)
	}
	for _, texts := range [][][]string{b.Categories, b.Texts} {
		for i, values := range texts {
			texts[i] = dropRows(values, bad)
		}
	}
	return nil
}

// badRows returns the first fault of each row, or nil if no row has any.
func (s *scanner) badRows(b *buffer) (bad []*Error) {
	flag := func(w *walker, column string, f columnar.Fault) {
		if bad == nil {
			bad = make([]*Error, len(b.Rows))
		}
		if bad[f.Index] == nil {
			bad[f.Index] = w.errorAt(b.Rows[f.Index], column, f)
		}
	}
	for i, c := range s.bindings {
		w := s.data
		if c.source != w.source {
			w = s.metadata
		}
		for _, f := range b.cells[i].Faults {
			flag(w, c.Name, f)
		}
	}
	if dims := s.schema.Dims; s.options.NonZero && dims > 0 {
		for i := range b.Rows {
			if isZero(b.Float32, i, dims) || isZero(b.Float64, i, dims) {
				flag(s.data, s.schema.Vector, columnar.Fault{Index: i, Problem: "the vector is zero, so it has no direction for a cosine or for normalize"})
			}
		}
	}
	return bad
}

func isZero[T float32 | float64](values []T, row, dims int) bool {
	return len(values) > 0 && !slices.ContainsFunc(values[row*dims:][:dims], func(x T) bool { return x != 0 })
}

// interleave returns the rows of vectors that are stored in the given columns.
func interleave[T any](dst []T, columns []columnar.Cells, values func(*columnar.Cells) []T) []T {
	if len(columns) == 1 {
		return values(&columns[0])
	}
	dims := len(columns)
	dst = input.Resize(dst, columns[0].Rows*dims)
	j := 0
	for ; j+4 <= dims; j += 4 {
		a, b, c, d := values(&columns[j]), values(&columns[j+1]), values(&columns[j+2]), values(&columns[j+3])
		for i := range a {
			*(*[4]T)(dst[i*dims+j:]) = [4]T{a[i], b[i], c[i], d[i]}
		}
	}
	for ; j < dims; j++ {
		for i, x := range values(&columns[j]) {
			dst[i*dims+j] = x
		}
	}
	return dst
}

// dropRows removes the bad rows from values, in place.
func dropRows[T any](values []T, bad []*Error) []T {
	width, kept := len(values)/len(bad), values[:0]
	for i, fault := range bad {
		if fault == nil {
			kept = append(kept, values[i*width:][:width]...)
		}
	}
	return kept
}
