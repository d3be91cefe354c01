package table

import (
	"encoding/binary"
	"fmt"
	"math"
	"slices"
	"unsafe"
)

// A form is what a column's values are wanted as.
type form uint8

const (
	asText form = iota
	asFloat32
	asFloat64
)

// A request asks every file of a table for one column.
type request struct {
	name   string
	form   form
	vector bool // a cell is a list of numbers
	width  int  // numbers in a cell; 0 to learn it from the faults
}

// cells collects one column of a batch. Every row takes the same room, even a
// bad one, so that columns stay in step.
type cells struct {
	request
	rows     int
	float32s []float32
	float64s []float64
	texts    []string
	faults   []fault
	pending  int // numbers met so far in the row being added
}

// A fault is a cell that cannot be used.
type fault struct {
	*Error
	index  int // of its row in the cells
	length int // of a vector of the wrong length
}

func (c *cells) reset() {
	c.rows, c.pending = 0, 0
	c.float32s, c.float64s, c.texts, c.faults = c.float32s[:0], c.float64s[:0], c.texts[:0], c.faults[:0]
}

// extend appends the rows of other cells of the same request.
func (c *cells) extend(other *cells) {
	for _, f := range other.faults {
		f.index += c.rows
		c.faults = append(c.faults, f)
	}
	c.float32s, c.float64s = append(c.float32s, other.float32s...), append(c.float64s, other.float64s...)
	c.texts, c.rows = append(c.texts, other.texts...), c.rows+other.rows
}

func (c *cells) appendNumbers(raw []byte, s scalar) {
	if c.form == asFloat32 {
		c.float32s = appendNumbers(c.float32s, raw, s)
	} else {
		c.float64s = appendNumbers(c.float64s, raw, s)
	}
}

// addRows adds n rows, each of c.width values of a fixed size.
func (c *cells) addRows(raw []byte, s scalar, n int) {
	if c.form != asText && s.numeric() {
		c.appendNumbers(raw, s)
		c.rows += n
		return
	}
	for i := range n {
		c.addValue(raw[i*s.size:][:s.size], s)
	}
}

// addFrom is addRows for n rows, of size bytes each, that lie at off in a window.
func (c *cells) addFrom(w *window, off, size int64, s scalar, n int) error {
	if count := n * c.width; c.form == asFloat32 && s == float32Type && hostIsLE {
		start := len(c.float32s)
		c.float32s, c.rows = slices.Grow(c.float32s, count)[:start+count], c.rows+n
		return w.copyTo(bytesOf(c.float32s[start:]), off)
	}
	raw, err := w.at(off, int64(n)*size)
	if err == nil {
		c.addRows(raw, s, n)
	}
	return err
}

// addValue adds a row that holds one value.
func (c *cells) addValue(raw []byte, s scalar) {
	switch {
	case c.form == asText:
		c.texts = append(c.texts, s.text(raw))
		c.rows++
	case s.numeric():
		c.addNumber(s.number(raw))
		c.endRow()
	default:
		c.addText(s.text(raw), false)
	}
}

// addText adds a row from its text, which it keeps if c holds text.
func (c *cells) addText(text string, decimalComma bool) {
	switch {
	case c.form == asText:
		c.texts = append(c.texts, text)
		c.rows++
	case c.vector:
		if problem := parseVector(text, c.addNumber); problem != "" {
			c.fail(problem)
		} else {
			c.endRow()
		}
	default:
		if x, problem := parseCell(text, decimalComma); problem != "" {
			c.fail(problem)
		} else {
			c.addNumber(x)
			c.endRow()
		}
	}
}

// addNull adds a row without a value, which only text can do without.
func (c *cells) addNull() {
	switch {
	case c.form == asText:
		c.addText("", false)
	case c.vector:
		c.fail("the vector is null")
	default:
		c.fail("the value is null")
	}
}

// addElements adds numbers to the current row, which endRow or fail ends.
func (c *cells) addElements(raw []byte, s scalar) {
	if c.pending += len(raw) / s.size; c.pending <= c.width {
		c.appendNumbers(raw, s)
	}
}

func (c *cells) addNumber(x float64) {
	switch c.pending++; {
	case c.pending > c.width:
	case c.form == asFloat32:
		c.float32s = append(c.float32s, float32(x))
	default:
		c.float64s = append(c.float64s, x)
	}
}

func (c *cells) endRow() {
	switch n := c.pending; n {
	case 0:
		c.fail("the vector is empty")
	case c.width:
		c.rows++
		c.pending = 0
	default:
		c.fail(fmt.Sprintf("the vector has length %d where the others have %d", n, c.width))
		c.faults[len(c.faults)-1].length = n
	}
}

// fail ends the current row as a bad one.
func (c *cells) fail(problem string) {
	c.flag(c.rows, problem)
	switch c.form {
	case asText:
		c.texts = append(c.texts, "")
	case asFloat32:
		c.float32s = append(c.float32s[:c.rows*c.width], make([]float32, c.width)...)
	case asFloat64:
		c.float64s = append(c.float64s[:c.rows*c.width], make([]float64, c.width)...)
	}
	c.rows++
	c.pending = 0
}

func (c *cells) flag(index int, problem string) {
	c.faults = append(c.faults, fault{Error: &Error{Column: c.name, Problem: problem}, index: index})
}

// checkRange flags the rows from the given one on that hold a NaN, an infinity
// or too large a number.
func (c *cells) checkRange(from int) {
	switch c.form {
	case asFloat32:
		checkRange(c, c.float32s, from)
	case asFloat64:
		checkRange(c, c.float64s, from)
	}
}

func checkRange[T float32 | float64](c *cells, values []T, from int) {
	if inRange(values[from*c.width:]) {
		return
	}
	for i := from; i < c.rows; i++ {
		row := values[i*c.width:][:c.width]
		j := slices.IndexFunc(row, outOfRange)
		if j < 0 {
			continue
		}
		what := "the value"
		if c.vector {
			what = fmt.Sprintf("element %d of the vector", j)
		}
		switch x := float64(row[j]); {
		case math.IsNaN(x):
			c.flag(i, what+" is NaN")
		case math.IsInf(x, 0):
			c.flag(i, what+" is infinite")
		default:
			c.flag(i, fmt.Sprintf("%s is %g, over the limit of %g in magnitude", what, row[j], maxMagnitude))
		}
	}
}

func outOfRange[T float32 | float64](x T) bool { return !(x >= -maxMagnitude && x <= maxMagnitude) }

// inRange reports whether no value is outOfRange, at the speed of memory.
// Magnitudes order as their bits do, so adding the limit's distance from the
// sign bit carries into that bit just for those beyond it.
func inRange[T float32 | float64](values []T) bool {
	signs := uint64(1 << 63)
	headroom := signs - 1 - math.Float64bits(maxMagnitude)
	if unsafe.Sizeof(T(0)) == 4 {
		const both = 1<<32 + 1
		signs, headroom = both<<31, both*uint64(math.MaxInt32-math.Float32bits(maxMagnitude))
	}
	var carries uint64
	raw, native := bytesOf(values), binary.NativeEndian
	for ; len(raw) >= 32; raw = raw[32:] {
		carries |= (native.Uint64(raw)&^signs + headroom) | (native.Uint64(raw[8:])&^signs + headroom) |
			(native.Uint64(raw[16:])&^signs + headroom) | (native.Uint64(raw[24:])&^signs + headroom)
	}
	rest := values[len(values)-len(raw)/int(unsafe.Sizeof(T(0))):]
	return carries&signs == 0 && !slices.ContainsFunc(rest, outOfRange)
}
