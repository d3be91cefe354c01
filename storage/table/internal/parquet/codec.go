package parquet

import (
	"bytes"
	"cmp"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"sync"

	"github.com/andybalholm/brotli"
	"github.com/klauspost/compress/gzip"
	"github.com/klauspost/compress/snappy"
	"github.com/klauspost/compress/zstd"
	spec "github.com/parquet-go/parquet-go/format"
	"github.com/pierrec/lz4/v4"

	"github.com/embaudit/embaudit/storage/table/internal/input"
	"github.com/embaudit/embaudit/storage/table/internal/refusal"
)

// zstdBlocks decodes whole blocks, and never past the capacity it is given.
var zstdBlocks = sync.OnceValue(func() *zstd.Decoder {
	d, _ := zstd.NewReader(nil, zstd.WithDecodeAllCapLimit(true), zstd.WithDecoderConcurrency(0)) // fails only on bad options
	return d
})

// bestRatios are above what the codecs can reach. Snappy and LZ4 stay below 256.
var bestRatios = map[spec.CompressionCodec]int{spec.Gzip: 1040, spec.Zstd: 1 << 16, spec.Brotli: 1 << 21}

// unpackPage returns the size bytes that a Parquet page unpacks to, using the
// memory of buf. No codec gets to write more than that.
func unpackPage(codec spec.CompressionCodec, buf *[]byte, packed []byte, size int) (data []byte, err error) {
	if codec == spec.Uncompressed {
		return packed, nil
	}
	if size/cmp.Or(bestRatios[codec], 256) > len(packed) {
		return nil, fmt.Errorf("a page of %d bytes cannot decompress to the %d that its header says", len(packed), size)
	}
	if cap(*buf) < size {
		*buf = nil // so that it can go before its successor comes
	}
	*buf = input.Resize(*buf, size)
	data = *buf
	n := 0
	switch codec {
	case spec.Snappy:
		if n, err = snappy.DecodedLen(packed); n == size {
			_, err = snappy.Decode(data, packed)
		}
	case spec.Zstd:
		data, err = zstdBlocks().DecodeAll(packed, data[:0])
		n = len(data)
	case spec.Lz4Raw:
		n, err = lz4.UncompressBlock(packed, data)
	case spec.Lz4:
		if n, err = unpackHadoopLZ4(data, packed); err != nil {
			n, err = lz4.UncompressBlock(packed, data) // as fastparquet writes this codec
		}
	case spec.Gzip:
		var r *gzip.Reader
		if r, err = gzip.NewReader(bytes.NewReader(packed)); err == nil {
			n, err = readExactly(r, data)
		}
	case spec.Brotli:
		n, err = readExactly(brotli.NewReader(bytes.NewReader(packed)), data)
	default:
		return nil, refusal.New("the Parquet codec %v is not supported", codec).Advise("write the file with snappy or zstd")
	}
	if err != nil {
		return nil, fmt.Errorf("a page cannot be decompressed: %v", err) //nolint:errorlint // its EOF is not the file's
	}
	if n != size {
		return nil, fmt.Errorf("a page decompresses to %d bytes where its header says %d", n, size)
	}
	return data, nil
}

// readExactly fills data and reads on to the end of r, where its checksum is.
func readExactly(r io.Reader, data []byte) (int, error) {
	n, err := io.ReadFull(r, data)
	if err != nil {
		return n, err
	}
	more, err := io.Copy(io.Discard, io.LimitReader(r, 1))
	return n + int(more), err
}

// unpackHadoopLZ4 decodes LZ4 blocks that each follow their two sizes.
func unpackHadoopLZ4(data, packed []byte) (total int, err error) {
	for len(packed) > 0 {
		if len(packed) < 8 || int(binary.BigEndian.Uint32(packed[4:])) > len(packed)-8 {
			return 0, errors.New("no Hadoop frame")
		}
		end := 8 + binary.BigEndian.Uint32(packed[4:])
		n, err := lz4.UncompressBlock(packed[8:end], data[total:])
		if err != nil {
			return 0, err
		}
		total, packed = total+n, packed[end:]
	}
	return total, nil
}
