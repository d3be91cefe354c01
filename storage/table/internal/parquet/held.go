package parquet

import (
	"io"

	spec "github.com/parquet-go/parquet-go/format"

	"github.com/embaudit/embaudit/storage/table/internal/format"
	"github.com/embaudit/embaudit/storage/table/internal/input"
)

// usualHeld is more than a column takes if its pages are of the usual megabyte.
const usualHeld = 6 << 20

// Held goes by the page headers of the column's largest chunk. The footer does not tell how large pages
// are: pyarrow ends one only after 1,024 values, however long those are. Damage is left for a scan to find.
func (p *parquetFile) Held(f *input.File, c format.Column) int64 {
	r := pageReader{leaf: p.leaves[c.Field]}
	for _, group := range p.footer.RowGroups {
		if chunk, err := p.chunk(group, r.leaf); err == nil && chunk.Size > r.chunk.Size {
			r.chunk = chunk
		}
	}
	isList := r.leaf.maxRepetition > 0
	if r.chunk.Size < usualHeld/2 || r.leaf.scalar.Size > 0 && !isList {
		return 0
	}
	headers := 4096
	if f.Remote { // each is a request
		headers = 3
	}
	r.window, r.left = input.WindowOn(io.NewSectionReader(f, r.chunk.start(), r.chunk.PackedSize), 512), r.chunk.Values
	var dictionary, packedDictionary, page int64
	for ; headers > 0 && r.left > 0; headers-- {
		h, err := r.header()
		if err != nil {
			break
		}
		packed, levels := int64(h.PackedSize), int64(h.levels())
		if r.off, r.left = r.off+packed, r.left-levels; r.chunk.Codec == spec.Uncompressed {
			packed = 0
		}
		if h.Type == spec.DictionaryPage {
			dictionary, packedDictionary = int64(h.Size), packed
		} else {
			page = max(page, packed+int64(h.Size)+levels*int64(2+r.leaf.scalar.Size)/2)
		}
	}
	if isList && page > usualHeld { // the next is decoded ahead
		page *= 2
	}
	if held := (dictionary + max(packedDictionary, page)) * 9 / 8; held > usualHeld {
		return held
	}
	return 0
}
