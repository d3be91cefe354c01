package table

import (
	"errors"
	"strings"

	"github.com/embaudit/embaudit/storage/table/internal/format"
	"github.com/embaudit/embaudit/storage/table/internal/refusal"
)

// CSV overrides what is detected of delimited text. What is left out is detected.
type CSV struct {
	// Delimiter is one character, or comma, semicolon, tab, pipe, space or none.
	Delimiter string
	// Header says whether a line names the columns.
	Header *bool
	// Decimal is the mark within numbers: "." or point, "," or comma.
	Decimal string
}

var decimals = map[string]byte{"point": '.', ".": '.', "comma": ',', ",": ','}

func (c CSV) hints() (format.CSV, *Error) {
	h := format.CSV{Delimiter: format.Delimiters[c.Delimiter], Decimal: decimals[c.Decimal], Settable: true}
	if len(c.Delimiter) == 1 && !strings.ContainsAny(c.Delimiter, `"`+digits) {
		h.Delimiter = c.Delimiter[0]
	}
	if c.Header != nil {
		h.Header, h.NoHeader = *c.Header, !*c.Header
	}
	switch {
	case c.Delimiter != "" && h.Delimiter == 0:
		return h, refusal.New("data.csv.delimiter cannot be %s", refusal.Quote(c.Delimiter)).
			Advise("give one ASCII character other than a digit or a quote, or comma, semicolon, tab, pipe, space or none")
	case c.Decimal != "" && h.Decimal == 0:
		return h, refusal.New("data.csv.decimal cannot be %s", refusal.Quote(c.Decimal)).Advise("give point or comma")
	}
	return h, nil
}

// withGuesses adds to an error about a file's columns how that file was read.
func (t *Table) withGuesses(err error) error {
	bad, ok := errors.AsType[*Error](err)
	for _, s := range t.sources() {
		if ok && bad.File == s.first && s.guesses != "" {
			return bad.Advise(strings.TrimPrefix(bad.Advice+"; "+s.guesses, "; "))
		}
	}
	return err
}
