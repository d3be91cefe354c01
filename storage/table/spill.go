package table

import (
	"io"
	"math"
	"os"
)

// A spill holds numeric columns in a temporary file. Decoding a column takes a
// dictionary or a decompressor of about a megabyte, which is too much to have
// for each of a thousand dimensions at once. So when a wide table comes in large
// groups of rows, they are decoded a column at a time into a spill first.
type spill struct {
	file      *file
	temporary *os.File
	size      int64
	columns   map[*cells]*window
	scratch   cells
}

// shouldSpill reports whether to spill columns whose decoders need so many bytes.
func shouldSpill(columns int, bytes int64) bool { return columns > 16 && bytes > spillAbove }

var spillAbove int64 = 24 << 20 // lowered by tests

// spillable reports whether c takes one number from each row of a column of s.
func spillable(c *cells, s scalar) bool { return c.form != asText && !c.vector && s.numeric() }

// temporary returns a file that lasts until f is closed. It has no name, so
// nothing is left of it however the process ends.
func (f *file) temporary() (*os.File, error) {
	temporary, err := os.CreateTemp("", "embaudit-")
	if err != nil {
		return nil, f.fail(err)
	}
	_ = os.Remove(temporary.Name())
	f.closers = append(f.closers, temporary)
	return temporary, nil
}

func (s *spill) reset() {
	s.size = 0
	clear(s.columns)
}

// add stores a column, to be read into c later. Each call of decode adds its
// next n rows, which start at row, to the given cells. A null becomes a NaN.
func (s *spill) add(c *cells, rows int64, peers int, decode func(into *cells, row, n int64) error) (err error) {
	if s.temporary == nil {
		if s.temporary, err = s.file.temporary(); err != nil {
			return err
		}
		s.columns = map[*cells]*window{}
	}
	const step = 1 << 15
	start, scratch := s.size, &s.scratch
	scratch.request = c.request
	for row := int64(0); row < rows; row += step {
		scratch.reset()
		if err := decode(scratch, row, min(step, rows-row)); err != nil {
			return err
		}
		raw := bytesOf(scratch.float64s)
		if c.form == asFloat32 {
			raw = bytesOf(scratch.float32s)
		}
		for _, f := range scratch.faults {
			if c.form == asFloat32 {
				scratch.float32s[f.index] = float32(math.NaN())
			} else {
				scratch.float64s[f.index] = math.NaN()
			}
		}
		if _, err := s.temporary.WriteAt(raw, s.size); err != nil {
			return s.file.fail(err)
		}
		s.size += int64(len(raw))
	}
	size := s.size - start
	s.columns[c] = &window{size: size, ahead: max(8<<20/int64(peers), 1<<10), open: func(at int64) (io.ReadCloser, error) {
		return io.NopCloser(io.NewSectionReader(s.temporary, start+at, size-at)), nil
	}}
	return nil
}

// has reports whether the column for c was added since the last reset.
func (s *spill) has(c *cells) bool { return s.columns[c] != nil }

// read adds n rows to c, starting at the given one.
func (s *spill) read(c *cells, row, n int64) error {
	stored := float64Type
	if c.form == asFloat32 {
		stored = float32Type
	}
	stored.bigEndian = !hostIsLE
	raw, err := s.columns[c].at(row*int64(stored.size), n*int64(stored.size))
	if err != nil {
		return s.file.fail(err)
	}
	c.addRows(raw, stored, int(n))
	return nil
}
