package table

import (
	"context"
	"errors"
	"fmt"
	"iter"
	"math"
	"slices"
)

// A Position is the start of one of a table's files.
type Position struct {
	File int   // its index
	Row  int64 // the number of its first row
}

// A Preview is a row's preview as it is stored: text or a path, or the bytes of
// an image. A Hugging Face image may have both.
type Preview struct {
	Text  string
	Bytes []byte
}

// Scan returns the table's rows from the start of a file on; the zero Position
// is the start of all. It reads a little ahead of its caller. After an error
// there are no more batches.
func (t *Table) Scan(ctx context.Context, from Position) iter.Seq2[*Batch, error] {
	return func(yield func(*Batch, error) bool) {
		const buffers = 3
		free, full := make(chan *buffer, buffers), make(chan *buffer, buffers)
		for range buffers {
			free <- t.newBuffer()
		}
		ctx, cancel := context.WithCancel(ctx)
		var err error // set before full is closed
		go func() {
			defer close(full)
			err = t.scan(ctx, from, free, full)
		}()
		defer func() {
			cancel()
			for range full { //nolint:revive // waits for the files to be closed
			}
		}()
		for b := range full {
			if !yield(&b.Batch, nil) {
				return
			}
			free <- b
		}
		if err != nil {
			yield(nil, err)
		}
	}
}

func (t *Table) scan(ctx context.Context, from Position, free <-chan *buffer, full chan<- *buffer) error {
	if from.File < 0 || from.File > len(t.data.parts) || from.Row < 0 {
		return fmt.Errorf("table: position %v lies outside the table", from)
	}
	s := t.newScanner(ctx, from, t.scanned())
	defer s.close()
	if err := s.follow(from.Row, false); err != nil {
		return err
	}
	var firstSkipped *Error
	anyKept := from != Position{}
	for s.data.start.File < len(t.data.parts) {
		var b *buffer
		select {
		case b = <-free:
		case <-ctx.Done():
			return context.Cause(ctx)
		}
		s.fill(b)
		for len(b.Rows) == 0 && s.data.start.File < len(t.data.parts) {
			b.Start = s.data.start
			n, err := s.data.advanceInFile(t.batchRows(), true)
			if err == nil {
				err = s.follow(n, true)
			}
			if err != nil {
				return err
			}
			b.number(s.data.row-n, n)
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
	if !anyKept && firstSkipped != nil {
		bad := *firstSkipped
		return bad.advise("every other row is bad too")
	}
	return s.finish()
}

// Fetch returns the rows with the given ascending numbers, less any bad ones
// that a scan skips. Its batches have no Start.
func (t *Table) Fetch(ctx context.Context, rows []int64) iter.Seq2[*Batch, error] {
	return func(yield func(*Batch, error) bool) {
		s := t.newScanner(ctx, Position{}, t.scanned())
		defer s.close()
		b := t.newBuffer()
		for some := range slices.Chunk(rows, int(t.batchRows())) {
			s.fill(b)
			err := s.gather(b, some)
			if err == nil {
				err = s.assemble(b)
			}
			if err != nil {
				yield(nil, err)
				return
			}
			if !yield(&b.Batch, nil) {
				return
			}
		}
	}
}

// Previews returns the previews of those of the given rows that have one.
func (t *Table) Previews(ctx context.Context, rows []int64) (map[int64]Preview, error) {
	previews := map[int64]Preview{}
	if t.schema.Preview == "" {
		return previews, nil
	}
	bindings := []binding{t.previewText, t.previewBytes}
	s := t.newScanner(ctx, Position{}, bindings)
	defer s.close()
	b := newBuffer(bindings)
	s.fill(b)
	if err := s.gather(b, slices.Compact(slices.Sorted(slices.Values(rows)))); err != nil {
		return nil, err
	}
	for i, row := range b.Rows {
		var p Preview
		if t.previewText.source != nil {
			p.Text = b.cells[0].texts[i]
		}
		if t.previewBytes.source != nil && b.cells[1].texts[i] != "" {
			p.Bytes = []byte(b.cells[1].texts[i])
		}
		if p.Text != "" || p.Bytes != nil {
			previews[row] = p
		}
	}
	return previews, nil
}

// A scanner walks the data and the metadata in step.
type scanner struct {
	*Table
	bindings       []binding
	data, metadata *walker
}

func (t *Table) newScanner(ctx context.Context, from Position, bindings []binding) *scanner {
	s := &scanner{Table: t, bindings: bindings, data: t.data.walk(ctx, from, nil)}
	if t.metadata != nil {
		s.metadata = t.metadata.walk(ctx, Position{}, nil)
	}
	for _, b := range bindings {
		for _, w := range s.walkers() {
			if b.source == w.source {
				w.cells = append(w.cells, &cells{request: b.request})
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

// fill empties b and readies the walkers' cells for its rows.
func (s *scanner) fill(b *buffer) {
	b.Rows = b.Rows[:0]
	for _, w := range s.walkers() {
		next := w.cells
		for i, binding := range s.bindings {
			if binding.source == w.source {
				// Cursors point at the walker's cells, so it is the memory that changes hands.
				*next[0] = b.cells[i]
				next[0].reset()
				next = next[1:]
			}
		}
	}
}

// collect hands what the walkers have read to b.
func (s *scanner) collect(b *buffer) {
	for _, w := range s.walkers() {
		next := w.cells
		for i, binding := range s.bindings {
			if binding.source == w.source {
				b.cells[i], next = *next[0], next[1:]
			}
		}
	}
}

// follow moves the metadata over n rows that the data has passed.
func (s *scanner) follow(n int64, keep bool) error {
	if s.metadata == nil {
		return nil
	}
	if passed, err := s.metadata.advance(n, keep); err != nil || passed == n {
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

// gather reads the given rows into b.
func (s *scanner) gather(b *buffer, rows []int64) error {
	for _, w := range s.walkers() {
		if w.cells == nil {
			continue
		}
		for rest := rows; len(rest) > 0; {
			first, n := rest[0], 1
			if first < w.row {
				return errors.New("table: the rows to fetch are not ascending")
			}
			for n < len(rest) && rest[n] == first+int64(n) {
				n++
			}
			if _, err := w.advance(first-w.row, false); err != nil {
				return err
			}
			if passed, err := w.advance(int64(n), true); err != nil {
				return err
			} else if passed < int64(n) {
				return fmt.Errorf("table: %s has no row %d", w.source.location, first+passed)
			}
			rest = rest[n:]
		}
		if err := w.verify(); err != nil {
			return err
		}
	}
	b.Rows = append(b.Rows, rows...)
	s.collect(b)
	return nil
}
