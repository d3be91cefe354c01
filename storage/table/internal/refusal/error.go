package refusal

import (
	"fmt"
	"strings"
	"unicode"
)

// An Error is a fault of the input. Reading the same files again meets it again.
type Error struct {
	File    string // a reader leaves it to the table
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
		place = append(place, "column "+Quote(e.Column))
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

// New returns an Error about no row in particular, whose Problem is formatted as by [fmt.Sprintf].
func New(format string, args ...any) *Error {
	return &Error{Row: -1, Problem: fmt.Sprintf(format, args...)}
}

// In sets the file, and returns e.
func (e *Error) In(file string) *Error { e.File = file; return e }

// OnLine sets the line, and returns e.
func (e *Error) OnLine(line int64) *Error { e.Line = line; return e }

// Advise sets the advice, and returns e.
func (e *Error) Advise(advice string) *Error { e.Advice = advice; return e }
