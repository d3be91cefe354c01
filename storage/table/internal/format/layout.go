package format

import (
	"math"
	"sort"

	"github.com/embaudit/embaudit/storage/table/internal/refusal"
)

// A Layout is what a file's header tells of where its rows lie. It is found
// once, by Open, and travels with the table.
type Layout struct {
	Rows  int64  // -1 if only a scan can tell
	Marks []Mark // by ascending row, the first at row 0; none if the file is read only from its start

	// Of text whose rows are not counted:
	Estimate int64 // of Rows, at least 1
	Body     int64 // the file may be cut at any byte past this one; -1 if at none

	Dictionaries []DictionaryMark // of Arrow
}

// A Mark is a row at which reading can start at no cost: the first of an array,
// a row group or a record batch. The rows up to the next mark are its block.
type Mark struct {
	Row  int64
	Byte int64 // where the row lies, in Arrow and in text
	Line int64 // the lines before it, in text
	// Step is how many rows are worth reading from a start inside the block: 1 if
	// any row is as good as the first, and 0 if the rows before it must be read too.
	Step int64
}

// A DictionaryMark locates a dictionary that applies from Row on.
type DictionaryMark struct {
	Row, Byte, ID int64
	Delta         bool // it adds to the one before, and does not replace it
}

// BlockOf returns the index of the last mark at or before row, or -1.
func (l *Layout) BlockOf(row int64) int {
	return sort.Search(len(l.Marks), func(i int) bool { return l.Marks[i].Row > row }) - 1
}

// MarkOf returns the last mark at or before row, or else the start of the file.
func (l *Layout) MarkOf(row int64) Mark {
	if i := l.BlockOf(row); i >= 0 {
		return l.Marks[i]
	}
	return Mark{}
}

// EndOf returns the row after the last of a block.
func (l *Layout) EndOf(block int) int64 {
	if block+1 < len(l.Marks) {
		return l.Marks[block+1].Row
	}
	return l.Rows
}

// A Span is the part of a file that a cursor will pass: rows From up to To, or
// if the layout has no count of rows, those that start in that range of bytes.
type Span struct {
	*Layout
	From, To int64 // To is ToEnd for the end of the file
	Line     int64 // the lines before From, if that is in bytes
}

// ToEnd is the To of a span that ends with its file.
const ToEnd = math.MaxInt64

// Whole reports whether s is all of its file.
func (s Span) Whole() bool { return s.From == 0 && s.To == ToEnd }

// Pass moves a cursor over n rows that its file is known to have.
func Pass(c Cursor, n int64) error {
	for n > 0 {
		passed, err := c.Next(n, false)
		if err != nil {
			return err
		} else if passed == 0 {
			return refusal.ErrTruncated
		}
		n -= passed
	}
	return nil
}

// StepsPerWaste is how many bytes a split should use for each that it reads only to find its start.
const StepsPerWaste = 8
