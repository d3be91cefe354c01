package table

import "fmt"

// A parquetCursor moves through the row groups that have rows, one for each mark.
type parquetCursor struct {
	parquet *parquetFile
	file    *file
	span    span
	group   int // the next to enter
	// Within the current group: the row at which it was entered, the next, and the end.
	first, row, rows int64
	preloaded        int // the groups before this one need no preloading
	spill            spill
	columns          []*parquetColumn
	density          *parquetColumn // of a Spark vector
}

func (p *parquetFile) open(f *file, columns []column, s span) (cursor, error) {
	c := &parquetCursor{parquet: p, file: f, span: s, group: max(s.blockOf(s.From), 0), spill: spill{file: f}}
	for _, wanted := range columns {
		leaf := p.leaves[wanted.field]
		c.columns = append(c.columns, &parquetColumn{leaf: leaf, cells: wanted.cells})
		if leaf.density != nil {
			c.density = &parquetColumn{leaf: *leaf.density, cells: &cells{request: request{name: wanted.name, form: asFloat64, width: 1}}}
			c.columns = append(c.columns, c.density)
		}
	}
	return c, pass(c, s.From-s.markOf(s.From).Row)
}

func (c *parquetCursor) next(n int64, keep bool) (int64, error) {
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
		if !c.spill.has(column.cells) {
			err = column.next(n, keep)
		} else if keep {
			err = c.spill.read(column.cells, c.row-c.first, n)
		}
		if err != nil {
			return 0, column.named(err)
		}
	}
	c.row += n
	return n, c.checkDensity()
}

func (c *parquetColumn) named(err error) error {
	return fmt.Errorf("column %s: %w", quote(c.cells.name), err)
}

// enter puts the columns before a row of a group.
func (c *parquetCursor) enter(index int, row int64) error {
	group, m := c.parquet.footer.RowGroups[index], c.span.Marks[index]
	c.first, c.row, c.rows = row, row, min(group.Rows, c.span.To-m.Row)
	c.file.closeWindows()
	c.spill.reset()
	indexed := m.Step > 0 && c.rows-row < group.Rows
	selections, err := c.choose(group, indexed)
	if err == nil && (indexed || index >= c.preloaded) {
		err = c.preload(index, selections)
	}
	if err == nil {
		err = c.spillIfLarge(selections)
	}
	for i, column := range c.columns {
		if err == nil && !c.spill.has(column.cells) {
			if err = c.start(column, selections[i], len(c.columns)-len(c.spill.columns)); err != nil {
				return column.named(err)
			}
		}
	}
	return err
}

// choose returns the bytes to read for each column.
func (c *parquetCursor) choose(group parquetRowGroup, indexed bool) ([]selection, error) {
	selections := make([]selection, len(c.columns))
	var indexes []extent
	for i, column := range c.columns {
		chunk, err := c.parquet.chunk(group, column.leaf)
		if err != nil {
			return nil, err
		}
		selections[i] = selection{chunk: chunk, pages: extent{chunk.start(), chunk.PackedSize}, last: group.Rows}
		if stored := group.Columns[column.leaf.index]; indexed {
			indexes = append(indexes, extent{stored.IndexOffset, min(int64(stored.IndexSize), maxPreloadedChunk)})
		}
	}
	err := c.file.preload(indexes)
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
	var extents []extent
	room := int64(preloadBytes)
	add := func(e extent) {
		if e.size <= min(room, maxPreloadedChunk) {
			extents, room = append(extents, e), room-e.size
		}
	}
	for _, s := range selections {
		add(s.dictionary)
		add(s.pages)
	}
	groups, each := c.parquet.footer.RowGroups, preloadBytes-room
	for c.preloaded = index + 1; c.file.remote && !c.file.sparse && c.preloaded < len(groups) && room > 2*each; c.preloaded++ {
		if c.span.endOf(c.preloaded) > c.span.To {
			break
		}
		for _, column := range c.columns {
			if chunk, err := c.parquet.chunk(groups[c.preloaded], column.leaf); err == nil {
				add(extent{chunk.start(), chunk.PackedSize})
			}
		}
	}
	return c.file.preload(extents)
}

// start puts a column before the current row.
func (c *parquetCursor) start(column *parquetColumn, s selection, peers int) error {
	pages, err := c.file.window(s.pages.off, s.pages.size, peers)
	if err != nil {
		return err
	}
	column.start(s, pages, c.file.sparse)
	if !s.indexed {
		pages.expect(c.rows, s.last)
	} else if column.trailing = s.last - c.rows; s.dictionary.size > 0 {
		dictionary, err := c.file.window(s.dictionary.off, s.dictionary.size, peers)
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
		if spillable(column.cells, column.leaf.scalar) {
			size += 2 * min(selections[i].chunk.Size, 2<<20)
		}
	}
	if !shouldSpill(len(c.columns), size) {
		return nil
	}
	var decoder parquetColumn
	for i, column := range c.columns {
		if !spillable(column.cells, column.leaf.scalar) {
			continue
		}
		decoder.leaf = column.leaf
		err := c.start(&decoder, selections[i], 1)
		if err == nil {
			err = c.spill.add(column.cells, c.rows-c.row, len(c.columns), func(into *cells, _, n int64) error {
				decoder.cells = into
				return decoder.next(n, true)
			})
		}
		if err != nil {
			return column.named(err)
		}
		c.file.closeWindows()
	}
	return nil
}

// checkDensity refuses Spark's sparse vectors, whose values would pass for short dense ones.
func (c *parquetCursor) checkDensity() error {
	if c.density == nil {
		return nil
	}
	types := c.density.cells
	defer types.reset()
	dense := len(types.faults) // null vectors are bad rows, not sparse ones
	for _, t := range types.float64s {
		dense += int(t)
	}
	if dense != types.rows {
		return refuse("column %s holds sparse Spark vectors", quote(types.name)).advise("convert it with pyspark.ml.functions.vector_to_array")
	}
	return nil
}
