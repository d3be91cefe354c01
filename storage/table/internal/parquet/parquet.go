package parquet

import (
	"encoding/binary"
	"errors"
	"fmt"
	"math"
	"slices"

	"github.com/embaudit/embaudit/storage/table/internal/columnar"
	"github.com/embaudit/embaudit/storage/table/internal/format"
	"github.com/embaudit/embaudit/storage/table/internal/input"
	"github.com/embaudit/embaudit/storage/table/internal/refusal"
)

// Format is Parquet.
var Format = &format.Format{
	Extensions: []string{".parquet", ".parq", ".pq"},
	Magic:      []string{"PAR1\x15", "PARE"},
	Tail:       "PAR1",
	Open:       openParquet,
}

var le = binary.LittleEndian

// A parquetFile is read a page at a time, with parquet-go's Thrift, codecs and
// bit unpacking. Its page reader is not used: it sizes buffers by what a damaged
// page claims, and running out of memory is not a panic that can be recovered.
type parquetFile struct {
	size    int64
	footer  parquetFooter // less its empty row groups
	columns []columnar.Field
	leaves  []parquetLeaf // one for each of the columns that are stored
}

func openParquet(f *input.File, _ format.Hints) (format.Reader, error) {
	const tailSize = 8
	tail, err := f.Bytes(f.Size-tailSize, tailSize)
	if err != nil {
		return nil, err
	}
	switch string(tail[4:]) {
	case "PAR1":
	case "PARE":
		return nil, refusal.New("the Parquet file is encrypted").Advise("save a decrypted copy")
	default:
		return nil, refusal.New("the file is truncated, or is not Parquet: it has no footer").Advise("write or copy it again")
	}
	size := int64(le.Uint32(tail))
	encoded, err := f.Bytes(f.Size-tailSize-size, size)
	if err != nil {
		return nil, err
	}
	p := &parquetFile{size: f.Size}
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

func (p *parquetFile) Fields() []columnar.Field { return p.columns }

func (p *parquetFile) Layout(_ *input.File, columns []format.Column) (l format.Layout, err error) {
	for _, group := range p.footer.RowGroups {
		for _, c := range columns {
			if _, err := p.chunk(group, p.leaves[c.Field]); err != nil {
				return l, fmt.Errorf("column %s: %w", refusal.Quote(c.Name), err)
			}
		}
		l.Marks, l.Rows = append(l.Marks, format.Mark{Row: l.Rows, Step: p.step(group, columns)}), l.Rows+group.Rows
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
