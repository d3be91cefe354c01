package table

import (
	"fmt"
	"io"
)

// An array is a block of values of one type, as NumPy and safetensors store
// them. Its first axis counts rows, and the others make up a row.
type array struct {
	name    string
	scalar  scalar
	shape   []int64
	fortran bool   // the first axis varies fastest
	prefix  int64  // bytes before each row that repeat its length
	unread  *Error // why it cannot be read, if it cannot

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

func (a *array) rowSize() int64 { return a.prefix + product([]int64{a.width(), int64(a.scalar.size)}) }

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

// checkSize holds the shape against the bytes that there are.
func (a *array) checkSize(have int64) error {
	switch need := a.size(); {
	case need > have:
		return fmt.Errorf("%w: an array of shape %v needs %d bytes, but has %d", errTruncated, a.shape, need, have)
	case need < have:
		return refuse("%d bytes follow the array of shape %v, as when several are saved to one file", have-need, a.shape).
			advise("save one array, or a folder with a file for each")
	}
	return nil
}

// An arrayFile holds arrays that are the columns of a table.
type arrayFile struct {
	file   *file
	arrays []*array
}

// newArrayFile reads a lone array with one axis as the labels if it is
// metadata, and else as a single vector.
func newArrayFile(f *file, arrays []*array, h hints) (reader, error) {
	if len(arrays) == 1 {
		switch a := arrays[0]; {
		case a.unread != nil:
			return nil, a.unread
		case len(a.shape) == 0:
			return nil, refuse("the array is a single value, not a table")
		case h.metadata && a.width() == 1 && a.name == loneArray:
			a.name = "label"
		case len(a.shape) == 1 && a.scalar.numeric() && !h.bare && a.rows() > 0:
			a.shape, a.fortran = []int64{1, a.rows()}, false
		}
	}
	return &arrayFile{f, arrays}, nil
}

// loneArray names the array of a format that has no names.
const loneArray = "array"

func (f *arrayFile) fields() []field {
	fields := make([]field, len(f.arrays))
	for i, a := range f.arrays {
		fields[i] = field{name: a.name, unread: a.unread}
		if a.unread == nil && len(a.shape) > 0 && a.width() > 0 {
			list := a.width() > 1 || len(a.shape) > 1 && len(f.arrays) == 1 && a.name != "label"
			if fields[i] = a.scalar.field(a.name, list); list {
				fields[i].dims = int(a.width())
			}
		}
	}
	return fields
}

func (f *arrayFile) count(columns []column) (rows int64, err error) {
	if len(columns) == 0 {
		for _, a := range f.arrays {
			rows = max(rows, a.rows())
		}
		return rows, nil
	}
	first := f.arrays[columns[0].field]
	for _, c := range columns {
		if a := f.arrays[c.field]; a.rows() != first.rows() {
			return 0, refuse("the array %s has %d rows, but %s has %d", quote(a.name), a.rows(), quote(first.name), first.rows())
		}
	}
	return first.rows(), nil
}

func (f *arrayFile) open(columns []column) (cursor, error) {
	rows, err := f.count(columns)
	c := &arrayCursor{columns: columns, rows: rows}
	for i := 0; err == nil && i < len(columns); i++ {
		a := f.arrays[columns[i].field]
		if columns[i].vector && int64(columns[i].width) != a.width() && a.scalar.numeric() {
			return nil, refuse("its vectors have %d dimensions where the others have %d", a.width(), columns[i].width)
		}
		var read rowReader
		read, err = f.rowReader(a, len(columns))
		c.readers = append(c.readers, read)
	}
	return c, err
}

// A rowReader adds n rows of an array to c, starting at the given one.
type rowReader func(c *cells, row, n int64) error

func (f *arrayFile) rowReader(a *array, peers int) (_ rowReader, err error) {
	if a.fortran && a.width() > 1 && a.rows() > 1 {
		var source io.ReaderAt = f.file
		if a.entry != nil {
			source, err = a.entry.spool()
		}
		return (&transposer{array: a, source: io.NewSectionReader(source, a.off, a.size())}).read, err
	}
	var w *window
	start := a.off
	if a.entry != nil {
		w = a.entry.window(peers)
	} else {
		start = 0
		w, err = f.file.window(a.off, a.size(), peers)
	}
	return func(c *cells, row, n int64) error {
		if a.prefix > 0 {
			return a.readVecs(c, w, row, n)
		}
		return c.addFrom(w, start+row*a.rowSize(), a.rowSize(), a.scalar, int(n))
	}, err
}

type arrayCursor struct {
	columns   []column
	readers   []rowReader
	row, rows int64
}

func (c *arrayCursor) next(n int64, keep bool) (int64, error) {
	n = min(n, c.rows-c.row)
	for i := 0; keep && i < len(c.columns); i++ {
		if err := c.readers[i](c.columns[i].cells, c.row, n); err != nil {
			return 0, err
		}
	}
	c.row += n
	return n, nil
}
