package ipc

import (
	"fmt"
	"slices"
	"sort"

	"github.com/embaudit/embaudit/storage/table/internal/columnar"
	"github.com/embaudit/embaudit/storage/table/internal/format"
	"github.com/embaudit/embaudit/storage/table/internal/input"
	"github.com/embaudit/embaudit/storage/table/internal/refusal"
)

// An arrowCursor moves through record batches, and the dictionaries between them.
type arrowCursor struct {
	arrow   *arrowFile
	file    *input.File
	span    format.Span
	columns []format.Column

	batch        int                     // the next to enter, as an index of the marks
	pending      []format.DictionaryMark // not yet read
	dictionaries map[int64][]string

	arrays    []*arrowArray // of the current batch, one for each of columns; nil if spilled
	spill     *columnar.Spill
	row, rows int64
}

func (a *arrowFile) Open(f *input.File, columns []format.Column, s format.Span) (format.Cursor, error) {
	c := &arrowCursor{
		arrow: a, file: f, span: s, columns: columns, spill: columnar.NewSpill(f),
		batch: max(s.BlockOf(s.From), 0), pending: s.Dictionaries, dictionaries: map[int64][]string{},
	}
	return c, format.Pass(c, s.From-s.MarkOf(s.From).Row)
}

func (c *arrowCursor) Next(n int64, keep bool) (_ int64, err error) {
	if c.row == c.rows {
		if c.batch == len(c.span.Marks) {
			return 0, nil
		}
		index := c.batch
		c.batch++
		if c.row, c.rows = 0, c.span.EndOf(index)-c.span.Marks[index].Row; keep || c.rows > n {
			if err := c.enter(index); err != nil {
				return 0, err
			}
		}
	}
	n = min(n, c.rows-c.row)
	for i := 0; keep && i < len(c.columns); i++ {
		read := c.spill.Read
		if c.arrays[i] != nil {
			read = c.arrays[i].read
		}
		if err := read(c.columns[i].Cells, c.row, n); err != nil {
			return 0, fmt.Errorf("column %s: %w", refusal.Quote(c.columns[i].Name), err)
		}
	}
	c.row += n
	return n, nil
}

// preload fetches a small batch in one request, with those that follow it.
func (c *arrowCursor) preload(index int) error {
	marks := c.span.Marks
	endOf := func(i int) int64 {
		if i+1 < len(marks) {
			return marks[i+1].Byte
		}
		return c.file.Size
	}
	start, end := marks[index].Byte, marks[index].Byte
	if c.file.Sparse || marks[index].Row < c.span.From || c.file.InMemory(start, max(endOf(index)-start, 0)) != nil {
		return nil
	}
	for i := index; i < len(marks) && c.span.EndOf(i) <= c.span.To && endOf(i)-start <= input.PreloadBytes; i++ {
		end = endOf(i)
	}
	return c.file.Preload([]input.Extent{{Off: start, Size: end - start}})
}

func (c *arrowCursor) enter(index int) error {
	start := c.span.Marks[index]
	if err := c.preload(index); err != nil {
		return err
	}
	if err := c.readDictionaries(start.Row); err != nil {
		return err
	}
	batch, err := c.arrow.batch(c.file, start.Byte, c.arrow.root)
	if err != nil {
		return err
	}
	batch.wanted = min(c.span.To, start.Row+c.rows) - max(c.span.From, start.Row)
	c.spill.Reset()
	if batch.message.codec != nil && columnar.ShouldSpill(len(c.columns), 4*c.rows*int64(len(c.columns))) {
		for _, column := range c.columns {
			if t := c.arrow.types[column.Field]; t.dictionary != nil || !columnar.Spillable(column.Cells, t.scalar) {
				continue
			}
			array, err := c.array(batch, column)
			if err == nil {
				err = c.spill.Add(column.Cells, c.rows, len(c.columns), array.read)
			}
			if err != nil {
				return fmt.Errorf("column %s: %w", refusal.Quote(column.Name), err)
			}
			c.file.CloseWindows()
		}
	}
	batch.peers = 2 * (len(c.columns) - c.spill.Len())
	c.arrays = make([]*arrowArray, len(c.columns))
	for i, column := range c.columns {
		if c.spill.Has(column.Cells) {
			continue
		}
		if c.arrays[i], err = c.array(batch, column); err != nil {
			return fmt.Errorf("column %s: %w", refusal.Quote(column.Name), err)
		}
	}
	return nil
}

func (c *arrowCursor) array(batch *arrowBatch, column format.Column) (*arrowArray, error) {
	t := c.arrow.types[column.Field]
	array, err := batch.column(t)
	if err == nil {
		array.entries = c.dictionaries[t.dictionaryID]
	}
	return array, err
}

// readDictionaries reads the dictionaries that apply at a row, but none that a later one replaces.
func (c *arrowCursor) readDictionaries(row int64) error {
	n := sort.Search(len(c.pending), func(i int) bool { return c.pending[i].Row > row })
	replaced := map[int64]int{} // before this index
	for i, d := range c.pending[:n] {
		if !d.Delta {
			replaced[d.ID] = i
		}
	}
	for i, d := range c.pending[:n] {
		if i >= replaced[d.ID] {
			if err := c.readDictionary(d); err != nil {
				return err
			}
		}
	}
	c.pending = c.pending[n:]
	return nil
}

// readDictionary keeps the values of a DictionaryBatch as text, if a column needs them.
func (c *arrowCursor) readDictionary(d format.DictionaryMark) error {
	i := slices.IndexFunc(c.columns, func(column format.Column) bool {
		t := c.arrow.types[column.Field]
		return t.dictionary != nil && t.dictionaryID == d.ID
	})
	if i < 0 {
		return nil
	}
	t := c.arrow.types[c.columns[i].Field].dictionary
	batch, err := c.arrow.batch(c.file, d.Byte, []*arrowType{t})
	if err != nil {
		return err
	}
	array, err := batch.column(t)
	if err != nil {
		return err
	}
	var values columnar.Cells
	if d.Delta {
		values.Texts = c.dictionaries[d.ID]
	}
	err = array.read(&values, 0, batch.message.rows)
	c.dictionaries[d.ID] = values.Texts
	return err
}
