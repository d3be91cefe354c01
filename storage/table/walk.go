package table

import (
	"context"
	"fmt"
	"sort"
	"strconv"
)

// A walker moves forward through the files of a source, filling cells.
type walker struct {
	ctx    context.Context
	source *source
	cells  []*cells
	start  Position   // of the current file
	row    int64      // the next one
	starts []Position // of the files entered so far

	open     *openPart // nil between files
	cursor   cursor
	stored   []column
	constant []column
}

func (s *source) walk(ctx context.Context, from Position, wanted []*cells) *walker {
	return &walker{ctx: ctx, source: s, cells: wanted, start: from, row: from.Row}
}

func (w *walker) close() {
	if w.open != nil {
		w.open.close()
		w.open = nil
	}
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
	return w.starts[sort.Search(len(w.starts), func(i int) bool { return w.starts[i].Row > row })-1]
}

// advance passes n rows, or as many as there are, and with keep reads them.
func (w *walker) advance(n int64, keep bool) (passed int64, err error) {
	for passed < n && w.start.File < len(w.source.parts) {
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
	p := w.source.parts[w.start.File]
	if w.open == nil {
		if p.rows == 0 || !keep && p.rows > 0 && p.rows <= n {
			w.row += p.rows
			w.start = Position{w.start.File + 1, w.row}
			return p.rows, nil
		}
		if err := w.enter(p); err != nil {
			return 0, err
		}
	}
	for passed < n {
		k, err := w.step(n-passed, keep)
		if err != nil {
			return 0, err
		}
		if k == 0 {
			return passed, w.leave(p)
		}
		passed += k
	}
	return passed, nil
}

func (w *walker) enter(p *part) (err error) {
	if w.open, err = w.source.open(w.ctx, p); err != nil {
		return err
	}
	if err := w.verify(); err != nil {
		return err
	}
	w.starts = append(w.starts, w.start)
	return w.open.guard(func() (err error) {
		if w.stored, w.constant, err = w.open.resolve(w.cells); err == nil {
			w.cursor, err = w.open.reader.open(w.stored)
		}
		return err
	})
}

func (w *walker) leave(p *part) error {
	defer w.close()
	if rows := w.row - w.start.Row; p.rows >= 0 && rows != p.rows {
		return w.open.blame(fmt.Errorf("it holds %d rows where its header says %d", rows, p.rows))
	}
	w.start = Position{w.start.File + 1, w.row}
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
		f.fileRow = f.Row - w.start.Row
		if text, ok := w.cursor.(*textCursor); ok {
			f.line = text.lines[f.index-from]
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
