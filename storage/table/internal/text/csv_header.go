package text

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/embaudit/embaudit/storage/table/internal/columnar"
	"github.com/embaudit/embaudit/storage/table/internal/format"
	"github.com/embaudit/embaudit/storage/table/internal/refusal"
)

// findStart returns the first record below any title, and whether it is a header.
func (d *dialect) findStart(s *sample, h format.Hints) (first int, hasHeader bool, err error) {
	first = slices.IndexFunc(s.records, func(record []string) bool {
		if s.width == 1 && h.Metadata {
			return true
		}
		full := len(record) == s.width && filled(record) >= min(2, s.width) && (s.delimiter != ' ' || record[0] != "#")
		return full || 2*numbers(record, d.decimalComma) > max(filled(record), 1)
	})
	if first = max(first, 0); h.CSV.NoHeader {
		return first, false, nil
	}
	if named := s.named(h); named >= 0 && (named <= first || !d.isRow(s, named) && !d.isRow(s, first)) &&
		(s.width == 1 || !d.isRow(s, named) || countsUp(s.records[named])) {
		return named, true, nil
	}
	record := s.records[first]
	if countsUp(record) {
		// pandas numbers the columns of a frame that was made from an array.
		if filled(record) < 8 && !hasFractions(s.records[first+1:]) && !isBlank(record[0]) && !h.CSV.Header {
			return 0, false, refusal.New("the row could be a header of numbered columns, or data").OnLine(s.lines[first]).
				Advise("give the columns names such as dim_0, dim_1" + d.hint(", or pass %s or %s", headerIs(true), headerIs(false)))
		}
		return first, true, nil
	}
	if s.width == 1 && h.Metadata {
		return first, h.CSV.Header, nil
	}
	if !d.isRow(s, first) {
		return first, true, nil
	}
	// What stands right above the rows is their header, if it is too wide for a title.
	if first > 0 {
		switch above := s.records[first-1]; {
		case s.delimiter != ' ':
			hasHeader = filled(above) >= 2 && 2*filled(above) >= s.width
		case above[0] == "#": // as numpy.savetxt writes it
			hasHeader, s.records[first-1] = len(above) == s.width+1, above[1:]
		default: // as R writes it, with no name for the row names
			hasHeader = len(above) == s.width-1 && len(above) >= 2
		}
	}
	if hasHeader {
		return first - 1, true, nil
	}
	return first, h.CSV.Header, nil
}

// isRow reports whether a record has numbers where those below it have.
func (d *dialect) isRow(s *sample, index int) bool {
	record, below := s.records[index], s.records[index+1:]
	if len(below) == 0 || len(record) != s.width {
		return 2*numbers(record, d.decimalComma) >= max(filled(record), 1)
	}
	numeric, matched := 0, 0
	for i, k := range d.kinds(below[:min(len(below), 2*maxTitle)], s.width) {
		if k != columnar.KindText && !isBlank(record[i]) {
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
	_, ok := columnar.ParseFloat(strings.Replace(strings.TrimSpace(cell), ",", ".", 1))
	return ok && strings.ContainsAny(cell, ".,eE")
}

// areRowNames reports whether the first column is one that R leaves out of the header.
func (d *dialect) areRowNames(header []string, rows [][]string) bool {
	hasID := slices.ContainsFunc(header, func(name string) bool { return strings.EqualFold(strings.TrimSpace(name), "id") })
	return countsRows(rows) || !hasID && isDistinct(rows, 0) && d.kinds(rows, len(header)+1)[0] == columnar.KindText
}

func (d *dialect) readHeader(header []string, rows [][]string, width int) *refusal.Error {
	if len(header) == width-1 && !isUnused(rows, width-1) {
		if !d.areRowNames(header, rows) {
			return refusal.New("the header names %d columns, but the rows have %d cells", len(header), width).
				Advise("name every column" + d.hint("; if the line is not a header, pass %s", headerIs(false)))
		}
		header = append([]string{""}, header...)
	}
	for len(header) > 1 && isBlank(header[len(header)-1]) && isUnused(rows, len(header)-1) {
		header = header[:len(header)-1]
	}
	header[0] = strings.TrimPrefix(header[0], "# ")
	for i, k := range d.kinds(rows, len(header)) {
		name := strings.TrimSpace(header[i])
		d.padded = d.padded || name != header[i]
		d.fields = append(d.fields, columnar.Field{Name: strings.Clone(name), Kind: k, List: k == columnar.KindVector})
	}
	// An index of text is the ids, unless there are others.
	if index := &d.fields[0]; index.Name == "" && index.Kind == columnar.KindText && isDistinct(rows, 0) &&
		!slices.ContainsFunc(d.fields, func(f columnar.Field) bool { return strings.EqualFold(f.Name, "id") }) {
		index.Name = "id"
	}
	return nil
}

func isUnused(rows [][]string, column int) bool {
	return !slices.ContainsFunc(rows, func(record []string) bool { return column < len(record) && !isBlank(record[column]) })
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
	return true
}

// nameColumns names the columns of a file without a header: the numbers dim_0,
// dim_1, ..., text before them id, and text after them label.
func (d *dialect) nameColumns(rows [][]string, width int, h format.Hints) *refusal.Error {
	if h.Metadata && width > 1 {
		return refusal.New("the metadata has %d columns but no header", width).
			Advise("add a first line that names them, such as id,label" + d.hint("; if there is one, pass %s; if each line is one label, pass %s", headerIs(true), refusal.Set("data.csv.delimiter", "none")))
	}
	for width > 1 && isUnused(rows, width-1) {
		width-- // a delimiter ends each line
	}
	rows = slices.DeleteFunc(slices.Clone(rows), func(record []string) bool { return len(record) < width })
	kinds, dims := d.kinds(rows, width), 0
	first := 0 // the first column after any index
	if width > 1 && len(rows) >= 3 && countsRows(rows) && (len(rows) >= 8 || kinds[1] != columnar.KindNumber || standsOut(rows, 0, width)) {
		first = 1
	}
	for i, k := range kinds {
		if k == columnar.KindText && dims > 0 && slices.Contains(kinds[i:], columnar.KindNumber) {
			k = columnar.KindNumber // amid the dimensions, it is one of them gone wrong
		}
		f := columnar.Field{Name: "column " + strconv.Itoa(i+1), Kind: k}
		switch {
		case i < first:
			f.Name = "index"
		case h.Metadata, k == columnar.KindText && i == width-1:
			f.Name = "label"
		case k == columnar.KindText && i == first:
			f.Name = "id"
		case k == columnar.KindVector && width == 1:
			f.Name = bareVector
		case k == columnar.KindNumber && (i == first || i == width-1) && standsOut(rows, i, width):
			return refusal.New("there is no header to say whether the whole numbers in column %d are part of the vectors", i+1).
				Advise("add a first line that names the columns, such as id,dim_0,dim_1,...,label" + d.hint("; if there is one, pass %s", headerIs(true)))
		case k == columnar.KindNumber:
			f.Name = fmt.Sprintf("dim_%d", dims)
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
