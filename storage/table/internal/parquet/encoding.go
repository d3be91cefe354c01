package parquet

import (
	"encoding/binary"
	"errors"
	"slices"

	spec "github.com/parquet-go/parquet-go/format"

	"github.com/embaudit/embaudit/storage/table/internal/columnar"
	"github.com/embaudit/embaudit/storage/table/internal/input"
	"github.com/embaudit/embaudit/storage/table/internal/refusal"
)

// values are the values of a page that are not null, or those of a dictionary.
type values struct {
	count   int
	size    int      // of each; 0 if it varies
	fixed   []byte   // if it does not
	varying [][]byte // if it does
}

func (v *values) run(i, n int) []byte { return v.fixed[i*v.size:][:n*v.size] }

func (v *values) at(i int) []byte {
	if v.size == 0 {
		return v.varying[i]
	}
	return v.run(i, 1)
}

// A valueDecoder holds memory for the values of one page at a time. Its methods
// decode just the count values that the page is known to have.
type valueDecoder struct {
	bytes   []byte
	slices  [][]byte
	indices []int32
}

var errEncoding = errors.New("a page's values do not fit their encoding")

func (d *valueDecoder) decode(leaf parquetLeaf, encoding spec.Encoding, data []byte, count int, dictionary values) (v values, err error) {
	size := leaf.scalar.Size
	switch {
	case count == 0:
		return v, nil
	case size*count > refusal.MaxPage:
		return v, errEncoding
	}
	v = values{count: count, size: size}
	switch encoding {
	case spec.Plain:
		return d.plain(leaf, data, count)
	case spec.PlainDictionary, spec.RLEDictionary: //nolint:staticcheck // older writers use the first
		return d.lookUp(data, count, dictionary)
	case spec.RLE:
		if leaf.physical != spec.Boolean || len(data) < 4 {
			return v, errEncoding
		}
		d.bytes = levelBuffer(d.bytes, count)
		v.fixed, err = d.bytes, decodeLevels(d.bytes, data[4:], 1)
	case spec.ByteStreamSplit:
		if len(data) != size*count || size == 0 {
			return v, errEncoding
		}
		d.bytes = input.Resize(d.bytes, len(data))
		joinStreams(d.bytes, data, size)
		v.fixed = d.bytes
	case spec.DeltaBinaryPacked:
		if size != 4 && size != 8 {
			return v, errEncoding
		}
		var integers []int64
		integers, _, err = decodeDeltas(data, count)
		d.bytes = d.bytes[:0]
		for i, n := range integers {
			d.bytes = le.AppendUint64(d.bytes, uint64(n))[:(i+1)*size]
		}
		v.fixed = d.bytes
	case spec.DeltaLengthByteArray, spec.DeltaByteArray:
		return d.deltaArrays(data, count, size, encoding == spec.DeltaByteArray)
	default:
		return v, refusal.New("the Parquet encoding %v is not supported", encoding).Advise("write the file with default settings")
	}
	return v, err
}

func (d *valueDecoder) plain(leaf parquetLeaf, data []byte, count int) (values, error) {
	v := values{count: count, size: leaf.scalar.Size}
	switch {
	case leaf.physical == spec.Boolean:
		if count > 8*len(data) {
			return v, errShortPage
		}
		d.bytes = input.Resize(d.bytes, count)
		columnar.ExpandBits(d.bytes, data, 0)
		v.fixed = d.bytes
	case v.size > 0:
		if count*v.size > len(data) {
			return v, errShortPage
		}
		v.fixed = data
	default:
		d.slices = d.slices[:0]
		for range count {
			if len(data) < 4 || int(le.Uint32(data)) > len(data)-4 {
				return v, errShortPage
			}
			end := 4 + le.Uint32(data)
			d.slices, data = append(d.slices, data[4:end]), data[end:]
		}
		v.varying = d.slices
	}
	return v, nil
}

// joinStreams undoes BYTE_STREAM_SPLIT, which stores all first bytes, then all second ones.
func joinStreams(dst, src []byte, size int) {
	n := len(src) / size
	if size == 4 {
		a, b, c, d := src[:n], src[n:][:n], src[2*n:][:n], src[3*n:][:n]
		for i := range a {
			le.PutUint32(dst[4*i:4*i+4], uint32(a[i])|uint32(b[i])<<8|uint32(c[i])<<16|uint32(d[i])<<24)
		}
		return
	}
	for k := range size {
		for i, b := range src[k*n:][:n] {
			dst[i*size+k] = b
		}
	}
}

