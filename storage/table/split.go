package table

import (
	"context"
	"fmt"
	"slices"

	"github.com/embaudit/embaudit/storage/table/internal/format"
	"github.com/embaudit/embaudit/storage/table/internal/input"
)

// ErrCut matches the error of a split that ends inside a quoted cell of a CSV
// file. The splits after it are misplaced: pass it to [Table.Splits] for new ones.
var ErrCut = format.ErrCut

// A Split is a stretch of rows that can be read alone. It holds no location, so
// it is the same wherever the table lies.
type Split struct {
	File, Files int // the index of its first file, and how many it takes in
	// From is where it begins in its first file, and To where it ends in its last,
	// or 0 for the end of that file. They count bytes in text, and otherwise rows.
	From, To int64

	Start  Offset // where it begins, if Placed
	Placed bool   // the headers tell Start; otherwise only the splits before it can
	Rows   int64  // bad ones included; an estimate in text
	Bytes  int64  // its share of its files
}

// An Offset is a place between two rows of a table.
type Offset struct {
	Row int64 // the rows before it
	// If it lies inside a file, these describe what comes before it there.
	FileRow, Line int64
	Sum           uint32 // a share of the checksums that cover the whole file
}

// Splits divides the table into splits of about the given number of rows, in
// input order. They depend on nothing but the arguments and the table's files.
// The files in which the uncut splits end are left whole: see [ErrCut].
func (t *Table) Splits(rows int64, uncut ...Split) []Split {
	parts := t.data.parts
	if t.metadata != nil && (!t.data.counted() || !t.metadata.counted()) {
		whole := Split{Files: len(parts), Placed: true, Bytes: t.schema.Bytes}
		for _, p := range parts {
			whole.Rows += p.estimate()
		}
		return []Split{whole}
	}
	rows = max(rows, 1)
	splits := []Split{{Placed: true}}
	before := int64(0) // the rows of earlier files, or -1
	for i, p := range parts {
		var cuts []int64
		// A split that begins inside a file ends with it, so that end must be cheap too.
		if !slices.ContainsFunc(uncut, func(s Split) bool { return s.File+s.Files-1 == i }) && t.followable(before+p.Rows, p.Size) {
			cuts = p.cuts(rows)
		}
		from := int64(0)
		for _, to := range append(cuts, 0) {
			next := p.piece(i, from, to, before)
			last := &splits[len(splits)-1]
			full := cuts != nil || last.Rows+next.Rows > rows
			if last.Rows > 0 && next.Rows > 0 && (last.From > 0 && from == 0 || full && t.followable(next.Start.Row, last.Bytes)) {
				splits = append(splits, next)
			} else {
				last.Files, last.To, last.Rows, last.Bytes = i+1-last.File, to, last.Rows+next.Rows, last.Bytes+next.Bytes
			}
			from = to
		}
		if before += p.Rows; p.Rows < 0 || before < p.Rows {
			before = -1
		}
	}
	return splits
}

func (p *part) estimate() int64 {
	if p.Rows < 0 {
		return p.Estimate
	}
	return p.Rows
}

// cuts returns the places inside a file that divide it into pieces of about so many rows.
func (p *part) cuts(rows int64) (cuts []int64) {
	if p.estimate() <= rows {
		return nil
	}
	if p.Rows < 0 {
		size := max(input.Scale(p.Size, rows, p.Estimate), 1)
		for at := p.Body + size; p.Body >= 0 && at+size/4 < p.Size; at += size {
			cuts = append(cuts, at)
		}
		return cuts
	}
	plausible := p.Rows/8 <= p.Size // a damaged header may claim rows for billions of pieces
	start := int64(0)
	for i, m := range p.Marks {
		end := p.EndOf(i)
		if m.Row > start && end-start > rows && (m.Step != 1 || m.Row-start >= rows) {
			start, cuts = m.Row, append(cuts, m.Row)
		}
		for step := max(rows, m.Step); plausible && m.Step > 0 && end-start-step > m.Step/2; {
			start += step
			cuts = append(cuts, start)
		}
	}
	return cuts
}

