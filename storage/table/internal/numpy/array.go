package numpy

import (
	"encoding/binary"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/embaudit/embaudit/storage/table/internal/columnar"
	"github.com/embaudit/embaudit/storage/table/internal/format"
	"github.com/embaudit/embaudit/storage/table/internal/input"
	"github.com/embaudit/embaudit/storage/table/internal/refusal"
)

// The formats that hold plain arrays.
var (
	NPY         = &format.Format{Extensions: []string{".npy"}, Magic: []string{npyMagic}, Open: openNPY}
	NPZ         = &format.Format{Extensions: []string{".npz"}, Magic: []string{"PK\x03\x04"}, Open: openNPZ}
	Safetensors = &format.Format{Extensions: []string{".safetensors"}, Open: openSafetensors}
	Vecs        = &format.Format{Extensions: []string{".fvecs", ".ivecs", ".bvecs"}, Open: openVecs}
)

var le = binary.LittleEndian

// An array is a block of values of one type, as NumPy and safetensors store
// them. Its first axis counts rows, and the others make up a row.
type array struct {
	name    string
	scalar  columnar.Scalar
	shape   []int64
	fortran bool           // the first axis varies fastest
	prefix  int64          // bytes before each row that repeat its length
	unread  *refusal.Error // why it cannot be read, if it cannot

	// Its bytes lie at off, in the file or in an entry of a zip file.
	off   int64
	entry *zipEntry
}

func (a *array) rows() int64 {
	if len(a.shape) == 0 {
		return 1
	}
	return a.shape[0]
}

func (a *array) width() int64 { return product(a.shape[min(1, len(a.shape)):]) }

func (a *array) rowSize() int64 { return a.prefix + product([]int64{a.width(), int64(a.scalar.Size)}) }

func (a *array) size() int64 { return product([]int64{a.rows(), a.rowSize()}) }

// product saturates at a size that no file has.
func product(factors []int64) int64 {
	const most = 1 << 60
	p := int64(1)
	for _, n := range factors {
		if n < 0 || n > 0 && p > most/n {
			return most
		}
		p *= n
	}
	return p
}

// checkSize compares the shape with the bytes that there are.
func (a *array) checkSize(have int64) error {
	switch need := a.size(); {
	case need > have:
		return fmt.Errorf("%w: an array of shape %v needs %d bytes, but has %d", refusal.ErrTruncated, a.shape, need, have)
	case need < have:
		return refusal.New("%d bytes follow the array of shape %v, as when several are saved to one file", have-need, a.shape).
			Advise("save one array, or a folder with a file for each")
	}
	return nil
}

func (a *array) checkWidth(c *columnar.Cells) error {
	if c.Vector && int64(c.Width) != a.width() && a.scalar.Numeric() {
		return refusal.New("its vectors have %d dimensions where the others have %d", a.width(), c.Width)
	}
	return nil
}

// describeAxes returns the array's [columnar.Field.Shape].
func (a *array) describeAxes() string {
	if slices.Max(a.shape[1:]) == a.width() {
		return ""
	}
	return "the shape (" + strings.ReplaceAll(strings.Trim(fmt.Sprint(a.shape), "[]"), " ", ", ") + ")"
}

// An arrayFile holds arrays that are the columns of a table.
type arrayFile struct {
	arrays   []*array
	metadata bool
}

// newArrayFile reads a lone array with one axis as the labels if it is
// metadata, and else as a single vector.
func newArrayFile(arrays []*array, h format.Hints) (format.Reader, error) {
	if len(arrays) == 1 {
		switch a := arrays[0]; {
		case a.unread != nil:
			return nil, a.unread
		case len(a.shape) == 0:
			return nil, refusal.New("the array is a single value, not a table")
		case h.Metadata && a.width() == 1 && a.name == loneArray:
			a.name = "label"
		case len(a.shape) == 1 && a.scalar.Numeric() && !h.NoVector && a.rows() > 0:
			a.shape, a.fortran = []int64{1, a.rows()}, false
		}
	}
	if areItems(arrays, h) {
		return newItemFile(arrays), nil
	}
	return &arrayFile{arrays, h.Metadata}, nil
}

// loneArray names the array of a format that has no names.
const loneArray = "array"