func (d *valueDecoder) lookUp(data []byte, count int, dictionary values) (values, error) {
	v := values{count: count, size: dictionary.size}
	if len(data) == 0 || data[0] > 32 {
		return v, errEncoding
	}
	d.indices = input.Resize(d.indices, count)
	if err := decodeIndices(d.indices, data[1:], int(data[0])); err != nil {
		return v, err
	}
	d.bytes = input.Resize(d.bytes, count*v.size)
	v.fixed = d.bytes
	var ok bool
	switch from, to := dictionary.fixed[:dictionary.count*v.size], v.fixed; v.size {
	case 0:
		d.slices = input.Resize(d.slices, count)
		v.varying, ok = d.slices, gather(d.slices, dictionary.varying, d.indices)
	case 2:
		ok = gather(columnar.Cast[[2]byte](to), columnar.Cast[[2]byte](from), d.indices)
	case 4:
		ok = gather(columnar.Cast[[4]byte](to), columnar.Cast[[4]byte](from), d.indices)
	case 8:
		ok = gather(columnar.Cast[[8]byte](to), columnar.Cast[[8]byte](from), d.indices)
	default:
		ok = slices.Min(d.indices) >= 0 && int(slices.Max(d.indices)) < dictionary.count
		for i := 0; ok && i < count; i++ {
			copy(to[v.size*i:], dictionary.at(int(d.indices[i])))
		}
	}
	if !ok {
		return v, errors.New("a page refers to a value that its dictionary lacks")
	}
	return v, nil
}

func gather[T any](dst, dictionary []T, indices []int32) bool {
	dst = dst[:len(indices)]
	for i, index := range indices {
		j := uint(uint32(index))
		if j >= uint(len(dictionary)) {
			return false
		}
		dst[i] = dictionary[j]
	}
	return true
}

// deltaArrays decodes byte arrays that follow their lengths, and with prefixed
// also the lengths of what each shares with the one before.
func (d *valueDecoder) deltaArrays(data []byte, count, size int, prefixed bool) (v values, err error) {
	prefixes := make([]int64, count)
	if prefixed {
		if prefixes, data, err = decodeDeltas(data, count); err != nil {
			return v, err
		}
	}
	lengths, data, err := decodeDeltas(data, count)
	if err != nil {
		return v, err
	}
	d.bytes, d.slices = d.bytes[:0], d.slices[:0]
	var last []byte
	for i := range count {
		shared, own := int(uint32(prefixes[i])), int(uint32(lengths[i]))
		if shared > len(last) || own > len(data) || size > 0 && shared+own != size || len(d.bytes) > refusal.MaxPage {
			return v, errEncoding
		}
		start := len(d.bytes)
		d.bytes = append(append(d.bytes, last[:shared]...), data[:own]...)
		last, data = d.bytes[start:], data[own:]
		d.slices = append(d.slices, last)
	}
	return values{count: count, size: size, fixed: d.bytes, varying: d.slices}, nil
}

// decodeDeltas decodes count integers in DELTA_BINARY_PACKED, and returns what follows them.
func decodeDeltas(data []byte, count int) (integers []int64, rest []byte, err error) {
	uvarint := func() uint64 {
		u, n := binary.Uvarint(data)
		if n <= 0 {
			err = errEncoding
		}
		data = data[max(n, 0):]
		return u
	}
	zigzag := func() int64 { u := uvarint(); return int64(u>>1) ^ -int64(u&1) }

	blockSize, miniblocks, total := uvarint(), uvarint(), uvarint()
	integers = append(make([]int64, 0, count), zigzag())
	if err != nil || total != uint64(count) || miniblocks == 0 || blockSize < miniblocks || blockSize > 1<<24 {
		return nil, nil, errEncoding
	}
	each := int(blockSize / miniblocks)
	for len(integers) < count {
		least := zigzag()
		if err != nil || len(data) < int(miniblocks) {
			return nil, nil, errEncoding
		}
		widths := data[:miniblocks]
		data = data[miniblocks:]
		for _, width := range widths {
			done := len(integers)
			n := min(each, count-done)
			if n == 0 {
				break
			}
			if width > 64 || n*int(width) > 8*len(data) {
				return nil, nil, errEncoding
			}
			integers = integers[:done+n]
			unpackInts(integers[done:], data, int(width))
			for i := done; i < done+n; i++ {
				integers[i] += integers[i-1] + least
			}
			data = data[min(each*int(width)/8, len(data)):]
		}
	}
	return integers, data, nil
}
