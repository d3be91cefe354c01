package numpy

import (
	"bytes"
	"hash/crc32"
	"testing"
)

func TestSharesMakeTheChecksum(t *testing.T) {
	data := bytes.Repeat([]byte("0123456"), 10_000)
	for _, size := range []int{7, 4096, 69_999} {
		sum := uint32(0)
		for start := 0; start < len(data); start += size {
			end := min(start+size, len(data))
			sum ^= shareOfCRC(crc32.ChecksumIEEE(data[start:end]), int64(len(data)-end))
		}
		if want := crc32.ChecksumIEEE(data); sum != want {
			t.Errorf("pieces of %d: got %#x, want %#x", size, sum, want)
		}
	}
}
