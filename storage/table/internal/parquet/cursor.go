package parquet

import (
	"fmt"

	"github.com/embaudit/embaudit/storage/table/internal/columnar"
	"github.com/embaudit/embaudit/storage/table/internal/format"
	"github.com/embaudit/embaudit/storage/table/internal/input"
	"github.com/embaudit/embaudit/storage/table/internal/refusal"
)

// A parquetCursor moves through the row groups that have rows, one for each mark.
type parquetCursor struct {
	parquet *parquetFile
	file    *input.File
	span    format.Span
	group   int // the next to enter
	// Within the current group: the row at which it was entered, the next, and the end.
	first, row, rows int64
	preloaded        int // the groups before this one need no preloading
	spill            *columnar.Spill
	columns          []*parquetColumn
	density          *parquetColumn // of a Spark vector
}

func (p *parquetFile) Open(f *input.File, columns []format.Column, s format.Span) (format.Cursor, error) {
	c := &parquetCursor{parquet: p, file: f, span: s, group: max(s.BlockOf(s.From), 0), spill: columnar.NewSpill(f)}
	for _, wanted := range columns {
		leaf := p.leaves[wanted.Field]
		c.columns = append(c.columns, &parquetColumn{leaf: leaf, cells: wanted.Cells})
		if leaf.density != nil {
			c.density = &parquetColumn{leaf: *leaf.density, cells: &columnar.Cells{Request: columnar.Request{Name: wanted.Name, Form: columnar.AsFloat64, Width: 1}}}
			c.columns = append(c.columns, c.density)
		}
	}
	f.OnClose(c)
	return c, format.Pass(c, s.From-s.MarkOf(s.From).Row)
}

func (c *parquetCursor) Close() error {
	for _, column := range c.columns {
		column.pages.release()
	}
	return nil
}

func (c *parquetCursor) Next(n int64, keep bool) (int64, error) {
	if c.row == c.rows {
		if c.group == len(c.parquet.footer.RowGroups) {
			return 0, nil
		}
		index := c.group
		c.group++
		switch rows := c.parquet.footer.RowGroups[index].Rows; {
		case !keep && rows <= n:
			return rows, nil
		case !keep:
			return n, c.enter(index, n)
		}
		if err := c.enter(index, 0); err != nil {
			return 0, err
		}
	}
	n = min(n, c.rows-c.row)
	for _, column := range c.columns {
		var err error
		if !c.spill.Has(column.cells) {
			err = column.next(n, keep)
		} else if keep {
			err = c.spill.Read(column.cells, c.row-c.first, n)
		}
		if err != nil {
			return 0, column.named(err)
		}
	}
	c.row += n
	return n, c.checkDensity()
}

func (c *parquetColumn) named(err error) error {
	return fmt.Errorf("column %s: %w", refusal.Quote(c.cells.Name), err)
}

// enter puts the columns before a row of a group.
func (c *parquetCursor) enter(index int, row int64) error {
	group, m := c.parquet.footer.RowGroups[index], c.span.Marks[index]
	c.first, c.row, c.rows = row, row, min(group.Rows, c.span.To-m.Row)
	c.file.CloseWindows()
	c.spill.Reset()
	indexed := m.Step > 0 && c.rows-row < group.Rows
	selections, err := c.choose(group, indexed)
	if err == nil && (indexed || index >= c.preloaded) {
		err = c.preload(index, selections)
	}
	if err == nil {
		err = c.spillIfLarge(selections)
	}
	for i, column := range c.columns {
		if err == nil && !c.spill.Has(column.cells) {
			if err = c.start(column, selections[i], len(c.columns)-c.spill.Len()); err != nil {
				return column.named(err)
			}
		}
	}
	return err
}

