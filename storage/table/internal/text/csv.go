package text

import (
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/embaudit/embaudit/storage/table/internal/columnar"
	"github.com/embaudit/embaudit/storage/table/internal/format"
	"github.com/embaudit/embaudit/storage/table/internal/refusal"
)

// records splits lines into cells. encoding/csv cannot do this job: it either
// refuses the bare quotes that pandas accepts and the projector writes, or lets
// one of them swallow the rows that follow.
type records struct {
	lines     *lines
	delimiter byte // ' ' for any run of spaces; 0 if a line is one cell
	cells     []string
	line      int64 // on which the last record starts
}

// next returns the next record that is not a blank line, or io.EOF. The slice
// is valid until the next call.
func (r *records) next() (_ []string, err error) {
	line := ""
	for strings.Trim(line, " ") == "" || r.delimiter != '\t' && isBlank(line) {
		if line, err = r.lines.next(); err != nil {
			return nil, err
		}
	}
	r.line, r.cells = r.lines.number, r.cells[:0]
	if r.delimiter == ' ' {
		for cell := range strings.FieldsSeq(line) {
			// R puts names in quotes, while a lone quote is a word in GloVe.
			if last := len(cell) - 1; last > 1 && cell[0] == '"' && cell[last] == '"' {
				cell = cell[1:last]
			}
			r.cells = append(r.cells, cell)
		}
		return r.cells, nil
	}
	for more := true; more; {
		if len(r.cells) == refusal.MaxColumns {
			return nil, refusal.TooManyColumns().OnLine(r.line)
		}
		cell, quoted := "", false
		if start := strings.TrimLeft(line, " "); strings.HasPrefix(start, `"`) {
			var rest string
			if cell, rest, quoted, err = r.unquote(start[1:]); err != nil {
				return nil, err
			} else if quoted {
				line, more = rest[min(1, len(rest)):], rest != ""
			}
		}
		if !quoted {
			cell, more = line, false
			if end := strings.IndexByte(line, r.delimiter); end >= 0 {
				cell, line, more = line[:end], line[end+1:], true
			}
		}
		r.cells = append(r.cells, cell)
	}
	return r.cells, nil
}

// unquote reads a cell from just after its opening quote, over as many lines as
// it takes. A cell that merely starts with a quotation is not quoted.
func (r *records) unquote(line string) (cell, rest string, quoted bool, err error) {
	var text strings.Builder
	for {
		before, after, found := strings.Cut(line, `"`)
		switch rest = strings.TrimLeft(after, " "); {
		case !found:
			text.WriteString(line + "\n")
			if r.lines.atLimit() {
				return "", "", false, format.ErrCut
			}
			if line, err = r.lines.next(); errors.Is(err, io.EOF) || text.Len() > refusal.MaxLine {
				return "", "", false, r.strayQuote()
			} else if err != nil {
				return "", "", false, err
			}
		case strings.HasPrefix(after, `"`):
			text.WriteString(line[:len(before)+1])
			line = after[1:]
		case rest == "" || rest[0] == r.delimiter:
			if text.Len() > 0 {
				before = text.String() + before
			}
			return before, rest, true, nil
		case r.lines.number == r.line:
			return "", "", false, nil
		default:
			return "", "", false, r.strayQuote()
		}
	}
}

func (r *records) strayQuote() error {
	return refusal.New("a quote opens a cell and is never closed, or the file is truncated").OnLine(r.line).
		Advise(`put quotes around such a cell, and write "" for a quote within it`)
}

func openCSV(sample []string, whole bool, ext string, h format.Hints) (*textFile, error) {
	d, err := sniff(sample, whole, ext, h)
	if err != nil {
		return nil, err
	}
	rows := func(l *lines, atStart bool, columns []format.Column) func(bool) (int64, error) {
		d := *d
		if !atStart {
			d.firstLine = 0
		}
		r := &records{lines: l, delimiter: d.delimiter}
		return func(keep bool) (int64, error) {
			record, isTotal, err := d.next(r)
			switch {
			case err != nil || !keep:
			case isTotal:
				failRow(columns, "the last row looks like a spreadsheet's totals, not like data")
			default:
				d.add(columns, record)
			}
			return r.line, err
		}
	}
	t := &textFile{columns: d.fields, empty: d.empty, rows: rows, headLines: d.firstLine - 1, guesses: d.guesses()}
	if spansLines(sample, d.delimiter) {
		t.headLines = -1
	}
	return t, nil
}

// spansLines reports whether a quoted cell in the sample runs past the end of a line.
func spansLines(sample []string, delimiter byte) bool {
	return slices.ContainsFunc(sample, func(line string) bool {
		if !strings.Contains(line, `"`) {
			return false
		}
		_, err := (&records{lines: &lines{queue: []string{line}}, delimiter: delimiter}).next()
		return err != nil
	})
}

// next returns the next row. Spreadsheets end in empty ones, or in one of totals.
func (d *dialect) next(r *records) (record []string, isTotal bool, err error) {
	first := -1
	for first < 0 && (record == nil || d.skipEmpty) || r.line < d.firstLine {
		if record, err = r.next(); err != nil {
			return nil, false, err
		}
		first = slices.IndexFunc(record, func(cell string) bool { return !isBlank(cell) })
	}
	empty := first < 0 && len(record) > 1
	total := first >= 0 && d.hasNumbers && slices.Contains([]string{"Total", "TOTAL", "Totals", "Grand Total"}, record[first])
	if !empty && !total {
		return record, false, nil
	}
	last, err := r.lines.onlyLeft(" \t" + string(rune(d.delimiter)))
	if last && empty {
		err = io.EOF
	}
	return record, last, err
}

func (d *dialect) add(columns []format.Column, record []string) {
	if n := len(d.fields); len(record) < n || filled(record[n:]) > 0 {
		failRow(columns, fmt.Sprintf("the row has %d cells where the table has %d columns", len(record), n)+d.hint(" (data.csv.delimiter is %s)", d.delimiterName()))
		return
	}
	for _, c := range columns {
		cell := record[c.Field]
		if d.padded {
			cell = strings.TrimSpace(cell)
		}
		faults := len(c.Faults)
		if addCell(c.Cells, cell, d.decimalComma); len(c.Faults) > faults {
			c.Faults[faults].Problem += d.decimalHint(cell, c.Vector)
		}
	}
}

// addCell adds a part of a line, without holding on to the rest of it.
func addCell(c *columnar.Cells, text string, decimalComma bool) {
	if c.Trim {
		text = strings.TrimSpace(text)
	}
	if c.Form == columnar.AsText {
		text = strings.Clone(text)
	}
	c.AddText(text, decimalComma)
}

// filled returns the number of cells that are not blank.
func filled(record []string) (n int) {
	for _, cell := range record {
		if !isBlank(cell) {
			n++
		}
	}
	return n
}
