package columnar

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

// A Scalar is how a binary format stores one value.
type Scalar struct {
	Class     class
	Size      int // in bytes; 0 if it varies
	scale     int // of a decimal
	BigEndian bool
}

type class uint8

// The classes of values.
const (
	ClassOther class = iota
	ClassFloat
	ClassBrainFloat
	ClassInt
	ClassUint
	classBool // one byte
	classDecimal
	ClassString
	ClassPadded // bytes, filled up with zeros
	ClassUTF32  // code points, filled up with zeros
	ClassDate   // days since 1970
	ClassUUID
	ClassBinary
)

var (
	le       = binary.LittleEndian
	hostIsLE = binary.NativeEndian.Uint16([]byte{1, 0}) == 1
)

// The scalars that several formats use.
var (
	Float32Type = Scalar{Class: ClassFloat, Size: 4}
	Float64Type = Scalar{Class: ClassFloat, Size: 8}
	Int32Type   = Scalar{Class: ClassInt, Size: 4}
	Int64Type   = Scalar{Class: ClassInt, Size: 8}
	BoolType    = Scalar{Class: classBool, Size: 1}
)

// halves holds every float16 as a float32.
var halves = sync.OnceValue(func() *[1 << 16]float32 {
	table := new([1 << 16]float32)
	for i := range table {
		table[i] = float16.Frombits(uint16(i)).Float32()
	}
	return table
})

// Numeric reports whether s is a number or a truth value.
func (s Scalar) Numeric() bool { return s.Class >= ClassFloat && s.Class <= classDecimal }

// Field describes a column that holds one s in a row, or a list of them.
func (s Scalar) Field(name string, list bool) Field {
	f := Field{Name: name, FitsFloat32: s.Numeric() && s.Class != classDecimal && (s.Size <= 2 || s.Class == ClassFloat && s.Size == 4)}
	f.Bytes = !list && (s.Class == ClassBinary || s.Class == ClassPadded)
	f.List = list && s.Class != ClassOther && s.Class != ClassBinary
	switch {
	case list && s.Numeric() && s.Size > 0:
		f.Kind = KindVector
	case list || s.Class == ClassOther:
	case s.Numeric():
		f.Kind = KindNumber
	case s.Class == ClassBinary:
		f.Kind = KindBinary
	default:
		f.Kind = KindText
	}
	return f
}

// bytesOf returns the memory of values.
func bytesOf[T any](values []T) []byte {
	var zero T
	return unsafe.Slice((*byte)(unsafe.Pointer(unsafe.SliceData(values))), len(values)*int(unsafe.Sizeof(zero)))
}

// Cast returns raw as values of a type that needs no alignment.
func Cast[T [2]byte | [4]byte | [8]byte](raw []byte) []T {
	var zero T
	return unsafe.Slice((*T)(unsafe.Pointer(unsafe.SliceData(raw))), len(raw)/len(zero))
}

// appendNumbers appends the values in raw, which are numeric, to dst. The types
// that embeddings come in have loops of their own.
func appendNumbers[T float32 | float64](dst []T, raw []byte, s Scalar) []T {
	n := len(raw) / s.Size
	dst = slices.Grow(dst, n)[:len(dst)+n]
	out := dst[len(dst)-n:]
	switch s {
	case Scalar{Class: ClassFloat, Size: int(unsafe.Sizeof(T(0))), BigEndian: !hostIsLE}:
		copy(bytesOf(out), raw)
	case Scalar{Class: ClassFloat, Size: 2}:
		table, values := halves(), Cast[[2]byte](raw)[:len(out)]
		for i := range out {
			out[i] = T(table[le.Uint16(values[i][:])])
		}
	case Scalar{Class: ClassBrainFloat, Size: 2}:
		values := Cast[[2]byte](raw)[:len(out)]
		for i := range out {
			out[i] = T(math.Float32frombits(uint32(le.Uint16(values[i][:])) << 16))
		}
	case Scalar{Class: ClassInt, Size: 1}:
		for i, b := range raw {
			out[i] = T(int8(b))
		}
	case Scalar{Class: ClassUint, Size: 1}:
		for i, b := range raw {
			out[i] = T(b)
		}
	case Int32Type:
		values := Cast[[4]byte](raw)[:len(out)]
		for i := range out {
			out[i] = T(int32(le.Uint32(values[i][:])))
		}
	default:
		for i := range out {
			out[i] = T(s.number(raw[i*s.Size:][:s.Size]))
		}
	}
	return dst
}

