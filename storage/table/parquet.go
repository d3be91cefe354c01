package table

import (
	"errors"
	"fmt"
	"math"
)

// A parquetFile is read a page at a time, with parquet-go's Thrift, codecs and
// bit unpacking. Its page reader is not used: it sizes buffers by what a damaged
// page claims, and running out of memory is not a panic that can be recovered.
type parquetFile struct {
	file    *file
	footer  parquetFooter
	columns []field
	leaves  []parquetLeaf // one for each of columns
}

func openParquet(f *file, _ hints) (reader, error) {
	const tailSize = 8
	tail, err := f.bytes(f.size-tailSize, tailSize)
	if err != nil {
		return nil, err
	}
	switch string(tail[4:]) {
	case "PAR1":
	case "PARE":
		return nil, refuse("the Parquet file is encrypted").advise("save a decrypted copy")
	default:
		return nil, refuse("the file is truncated, or is not Parquet: it has no footer").advise("write or copy it again")
	}
	size := int64(le.Uint32(tail))
	encoded, err := f.bytes(f.size-tailSize-size, size)
	if err != nil {
		return nil, err
	}
	p := &parquetFile{file: f}
	if _, err := decodeThrift(encoded, &p.footer); err != nil {
		return nil, fmt.Errorf("its footer: %w", err)
	}
	if err := p.readSchema(); err != nil {
		return nil, err
	}
	rows := int64(0)
	for _, group := range p.footer.RowGroups {
		if group.Rows < 0 || group.Rows > math.MaxInt64-rows {
			return nil, fmt.Errorf("a row group claims %d rows", group.Rows)
		}
		rows += group.Rows
	}
	if rows != p.footer.Rows {
		return nil, fmt.Errorf("its footer claims %d rows, and its row groups %d", p.footer.Rows, rows)
	}
	return p, nil
}

func (p *parquetFile) fields() []field { return p.columns }

func (p *parquetFile) count(columns []column) (int64, error) {
	for _, group := range p.footer.RowGroups {
		for _, c := range columns {
			if _, err := p.chunk(group, p.leaves[c.field]); err != nil && group.Rows > 0 {
				return 0, fmt.Errorf("column %s: %w", quote(c.name), err)
			}
		}
	}
	return p.footer.Rows, nil
}

// chunk returns a leaf's share of a row group, if the file can hold it.
func (p *parquetFile) chunk(group parquetRowGroup, leaf parquetLeaf) (parquetChunk, error) {
	if leaf.index >= len(group.Columns) {
		return parquetChunk{}, errors.New("a row group lacks it")
	}
	chunk := group.Columns[leaf.index].Chunk
	switch {
	case !p.file.holds(chunk.start(), chunk.PackedSize):
		return chunk, fmt.Errorf("its footer claims %d bytes at %d, in a file of %d", chunk.PackedSize, chunk.start(), p.file.size)
	case chunk.Values < group.Rows || leaf.maxRepetition == 0 && chunk.Values != group.Rows:
		return chunk, fmt.Errorf("its footer claims %d values for %d rows", chunk.Values, group.Rows)
	}
	return chunk, nil
}

func (p *parquetFile) open(columns []column) (cursor, error) {
	c := &parquetCursor{parquet: p, groups: p.footer.RowGroups, spill: spill{file: p.file}}
	for _, wanted := range columns {
		leaf := p.leaves[wanted.field]
		c.columns = append(c.columns, &parquetColumn{leaf: leaf, cells: wanted.cells})
		if leaf.density != nil {
			c.density = &parquetColumn{leaf: *leaf.density, cells: &cells{request: request{name: wanted.name, form: asFloat64, width: 1}}}
			c.columns = append(c.columns, c.density)
		}
	}
	return c, nil
}

type parquetCursor struct {
	parquet   *parquetFile
	groups    []parquetRowGroup // those not yet entered
	row, rows int64             // within the current group
	spill     spill
	columns   []*parquetColumn
	density   *parquetColumn // of a Spark vector
}

func (c *parquetCursor) next(n int64, keep bool) (int64, error) {
	for c.row == c.rows {
		if len(c.groups) == 0 {
			return 0, nil
		}
		group := c.groups[0]
		c.groups = c.groups[1:]
		if group.Rows == 0 {
			continue
		}
		if !keep && group.Rows <= n {
			return group.Rows, nil
		}
		if err := c.enter(group); err != nil {
			return 0, err
		}
	}
	n = min(n, c.rows-c.row)
	for _, column := range c.columns {
		var err error
		if !c.spill.has(column.cells) {
			err = column.next(n, keep)
		} else if keep {
			err = c.spill.read(column.cells, c.row, n)
		}
		if err != nil {
			return 0, fmt.Errorf("column %s: %w", quote(column.cells.name), err)
		}
	}
	c.row += n
	return n, c.checkDensity()
}

func (c *parquetCursor) enter(group parquetRowGroup) error {
	c.row, c.rows = 0, group.Rows
	c.parquet.file.closeWindows()
	c.spill.reset()
	if err := c.spillIfLarge(group); err != nil {
		return err
	}
	for _, column := range c.columns {
		if !c.spill.has(column.cells) {
			if err := c.start(column, group, len(c.columns)-len(c.spill.columns)); err != nil {
				return err
			}
		}
	}
	return nil
}

func (c *parquetCursor) start(column *parquetColumn, group parquetRowGroup, peers int) error {
	chunk, err := c.parquet.chunk(group, column.leaf)
	if err != nil {
		return err
	}
	w, err := c.parquet.file.window(chunk.start(), chunk.PackedSize, peers)
	if err == nil {
		column.start(chunk, group.Rows, w)
	}
	return err
}

func (c *parquetCursor) spillIfLarge(group parquetRowGroup) error {
	size := int64(0)
	for _, column := range c.columns {
		if chunk, err := c.parquet.chunk(group, column.leaf); err == nil && spillable(column.cells, column.leaf.scalar) {
			size += 2 * min(chunk.Size, 2<<20)
		}
	}
	if !shouldSpill(len(c.columns), size) {
		return nil
	}
	var decoder parquetColumn
	for _, column := range c.columns {
		if !spillable(column.cells, column.leaf.scalar) {
			continue
		}
		decoder.leaf = column.leaf
		err := c.start(&decoder, group, 1)
		if err == nil {
			err = c.spill.add(column.cells, group.Rows, len(c.columns), func(into *cells, _, n int64) error {
				decoder.cells = into
				return decoder.next(n, true)
			})
		}
		if err != nil {
			return fmt.Errorf("column %s: %w", quote(column.cells.name), err)
		}
		c.parquet.file.closeWindows()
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
