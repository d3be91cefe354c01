package parquet

import (
	"errors"
	"fmt"
	"sort"

	"github.com/embaudit/embaudit/storage/table/internal/format"
	"github.com/embaudit/embaudit/storage/table/internal/input"
)

// An offset index lists a column chunk's pages with their first rows. Where a
// file has one for every column in use, a row group can be entered in the middle.

// A selection is the bytes of a column chunk that cover some rows.
type selection struct {
	chunk       parquetChunk
	dictionary  input.Extent // if it lies apart from pages
	pages       input.Extent
	first, last int64 // the rows that the pages hold, up to but not including last
	indexed     bool  // pages is a part of the chunk
}

// step returns [format.Mark.Step] for a row group. Each start inside it reads, for each
// column, the index, the dictionary and about one page that another split reads too.
func (p *parquetFile) step(group parquetRowGroup, columns []format.Column) int64 {
	const entrySize = 12 // about, in an index
	var wasted, total int64
	for _, c := range columns {
		for _, leaf := range p.leaves[c.Field].withDensity() {
			if leaf.index >= len(group.Columns) {
				return 0
			}
			stored := group.Columns[leaf.index]
			if stored.IndexSize <= 0 || stored.IndexOffset <= 0 {
				return 0
			}
			chunk, pages := stored.Chunk, max(int64(stored.IndexSize)/entrySize, 1)
			wasted += int64(stored.IndexSize) + chunk.DataOffset - chunk.start() + chunk.PackedSize/pages
			total += chunk.PackedSize
		}
	}
	if wasted <= 0 || wasted >= total/format.StepsPerWaste {
		return 0
	}
	return max(input.Scale(group.Rows, format.StepsPerWaste*wasted, total), 2)
}

func (l parquetLeaf) withDensity() []parquetLeaf {
	if l.density == nil {
		return []parquetLeaf{l}
	}
	return []parquetLeaf{l, *l.density}
}

var errIndex = errors.New("its offset index does not fit its pages")

// selectPages returns the pages of a chunk that hold rows from up to to.
func selectPages(f *input.File, stored parquetStoredChunk, rows, from, to int64) (selection, error) {
	encoded, err := f.Bytes(stored.IndexOffset, int64(stored.IndexSize))
	if err != nil {
		return selection{}, err
	}
	var index offsetIndex
	if _, err := decodeThrift(encoded, &index); err != nil {
		return selection{}, fmt.Errorf("its offset index cannot be read: %v", err) //nolint:errorlint // its EOF is not the file's
	}
	chunk := stored.Chunk
	pages := append(index.Pages, pageLocation{Offset: chunk.start() + chunk.PackedSize, FirstRow: rows}) //nolint:gocritic // the index is ours
	if pages[0].FirstRow != 0 || pages[0].Offset < chunk.start() {
		return selection{}, errIndex
	}
	for i, page := range pages[1:] {
		if page.Offset <= pages[i].Offset || page.FirstRow < pages[i].FirstRow {
			return selection{}, errIndex
		}
	}
	first := pages[sort.Search(len(pages), func(i int) bool { return pages[i].FirstRow > from })-1]
	last := pages[sort.Search(len(pages), func(i int) bool { return pages[i].FirstRow >= to })]
	return selection{
		chunk: chunk, dictionary: input.Extent{Off: chunk.start(), Size: pages[0].Offset - chunk.start()},
		pages: input.Extent{Off: first.Offset, Size: last.Offset - first.Offset}, first: first.FirstRow, last: last.FirstRow, indexed: true,
	}, nil
}
