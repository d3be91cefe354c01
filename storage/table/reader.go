package table

import (
	"bytes"
	"path"
	"slices"
	"strings"
)

// A reader is the parsed header of one file of some format. Its errors need no
// file name, and a plain error means that the file is damaged: [file.blame]
// tells those from failed reads.
type reader interface {
	fields() []field
	// layout tells where the rows of the given columns lie.
	layout(f *file, columns []column) (layout, error)
	// open returns a cursor before the first row of a span. Many may be open at once.
	open(f *file, columns []column, s span) (cursor, error)
}

// A cursor moves forward through the rows of a file.
type cursor interface {
	// next passes at most n rows and returns how many: 0 only at the end. With
	// keep, it adds them to the cells of its columns.
	next(n int64, keep bool) (int64, error)
}

// A lineCursor is a cursor in text.
type lineCursor interface {
	cursor
	// line returns the line on which row i of those last passed starts.
	line(i int) int64
	// mark returns the byte and line of its place, and whether reading can start there.
	mark() (_ mark, seekable bool)
}

// A summingCursor passes a part of what a checksum covers.
type summingCursor interface {
	// sum returns its share, at the end of its span. Those of a sound file XOR to 0.
	sum() uint32
}

// A column is a field to read, and where its values go.
type column struct {
	field int
	*cells
}

// A field describes a column of a file.
type field struct {
	name    string
	kind    kind
	dims    int      // of a vector, if the header tells
	single  bool     // float32 holds its numbers exactly
	classes []string // what its integers stand for
	unread  *Error   // why it cannot be read, if there is more to say than its kind
}

type kind uint8

const (
	kindOther kind = iota // cannot be read
	kindNumber
	kindVector
	kindText
	kindBinary
)

// hints help formats that do not describe themselves.
type hints struct {
	Names    []string // of the columns that may be asked for
	Metadata bool     // the file describes the rows of another
	Bare     bool     // no vectors are wanted
}

type fileFormat struct {
	name       string
	extensions []string
	magic      []string // a file starts with one of these, if there are any
	tail       string   // a file ends with this
	text       bool
	open       func(*file, hints) (reader, error)
}

var formats = []fileFormat{
	{name: "Parquet", extensions: []string{".parquet", ".parq", ".pq"}, magic: []string{"PAR1\x15", "PARE"}, tail: "PAR1", open: openParquet},
	{name: "Arrow", extensions: []string{".arrow", ".arrows", ".feather", ".ipc"}, magic: []string{arrowMagic + "\x00", "\xff\xff\xff\xff"}, open: openArrow},
	{name: "NumPy", extensions: []string{".npy"}, magic: []string{npyMagic}, open: openNPY},
	{name: "NumPy archive", extensions: []string{".npz"}, magic: []string{"PK\x03\x04"}, open: openNPZ},
	{name: "safetensors", extensions: []string{".safetensors"}, open: openSafetensors},
	{name: "fvecs", extensions: []string{".fvecs", ".ivecs", ".bvecs"}, open: openVecs},
	{name: "JSON Lines", extensions: []string{".jsonl", ".ndjson"}, text: true, open: openText},
	{name: "CSV", extensions: []string{".csv", ".tsv", ".tab"}, text: true, open: openText},
}

// strangers are files that people may hope to be read, by their first bytes.
var strangers = []struct{ magic, what, advice string }{
	{"version https://git-lfs", "a Git LFS pointer, not the data", "fetch it with `git lfs pull`"},
	{"\x89HDF", "an HDF5 file", "save the array with numpy.save"},
	{"\x80\x02", "a Python pickle", "save the array with numpy.save"},
	{"\x80\x03", "a Python pickle", "save the array with numpy.save"},
	{"\x80\x04", "a Python pickle", "save the array with numpy.save"},
	{"\x80\x05", "a Python pickle", "save the array with numpy.save"},
	{"FEA1", "a Feather file of version 1", "save it as version 2 or as Parquet"},
	{"\x28\xb5\x2f\xfd", "compressed with zstd", "decompress it, or use gzip"},
	{"\xfd7zXZ", "compressed with xz", "decompress it, or use gzip"},
	{"BZh91AY", "compressed with bzip2", "decompress it, or use gzip"},
	{"\xd0\xcf\x11\xe0", "an Excel workbook", "save it as CSV"},
}

// extension returns the lower-case extension of name, looking past ".gz".
func extension(name string) string {
	return path.Ext(strings.TrimSuffix(strings.ToLower(name), ".gz"))
}

// formatNamed returns the format that a file's name suggests, or nil.
func formatNamed(name string) *fileFormat {
	ext := extension(name)
	for i, format := range formats {
		if slices.Contains(format.extensions, ext) {
			return &formats[i]
		}
	}
	return nil
}

// openReader reads the header of f. Its first bytes count for more than its name.
func openReader(f *file, h hints) (reader, error) {
	named := formatNamed(f.location)
	if named != nil && named.tail != "" && f.size > 32 {
		// Its header is at its end, and to read its start too would double the requests.
		size := int64(len(named.tail))
		if tail, err := f.bytes(f.size-size, size); err != nil {
			return nil, err
		} else if string(tail) == named.tail {
			return named.open(f, h)
		}
	}
	head, err := f.bytes(0, min(f.size, 32))
	if err != nil {
		return nil, err
	}
	binary := named != nil && !named.text
	if binary && f.size == 0 {
		return nil, refuse("the file is empty").advise("write or copy it again")
	}
	if binary && named.magic == nil && !bytes.HasPrefix(head, []byte(strangers[0].magic)) {
		return named.open(f, h) // it starts with a length, which may look like any magic
	}
	for _, format := range formats {
		for _, magic := range format.magic {
			if bytes.HasPrefix(head, []byte(magic)) {
				return format.open(f, h)
			}
		}
	}
	for _, s := range strangers {
		if bytes.HasPrefix(head, []byte(s.magic)) {
			return nil, refuse("the file is %s", s.what).advise(s.advice)
		}
	}
	switch {
	case binary && bytes.HasPrefix(head, []byte(gzipMagic)):
		return nil, refuse("the file is gzipped, which only text formats may be").advise("decompress it")
	case binary:
		return named.open(f, h)
	}
	return openText(f, h)
}
