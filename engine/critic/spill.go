package critic

import (
	"encoding/binary"
	"errors"
	"slices"
	"unsafe"
)

// The binary form is the picks seen, the number of rows, and then the three
// arrays as they lie in memory.
const headerSize, rowSize = 16, 8 + 8 + 4

// Size returns the bytes that the shard takes, in memory or in binary form.
func (s *Shard) Size() int { return headerSize + rowSize*len(s.means) }

// AppendBinary appends the shard's state to b. The form is for spilling state to
// disk, not for keeping: it depends on the machine and on this package's version.
func (s *Shard) AppendBinary(b []byte) ([]byte, error) {
	b = slices.Grow(b, s.Size())
	b = binary.NativeEndian.AppendUint64(b, uint64(s.seen))
	b = binary.NativeEndian.AppendUint64(b, uint64(len(s.means)))
	return append(append(append(b, memory(s.means)...), memory(s.sums)...), memory(s.bounds)...), nil
}

// UnmarshalBinary restores what [Shard.AppendBinary] wrote, reusing the shard's
// memory. The zero Shard may be used.
func (s *Shard) UnmarshalBinary(b []byte) error {
	if len(b) < headerSize {
		return errors.New("critic: a shard's state is cut short")
	}
	seen, rows, b := int(binary.NativeEndian.Uint64(b)), binary.NativeEndian.Uint64(b[8:]), b[headerSize:]
	n := len(b) / rowSize
	if seen < 0 || rows != uint64(n) || len(b) != n*rowSize {
		return errors.New("critic: a shard's state does not match its header")
	}
	s.seen = seen
	s.means, s.sums, s.bounds = restore(s.means, b, n), restore(s.sums, b[8*n:], n), restore(s.bounds, b[16*n:], n)
	return nil
}

func restore[E float32 | float64](s []E, b []byte, n int) []E {
	s = slices.Grow(s[:0], n)[:n]
	copy(memory(s), b)
	return s
}

func memory[E float32 | float64](s []E) []byte {
	return unsafe.Slice((*byte)(unsafe.Pointer(unsafe.SliceData(s))), len(s)*int(unsafe.Sizeof(E(0))))
}
