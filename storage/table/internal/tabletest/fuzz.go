package tabletest

import (
	"bytes"
	"context"
	"errors"
	"io"
	"slices"
	"strings"
	"testing"

	"github.com/embaudit/embaudit/internal/testenv"
	"github.com/embaudit/embaudit/storage/table/internal/columnar"
	"github.com/embaudit/embaudit/storage/table/internal/format"
	"github.com/embaudit/embaudit/storage/table/internal/input"
	"github.com/embaudit/embaudit/storage/table/internal/refusal"
)

// FuzzFormat gives any bytes to one format's reader, with nothing to recover its
// panics. It reads every column, and then reads again from the middle.
func FuzzFormat(f *testing.F, known *format.Format, name string, seeds ...string) {
	for _, seed := range seeds {
		if _, err := OpenBytes(known, name, []byte(seed)); err != nil {
			f.Fatalf("the seed %.40q is refused: %v", seed, err)
		}
		f.Add([]byte(seed))
	}
	f.Fuzz(func(t *testing.T, data []byte) {
		defer testenv.LimitAllocation(t, len(data))()
		file, err := OpenBytes(known, name, data)
		var whole []Cell
		if err == nil {
			whole, err = file.Read(0, format.ToEnd)
		}
		switch {
		case err != nil:
		case file.Rows > 1:
			_, err = file.Read(file.Rows/2, max(file.Rows-1, 2))
		case file.Rows < 0 && file.Body >= 0 && len(whole) < file.mostRows():
			err = checkCut(t, file, whole, (file.Body+int64(len(data)))/2+1)
		}
		if err != nil && strings.Contains(err.Error(), "runtime error") { // from a goroutine of the reader's own
			t.Error(err)
		}
	})
}

// checkCut checks that text has the same rows when it is read in two parts.
func checkCut(t *testing.T, file *MemoryFile, whole []Cell, at int64) error {
	if at >= int64(len(file.data)) {
		return nil
	}
	first, err := file.Read(0, at)
	if errors.Is(err, format.ErrCut) {
		return nil
	}
	rest, restErr := file.Read(at, format.ToEnd)
	if Same(t, "the error in two parts", errors.Join(err, restErr), nil); !t.Failed() {
		Same(t, "the rows in two parts", slices.Concat(first, rest), slices.Concat(whole))
	}
	return nil
}

// A MemoryFile is a file that is read by its format alone, without a table.
type MemoryFile struct {
	format.Layout
	Columns []format.Column // all that can be read, up to a few
	reader  format.Reader
	name    string
	data    []byte
}

// A Cell is a value as text, as numbers, or bad.
type Cell struct {
	Text    string
	Numbers []float64
	Bad     bool
}

type content struct{ *bytes.Reader }

func (content) Close() error { return nil }

func (c content) Section(off, n int64) io.ReadCloser {
	return io.NopCloser(io.NewSectionReader(c, off, n))
}

// OpenBytes reads a header. A vector that has no stated width gets that of the first that has any.
func OpenBytes(known *format.Format, name string, data []byte) (m *MemoryFile, err error) {
	m = &MemoryFile{name: name, data: data}
	f := m.open()
	defer f.Close()
	if m.reader, err = known.Open(f, format.Hints{Names: []string{"id", "label"}, Alone: true, CSV: format.CSV{Settable: true}}); err != nil {
		return nil, err
	}
	for i, field := range m.reader.Fields() {
		r := columnar.Request{Name: field.Name, Width: 1}
		switch {
		case field.Kind == columnar.KindOther || field.Computed != nil || field.Dims > refusal.MaxDims || len(m.Columns) == 16:
			continue
		case field.Kind == columnar.KindVector:
			r.Form, r.Vector, r.Width = columnar.AsFloat64, true, field.Dims
		case field.Kind == columnar.KindNumber && field.Name != "id":
			r.Form = columnar.AsFloat64
		}
		m.Columns = append(m.Columns, format.Column{Field: i, Cells: &columnar.Cells{Request: r}})
	}
	if m.Layout, err = m.reader.Layout(f, m.Columns); err != nil || !slices.ContainsFunc(m.Columns, func(c format.Column) bool { return c.Width == 0 }) {
		return m, err
	}
	_, err = m.Read(0, format.ToEnd)
	for _, c := range m.Columns {
		if i := slices.IndexFunc(c.Faults, func(f columnar.Fault) bool { return f.Length > 0 }); c.Width == 0 && i >= 0 {
			c.Width = min(c.Faults[i].Length, refusal.MaxDims)
		}
	}
	return m, err
}

func (m *MemoryFile) open() *input.File {
	return input.New(context.Background(), content{bytes.NewReader(m.data)}, m.name)
}

// mostRows keeps a read short, since a few bytes can validly stand for millions of null rows.
func (m *MemoryFile) mostRows() int {
	width := 1
	for _, c := range m.Columns {
		width += c.Width
	}
	return min(1<<18/width+1, 1000)
}

// Read returns the cells of a span, row after row. It enters a block by its index wherever there may be one.
func (m *MemoryFile) Read(from, to int64) (cells []Cell, err error) {
	if m.Rows == 0 || from > int64(m.mostRows()) && m.Rows > 0 {
		return nil, nil
	}
	f, layout := m.open(), m.Layout
	defer f.Close()
	layout.Marks = slices.Clone(layout.Marks)
	for i := range layout.Marks {
		layout.Marks[i].Step = 1
	}
	for _, c := range m.Columns {
		c.Reset()
	}
	cursor, err := m.reader.Open(f, m.Columns, format.Span{Layout: &layout, From: from, To: to})
	rows, wanted := int64(0), int64(m.mostRows())
	if m.Rows > 0 {
		wanted = min(wanted, min(to, m.Rows)-from)
	}
	for passed := int64(1); err == nil && passed > 0 && rows < wanted; rows += passed {
		passed, err = cursor.Next(min(wanted-rows, 7+rows), true)
	}
	if err != nil {
		return nil, err
	}
	cells = make([]Cell, int(rows)*len(m.Columns))
	for j, c := range m.Columns {
		if c.Rows != int(rows) || len(c.Texts)+len(c.Float64s) != c.Rows*c.Width {
			panic("the column " + c.Name + " is out of step")
		}
		c.CheckRange(0)
		for i := range c.Rows {
			if cell := &cells[i*len(m.Columns)+j]; c.Form == columnar.AsText {
				cell.Text = c.Texts[i]
			} else {
				cell.Numbers = slices.Clone(c.Float64s[i*c.Width:][:c.Width])
			}
		}
		for _, fault := range c.Faults {
			cells[fault.Index*len(m.Columns)+j] = Cell{Bad: true}
		}
	}
	return cells, nil
}
