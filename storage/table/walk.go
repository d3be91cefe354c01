package table

import (
	"context"
	"encoding/json"
	"fmt"
	"sort"
	"strconv"

	"github.com/embaudit/embaudit/storage/table/internal/columnar"
	"github.com/embaudit/embaudit/storage/table/internal/format"
)

// A fileStart is where one of a source's files begins.
type fileStart struct {
	file int   // its index
	row  int64 // the number of its first row
}

// A stretch is consecutive rows of a source.
type stretch struct {
	start fileStart // of its first file
	end   int       // the file after its last
	row   int64     // the number of its first row
	line  int64     // the lines before that in its file
	// Where it begins in its first file and ends in its last, as in a [Split].
	from, to int64
	mayStop  bool // its reader may want only the first rows
}

// all returns the stretch of all rows of s, which may be nil.
func (s *source) all() stretch {
	if s == nil {
		return stretch{}
	}
	return stretch{end: len(s.parts)}
}

// between returns the stretch of a counted source from one row up to another.
func (s *source) between(from, to int64) stretch {
	first, offset := s.locate(from)
	last, end := s.locate(to)
	if end > 0 {
		last++
	}
	return stretch{start: fileStart{first, from - offset}, end: min(last, len(s.parts)), row: from, from: offset, to: end}
}

// A walker moves forward through a stretch, filling cells. Its stretch is the part not yet finished.
type walker struct {
	stretch
	ctx    context.Context
	cancel context.CancelFunc
	source *source
	cells  []*columnar.Cells
	sparse bool        // only a few rows are wanted
	starts []fileStart // of the files entered so far

	prefetched []prefetch
	open       *openPart // nil between files
	cursor     format.Cursor
	stored     []format.Column
	computed   []format.Column

	reached Offset // less its Row, if the stretch ended inside a file
}

func (s *source) walk(ctx context.Context, rows stretch, wanted []*columnar.Cells) *walker {
	ctx, cancel := context.WithCancel(ctx)
	return &walker{stretch: rows, ctx: ctx, cancel: cancel, source: s, cells: wanted}
}

func (w *walker) close() {
	w.closeFile()
	w.cancel()
	for len(w.prefetched) > 0 {
		w.dropPrefetch()
	}
}

func (w *walker) closeFile() {
	if w.open != nil {
		w.open.Close()
		w.open, w.cursor = nil, nil
	}
}

// spanOf returns the stretch's share of the current file, or of a later one.
func (w *walker) spanOf(index int) format.Span {
	s := format.Span{Layout: &w.source.parts[index].Layout, To: format.ToEnd}
	if index == w.start.file {
		s.From, s.Line = w.from, w.line
	}
	if index == w.end-1 && w.to > 0 {
		s.To = w.to
	}
	return s
}

// verify returns an error if the current file has changed since it was listed.
func (w *walker) verify() error {
	if w.open == nil {
		return nil
	}
	return w.open.part.verify(w.ctx)
}

// startOf returns the start of the file that a row was read from.
func (w *walker) startOf(row int64) fileStart {
	if w.source.counted() && w.sparse {
		file, fileRow := w.source.locate(row)
		return fileStart{file, row - fileRow}
	}
	return w.starts[sort.Search(len(w.starts), func(i int) bool { return w.starts[i].row > row })-1]
}

// advance passes n rows, or as many as there are, and with keep reads them.
func (w *walker) advance(n int64, keep bool) (passed int64, err error) {
	for passed < n && w.start.file < w.end {
		k, err := w.advanceInFile(n-passed, keep)
		if err != nil {
			return 0, err
		}
		passed += k
	}
	return passed, nil
}

// advanceInFile is advance, but stops at the end of the current file, and then
// makes the next one current.
func (w *walker) advanceInFile(n int64, keep bool) (passed int64, err error) {
	p, s := w.source.parts[w.start.file], w.spanOf(w.start.file)
	if w.open == nil {
		if p.Rows == 0 || !keep && p.Rows > 0 && p.Rows <= n && s.Whole() {
			w.row += p.Rows
			w.nextFile()
			return p.Rows, nil
		}
		if err := w.enter(p, s); err != nil {
			return 0, err
		}
	}
	for passed < n {
		k := n - passed
		if p.Rows >= 0 {
			k = min(k, s.To-(w.row-w.start.row))
		}
		if k > 0 {
			if k, err = w.step(k, keep); err != nil {
				return 0, err
			}
		}
		if k == 0 {
			return passed, w.leave(p, s)
		}
		passed += k
	}
	return passed, nil
}

