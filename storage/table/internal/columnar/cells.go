package columnar

import (
	"fmt"
	"slices"

	"github.com/embaudit/embaudit/storage/table/internal/input"
)

// A Form is what a column's values are wanted as.
type Form uint8

// The forms.
const (
	AsText Form = iota
	AsFloat32
	AsFloat64
)

// A Request asks every file of a table for one column.
type Request struct {
	Name   string
	Form   Form
	Vector bool // a cell is a list of numbers
	List   bool // a cell is a list, which becomes the text of a JSON array
	Width  int  // numbers in a cell; 0 to learn it from the faults

	Hex      bool // its bytes are no text, and are spelt in hexadecimal
	Trim     bool // in a text file, the spaces round a cell are not part of it
	Optional bool // if a file lacks the column, the table does without it
}

// Cells collects one column of a batch. Every row takes the same room, even a
// bad one, so that columns stay in step.
type Cells struct {
	Request
	Rows     int
	Float32s []float32
	Float64s []float64
	Texts    []string
	Faults   []Fault
	// Ranges has those of the Float32s that lie in a local file as they are.
	Ranges  input.Ranges
	Pending int // numbers met so far in the row being added
}

// A Fault is a cell that cannot be used.
type Fault struct {
	Index    int // of its row in the cells
	Problem  string
	WholeRow bool  // the problem is not of one column
	Line     int64 // of text; left to the caller of a cursor
	Length   int   // of a vector of the wrong length
}

// Reset drops all rows, and keeps their memory.
func (c *Cells) Reset() {
	c.Rows, c.Pending, c.Ranges = 0, 0, nil
	c.Float32s, c.Float64s, c.Texts, c.Faults = c.Float32s[:0], c.Float64s[:0], c.Texts[:0], c.Faults[:0]
}

// Extend appends the rows of other cells of the same request.
func (c *Cells) Extend(other *Cells) {
	for _, f := range other.Faults {
		f.Index += c.Rows
		c.Faults = append(c.Faults, f)
	}
	c.Float32s, c.Float64s = append(c.Float32s, other.Float32s...), append(c.Float64s, other.Float64s...)
	c.Texts, c.Rows = append(c.Texts, other.Texts...), c.Rows+other.Rows
}

// AppendNumbers appends stored numbers without counting them into a row.
func (c *Cells) AppendNumbers(raw []byte, s Scalar) {
	if c.Form == AsFloat32 {
		c.Float32s = appendNumbers(c.Float32s, raw, s)
	} else {
		c.Float64s = appendNumbers(c.Float64s, raw, s)
	}
}

// AddRows adds n rows, each of c.Width values of a fixed size.
func (c *Cells) AddRows(raw []byte, s Scalar, n int) {
	if c.Form != AsText && s.Numeric() {
		c.AppendNumbers(raw, s)
		c.Rows += n
		return
	}
	for i := range n {
		c.AddValue(raw[i*s.Size:][:s.Size], s)
	}
}

// AddFrom is AddRows for n rows, of size bytes each, that lie at off in a window.
func (c *Cells) AddFrom(w *input.Window, off, size int64, s Scalar, n int) error {
	if count := n * c.Width; c.Form == AsFloat32 && s == Float32Type && hostIsLE {
		start := len(c.Float32s)
		c.Float32s, c.Rows = slices.Grow(c.Float32s, count)[:start+count], c.Rows+n
		c.Ranges = c.Ranges.Append(w.Ranges(off, 4*int64(count))...)
		return w.CopyTo(bytesOf(c.Float32s[start:]), off)
	}
	raw, err := w.At(off, int64(n)*size)
	if err == nil {
		c.AddRows(raw, s, n)
	}
	return err
}

// AddValue adds a row that holds one value.
func (c *Cells) AddValue(raw []byte, s Scalar) {
	switch {
	case c.Form == AsText:
		c.Texts = append(c.Texts, s.text(raw))
		c.Rows++
	case s.Numeric():
		c.addNumber(s.number(raw))
		c.EndRow()
	default:
		c.AddText(s.text(raw), false)
	}
}

// AddText adds a row from its text, which it keeps if c holds text.
func (c *Cells) AddText(text string, decimalComma bool) {
	switch {
	case c.Form == AsText:
		c.Texts = append(c.Texts, text)
		c.Rows++
	case c.Vector:
		if problem := ParseVector(WithPoints(text, decimalComma), c.addNumber); problem != "" {
			c.Fail(problem)
		} else {
			c.EndRow()
		}
	default:
		if x, problem := ParseCell(text, decimalComma); problem != "" {
			c.Fail(problem)
		} else {
			c.addNumber(x)
			c.EndRow()
		}
	}
}

// AddNull adds a row without a value, which is a bad row unless c holds text.
func (c *Cells) AddNull() {
	switch {
	case c.Form == AsText:
		c.AddText("", false)
	case c.Vector:
		c.Fail("the vector is null")
	default:
		c.Fail("the value is null")
	}
}

// AddElements adds numbers to the current row, which EndRow or Fail ends.
func (c *Cells) AddElements(raw []byte, s Scalar) {
	if c.Pending += len(raw) / s.Size; c.Pending <= c.Width {
		c.AppendNumbers(raw, s)
	}
}

func (c *Cells) addNumber(x float64) {
	switch c.Pending++; {
	case c.Pending > c.Width:
	case c.Form == AsFloat32:
		c.Float32s = append(c.Float32s, float32(x))
	default:
		c.Float64s = append(c.Float64s, x)
	}
}

// EndRow ends the current row, as a bad one unless it has Width numbers.
func (c *Cells) EndRow() {
	switch n := c.Pending; n {
	case 0:
		c.Fail("the vector is empty")
	case c.Width:
		c.Rows++
		c.Pending = 0
	default:
		c.Fail(fmt.Sprintf("the vector has length %d where the others have %d", n, c.Width))
		c.Faults[len(c.Faults)-1].Length = n
	}
}

// Fail ends the current row as a bad one.
func (c *Cells) Fail(problem string) {
	c.flag(c.Rows, problem)
	switch c.Form {
	case AsText:
		c.Texts = append(c.Texts, "")
	case AsFloat32:
		c.Float32s = append(c.Float32s[:c.Rows*c.Width], make([]float32, c.Width)...)
	case AsFloat64:
		c.Float64s = append(c.Float64s[:c.Rows*c.Width], make([]float64, c.Width)...)
	}
	c.Rows++
	c.Pending = 0
}

func (c *Cells) flag(index int, problem string) {
	c.Faults = append(c.Faults, Fault{Index: index, Problem: problem})
}
