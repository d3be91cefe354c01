package table

import (
	"errors"
	"fmt"
	"io"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

// A dialect is how a delimited file is written, as its first lines show.
type dialect struct {
	delimiter    byte
	decimalComma bool
	padded       bool // there is space around the delimiters
	skipEmpty    bool // a record of empty cells is a blank line, not a row
	fields       []field
	firstLine    int64 // no row starts before it
	empty        bool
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
func chooseDelimiter(text []string, whole bool, ext string, h hints) sample {
	best := split(text, whole, 0)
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
		case delimiter == ' ' && (best.delimiter != 0 || 2*numbers(last, false) <= len(last)):
			// Spaces set apart only numbers, as numpy.savetxt writes them.
		case h.metadata && ext != ".csv" && delimiter != '\t' && s.named(h) < 0:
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
		if k := kindOfText(cell, decimalComma); k == kindNumber || k == kindVector {
			n++
		}
	}
	return n
}

// maxTitle is how many records may come before the header.
const maxTitle = 20

// named returns the first record that names a column that may be asked for, or -1.
func (s *sample) named(h hints) int {
	known := map[string]bool{}
	for _, name := range h.names {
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
			} else if _, ok := parseFloat(strings.TrimSpace(cell)); ok && strings.Contains(cell, ".") {
				points++
			}
		}
	}
	return proven && commas > points
}

// kinds returns what each column holds in the given records.
func (d *dialect) kinds(records [][]string, width int) []kind {
	tallies := make([]tally, width)
	for _, record := range records {
		if len(record) >= width && filled(record[width:]) == 0 {
			for i, cell := range record[:width] {
				tallies[i][kindOfText(cell, d.decimalComma)]++
			}
		}
	}
	kinds := make([]kind, width)
	for i, t := range tallies {
		kinds[i] = t.kind()
	}
	return kinds
}

func sniff(text []string, whole bool, ext string, h hints) (*dialect, error) {
	s := chooseDelimiter(text, whole, ext, h)
	if len(s.records) < 2 && s.err != nil {
		return nil, s.err
	}
	d := &dialect{delimiter: s.delimiter, decimalComma: s.hasDecimalCommas(), empty: len(s.records) == 0}
	if d.empty {
		return d, nil
	}
	first, hasHeader, err := d.findStart(&s, h)
	if err != nil {
		return nil, err
	}
	d.firstLine = s.lines[first]
	rows := s.records[first:]
	if hasHeader {
		d.firstLine, d.empty = d.firstLine+1, len(rows) == 1 && whole
		d.readHeader(rows[0], rows[1:], s.width)
	} else if err := d.nameColumns(rows, s.width, h); err != nil {
		return nil, err.onLine(d.firstLine)
	}
	// Without ids, empty cells may be how a row of NaN was saved.
	d.skipEmpty = len(d.fields) > 1 && slices.ContainsFunc(d.fields, func(f field) bool {
		return strings.EqualFold(f.name, "id") || f.kind == kindText && !h.metadata
	})
	return d, nil
}

// findStart returns the first record below any title, and whether it is a header.
func (d *dialect) findStart(s *sample, h hints) (first int, hasHeader bool, err error) {
	first = slices.IndexFunc(s.records, func(record []string) bool {
		if s.width == 1 && h.metadata {
			return true
		}
		full := len(record) == s.width && filled(record) >= min(2, s.width) && !strings.HasPrefix(record[0], "# ")
		return full || 2*numbers(record, d.decimalComma) > max(filled(record), 1)
	})
	first = max(first, 0)
	if named := s.named(h); named >= 0 && (named <= first || !d.isRow(s, named) && !d.isRow(s, first)) &&
		(s.width == 1 || !d.isRow(s, named) || countsUp(s.records[named])) {
		return named, true, nil
	}
	record := s.records[first]
	if countsUp(record) {
		// pandas numbers the columns of a frame that was made from an array.
		if filled(record) < 8 && !hasFractions(s.records[first+1:]) && !isBlank(record[0]) {
			return 0, false, refuse("the row could be a header of numbered columns, or data").onLine(s.lines[first]).advise("give the columns names such as dim_0, dim_1, ...")
		}
		return first, true, nil
	}
	if s.width == 1 && h.metadata {
		return first, false, nil
	}
	if !d.isRow(s, first) {
		return first, true, nil
	}
	// What stands right above the rows is their header, if it is too wide for a title.
	if first > 0 {
		above := s.records[first-1]
		if s.delimiter == ' ' && above[0] == "#" && len(above) == s.width+1 {
			s.records[first-1] = above[1:]
			return first - 1, true, nil
		}
		if n := filled(above); n >= 2 && 2*n >= s.width && s.delimiter != ' ' {
			return first - 1, true, nil
		}
	}
	return first, false, nil
}

// isRow reports whether a record has numbers where those below it have.
func (d *dialect) isRow(s *sample, index int) bool {
	record, below := s.records[index], s.records[index+1:]
	if len(below) == 0 || len(record) != s.width {
		return 2*numbers(record, d.decimalComma) >= max(filled(record), 1)
	}
	numeric, matched := 0, 0
	for i, k := range d.kinds(below[:min(len(below), 2*maxTitle)], s.width) {
		if k != kindText && !isBlank(record[i]) {
			numeric, matched = numeric+1, matched+numbers(record[i:i+1], d.decimalComma)
		}
	}
	return matched > 0 && 2*matched >= numeric
}