// piece returns the split for a part of file i, given the rows before that file or -1.
func (p *part) piece(i int, from, to, before int64) Split {
	s := Split{File: i, Files: 1, From: from, To: to, Bytes: p.Size}
	if s.Placed = before >= 0 && (p.Rows >= 0 || from == 0); s.Placed {
		s.Start = Offset{Row: before + from, FileRow: from}
	}
	switch {
	case p.Rows < 0:
		if to == 0 {
			to = p.Size
		}
		s.Rows, s.Bytes = max(input.Scale(p.Estimate, to-from, p.Size), 1), to-from
	case p.Rows > 0:
		if to == 0 {
			to = p.Rows
		}
		s.Rows, s.Bytes = to-from, input.Scale(p.Size, to, p.Rows)-input.Scale(p.Size, from, p.Rows)
	}
	return s
}

// followable reports whether the metadata can be entered at a row for little
// work, compared with reading so many bytes of data. That keeps the work of all
// splits in proportion to the input, even if the metadata is gzipped.
func (t *Table) followable(row, bytes int64) bool {
	if t.metadata == nil {
		return true
	}
	file, row := t.metadata.locate(row)
	if row == 0 {
		return true
	}
	p := t.metadata.parts[file]
	m := p.MarkOf(row)
	wasted := row - m.Row
	if m.Step > 0 {
		wasted = min(wasted, m.Step/format.StepsPerWaste)
	}
	return input.Scale(p.Size, wasted, p.Rows) <= max(bytes/format.StepsPerWaste, 128<<10)
}

// ScanSplit passes the rows of a split to use, and returns where they end. Rows,
// errors and the end are numbered from s.Start. It reads a little ahead of use.
//
// Only the first split that fails has a true error: the later ones may have
// begun inside a cell.
func (t *Table) ScanSplit(ctx context.Context, s Split, use func(*Batch) error) (end Offset, err error) {
	if s.File < 0 || s.Files < 1 || s.Files > len(t.data.parts)-s.File || s.From < 0 || s.To < 0 {
		return end, fmt.Errorf("table: split %v lies outside the table", s)
	}
	data := stretch{start: fileStart{s.File, s.Start.Row - s.Start.FileRow}, row: s.Start.Row, line: s.Start.Line, end: s.File + s.Files, from: s.From, to: s.To}
	whole := s.Files == len(t.data.parts) && s.From == 0 && s.To == 0
	var metadata stretch
	switch {
	case t.metadata == nil:
	case whole:
		metadata = t.metadata.all()
	default:
		metadata = t.metadata.between(s.Start.Row, s.Start.Row+s.Rows)
	}
	return t.stream(ctx, data, metadata, whole, use)
}

// A Placement turns what the scan of a split gave into what a scan of the whole
// table gives.
type Placement struct {
	Shift int64 // to add to the split's row numbers

	split    Split
	file     string // the split's first
	previous Offset
}

// Place places a split, given what [Placement.End] returned for the one before
// it, or the zero Offset for the first.
func (t *Table) Place(s Split, previousEnd Offset) Placement {
	return Placement{previousEnd.Row - s.Start.Row, s, t.data.parts[s.File].location(), previousEnd}
}

// Renumber returns an error that the split met, as a scan of the whole table meets it.
func (p Placement) Renumber(e *Error) *Error {
	placed := *e
	if p.split.Placed {
		return &placed
	}
	if e.Row >= 0 {
		placed.Row += p.Shift
	}
	if e.File == p.file && e.Row >= 0 {
		placed.FileRow += p.previous.FileRow
	}
	if e.File == p.file && e.Line > 0 {
		placed.Line += p.previous.Line
	}
	return &placed
}

// End returns where the split ends in the table, given what ScanSplit returned.
// It fails with an [*Error] if the split completes a file whose checksums are wrong.
func (p Placement) End(end Offset) (Offset, error) {
	s := p.split
	end.Row, end.Sum = end.Row+p.Shift, end.Sum^p.previous.Sum
	switch {
	case s.To == 0 && end.Sum != 0:
		return Offset{}, damaged(format.ErrChecksum).In(p.file)
	case s.To > 0 && s.From > 0 && !s.Placed:
		end.FileRow, end.Line = end.FileRow+p.previous.FileRow, end.Line+p.previous.Line
	}
	return end, nil
}

// AllBad returns the error of a table in which no split kept a row, given the
// first that was skipped.
func AllBad(firstSkipped *Error) *Error {
	bad := *firstSkipped
	return bad.Advise("every other row is bad too")
}
