package table

import (
	"bytes"
	"slices"

	"github.com/embaudit/embaudit/storage/table/internal/format"
	"github.com/embaudit/embaudit/storage/table/internal/input"
	"github.com/embaudit/embaudit/storage/table/internal/ipc"
	"github.com/embaudit/embaudit/storage/table/internal/numpy"
	"github.com/embaudit/embaudit/storage/table/internal/parquet"
	"github.com/embaudit/embaudit/storage/table/internal/refusal"
	"github.com/embaudit/embaudit/storage/table/internal/text"
)

var formats = []*format.Format{parquet.Format, ipc.Format, numpy.NPY, numpy.NPZ, numpy.Safetensors, numpy.Vecs, text.JSONLines, text.CSV}

// formatNamed returns the format that a file's name suggests, or nil.
func formatNamed(name string) *format.Format {
	ext := format.Extension(name)
	for _, known := range formats {
		if slices.Contains(known.Extensions, ext) {
			return known
		}
	}
	return nil
}

// openReader reads the header of f. Its first bytes count for more than its name.
func openReader(f *input.File, h format.Hints) (format.Reader, error) {
	named := formatNamed(f.Location)
	if named != nil && named.Tail != "" && f.Size > 32 {
		// Its header is at its end, and to read its start too would double the requests.
		size := int64(len(named.Tail))
		if tail, err := f.Bytes(f.Size-size, size); err != nil {
			return nil, err
		} else if string(tail) == named.Tail {
			return named.Open(f, h)
		}
	}
	ahead := int64(4 << 10)
	if f.Remote && (named == nil || named.Text) {
		ahead = text.HeadSize // so that one request serves the sample too
	}
	head, err := f.BytesAhead(0, min(f.Size, 32), ahead+f.HeaderSize)
	if err != nil {
		return nil, err
	}
	binary := named != nil && !named.Text
	if binary && f.Size == 0 {
		return nil, refusal.New("the file is empty").Advise("write or copy it again")
	}
	if binary && named.Magic == nil && !bytes.HasPrefix(head, []byte(lfsMagic)) {
		return named.Open(f, h) // it starts with a length, which may look like any magic
	}
	for _, known := range formats {
		for _, magic := range known.Magic {
			if bytes.HasPrefix(head, []byte(magic)) {
				return known.Open(f, h)
			}
		}
	}
	if refused := foreignFile(f.Location, head); refused != nil {
		return nil, refused
	}
	switch {
	case binary && bytes.HasPrefix(head, []byte(text.GzipMagic)):
		return nil, refusal.New("the file is gzipped, which only text formats may be").Advise("decompress it")
	case binary:
		return named.Open(f, h)
	}
	return text.CSV.Open(f, h)
}
