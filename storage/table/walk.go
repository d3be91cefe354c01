package table

import (
	"context"
	"fmt"
	"sort"
	"strconv"
)

// A stretch is consecutive rows of a source.
type stretch struct {
	start Position // of its first file
	end   int      // the file after its last
	row   int64    // the number of its first row
	line  int64    // the lines before that in its file
	// Where it begins in its first file and ends in its last, as in a [Split].
	from, to int64
}

// from returns the stretch from the start of a file to the end of s, which may be nil.
func (s *source) from(start Position) stretch {
	if s == nil {
		return stretch{}
	}
	return stretch{start: start, row: start.Row, end: len(s.parts)}
}

// between returns the stretch of a counted source from one row up to another.
func (s *source) between(from, to int64) stretch {
	first, offset := s.locate(from)
	last, end := s.locate(to)
	if end > 0 {
		last++
	}
	return stretch{start: Position{first, from - offset}, end: min(last, len(s.parts)), row: from, from: offset, to: end}
}

// A walker moves forward through a stretch, filling cells. The stretch is what is left.
type walker struct {
	stretch
	ctx    context.Context
	cancel context.CancelFunc
	source *source
	cells  []*cells
	sparse bool       // only a few rows are wanted
	starts []Position // of the files entered so far

	prefetched []*prefetch
	open       *openPart // nil between files
	cursor     cursor
	stored     []column
	constant   []column

	reached Offset // less its Row, if the stretch ended inside a file
}

func (s *source) walk(ctx context.Context, rows stretch, wanted []*cells) *walker {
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
		w.open.close()
		w.open, w.cursor = nil, nil
	}
}

// spanOf returns the stretch's share of the current file, or of a later one.
func (w *walker) spanOf(index int) span {
	s := span{layout: &w.source.parts[index].layout, To: toEnd}
	if index == w.start.File {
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
func (w *walker) startOf(row int64) Position {
	if w.source.counted() && w.sparse {
		file, fileRow := w.source.locate(row)
		return Position{file, row - fileRow}
	}
	return w.starts[sort.Search(len(w.starts), func(i int) bool { return w.starts[i].Row > row })-1]
}

// advance passes n rows, or as many as there are, and with keep reads them.
func (w *walker) advance(n int64, keep bool) (passed int64, err error) {
	for passed < n && w.start.File < w.end {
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
	p, s := w.source.parts[w.start.File], w.spanOf(w.start.File)
	if w.open == nil {
		if p.Rows == 0 || !keep && p.Rows > 0 && p.Rows <= n && s.whole() {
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
			k = min(k, s.To-(w.row-w.start.Row))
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
	w.start, w.from, w.line = Position{w.start.File + 1, w.row}, 0, 0
}

func (w *walker) enter(p *part, s span) error {
	f, err := w.openCurrent()
	if err != nil {
		return err
	}
	f.sparse = w.sparse
	if w.open, err = w.source.withHeader(p, f); err != nil {
		return err
	}
	w.starts = append(w.starts, w.start)
	return w.open.guard(func() (err error) {
		if w.stored, w.constant, err = w.open.resolve(w.cells); err == nil {
			w.cursor, err = w.open.reader.open(f, w.stored, s)
		}
		return err
	})
}

func (w *walker) leave(p *part, s span) error {
	defer w.closeFile()
	rows := w.row - w.start.Row
	if p.Rows >= 0 && rows != min(p.Rows, s.To) {
		return w.open.blame(fmt.Errorf("it holds %d rows where its header says %d", rows, p.Rows))
	}
	if summing, ok := w.cursor.(summingCursor); ok {
		w.reached.Sum ^= summing.sum()
	}
	if s.To != toEnd {
		w.reached.FileRow = rows
		if text, ok := w.cursor.(lineCursor); ok {
			m, _ := text.mark()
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
		from = w.cells[0].rows
	}
	if err := w.open.guard(func() (err error) { passed, err = w.cursor.next(n, keep); return err }); err != nil {
		return 0, err
	}
	if keep {
		for _, c := range w.constant {
			for range passed {
				c.addText(w.open.constants[c.field], false)
			}
		}
		for _, c := range w.stored {
			if classes := w.open.fields[c.field].classes; classes != nil && c.form == asText {
				nameClasses(c.texts[from:], classes)
			}
		}
		for _, c := range w.cells {
			c.checkRange(from)
			w.locate(c, from)
		}
	}
	w.row += passed
	return passed, nil
}

// locate tells the faults among the rows just read where they lie.
func (w *walker) locate(c *cells, from int) {
	for i := len(c.faults) - 1; i >= 0 && c.faults[i].index >= from; i-- {
		f := c.faults[i]
		f.File, f.Row = w.open.location, w.row+int64(f.index-from)
		f.FileRow = f.Row - w.start.Row
		if text, ok := w.cursor.(lineCursor); ok {
			f.Line = text.line(f.index - from)
		}
	}
}

// nameClasses replaces class numbers by their names. Hugging Face writes -1 for none.
func nameClasses(labels, classes []string) {
	for i, label := range labels {
		switch n, err := strconv.Atoi(label); {
		case err != nil || n >= len(classes):
		case n < 0:
			labels[i] = ""
		default:
			labels[i] = classes[n]
		}
	}
}