func (w *walker) nextFile() {
	w.start, w.from, w.line = fileStart{w.start.file + 1, w.row}, 0, 0
}

func (w *walker) enter(p *part, s format.Span) error {
	f, err := w.openCurrent()
	if err != nil {
		return err
	}
	f.Sparse = w.sparse
	if w.open, err = w.source.withHeader(w.ctx, p, f, !s.Whole()); err != nil {
		return err
	}
	w.starts = append(w.starts, w.start)
	return w.open.guard(w.ctx, func() (err error) {
		if p.Rows < 0 { // text, whose header Open may not have read
			if l, err := w.open.reader.Layout(f, nil); err != nil || l.Rows == 0 {
				w.cursor, w.stored, w.computed = noRows{}, nil, nil
				return err
			}
			if err := w.source.agree(w.open.fields); err != nil {
				return err
			}
		}
		if w.stored, w.computed, err = w.open.resolve(w.cells); err == nil {
			w.cursor, err = w.open.reader.Open(f, w.stored, s)
		}
		return err
	})
}

// noRows is the cursor of an empty file.
type noRows struct{}

func (noRows) Next(int64, bool) (int64, error) { return 0, nil }

func (w *walker) leave(p *part, s format.Span) error {
	defer w.closeFile()
	rows := w.row - w.start.row
	if p.Rows >= 0 && rows != min(p.Rows, s.To) {
		return p.blame(w.ctx, w.open.File, fmt.Errorf("it holds %d rows where its header says %d", rows, p.Rows))
	}
	if summing, ok := w.cursor.(format.SummingCursor); ok {
		w.reached.Sum ^= summing.Sum()
	}
	if s.To != format.ToEnd {
		w.reached.FileRow = rows
		if text, ok := w.cursor.(format.LineCursor); ok {
			m, _ := text.Mark()
			w.reached.Line = m.Line
		}
	}
	w.nextFile()
	return w.verify()
}

// step moves the cursor once, and does to the new rows what all formats share.
func (w *walker) step(n int64, keep bool) (passed int64, err error) {
	if w.ctx.Err() != nil {
		return 0, context.Cause(w.ctx)
	}
	from := 0
	if len(w.cells) > 0 {
		from = w.cells[0].Rows
	}
	if err := w.open.guard(w.ctx, func() (err error) { passed, err = w.cursor.Next(n, keep); return err }); err != nil {
		return 0, err
	}
	if keep {
		for _, c := range w.computed {
			for i := range passed {
				c.AddText(w.open.fields[c.Field].Computed.Cell(w.row-w.start.row+i), false)
			}
		}
		for _, c := range w.stored {
			if classes := w.open.fields[c.Field].Classes; classes != nil && c.Form == columnar.AsText {
				nameClasses(c.Texts[from:], classes)
			}
		}
		for _, c := range w.cells {
			c.CheckRange(from)
			w.noteLines(c, from)
		}
	}
	w.row += passed
	return passed, nil
}

// noteLines gives the faults among the rows just read their lines, in text.
func (w *walker) noteLines(c *columnar.Cells, from int) {
	text, ok := w.cursor.(format.LineCursor)
	for i := len(c.Faults) - 1; ok && i >= 0 && c.Faults[i].Index >= from; i-- {
		c.Faults[i].Line = text.Line(c.Faults[i].Index - from)
	}
}

// errorAt returns the Error for a fault in a row that was read.
func (w *walker) errorAt(row int64, column string, f columnar.Fault) *Error {
	if f.WholeRow {
		column = ""
	}
	start := w.startOf(row)
	return &Error{File: w.source.parts[start.file].location(), Row: row, FileRow: row - start.row, Line: f.Line, Column: column, Problem: f.Problem}
}

// nameClasses replaces class numbers by their names. Hugging Face writes -1 for none.
func nameClasses(labels, classes []string) {
	for i, label := range labels {
		var list []json.Number
		switch n, err := strconv.Atoi(label); {
		case err != nil && json.Unmarshal([]byte(label), &list) == nil:
			items := convert(list, json.Number.String)
			nameClasses(items, classes)
			labels[i] = columnar.ListText(items)
		case err != nil || n >= len(classes):
		case n < 0:
			labels[i] = ""
		default:
			labels[i] = classes[n]
		}
	}
}
