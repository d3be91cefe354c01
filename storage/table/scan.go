package table

import (
	"context"
	"errors"
	"iter"
	"math"

	"github.com/embaudit/embaudit/storage/table/internal/columnar"
)

// Scan returns all of the table's rows. It reads a little ahead of its caller.
// After an error there are no more batches.
func (t *Table) Scan(ctx context.Context) iter.Seq2[*Batch, error] {
	return func(yield func(*Batch, error) bool) {
		stopped := errors.New("the caller has stopped")
		data := t.data.all()
		data.mayStop = true
		_, err := t.stream(ctx, data, t.metadata.all(), true, func(b *Batch) error {
			if !yield(b, nil) {
				return stopped
			}
			return nil
		})
		if err != nil && !errors.Is(err, stopped) {
			yield(nil, err)
		}
	}
}

// stream passes the rows of a stretch to use, while another goroutine reads the next ones.
func (t *Table) stream(ctx context.Context, data, metadata stretch, whole bool, use func(*Batch) error) (Offset, error) {
	const buffers = 3
	free, full := make(chan *buffer, buffers), make(chan *buffer, buffers)
	for range buffers {
		b := newBuffer(t.scanned())
		defer b.borrowVectors()()
		free <- b
	}
	ctx, cancel := context.WithCancel(ctx)
	s := t.newScanner(ctx, data, metadata, t.scanned())
	var err error // set before full is closed
	go func() {
		defer close(full)
		defer s.close()
		err = s.scan(ctx, whole, free, full)
	}()
	defer func() {
		cancel()
		for range full { //nolint:revive // waits for the files to be closed
		}
	}()
	for b := range full {
		if err := use(&b.Batch); err != nil {
			return Offset{}, err
		}
		free <- b
	}
	if err != nil {
		return Offset{}, err
	}
	end := s.data.reached
	end.Row = s.data.row
	return end, nil
}

// scan fills buffers until its stretch ends. The whole table must have a good row.
func (s *scanner) scan(ctx context.Context, whole bool, free <-chan *buffer, full chan<- *buffer) error {
	var firstSkipped *Error
	anyKept := false
	for s.data.start.file < s.data.end {
		var b *buffer
		select {
		case b = <-free:
		case <-ctx.Done():
			return context.Cause(ctx)
		}
		s.fill(b)
		for len(b.Rows) == 0 && s.data.start.file < s.data.end {
			if err := s.read(b); err != nil {
				return err
			}
		}
		if err := s.assemble(b); err != nil {
			return err
		}
		if anyKept = anyKept || len(b.Rows) > 0; firstSkipped == nil && len(b.Skipped) > 0 {
			firstSkipped = b.Skipped[0]
		}
		if len(b.Rows)+len(b.Skipped) > 0 {
			full <- b
		}
	}
	if whole && !anyKept && firstSkipped != nil {
		return AllBad(firstSkipped)
	}
	return s.finish()
}

// read reads a batch from the current file, in steps, so that it can stop
// early if its texts are long.
func (s *scanner) read(b *buffer) error {
	const step = 256
	file := s.data.start.file
	for left, room := s.batchRows(), batchBytes; left > 0 && room > 0 && s.data.start.file == file; {
		n := left
		if s.id.source != nil || s.label.source != nil || s.texts != nil || s.options.Categorical {
			n = min(n, step)
		}
		n, err := s.data.advanceInFile(n, true)
		if err == nil {
			err = s.follow(n)
		}
		if err != nil {
			return err
		}
		for _, c := range s.cells {
			for _, text := range c.Texts[min(len(b.Rows), len(c.Texts)):] {
				room -= len(text)
			}
		}
		b.number(s.data.row-n, n)
		left -= n
	}
	return nil
}

// A scanner walks the data and the metadata in step.
type scanner struct {
	*Table
	bindings       []binding
	cells          []*columnar.Cells // one for each binding, which the walker of its source fills
	data, metadata *walker
}

func (t *Table) newScanner(ctx context.Context, data, metadata stretch, bindings []binding) *scanner {
	s := &scanner{Table: t, bindings: bindings, data: t.data.walk(ctx, data, nil)}
	if t.metadata != nil {
		s.metadata = t.metadata.walk(ctx, metadata, nil)
	}
	for _, b := range bindings {
		c := &columnar.Cells{Request: b.Request}
		s.cells = append(s.cells, c)
		for _, w := range s.walkers() {
			if b.source == w.source {
				w.cells = append(w.cells, c)
			}
		}
	}
	return s
}

func (s *scanner) walkers() []*walker {
	if s.metadata == nil {
		return []*walker{s.data}
	}
	return []*walker{s.data, s.metadata}
}

func (s *scanner) close() {
	for _, w := range s.walkers() {
		w.close()
	}
}

// fill empties b and lends its memory to the scanner's cells. Cursors point at
// those, so the slices move and the cells stay.
func (s *scanner) fill(b *buffer) {
	b.Rows = b.Rows[:0]
	for i, c := range s.cells {
		*c = b.cells[i]
		c.Reset()
	}
}

// collect hands what the walkers have read to b.
func (s *scanner) collect(b *buffer) {
	for i, c := range s.cells {
		b.cells[i] = *c
	}
}

// follow reads the metadata of n rows that were read from the data.
func (s *scanner) follow(n int64) error {
	if s.metadata == nil {
		return nil
	}
	if passed, err := s.metadata.advance(n, true); err != nil || passed == n {
		return err
	}
	return s.finish()
}

// finish checks that the data and the metadata end together.
func (s *scanner) finish() error {
	for _, w := range s.walkers() {
		if _, err := w.advance(math.MaxInt64, false); err != nil {
			return err
		}
	}
	if s.metadata != nil && s.metadata.row != s.data.row {
		return s.mismatch(s.data.row, s.metadata.row)
	}
	return nil
}