// countsUp reports whether the numbers in a record are just 0, 1, 2, ...
func countsUp(record []string) bool {
	next := 0
	for _, cell := range record {
		if cell = strings.TrimSpace(cell); cell == strconv.Itoa(next) {
			next++
		} else if numbers([]string{cell}, true)+numbers([]string{cell}, false) > 0 {
			return false
		}
	}
	return next >= 2
}

func hasFractions(records [][]string) bool {
	return slices.ContainsFunc(records, func(record []string) bool { return slices.ContainsFunc(record, isFraction) })
}

func isFraction(cell string) bool {
	_, ok := parseFloat(strings.Replace(strings.TrimSpace(cell), ",", ".", 1))
	return ok && strings.ContainsAny(cell, ".,eE")
}

func (d *dialect) readHeader(header []string, rows [][]string, width int) {
	trailing := !slices.ContainsFunc(rows, func(record []string) bool { return len(record) == width && !isBlank(record[width-1]) })
	if len(header) == width-1 && !trailing && isDistinct(rows, 0) && (countsRows(rows) || d.kinds(rows, width)[0] == kindText) &&
		!slices.ContainsFunc(header, func(name string) bool { return strings.EqualFold(strings.TrimSpace(name), "id") && !countsRows(rows) }) {
		header = append([]string{""}, header...) // R gives row names no header
	}
	for len(header) > 1 && isBlank(header[len(header)-1]) {
		header = header[:len(header)-1]
	}
	header[0] = strings.TrimPrefix(header[0], "# ")
	for i, k := range d.kinds(rows, len(header)) {
		name := strings.TrimSpace(header[i])
		d.padded = d.padded || name != header[i]
		d.fields = append(d.fields, field{name: strings.Clone(name), kind: k})
	}
	// An index of text is the ids, unless there are others.
	if index := &d.fields[0]; index.name == "" && index.kind == kindText && isDistinct(rows, 0) &&
		!slices.ContainsFunc(d.fields, func(f field) bool { return strings.EqualFold(f.name, "id") }) {
		index.name = "id"
	}
}

func isDistinct(rows [][]string, column int) bool {
	seen := map[string]bool{}
	for _, record := range rows {
		seen[record[column]] = true
	}
	return len(seen) == len(rows)
}

// countsRows reports whether the first column goes up by one from row to row.
func countsRows(rows [][]string) bool {
	first, err := strconv.Atoi(strings.TrimSpace(rows[0][0]))
	for i, record := range rows {
		if n, _ := strconv.Atoi(strings.TrimSpace(record[0])); err != nil || n != first+i || isFraction(record[0]) {
			return false
		}
	}
	return len(rows) >= 3
}

// nameColumns names the columns of a file without a header: the numbers dim_0,
// dim_1, ..., text before them id, and text after them label.
func (d *dialect) nameColumns(rows [][]string, width int, h hints) *Error {
	if h.metadata && width > 1 {
		return refuse("the metadata has %d columns but no header", width).advise("add a first line that names them, such as id,label")
	}
	for width > 1 && !slices.ContainsFunc(rows, func(record []string) bool { return len(record) >= width && !isBlank(record[width-1]) }) {
		width-- // a delimiter ends each line
	}
	rows = slices.DeleteFunc(slices.Clone(rows), func(record []string) bool { return len(record) < width })
	dims := 0
	for i, k := range d.kinds(rows, width) {
		f := field{name: "column " + strconv.Itoa(i+1), kind: k}
		switch odd := (i == 0 || i == width-1) && standsOut(rows, i, width); {
		case h.metadata, k == kindText && i == width-1:
			f.name = "label"
		case k == kindText && (i == 0 || i == 1 && d.fields[0].name == "index"):
			f.name = "id"
		case k == kindVector && width == 1:
			f.name = bareVector
		case i == 0 && width > 1 && countsRows(rows) && (odd || len(rows) >= 8):
			f.name = "index"
		case k == kindNumber && odd && len(rows) >= 8:
			return refuse("there is no header to say whether the whole numbers in column %d are part of the vectors", i+1).
				advise("add a first line that names the columns, such as id,dim_0,dim_1,...,label")
		case k == kindNumber:
			f.name = fmt.Sprintf("dim_%d", dims)
			dims++
		}
		d.fields = append(d.fields, f)
	}
	return nil
}

// standsOut reports whether a column holds various whole numbers, while the one
// beside it holds mostly fractions.
func standsOut(rows [][]string, column, width int) bool {
	if width < 3 {
		return false
	}
	beside, fractions, varies := min(max(column, 1), width-2), 0, false
	for _, record := range rows {
		if isFraction(record[column]) {
			return false
		}
		if varies = varies || record[column] != rows[0][column]; isFraction(record[beside]) || isFraction(record[width/2]) {
			fractions++
		}
	}
	return varies && 2*fractions > len(rows)
}
