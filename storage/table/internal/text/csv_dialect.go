package text

import (
	"errors"
	"io"
	"regexp"
	"slices"
	"strings"

	"github.com/embaudit/embaudit/storage/table/internal/columnar"
	"github.com/embaudit/embaudit/storage/table/internal/format"
	"github.com/embaudit/embaudit/storage/table/internal/refusal"
)

// A dialect is how a delimited file is written, as its first lines show.
type dialect struct {
	delimiter    byte
	decimalComma bool
	padded       bool // there is space around the delimiters
	skipEmpty    bool // a record of empty cells is a blank line, not a row
	hasNumbers   bool
	fields       []columnar.Field
	firstLine    int64 // no row starts before it
	empty        bool
	hasHeader    bool
	settable     bool // see [format.CSV]
}

// A sample is the first records of a file, under one choice of delimiter.
type sample struct {
	delimiter byte
	records   [][]string
	lines     []int64
	width     int   // the most common number of cells
	agreeing  int   // records that have it
	err       error // that ended it early
}

func split(text []string, whole bool, delimiter byte) sample {
	const enough = 200
	s, counts := sample{delimiter: delimiter}, map[int]int{}
	r := &records{lines: &lines{queue: text}, delimiter: delimiter}
	for len(s.records) < enough {
		record, err := r.next()
		if err != nil {
			if cut := !whole && len(r.lines.queue) == 0; !errors.Is(err, io.EOF) && !cut {
				s.err = err
			}
			break
		}
		if filled(record) == 0 && len(record) > 1 {
			continue
		}
		s.records, s.lines = append(s.records, slices.Clone(record)), append(s.lines, r.line)
		n := len(record)
		if counts[n]++; counts[n] > s.agreeing || counts[n] == s.agreeing && n > s.width {
			s.width, s.agreeing = n, counts[n]
		}
	}
	return s
}

// chooseDelimiter returns the split in which most records agree on several cells.
func chooseDelimiter(text []string, whole bool, ext string, h format.Hints) sample {
	if given := h.CSV.Delimiter; given != 0 && given != '\n' {
		return split(text, whole, given)
	}
	best := split(text, whole, 0)
	if h.CSV.Delimiter != 0 || h.Metadata && best.named(h) == 0 { // the first line is one name, whatever joins the tags below it
		return best
	}
	best.agreeing = 0
	for _, delimiter := range []byte("\t;,| ") {
		s := split(text, whole, delimiter)
		if s.err != nil && best.err == nil && best.delimiter == 0 && len(s.records) == 0 {
			best.err = s.err
		}
		if s.width < 2 || s.agreeing <= best.agreeing || 2*s.agreeing < min(len(s.records), 2*len(s.records)-6) {
			continue
		}
		switch last := s.records[len(s.records)-1]; {
		case delimiter == ' ' && (best.delimiter != 0 || 2*numbers(last, h.CSV.Decimal == ',') <= len(last)):
			// Spaces set apart only numbers, as numpy.savetxt writes them.
		case h.Metadata && ext != ".csv" && delimiter != '\t' && s.named(h) < 0:
			// The projector's labels, one on a line, may hold commas.
		default:
			best = s
		}
	}
	return best
}

// numbers counts the cells that hold a number or a vector.
func numbers(record []string, decimalComma bool) (n int) {
	for _, cell := range record {
		if k := kindOfText(cell, decimalComma); k == columnar.KindNumber || k == columnar.KindVector {
			n++
		}
	}
	return n
}

// maxTitle is how many records may come before the header.
const maxTitle = 20

// named returns the first record that names a column that may be asked for, or -1.
func (s *sample) named(h format.Hints) int {
	known := map[string]bool{}
	for _, name := range h.Names {
		known[strings.ToLower(name)] = name != ""
	}
	return slices.IndexFunc(s.records[:min(len(s.records), maxTitle)], func(record []string) bool {
		return (filled(record) > 1 || s.width == 1 || len(record) == s.width && isBlank(record[0])) &&
			slices.ContainsFunc(record, func(cell string) bool { return known[strings.ToLower(strings.TrimSpace(cell))] })
	})
}

var (
	commaNumber     = regexp.MustCompile(`^\s*[-+−]?\d*,\d+([eE][-+]?\d+)?\s*$`)
	thousandsNumber = regexp.MustCompile(`^\s*[-+−]?[1-9]\d{0,2},\d{3}\s*$`)
)

// hasDecimalCommas reports whether more numbers have a comma than a point.
// Between semicolons 1,234 is a fraction; elsewhere it proves nothing.
func (s *sample) hasDecimalCommas() bool {
	commas, points, proven := 0, 0, s.delimiter == ';'
	for _, record := range s.records {
		for _, cell := range record {
			if strings.Contains(cell, ",") && commaNumber.MatchString(cell) {
				commas, proven = commas+1, proven || !thousandsNumber.MatchString(cell)
			} else if _, ok := columnar.ParseFloat(strings.TrimSpace(cell)); ok && strings.Contains(cell, ".") {
				points++
			}
		}
	}
	return proven && commas > points
}

// kinds returns what each column holds in the given records.
func (d *dialect) kinds(records [][]string, width int) []columnar.Kind {
	tallies := make([]tally, width)
	for _, record := range records {
		if len(record) >= width && filled(record[width:]) == 0 {
			for i, cell := range record[:width] {
				tallies[i][kindOfText(cell, d.decimalComma)]++
			}
		}
	}
	kinds := make([]columnar.Kind, width)
	for i, t := range tallies {
		kinds[i] = t.kind()
	}
	return kinds
}

func sniff(text []string, whole bool, ext string, h format.Hints) (*dialect, error) {
	s := chooseDelimiter(text, whole, ext, h)
	if len(s.records) < 2 && s.err != nil {
		return nil, s.err
	}
	d := &dialect{delimiter: s.delimiter, empty: len(s.records) == 0, settable: h.CSV.Settable}
	d.decimalComma = h.CSV.Decimal == ',' || h.CSV.Decimal == 0 && s.hasDecimalCommas()
	if d.empty {
		return d, nil
	}
	first, hasHeader, err := d.findStart(&s, h)
	if err != nil {
		return nil, err
	}
	d.firstLine, d.hasHeader = s.lines[first], hasHeader
	rows := s.records[first:]
	var refused *refusal.Error
	if hasHeader {
		d.firstLine, d.empty = d.firstLine+1, len(rows) == 1 && whole
		refused = d.readHeader(rows[0], rows[1:], s.width)
	} else {
		refused = d.nameColumns(rows, s.width, h)
	}
	if refused != nil {
		return nil, refused.OnLine(s.lines[first])
	}
	for i, cell := range rows[len(rows)-1] {
		if i < len(d.fields) && d.fields[i].Kind == columnar.KindVector {
			d.fields[i].Shape = shapeOf(cell)
		}
	}
	d.hasNumbers = !h.Metadata && slices.ContainsFunc(d.fields, func(f columnar.Field) bool { return f.Kind != columnar.KindText })
	// Without ids, empty cells may be how a row of NaN was saved.
	d.skipEmpty = len(d.fields) > 1 && slices.ContainsFunc(d.fields, func(f columnar.Field) bool {
		return strings.EqualFold(f.Name, "id") || f.Kind == columnar.KindText && !h.Metadata
	})
	return d, nil
}
