package parquet

import (
	"encoding/binary"

	"github.com/parquet-go/bitpack"

	"github.com/embaudit/embaudit/storage/table/internal/input"
)

// Parquet stores levels and dictionary indices as a mix of repeated and
// bit-packed runs. A header holds a run's length, and in its low bit which it is.

// nextRun splits off a run of at most limit numbers. The bytes of a repeated
// run are its one value.
func nextRun(data []byte, width, limit int) (n int, packed bool, run, rest []byte, err error) {
	header, used := binary.Uvarint(data)
	if used <= 0 || header >= 1<<33 {
		return 0, false, nil, nil, errEncoding
	}
	data, n, packed = data[used:], int(header>>1), header&1 == 1
	size, need := (width+7)/8, (width+7)/8
	if packed {
		size, need = n*width, (min(8*n, limit)*width+7)/8
		n *= 8
	}
	if need > len(data) {
		return 0, false, nil, nil, errEncoding
	}
	return min(n, limit), packed, data, data[min(size, len(data)):], nil
}

// isRun reports whether data starts with one run of at least n times level.
func isRun(data []byte, level byte, n int) bool {
	length, packed, run, _, err := nextRun(data, 8, n)
	return err == nil && !packed && length == n && run[0] == level
}

// decodeLevels fills dst with numbers of 1 to 8 bits. It writes eight at a time,
// as the runs of a list are short, and may overwrite 8 bytes of spare capacity.
func decodeLevels(dst, data []byte, width int) error {
	const ones = 0x0101010101010101
	room := dst[:len(dst)+8]
	for done := 0; done < len(dst); {
		n, packed, run, rest, err := nextRun(data, width, len(dst)-done)
		switch {
		case err != nil:
			return err
		case !packed:
			for i, word := 0, uint64(run[0])*ones; i < n; i += 8 {
				le.PutUint64(room[done+i:], word)
			}
		case width == 1:
			for i := 0; i < n; i += 8 {
				// Each byte keeps its own bit of a copy, and a sum carries that to the top.
				le.PutUint64(room[done+i:], (uint64(run[i/8])*ones&0x8040201008040201+0x7f*ones)>>7&ones)
			}
		default:
			unpackBytes(dst[done:done+n], run, width)
		}
		done, data = done+n, rest
	}
	return nil
}

// levelBuffer returns room for decodeLevels to put n levels in.
func levelBuffer(reuse []byte, n int) []byte { return input.Resize(reuse, n+8)[:n] }

func unpackBytes(dst, src []byte, width int) {
	var pending, have uint
	for i := range dst {
		if have < uint(width) {
			pending, have, src = pending|uint(src[0])<<have, have+8, src[1:]
		}
		dst[i] = byte(pending & (1<<width - 1))
		pending, have = pending>>width, have-uint(width)
	}
}

// decodeIndices fills dst with numbers of at most 32 bits.
func decodeIndices(dst []int32, data []byte, width int) error {
	for len(dst) > 0 {
		n, packed, run, rest, err := nextRun(data, width, len(dst))
		if err != nil {
			return err
		}
		if packed {
			unpackInts(dst[:n], run, width)
		} else {
			var value [4]byte
			copy(value[:], run[:(width+7)/8])
			for i := range dst[:n] {
				dst[i] = int32(le.Uint32(value[:]))
			}
		}
		dst, data = dst[n:], rest
	}
	return nil
}

// unpackInts is bitpack.Unpack, which reads a little past the bytes it needs.
func unpackInts[T int32 | int64](dst []T, src []byte, width int) {
	if width == 0 || len(dst) == 0 {
		clear(dst)
		return
	}
	if need := (len(dst)*width+7)/8 + bitpack.PaddingInt64; len(src) < need {
		src = append(make([]byte, 0, need), src...)[:need]
	}
	bitpack.Unpack(dst, src, uint(width))
}
