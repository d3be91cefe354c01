package columnar

import "github.com/embaudit/embaudit/storage/table/internal/refusal"

// A Field describes a column of a file.
type Field struct {
	Name        string
	Kind        Kind
	List        bool           // a cell is a flat list, whose items can be read as text
	Bytes       bool           // its values may be text or not
	Dims        int            // of a vector, if the header tells
	FitsFloat32 bool           // float32 holds its numbers exactly
	Shape       string         // of a vector that is stored with several axes, in words
	Stacked     bool           // each of its vectors is an array of its own
	Classes     []string       // what its integers stand for
	Unread      *refusal.Error // why it cannot be read, if there is more to say than its kind

	Index    string    // its name in pandas, if it was a frame's only index and had one
	Computed *Computed // nil if the file stores its cells
}

// Computed gives the cells of a column that follow from a file's header or path.
type Computed struct {
	Cell func(row int64) string // rows count from 0 within the file
	Rows int64                  // that it was written for; -1 for any number
}

// Fits reports whether the field has a cell for each of a file's rows. Tools that
// filter a file, or divide it, copy its pandas metadata unchanged.
func (f Field) Fits(rows int64) bool {
	return f.Computed == nil || f.Computed.Rows < 0 || f.Computed.Rows == rows
}

// NestedLists is the Shape of vectors whose axes have no stated lengths.
const NestedLists = "lists of lists"

// A Kind is what a column holds in each row.
type Kind uint8

// The kinds.
const (
	KindOther Kind = iota // cannot be read
	KindNumber
	KindVector
	KindText
	KindBinary
)

// Scalar reports whether a cell is one value, which can be read as text.
func (k Kind) Scalar() bool { return k != KindOther && k != KindVector }

// NamesOf returns the names of fields.
func NamesOf(fields []Field) []string {
	names := make([]string, len(fields))
	for i, f := range fields {
		names[i] = f.Name
	}
	return names
}
