package table

import (
	"errors"
	"fmt"
	"strings"
	"unicode"

	"github.com/embaudit/embaudit/storage/table/internal/refusal"
)

// ErrChanged matches the error of a file that was replaced or removed after [Open].
var ErrChanged = errors.New("changed while it was being read")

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
		place = append(place, "column "+refusal.Quote(e.Column))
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

// refuse returns an Error about no row in particular.
func refuse(format string, args ...any) *Error {
	return &Error{Row: -1, Problem: fmt.Sprintf(format, args...)}
}

// errorOf returns the Error for a reader's refusal, as yet without a File.
func errorOf(r *refusal.Error) *Error {
	return &Error{Row: -1, Line: r.Line, Problem: r.Problem, Advice: r.Advice}
}

// damaged returns the Error for a file that makes no sense to its reader.
func damaged(cause error) *Error {
	return refuse("the file is damaged: %v", cause).advise("write or copy it again")
}

func (e *Error) in(file string) *Error       { e.File = file; return e }
func (e *Error) advise(advice string) *Error { e.Advice = advice; return e }
