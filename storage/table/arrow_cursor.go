package table

import (
	"fmt"
	"slices"
	"sort"
)

// An arrowCursor moves through record batches, and the dictionaries between them.
type arrowCursor struct {
	arrow   *arrowFile
	file    *file
	span    span
	columns []column

	batch        int              // the next to enter, as an index of the marks
	pending      []dictionaryMark // not yet read
	dictionaries map[int64][]string

	arrays    []*arrowArray // of the current batch, one for each of columns; nil if spilled
	spill     spill
	row, rows int64
}

func (a *arrowFile) open(f *file, columns []column, s span) (cursor, error) {
	c := &arrowCursor{
		arrow: a, file: f, span: s, columns: columns, spill: spill{file: f},
		batch: max(s.blockOf(s.From), 0), pending: s.Dictionaries, dictionaries: map[int64][]string{},
	}
	return c, pass(c, s.From-s.markOf(s.From).Row)
}

func (c *arrowCursor) next(n int64, keep bool) (_ int64, err error) {
	if c.row == c.rows {
		if c.batch == len(c.span.Marks) {
			return 0, nil
		}
		index := c.batch
		c.batch++
		if c.row, c.rows = 0, c.span.endOf(index)-c.span.Marks[index].Row; keep || c.rows > n {
			if err := c.enter(index); err != nil {
				return 0, err
			}
		}
	}
	n = min(n, c.rows-c.row)
	for i := 0; keep && i < len(c.columns); i++ {
		read := c.spill.read
		if c.arrays[i] != nil {
			read = c.arrays[i].read
		}
		if err := read(c.columns[i].cells, c.row, n); err != nil {
			return 0, fmt.Errorf("column %s: %w", quote(c.columns[i].name), err)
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
		return c.file.size
	}
	start, end := marks[index].Byte, marks[index].Byte
	if c.file.sparse || marks[index].Row < c.span.From || c.file.inMemory(start, max(endOf(index)-start, 0)) != nil {
		return nil
	}
	for i := index; i < len(marks) && c.span.endOf(i) <= c.span.To && endOf(i)-start <= preloadBytes; i++ {
		end = endOf(i)
	}
	return c.file.preload([]extent{{start, end - start}})
}

func (c *arrowCursor) enter(index int) error {
	start := c.span.Marks[index]
	if err := c.preload(index); err != nil {
		return err
	}
	if err := c.readDictionaries(start.Row); err != nil {
		return err
	}
	m, err := c.arrow.message(c.file, start.Byte)
	if err != nil {
		return err
	}
	batch, err := newArrowBatch(c.file, m, m.header, c.arrow.root)
	if err != nil {
		return err
	}
	batch.wanted, batch.rows = min(c.span.To, start.Row+c.rows)-max(c.span.From, start.Row), c.rows
	c.spill.reset()
	if batch.codec != nil && shouldSpill(len(c.columns), 4*c.rows*int64(len(c.columns))) {
		for _, column := range c.columns {
			if t := c.arrow.types[column.field]; t.dictionary != nil || !spillable(column.cells, t.scalar) {
				continue
			}
			array, err := c.array(batch, column)
			if err == nil {
				err = c.spill.add(column.cells, c.rows, len(c.columns), array.read)
			}
			if err != nil {
				return fmt.Errorf("column %s: %w", quote(column.name), err)
			}
			c.file.closeWindows()
		}
	}
	batch.peers = 2 * (len(c.columns) - len(c.spill.columns))
	c.arrays = make([]*arrowArray, len(c.columns))
	for i, column := range c.columns {
		if c.spill.has(column.cells) {
			continue
		}
		if c.arrays[i], err = c.array(batch, column); err != nil {
			return fmt.Errorf("column %s: %w", quote(column.name), err)
		}
	}
	return nil
}

func (c *arrowCursor) array(batch *arrowBatch, column column) (*arrowArray, error) {
	t := c.arrow.types[column.field]
	array, err := batch.column(t, c.rows)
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
func (c *arrowCursor) readDictionary(d dictionaryMark) error {
	i := slices.IndexFunc(c.columns, func(column column) bool {
		t := c.arrow.types[column.field]
		return t.dictionary != nil && t.dictionaryID == d.ID
	})
	if i < 0 {
		return nil
	}
	t := c.arrow.types[c.columns[i].field].dictionary
	m, err := c.arrow.message(c.file, d.Byte)
	if err != nil {
		return err
	}
	records := m.header.child(1)
	rows, err := batchLength(records)
	if err != nil {
		return err
	}
	batch, err := newArrowBatch(c.file, m, records, []*arrowType{t})
	if err != nil {
		return err
	}
	array, err := batch.column(t, rows)
	if err != nil {
		return err
	}
	var values cells
	if d.Delta {
		values.texts = c.dictionaries[d.ID]
	}
	err = array.read(&values, 0, rows)
	c.dictionaries[d.ID] = values.texts
	return err
}
