package table

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"math"
	"math/big"
	"math/bits"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"
	"unsafe"

	"github.com/x448/float16"
)

// A scalar is how a binary format stores one value.
type scalar struct {
	class     class
	size      int // in bytes; 0 if it varies
	scale     int // of a decimal
	bigEndian bool
}

type class uint8

const (
	classOther class = iota
	classFloat
	classBrainFloat
	classInt
	classUint
	classBool // one byte
	classDecimal
	classString
	classPadded // bytes, filled up with zeros
	classUTF32  // code points, filled up with zeros
	classDate   // days since 1970
	classUUID
	classBinary
)

var (
	le          = binary.LittleEndian
	hostIsLE    = binary.NativeEndian.Uint16([]byte{1, 0}) == 1
	float32Type = scalar{class: classFloat, size: 4}
	float64Type = scalar{class: classFloat, size: 8}
	int32Type   = scalar{class: classInt, size: 4}
	int64Type   = scalar{class: classInt, size: 8}
	boolType    = scalar{class: classBool, size: 1}
)

// halves holds every float16 as a float32.
var halves = sync.OnceValue(func() *[1 << 16]float32 {
	table := new([1 << 16]float32)
	for i := range table {
		table[i] = float16.Frombits(uint16(i)).Float32()
	}
	return table
})

func (s scalar) numeric() bool { return s.class >= classFloat && s.class <= classDecimal }

// field describes a column that holds one s in a row, or a list of them.
func (s scalar) field(name string, list bool) field {
	f := field{name: name, single: s.class != classDecimal && (s.size <= 2 || s.class == classFloat && s.size == 4)}
	switch {
	case list && s.numeric() && s.size > 0:
		f.kind = kindVector
	case list || s.class == classOther:
	case s.numeric():
		f.kind = kindNumber
	case s.class == classBinary:
		f.kind = kindBinary
	default:
		f.kind = kindText
	}
	return f
}

// bytesOf returns the memory of values.
func bytesOf[T any](values []T) []byte {
	var zero T
	return unsafe.Slice((*byte)(unsafe.Pointer(unsafe.SliceData(values))), len(values)*int(unsafe.Sizeof(zero)))
}

// cast returns raw as values of a type that needs no alignment.
func cast[T [2]byte | [4]byte | [8]byte](raw []byte) []T {
	var zero T
	return unsafe.Slice((*T)(unsafe.Pointer(unsafe.SliceData(raw))), len(raw)/len(zero))
}

// appendNumbers appends the values in raw, which are numeric, to dst. The types
// that embeddings come in have loops of their own.
func appendNumbers[T float32 | float64](dst []T, raw []byte, s scalar) []T {
	n := len(raw) / s.size
	dst = slices.Grow(dst, n)[:len(dst)+n]
	out := dst[len(dst)-n:]
	switch s {
	case scalar{class: classFloat, size: int(unsafe.Sizeof(T(0))), bigEndian: !hostIsLE}:
		copy(bytesOf(out), raw)
	case scalar{class: classFloat, size: 2}:
		table, values := halves(), cast[[2]byte](raw)[:len(out)]
		for i := range out {
			out[i] = T(table[le.Uint16(values[i][:])])
		}
	case scalar{class: classBrainFloat, size: 2}:
		values := cast[[2]byte](raw)[:len(out)]
		for i := range out {
			out[i] = T(math.Float32frombits(uint32(le.Uint16(values[i][:])) << 16))
		}
	case scalar{class: classInt, size: 1}:
		for i, b := range raw {
			out[i] = T(int8(b))
		}
	case scalar{class: classUint, size: 1}:
		for i, b := range raw {
			out[i] = T(b)
		}
	case int32Type:
		values := cast[[4]byte](raw)[:len(out)]
		for i := range out {
			out[i] = T(int32(le.Uint32(values[i][:])))
		}
	default:
		for i := range out {
			out[i] = T(s.number(raw[i*s.size:][:s.size]))
		}
	}
	return dst
}

// bits returns a value of 1, 2, 4 or 8 bytes as an integer.
func (s scalar) bits(raw []byte) uint64 {
	var u uint64
	switch len(raw) {
	case 1:
		u = uint64(raw[0])
	case 2:
		u = uint64(le.Uint16(raw))
	case 4:
		u = uint64(le.Uint32(raw))
	default:
		u = le.Uint64(raw)
	}
	if s.bigEndian {
		return bits.ReverseBytes64(u) >> (64 - 8*len(raw))
	}
	return u
}

func (s scalar) integer(raw []byte) int64 {
	if s.class == classUint {
		return int64(s.bits(raw))
	}
	shift := 64 - 8*len(raw)
	return int64(s.bits(raw)<<shift) >> shift
}

func (s scalar) number(raw []byte) float64 {
	switch s.class {
	case classFloat:
		switch s.size {
		case 2:
			return float64(halves()[s.bits(raw)])
		case 4:
			return float64(math.Float32frombits(uint32(s.bits(raw))))
		}
		return math.Float64frombits(s.bits(raw))
	case classBrainFloat:
		return float64(math.Float32frombits(uint32(s.bits(raw)) << 16))
	case classInt:
		return float64(s.integer(raw))
	case classBool:
		return float64(min(raw[0], 1))
	case classDecimal:
		x, _ := s.decimal(raw).Float64()
		return x
	}
	return float64(s.bits(raw))
}

func (s scalar) decimal(raw []byte) *big.Rat {
	if !s.bigEndian {
		raw = slices.Clone(raw)
		slices.Reverse(raw)
	}
	n := new(big.Int).SetBytes(raw)
	if len(raw) > 0 && raw[0] >= 0x80 {
		n.Sub(n, new(big.Int).Lsh(big.NewInt(1), uint(8*len(raw))))
	}
	return new(big.Rat).SetFrac(n, new(big.Int).Exp(big.NewInt(10), big.NewInt(int64(s.scale)), nil))
}

// decimalType returns the scalar for a decimal, or one that cannot be read.
func decimalType(size, scale int, bigEndian bool) scalar {
	if scale < 0 || scale > 76 {
		return scalar{size: size}
	}
	return scalar{class: classDecimal, size: size, scale: scale, bigEndian: bigEndian}
}

// text returns a value as an id or a label.
func (s scalar) text(raw []byte) string {
	switch s.class {
	case classFloat, classBrainFloat:
		return strconv.FormatFloat(s.number(raw), 'f', -1, max(32, 8*s.size))
	case classInt:
		return strconv.FormatInt(s.integer(raw), 10)
	case classUint:
		return strconv.FormatUint(s.bits(raw), 10)
	case classBool:
		return strconv.FormatBool(raw[0] != 0)
	case classDecimal:
		return s.decimal(raw).FloatString(s.scale)
	case classDate:
		return time.Unix(s.integer(raw)*24*60*60, 0).UTC().Format(time.DateOnly)
	case classUUID:
		return fmt.Sprintf("%x-%x-%x-%x-%x", raw[:4], raw[4:6], raw[6:8], raw[8:10], raw[10:])
	case classPadded:
		return string(bytes.TrimRight(raw, "\x00"))
	case classUTF32:
		var text strings.Builder
		for point := range slices.Chunk(raw, 4) {
			text.WriteRune(rune(s.bits(point)))
		}
		return strings.Clone(strings.TrimRight(text.String(), "\x00"))
	}
	return string(raw)
}