func (f *arrayFile) Fields() []columnar.Field {
	fields := make([]columnar.Field, len(f.arrays))
	for i, a := range f.arrays {
		fields[i] = columnar.Field{Name: a.name, Unread: a.unread}
		if a.unread == nil && len(a.shape) > 0 && a.width() > 0 {
			list := a.width() > 1 || len(a.shape) > 1 && len(f.arrays) == 1 && a.name != "label"
			if fields[i] = a.scalar.Field(a.name, list); list {
				fields[i].Dims, fields[i].Shape = int(a.width()), a.describeAxes()
			}
		}
	}
	return fields
}

func (f *arrayFile) count(columns []format.Column) (rows int64, err error) {
	if len(columns) == 0 {
		for _, a := range f.arrays {
			rows = max(rows, a.rows())
		}
		return rows, nil
	}
	first := f.arrays[columns[0].Field]
	for _, c := range columns {
		if a := f.arrays[c.Field]; a.rows() != first.rows() {
			return 0, refusal.New("the array %s has %d rows, but %s has %d", refusal.Quote(a.name), a.rows(), refusal.Quote(first.name), first.rows())
		}
	}
	return first.rows(), nil
}

func (f *arrayFile) Layout(_ *input.File, columns []format.Column) (format.Layout, error) {
	rows, err := f.count(columns)
	start := format.Mark{Step: 1}
	for _, c := range columns {
		// The splits of the data put a checksum together, but those of the metadata do not.
		if a := f.arrays[c.Field]; a.entry != nil && (a.entry.deflated || a.transposed() || f.metadata) {
			start.Step = 0
		}
	}
	return format.Layout{Rows: rows, Marks: []format.Mark{start}}, err
}

func (a *array) transposed() bool { return a.fortran && a.width() > 1 && a.rows() > 1 }

func (f *arrayFile) Open(in *input.File, columns []format.Column, s format.Span) (format.Cursor, error) {
	c := &arrayCursor{columns: columns, row: s.From, rows: min(s.Rows, s.To), shares: make([]uint32, len(f.arrays))}
	for _, column := range columns {
		a := f.arrays[column.Field]
		if err := a.checkWidth(column.Cells); err != nil {
			return nil, err
		}
		read, err := a.rowReader(in, s, len(columns), &c.shares[column.Field])
		if err != nil {
			return nil, err
		}
		c.readers = append(c.readers, read)
	}
	return c, nil
}

// A rowReader adds n rows of an array to c, starting at the given one.
type rowReader func(c *columnar.Cells, row, n int64) error

func (a *array) rowReader(f *input.File, s format.Span, peers int, share *uint32) (_ rowReader, err error) {
	last := min(s.Rows, s.To)
	if a.transposed() {
		var source io.ReaderAt = f
		if a.entry != nil {
			source, err = a.entry.spool(f)
		}
		return (&transposer{array: a, end: last, source: io.NewSectionReader(source, a.off, a.size())}).read, err
	}
	var w *input.Window
	start, end := a.off+s.From*a.rowSize(), a.off+last*a.rowSize() // of the window
	switch {
	case a.entry == nil:
		w, err = f.Window(start, end-start, peers)
	case s.Whole() || s.Marks[0].Step == 0:
		start, w = 0, a.entry.window(f, peers)
	default:
		if s.From == 0 {
			start = 0 // the checksum covers the header too
		}
		w = a.entry.partial(f, start, end-start, peers, share)
	}
	return func(c *columnar.Cells, row, n int64) error {
		if a.prefix > 0 {
			return a.readVecs(c, w, a.off-start, row, n)
		}
		return c.AddFrom(w, a.off-start+row*a.rowSize(), a.rowSize(), a.scalar, int(n))
	}, err
}

type arrayCursor struct {
	columns   []format.Column
	readers   []rowReader
	row, rows int64
	shares    []uint32 // of each array's checksum
}

func (c *arrayCursor) Sum() (sum uint32) {
	for _, share := range c.shares {
		sum ^= share
	}
	return sum
}

func (c *arrayCursor) Next(n int64, keep bool) (int64, error) {
	n = min(n, c.rows-c.row)
	for i := 0; keep && i < len(c.columns); i++ {
		if err := c.readers[i](c.columns[i].Cells, c.row, n); err != nil {
			return 0, err
		}
	}
	c.row += n
	return n, nil
}
