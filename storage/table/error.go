package table

import (
	"fmt"
	"strconv"
	"strings"
	"unicode"
)

// The limits lie far above real use. They keep a damaged file, or one that is
// not a table at all, from exhausting memory.
const (
	maxDims      = 1 << 16   // numbers in a vector
	maxColumns   = 1 << 17   // columns in a file
	maxNames     = 1 << 20   // lines in a list of names
	maxLine      = 64 << 20  // bytes in a line or record of text
	maxHeader    = 256 << 20 // bytes in the header or footer of a binary file
	maxPage      = 1 << 30   // bytes in a Parquet page or a binary cell
	maxNesting   = 32        // levels in a schema
	maxMagnitude = 1e15      // squared distances stay finite in float32
)

// An Error is a fault of the input. Reading the same files again meets it again.
type Error struct {
	File    string
	Row     int64  // the input's row, counted from 0 across its files; -1 if none
	Column  string // "" if none
	Problem string
	Advice  string // what to do about it; may be empty

	FileRow int64 // Row, counted within File
	Line    int64 // of a text file, counted from 1; 0 if unknown
}

func (e *Error) Error() string {
	var place []string
	if e.Row >= 0 {
		row := fmt.Sprintf("row %d", e.Row)
		if e.Line == 0 && e.FileRow != e.Row && e.FileRow >= 0 {
			row += fmt.Sprintf(" (row %d of this file)", e.FileRow)
		}
		place = append(place, row)
	}
	if e.Line > 0 {
		place = append(place, fmt.Sprintf("line %d", e.Line))
	}
	if e.Column != "" {
		place = append(place, "column "+quote(e.Column))
	}
	message := e.File + ": "
	if place != nil {
		message += strings.Join(place, ", ") + ": "
	}
	message += e.Problem
	if e.Advice != "" {
		message += "; " + e.Advice
	}
	return strings.Map(func(r rune) rune {
		if unicode.IsControl(r) {
			return unicode.ReplacementChar
		}
		return r
	}, message)
}

// refuse returns an Error about no row in particular. Readers leave its File
// to [file.blame].
func refuse(format string, args ...any) *Error {
	return &Error{Row: -1, Problem: fmt.Sprintf(format, args...)}
}

// damaged returns the Error for a file that makes no sense to its reader.
func damaged(cause error) *Error {
	return refuse("the file is damaged: %v", cause).advise("write or copy it again")
}

func (e *Error) in(file string) *Error       { e.File = file; return e }
func (e *Error) onLine(line int64) *Error    { e.Line = line; return e }
func (e *Error) advise(advice string) *Error { e.Advice = advice; return e }

// quote makes a user's text safe and short enough for a message.
func quote[S string | []byte](text S) string {
	const most = 60
	if len(text) > most {
		return strconv.Quote(strings.ToValidUTF8(string(text[:most]), "")) + "..."
	}
	return strconv.Quote(string(text))
}

// quoteAll lists the first few of names for a message.
func quoteAll(names []string) string {
	const most = 12
	var quoted []string
	for _, name := range names[:min(len(names), most)] {
		quoted = append(quoted, quote(name))
	}
	list := strings.Join(quoted, ", ")
	if len(names) > most {
		list += fmt.Sprintf(" and %d more", len(names)-most)
	}
	return list
}