// choose returns the bytes to read for each column.
func (c *parquetCursor) choose(group parquetRowGroup, indexed bool) ([]selection, error) {
	selections := make([]selection, len(c.columns))
	var indexes []input.Extent
	for i, column := range c.columns {
		chunk, err := c.parquet.chunk(group, column.leaf)
		if err != nil {
			return nil, err
		}
		selections[i] = selection{chunk: chunk, pages: input.Extent{Off: chunk.start(), Size: chunk.PackedSize}, last: group.Rows}
		if stored := group.Columns[column.leaf.index]; indexed {
			indexes = append(indexes, input.Extent{Off: stored.IndexOffset, Size: min(int64(stored.IndexSize), maxPreloadedChunk)})
		}
	}
	err := c.file.Preload(indexes)
	for i := 0; err == nil && i < len(indexes); i++ {
		column := c.columns[i]
		if selections[i], err = selectPages(c.file, group.Columns[column.leaf.index], group.Rows, c.row, c.rows); err != nil {
			err = column.named(err)
		}
	}
	return selections, err
}

// maxPreloadedChunk is the size above which a column is better streamed.
const maxPreloadedChunk = 2 << 20

// preload fetches the small columns of a group together, and those of the
// groups that follow while there is room.
func (c *parquetCursor) preload(index int, selections []selection) error {
	var extents []input.Extent
	room, largest := int64(input.PreloadBytes), int64(maxPreloadedChunk)
	if c.file.Sparse && c.file.Size > room { // a page or two of a column may do
		largest /= 8
	}
	add := func(e input.Extent) {
		if e.Size <= min(room, largest) {
			extents, room = append(extents, e), room-e.Size
		}
	}
	for _, s := range selections {
		add(s.dictionary)
		add(s.pages)
	}
	groups, each := c.parquet.footer.RowGroups, input.PreloadBytes-room
	for c.preloaded = index + 1; c.file.Remote && !c.file.Sparse && c.preloaded < len(groups) && room > 2*each; c.preloaded++ {
		if c.span.EndOf(c.preloaded) > c.span.To {
			break
		}
		for _, column := range c.columns {
			if chunk, err := c.parquet.chunk(groups[c.preloaded], column.leaf); err == nil {
				add(input.Extent{Off: chunk.start(), Size: chunk.PackedSize})
			}
		}
	}
	return c.file.Preload(extents)
}

// start puts a column before the current row.
func (c *parquetCursor) start(column *parquetColumn, s selection, peers int) error {
	pages, err := c.file.Window(s.pages.Off, s.pages.Size, peers)
	if err != nil {
		return err
	}
	column.start(s, pages, c.file.Sparse)
	if !s.indexed {
		pages.Expect(c.rows, s.last)
	} else if column.trailing = s.last - c.rows; s.dictionary.Size > 0 {
		dictionary, err := c.file.Window(s.dictionary.Off, s.dictionary.Size, peers)
		if err != nil {
			return err
		}
		if err := column.pages.readDictionary(dictionary); err != nil {
			return err
		}
	}
	return column.next(c.row-s.first, false)
}

func (c *parquetCursor) spillIfLarge(selections []selection) error {
	size := int64(0)
	for i, column := range c.columns {
		if columnar.Spillable(column.cells, column.leaf.scalar) {
			size += 2 * min(selections[i].chunk.Size, 2<<20)
		}
	}
	if !columnar.ShouldSpill(len(c.columns), size) {
		return nil
	}
	var decoder parquetColumn
	for i, column := range c.columns {
		if !columnar.Spillable(column.cells, column.leaf.scalar) {
			continue
		}
		decoder.leaf = column.leaf
		err := c.start(&decoder, selections[i], 1)
		if err == nil {
			err = c.spill.Add(column.cells, c.rows-c.row, len(c.columns), func(into *columnar.Cells, _, n int64) error {
				decoder.cells = into
				return decoder.next(n, true)
			})
		}
		if err != nil {
			return column.named(err)
		}
		c.file.CloseWindows()
	}
	return nil
}

// checkDensity refuses Spark's sparse vectors, whose values would pass for short dense ones.
func (c *parquetCursor) checkDensity() error {
	if c.density == nil {
		return nil
	}
	types := c.density.cells
	defer types.Reset()
	dense := len(types.Faults) // null vectors are bad rows, not sparse ones
	for _, t := range types.Float64s {
		dense += int(t)
	}
	if dense != types.Rows {
		return refusal.New("column %s holds sparse Spark vectors", refusal.Quote(types.Name)).Advise("convert it with pyspark.ml.functions.vector_to_array")
	}
	return nil
}
