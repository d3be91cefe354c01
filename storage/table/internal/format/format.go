package format

import (
	"errors"
	"path"
	"strings"

	"github.com/embaudit/embaudit/storage/table/internal/columnar"
	"github.com/embaudit/embaudit/storage/table/internal/input"
)

// A Format is a way to store a table in a file.
type Format struct {
	Extensions []string
	Magic      []string // a file starts with one of these, if there are any
	Tail       string   // a file ends with this, if its header is at its end
	Text       bool
	Open       func(*input.File, Hints) (Reader, error) // reads the header
}

// A Reader is the parsed header of one file. Its errors, and those of its
// cursors, need no file name. One that is not a [refusal.Error] means that the
// file is damaged, unless the file says that a read has failed.
type Reader interface {
	// Fields describes the file's columns. Those that are computed come last,
	// and are never passed to Layout or Open.
	Fields() []columnar.Field
	// Layout tells where the rows of the given columns lie.
	Layout(f *input.File, columns []Column) (Layout, error)
	// Open returns a cursor before the first row of a span. Many may be open at once.
	Open(f *input.File, columns []Column, s Span) (Cursor, error)
}

// A Pager is a reader that must hold whole pages, whose size the file's writer chose.
type Pager interface {
	// Held returns about the most memory that a cursor takes for a column, or 0 if that is only a few megabytes.
	Held(f *input.File, c Column) int64
}

// A Cursor moves forward through the rows of a file.
type Cursor interface {
	// Next passes at most n rows and returns how many: 0 only at the end. With
	// keep, it adds them to the cells of its columns.
	Next(n int64, keep bool) (int64, error)
}

// A LineCursor is a cursor in text.
type LineCursor interface {
	Cursor
	// Line returns the line on which row i of those last passed starts.
	Line(i int) int64
	// Mark returns the byte and line of its place, and whether reading can start there.
	Mark() (_ Mark, seekable bool)
}

// A SummingCursor passes a part of what a checksum covers. A wrong total is [ErrChecksum].
type SummingCursor interface {
	// Sum returns its share, at the end of its span. Those of a sound file XOR to 0.
	Sum() uint32
}

// A Column is a field to read, and where its values go.
type Column struct {
	Field int
	*columnar.Cells
}

// Hints help formats that do not describe themselves.
type Hints struct {
	Names    []string // of the columns that may be asked for
	Vector   string   // the name or pattern given for the vectors
	Metadata bool     // the file describes the rows of another
	NoVector bool     // no vectors are wanted
	Alone    bool     // the file is the whole table
	CSV      CSV
}

var (
	// ErrCut is the error of a cursor whose span of bytes ends inside a row.
	ErrCut = errors.New("the file was cut inside a quoted cell")
	// ErrChecksum is the error of an array that has changed since it was archived.
	ErrChecksum = errors.New("an array does not match its checksum")
)

// Extension returns the lower-case extension of name, looking past ".gz".
func Extension(name string) string {
	return path.Ext(strings.TrimSuffix(strings.ToLower(name), ".gz"))
}
