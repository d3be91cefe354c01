package text

import (
	"cmp"
	"fmt"
	"strconv"
	"strings"

	"github.com/embaudit/embaudit/storage/table/internal/columnar"
	"github.com/embaudit/embaudit/storage/table/internal/format"
	"github.com/embaudit/embaudit/storage/table/internal/refusal"
)

// hint formats the part of a message that names the data.csv settings, if they apply to the file.
func (d *dialect) hint(message string, args ...any) string {
	if !d.settable {
		return ""
	}
	return fmt.Sprintf(message, args...)
}

func (d *dialect) delimiterName() string {
	for name, c := range format.Delimiters {
		if c == cmp.Or(d.delimiter, '\n') {
			return name
		}
	}
	return string(rune(d.delimiter))
}

func headerIs(present bool) string {
	return refusal.Set("data.csv.header", strconv.FormatBool(present))
}

func decimalIs(comma bool) string {
	if comma {
		return refusal.Set("data.csv.decimal", "comma")
	}
	return refusal.Set("data.csv.decimal", "point")
}

func (d *dialect) guesses() string {
	return d.hint("if the file was misread, change one of the settings that it was read with: %s %s %s",
		refusal.Set("data.csv.delimiter", d.delimiterName()), headerIs(d.hasHeader), decimalIs(d.decimalComma))
}

// decimalHint names the other decimal mark, if a bad cell would be good with it.
func (d *dialect) decimalHint(cell string, vector bool) string {
	_, problem := columnar.ParseCell(cell, !d.decimalComma)
	if vector && !d.decimalComma && columnar.WithPoints(cell, true) != cell {
		problem = columnar.ParseVector(columnar.WithPoints(cell, true), func(float64) {})
	}
	if problem != "" || !strings.ContainsAny(cell, ".,") {
		return ""
	}
	return d.hint(" (if its mark is the decimal one, pass %s)", decimalIs(!d.decimalComma))
}
