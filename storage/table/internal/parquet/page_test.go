package parquet

import (
	"strings"
	"testing"

	spec "github.com/parquet-go/parquet-go/format"

	"github.com/embaudit/embaudit/internal/testenv"
	"github.com/embaudit/embaudit/storage/table/internal/columnar"
)

// FuzzPage reaches the decoders of levels and values directly, which in a whole file few changes get through to.
func FuzzPage(f *testing.F) {
	const deltas = "\x80\x01\x04\x03\x02\x00\x01\x00\x00\x00\x02\x00\x00\x00"
	for encoding, data := range map[spec.Encoding]string{
		spec.Plain: "\x01\x00\x00\x00a\x00\x00\x00\x00\x00\x00\x00\x00", spec.RLEDictionary: "\x01\x03\x05", spec.RLE: "\x02\x00\x00\x00\x06\x01",
		spec.ByteStreamSplit: "123456789abc", spec.DeltaBinaryPacked: deltas, spec.DeltaLengthByteArray: deltas + "abcdef",
		spec.DeltaByteArray: "\x80\x01\x04\x03\x00\x00\x00\x00\x00\x00" + deltas + "abcdef",
	} {
		for kind := range uint8(6) {
			f.Add([]byte(data), uint8(encoding), kind, uint8(0), uint16(3))
			f.Add([]byte("\x02\x00\x00\x00\x03\x06\x02\x00\x00\x00\x06\x01"+data), uint8(encoding), kind, uint8(5), uint16(3))
		}
	}
	f.Fuzz(func(t *testing.T, data []byte, encoding, kind, depth uint8, count uint16) {
		defer testenv.LimitAllocation(t, len(data))()
		size := []int{1, 0, 2, 4, 8, 5}[kind%6]
		leaf := parquetLeaf{physical: spec.Type(kind % 6), scalar: columnar.Scalar{Size: size}, maxRepetition: depth % 4, maxDefinition: depth / 4 % 32}
		dictionary := values{count: 2, size: size, fixed: make([]byte, 2*size), varying: make([][]byte, 2)}
		h := pageHeader{Type: spec.DataPage, Size: int32(len(data))}
		h.V1.Values, h.V1.Encoding, h.V1.DefinitionEncoding, h.V1.RepetitionEncoding = int32(count), spec.Encoding(encoding%10), spec.RLE, spec.RLE
		var p page
		if p.decode(&h, data, leaf, spec.Uncompressed, dictionary) != nil {
			return
		}
		if p.values.count > p.levels {
			t.Errorf("%d values at %d levels", p.values.count, p.levels)
		}
		for i := range p.values.count {
			if value := p.values.at(i); size > 0 && len(value) != size {
				t.Fatalf("value %d has %d bytes, want %d", i, len(value), size)
			}
		}
	})
}

// Such a level is neither a null nor a value.
func TestALevelOverTheColumnsIsRefused(t *testing.T) {
	data := []byte("\x02\x00\x00\x00\x02\x03") // a run of one level, which is 3
	h := pageHeader{Type: spec.DataPage, Size: int32(len(data))}
	h.V1.Values, h.V1.DefinitionEncoding = 1, spec.RLE
	err := new(page).decode(&h, data, parquetLeaf{physical: spec.ByteArray, maxDefinition: 2}, spec.Uncompressed, values{})
	if err == nil || !strings.Contains(err.Error(), "definition level") {
		t.Errorf("got %v", err)
	}
}

// A few million levels would overflow the stack, which cannot be recovered from.
func TestDeepThriftIsRefused(t *testing.T) {
	for name, level := range map[string]string{"structs": "\xfc", "lists": "\x19", "sets": "\x1a", "maps": "\x01\xbb"} {
		nested := string([]byte{0xf0 | level[len(level)-1]&0xf}) + strings.Repeat(level, 10_000)
		if _, err := decodeThrift([]byte(nested), new(parquetFooter)); err == nil || !strings.Contains(err.Error(), "too deeply") {
			t.Errorf("%s: got %.200v", name, err)
		}
	}
}
