package numpy

import (
	"errors"
	"hash/crc32"
	"io"
)

// A summingReader takes the CRC-32 of what passes through it.
type summingReader struct {
	io.Reader
	sum   uint32
	atEnd func(sum uint32) error
}

func (r *summingReader) Read(p []byte) (int, error) {
	n, err := r.Reader.Read(p)
	if r.sum = crc32.Update(r.sum, crc32.IEEETable, p[:n]); errors.Is(err, io.EOF) {
		if failed := r.atEnd(r.sum); failed != nil {
			err = failed
		}
	}
	return n, err
}

// shareOfCRC returns what a piece adds to the CRC-32 of a whole, given its own
// and the number of bytes after it. The shares of all pieces XOR to the whole's,
// as a CRC is a remainder of polynomials: each is the piece's, times x^(8*after).
func shareOfCRC(sum uint32, after int64) uint32 {
	const x8 = 1 << (31 - 8) // the highest bit stands for x^0
	for power := uint32(x8); after > 0; power, after = multiplyCRC(power, power), after>>1 {
		if after&1 == 1 {
			sum = multiplyCRC(sum, power)
		}
	}
	return sum
}

// multiplyCRC multiplies two polynomials modulo that of CRC-32.
func multiplyCRC(a, b uint32) (product uint32) {
	for ; a != 0; a, b = a<<1, b>>1^(b&1)*crc32.IEEE {
		product ^= (a >> 31) * b
	}
	return product
}
