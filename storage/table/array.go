package table

import (
	"fmt"
	"io"
	"slices"

	"golang.org/x/sync/errgroup"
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
		r := arrayReader{array: f.arrays[columns[i].field]}
		if columns[i].vector && int64(columns[i].width) != r.width() && r.scalar.numeric() {
			return nil, refuse("its vectors have %d dimensions where the others have %d", r.width(), columns[i].width)
		}
		r.bytes, err = f.rowBytes(r.array, len(columns))
		c.readers = append(c.readers, r)
	}
	return c, err
}

// rowBytes returns a function that reads n bytes at off of a, in the order of its rows.
func (f *arrayFile) rowBytes(a *array, peers int) (func(off, n int64) ([]byte, error), error) {
	if a.fortran && a.width() > 1 && a.rows() > 1 {
		t := &transposer{array: a, source: io.NewSectionReader(f.file, a.off, a.size())}
		if a.entry != nil {
			spool, err := a.entry.spool()
			if err != nil {
				return nil, err
			}
			t.source = io.NewSectionReader(spool, a.off, a.size())
		}
		return t.at, nil
	}
	if a.entry == nil {
		w, err := f.file.window(a.off, a.size(), peers)
		return w.at, err
	}
	w := a.entry.window(peers)
	return func(off, n int64) ([]byte, error) { return w.at(a.off+off, n) }, nil
}

type arrayReader struct {
	*array
	bytes func(off, n int64) ([]byte, error)
}

type arrayCursor struct {
	columns   []column
	readers   []arrayReader
	row, rows int64
}

func (c *arrayCursor) next(n int64, keep bool) (int64, error) {
	n = min(n, c.rows-c.row)
	for i := 0; keep && i < len(c.columns); i++ {
		if err := c.readers[i].read(c.columns[i].cells, c.row, c.row+n); err != nil {
			return 0, err
		}
	}
	c.row += n
	return n, nil
}

func (r arrayReader) read(c *cells, from, to int64) error {
	size := r.rowSize()
	for row, step := from, max(128<<10/size, 1); row < to; row += step {
		n := min(step, to-row)
		raw, err := r.bytes(row*size, n*size)
		if err != nil {
			return err
		}
		if r.prefix == 0 {
			c.addRows(raw, r.scalar, int(n))
			continue
		}
		for i := range n {
			record := raw[i*size:][:size]
			// Rows are found by their size, so none after this one can be trusted.
			if length := int64(le.Uint32(record)); length != r.width() {
				return refuse("vector %d of the file has length %d where the first has %d", row+i, length, r.width())
			}
			c.addRows(record[r.prefix:], r.scalar, 1)
		}
	}
	return nil
}

// A transposer reads an array in Fortran order by rows, a block of them at a time.
type transposer struct {
	*array
	source       io.ReaderAt
	first, count int64  // the rows in block
	block        []byte // column after column
	out          []byte
}

func (t *transposer) at(off, n int64) ([]byte, error) {
	size, width := int64(t.scalar.size), t.width()
	row, rows := off/t.rowSize(), n/t.rowSize()
	if row < t.first || row+rows > t.first+t.count {
		if err := t.load(row, rows); err != nil {
			return nil, err
		}
	}
	t.out = resize(t.out, int(n))
	for j := range width {
		from, to := t.block[(j*t.count+row-t.first)*size:][:rows*size], t.out[j*size:]
		if size == 4 {
			for i := range rows {
				*(*[4]byte)(to[i*width*4:]) = [4]byte(from[i*4:])
			}
			continue
		}
		for i := range rows {
			copy(to[i*width*size:][:size], from[i*size:])
		}
	}
	return t.out, nil
}

func (t *transposer) load(row, atLeast int64) error {
	size := int64(t.scalar.size)
	t.first, t.count = row, min(max(16<<20/t.rowSize()|1, atLeast), t.rows()-row) // odd, to spread over cache sets
	t.block = resize(t.block, int(t.count*t.rowSize()))
	var reads errgroup.Group
	reads.SetLimit(16)
	for j := range t.width() {
		reads.Go(func() error {
			_, err := t.source.ReadAt(t.block[j*t.count*size:][:t.count*size], (t.stored(j)*t.rows()+row)*size)
			return err
		})
	}
	return reads.Wait()
}

// stored returns where element j of a row, counted in C order, is in Fortran order.
func (t *transposer) stored(j int64) (position int64) {
	for _, n := range slices.Backward(t.shape[1:]) {
		position, j = position*n+j%n, j/n
	}
	return position
}
