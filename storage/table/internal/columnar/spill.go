package columnar

import (
	"io"
	"math"
	"os"

	"github.com/embaudit/embaudit/storage/table/internal/input"
)

// A Spill holds numeric columns in a temporary file. Decoding a column takes a
// dictionary or a decompressor of about a megabyte, which is too much to have
// for each of a thousand dimensions at once. So when a wide table comes in large
// groups of rows, they are decoded a column at a time into a spill first.
type Spill struct {
	file      *input.File
	temporary *os.File
	size      int64
	columns   map[*Cells]*input.Window
	scratch   Cells
}

// ShouldSpill reports whether to spill columns whose decoders need so many bytes.
func ShouldSpill(columns int, bytes int64) bool { return columns > 16 && bytes > spillAbove }

var spillAbove int64 = 24 << 20 // lowered by tests

// Spillable reports whether c takes one number from each row of a column of s.
func Spillable(c *Cells, s Scalar) bool { return c.Form != AsText && !c.Vector && s.Numeric() }

// NewSpill returns an empty spill, whose temporary file lasts until f is closed.
func NewSpill(f *input.File) *Spill { return &Spill{file: f} }

// Len returns the number of columns added since the last reset.
func (s *Spill) Len() int { return len(s.columns) }

// Reset drops all columns.
func (s *Spill) Reset() {
	s.size = 0
	clear(s.columns)
}

// Add stores a column, to be read into c later. Each call of decode adds its
// next n rows, which start at row, to the given cells. A null becomes a NaN.
func (s *Spill) Add(c *Cells, rows int64, peers int, decode func(into *Cells, row, n int64) error) (err error) {
	if s.temporary == nil {
		if s.temporary, err = s.file.Temporary(); err != nil {
			return err
		}
		s.columns = map[*Cells]*input.Window{}
	}
	const step = 1 << 15
	start, scratch := s.size, &s.scratch
	scratch.Request = c.Request
	for row := int64(0); row < rows; row += step {
		scratch.Reset()
		if err := decode(scratch, row, min(step, rows-row)); err != nil {
			return err
		}
		raw := bytesOf(scratch.Float64s)
		if c.Form == AsFloat32 {
			raw = bytesOf(scratch.Float32s)
		}
		for _, f := range scratch.Faults {
			if c.Form == AsFloat32 {
				scratch.Float32s[f.Index] = float32(math.NaN())
			} else {
				scratch.Float64s[f.Index] = math.NaN()
			}
		}
		if _, err := s.temporary.WriteAt(raw, s.size); err != nil {
			return s.file.Fail(err)
		}
		s.size += int64(len(raw))
	}
	s.columns[c] = input.WindowOn(io.NewSectionReader(s.temporary, start, s.size-start), max(8<<20/int64(peers), 1<<10))
	return nil
}

// Has reports whether the column for c was added since the last reset.
func (s *Spill) Has(c *Cells) bool { return s.columns[c] != nil }

// Read adds n rows to c, starting at the given one.
func (s *Spill) Read(c *Cells, row, n int64) error {
	stored := Float64Type
	if c.Form == AsFloat32 {
		stored = Float32Type
	}
	stored.BigEndian = !hostIsLE
	raw, err := s.columns[c].At(row*int64(stored.Size), n*int64(stored.Size))
	if err != nil {
		return s.file.Fail(err)
	}
	c.AddRows(raw, stored, int(n))
	return nil
}
