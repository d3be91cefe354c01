package table

import (
	"errors"
	"fmt"
	"math"
	"slices"
)

// A parquetFile is read a page at a time, with parquet-go's Thrift, codecs and
// bit unpacking. Its page reader is not used: it sizes buffers by what a damaged
// page claims, and running out of memory is not a panic that can be recovered.
type parquetFile struct {
	size    int64
	footer  parquetFooter // less its empty row groups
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
	p := &parquetFile{size: f.size}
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
	p.footer.RowGroups = slices.DeleteFunc(p.footer.RowGroups, func(group parquetRowGroup) bool { return group.Rows == 0 })
	p.footer.Metadata = nil
	return p, nil
}

func (p *parquetFile) fields() []field { return p.columns }

func (p *parquetFile) layout(_ *file, columns []column) (l layout, err error) {
	for _, group := range p.footer.RowGroups {
		for _, c := range columns {
			if _, err := p.chunk(group, p.leaves[c.field]); err != nil {
				return l, fmt.Errorf("column %s: %w", quote(c.name), err)
			}
		}
		l.Marks, l.Rows = append(l.Marks, mark{Row: l.Rows, Step: p.step(group, columns)}), l.Rows+group.Rows
	}
	return l, nil
}

// chunk returns a leaf's share of a row group, if the file can hold it.
func (p *parquetFile) chunk(group parquetRowGroup, leaf parquetLeaf) (parquetChunk, error) {
	if leaf.index >= len(group.Columns) {
		return parquetChunk{}, errors.New("a row group lacks it")
	}
	chunk := group.Columns[leaf.index].Chunk
	switch {
	case chunk.start() < 0 || chunk.PackedSize < 0 || chunk.PackedSize > p.size-chunk.start():
		return chunk, fmt.Errorf("its footer claims %d bytes at %d, in a file of %d", chunk.PackedSize, chunk.start(), p.size)
	case chunk.Values < group.Rows || leaf.maxRepetition == 0 && chunk.Values != group.Rows:
		return chunk, fmt.Errorf("its footer claims %d values for %d rows", chunk.Values, group.Rows)
	}
	return chunk, nil
}
