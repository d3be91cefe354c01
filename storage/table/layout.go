package table

import (
	"math"
	"sort"
)

// A layout is what a file's header tells of where its rows lie. It is found
// once, by Open, and travels with the table.
type layout struct {
	Rows  int64  // -1 if only a scan can tell
	Marks []mark // by ascending row, the first at row 0; none if the file is read only from its start

	// Of text whose rows are not counted:
	Estimate int64 // of Rows, at least 1
	Body     int64 // the file may be cut at any byte past this one; -1 if at none

	Dictionaries []dictionaryMark // of Arrow
}

// A mark is a row at which reading can start at no cost: the first of an array,
// a row group or a record batch. The rows up to the next mark are its block.
type mark struct {
	Row  int64
	Byte int64 // where the row lies, in Arrow and in text
	Line int64 // the lines before it, in text
	// Step is how many rows are worth reading from a start inside the block: 1 if
	// any row is as good as the first, and 0 if the rows before it must be read too.
	Step int64
}

// A dictionaryMark locates a dictionary that applies from Row on.
type dictionaryMark struct {
	Row, Byte, ID int64
	Delta         bool // it adds to the one before, and does not replace it
}

// blockOf returns the index of the last mark at or before row, or -1.
func (l *layout) blockOf(row int64) int {
	return sort.Search(len(l.Marks), func(i int) bool { return l.Marks[i].Row > row }) - 1
}

// markOf returns the last mark at or before row, or else the start of the file.
func (l *layout) markOf(row int64) mark {
	if i := l.blockOf(row); i >= 0 {
		return l.Marks[i]
	}
	return mark{}
}

// endOf returns the row after the last of a block.
func (l *layout) endOf(block int) int64 {
	if block+1 < len(l.Marks) {
		return l.Marks[block+1].Row
	}
	return l.Rows
}

// A span is the part of a file that a cursor will pass: rows From up to To, or
// if the layout has no count of rows, those that start in that range of bytes.
type span struct {
	*layout
	From, To int64 // To is toEnd for the end of the file
	Line     int64 // the lines before From, if that is in bytes
}

const toEnd = math.MaxInt64

func (s span) whole() bool { return s.From == 0 && s.To == toEnd }

// pass moves a cursor over n rows that its file is known to have.
func pass(c cursor, n int64) error {
	for n > 0 {
		passed, err := c.next(n, false)
		if err != nil {
			return err
		} else if passed == 0 {
			return errTruncated
		}
		n -= passed
	}
	return nil
}
