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
	c := &parquetCursor{parquet: p, groups: p.footer.RowGroups}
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
	parquet *parquetFile
	groups  []parquetRowGroup // those not yet entered
	left    int64             // rows of the current group
	columns []*parquetColumn
	density *parquetColumn // of a Spark vector
}

func (c *parquetCursor) next(n int64, keep bool) (int64, error) {
	for c.left == 0 {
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
	n = min(n, c.left)
	c.left -= n
	for _, column := range c.columns {
		err := column.next(n, keep)
		if err == nil && c.left == 0 && !column.exhausted() {
			err = errors.New("it has more values than its row group has rows")
		}
		if err != nil {
			return 0, fmt.Errorf("column %s: %w", quote(column.cells.name), err)
		}
	}
	return n, c.checkDensity()
}

func (c *parquetCursor) enter(group parquetRowGroup) error {
	c.parquet.file.closeWindows()
	c.left = group.Rows
	for _, column := range c.columns {
		chunk, err := c.parquet.chunk(group, column.leaf)
		if err != nil {
			return err
		}
		w, err := c.parquet.file.window(chunk.start(), chunk.PackedSize, len(c.columns))
		if err != nil {
			return err
		}
		column.start(chunk, w)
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
