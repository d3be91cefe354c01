package table

import (
	"fmt"
	"slices"
)

// An arrowCursor moves through record batches, and the dictionaries between them.
type arrowCursor struct {
	arrow        *arrowFile
	columns      []column
	message      func() (arrowMessage, error)
	dictionaries map[int64][]string

	arrays    []*arrowArray // of the current batch, one for each of columns; nil if spilled
	spill     spill
	row, rows int64
}

func (c *arrowCursor) next(n int64, keep bool) (_ int64, err error) {
	for c.row == c.rows {
		m, err := c.message()
		switch {
		case err != nil || m.kind == 0:
			return 0, err
		case m.kind == messageDictionary:
			err = c.readDictionary(m)
		default:
			if c.rows, err = batchLength(m.header); err == nil && c.rows > 0 && (keep || c.rows > n) {
				err = c.enter(m)
			}
			c.row = 0
		}
		if err != nil {
			return 0, err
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

func (c *arrowCursor) enter(m arrowMessage) error {
	batch, err := newArrowBatch(c.arrow.file, m, m.header, c.arrow.root)
	if err != nil {
		return err
	}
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
			c.arrow.file.closeWindows()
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

// readDictionary keeps the values of a DictionaryBatch as text, if a column needs them.
func (c *arrowCursor) readDictionary(m arrowMessage) error {
	id, records, isDelta := m.header.int(0, 8), m.header.child(1), m.header.int(2, 1) != 0
	i := slices.IndexFunc(c.columns, func(column column) bool {
		t := c.arrow.types[column.field]
		return t.dictionary != nil && t.dictionaryID == id
	})
	if i < 0 {
		return nil
	}
	t := c.arrow.types[c.columns[i].field].dictionary
	rows, err := batchLength(records)
	if err != nil {
		return err
	}
	batch, err := newArrowBatch(c.arrow.file, m, records, []*arrowType{t})
	if err != nil {
		return err
	}
	array, err := batch.column(t, rows)
	if err != nil {
		return err
	}
	var values cells
	if isDelta {
		values.texts = c.dictionaries[id]
	}
	err = array.read(&values, 0, rows)
	c.dictionaries[id] = values.texts
	return err
}