// bits returns a value of 1, 2, 4 or 8 bytes as an integer.
func (s Scalar) bits(raw []byte) uint64 {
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
	if s.BigEndian {
		return bits.ReverseBytes64(u) >> (64 - 8*len(raw))
	}
	return u
}

// Integer returns a value of 1, 2, 4 or 8 bytes, with its sign if it has one.
func (s Scalar) Integer(raw []byte) int64 {
	if s.Class == ClassUint {
		return int64(s.bits(raw))
	}
	shift := 64 - 8*len(raw)
	return int64(s.bits(raw)<<shift) >> shift
}

func (s Scalar) number(raw []byte) float64 {
	switch s.Class {
	case ClassFloat:
		switch s.Size {
		case 2:
			return float64(halves()[s.bits(raw)])
		case 4:
			return float64(math.Float32frombits(uint32(s.bits(raw))))
		}
		return math.Float64frombits(s.bits(raw))
	case ClassBrainFloat:
		return float64(math.Float32frombits(uint32(s.bits(raw)) << 16))
	case ClassInt:
		return float64(s.Integer(raw))
	case classBool:
		return float64(min(raw[0], 1))
	case classDecimal:
		x, _ := s.decimal(raw).Float64()
		return x
	}
	return float64(s.bits(raw))
}

func (s Scalar) decimal(raw []byte) *big.Rat {
	if !s.BigEndian {
		raw = slices.Clone(raw)
		slices.Reverse(raw)
	}
	n := new(big.Int).SetBytes(raw)
	if len(raw) > 0 && raw[0] >= 0x80 {
		n.Sub(n, new(big.Int).Lsh(big.NewInt(1), uint(8*len(raw))))
	}
	return new(big.Rat).SetFrac(n, new(big.Int).Exp(big.NewInt(10), big.NewInt(int64(s.scale)), nil))
}

// DecimalType returns the scalar for a decimal, or one that cannot be read.
func DecimalType(size, scale int, bigEndian bool) Scalar {
	if scale < 0 || scale > 76 {
		return Scalar{Size: size}
	}
	return Scalar{Class: classDecimal, Size: size, scale: scale, BigEndian: bigEndian}
}

// text returns a value as an id or a label.
func (s Scalar) text(raw []byte) string {
	switch s.Class {
	case ClassFloat, ClassBrainFloat:
		return strconv.FormatFloat(s.number(raw), 'f', -1, max(32, 8*s.Size))
	case ClassInt:
		return strconv.FormatInt(s.Integer(raw), 10)
	case ClassUint:
		return strconv.FormatUint(s.bits(raw), 10)
	case classBool:
		return strconv.FormatBool(raw[0] != 0)
	case classDecimal:
		return s.decimal(raw).FloatString(s.scale)
	case ClassDate:
		return time.Unix(s.Integer(raw)*24*60*60, 0).UTC().Format(time.DateOnly)
	case ClassUUID:
		return fmt.Sprintf("%x-%x-%x-%x-%x", raw[:4], raw[4:6], raw[6:8], raw[8:10], raw[10:])
	case ClassPadded:
		return string(bytes.TrimRight(raw, "\x00"))
	case ClassUTF32:
		var text strings.Builder
		for point := range slices.Chunk(raw, 4) {
			text.WriteRune(rune(s.bits(point)))
		}
		return strings.Clone(strings.TrimRight(text.String(), "\x00"))
	}
	return string(raw)
}

// ExpandBits fills dst with the bits of src from the given one on, a byte each.
func ExpandBits(dst, src []byte, first int) {
	for i := range dst {
		dst[i] = src[(first+i)/8] >> ((first + i) % 8) & 1
	}
}
