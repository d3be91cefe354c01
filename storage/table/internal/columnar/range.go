package columnar

import (
	"encoding/binary"
	"fmt"
	"math"
	"slices"
	"unsafe"

	"github.com/embaudit/embaudit/storage/table/internal/refusal"
)

// CheckRange flags the rows from the given one on that hold a NaN, an infinity
// or too large a number.
func (c *Cells) CheckRange(from int) {
	switch c.Form {
	case AsFloat32:
		checkRange(c, c.Float32s, from)
	case AsFloat64:
		checkRange(c, c.Float64s, from)
	}
}

func checkRange[T float32 | float64](c *Cells, values []T, from int) {
	if inRange(values[from*c.Width:]) {
		return
	}
	for i := from; i < c.Rows; i++ {
		row := values[i*c.Width:][:c.Width]
		j := slices.IndexFunc(row, outOfRange)
		if j < 0 {
			continue
		}
		what := "the value"
		if c.Vector {
			what = fmt.Sprintf("element %d of the vector", j)
		}
		switch x := float64(row[j]); {
		case math.IsNaN(x):
			c.flag(i, what+" is NaN")
		case math.IsInf(x, 0):
			c.flag(i, what+" is infinite")
		default:
			c.flag(i, fmt.Sprintf("%s is %g, over the limit of %g in magnitude", what, row[j], refusal.MaxMagnitude))
		}
	}
}

func outOfRange[T float32 | float64](x T) bool {
	return !(x >= -refusal.MaxMagnitude && x <= refusal.MaxMagnitude)
}

// inRange reports whether no value is outOfRange, at the speed of memory.
// Magnitudes order as their bits do, so adding the limit's distance from the
// sign bit carries into that bit just for those beyond it.
func inRange[T float32 | float64](values []T) bool {
	signs := uint64(1 << 63)
	headroom := signs - 1 - math.Float64bits(refusal.MaxMagnitude)
	if unsafe.Sizeof(T(0)) == 4 {
		const both = 1<<32 + 1
		signs, headroom = both<<31, both*uint64(math.MaxInt32-math.Float32bits(refusal.MaxMagnitude))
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
