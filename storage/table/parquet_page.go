package table

import (
	"bytes"
	"errors"
	"fmt"
	"hash/crc32"
	"io"
	"math/bits"

	"github.com/parquet-go/parquet-go/format"
)

// A page is a decoded data page.
type page struct {
	levels                 int
	repetition, definition []byte // the latter only if some value is null
	values                 values

	unpacked []byte // memory for reuse
	decoder  valueDecoder
}

// A pageReader reads the pages of a column chunk in order.
type pageReader struct {
	leaf       parquetLeaf
	chunk      parquetChunk
	window     *window
	off        int64 // of the next page
	left       int64 // levels in the pages not yet read
	dictionary values
}

func (r *pageReader) start(leaf parquetLeaf, chunk parquetChunk, w *window) {
	*r = pageReader{leaf: leaf, chunk: chunk, window: w, left: chunk.Values}
}

// next decodes the next data page into p. It first leaves out whole pages with
// at most skip levels in all; if there are any, it only returns their number.
func (r *pageReader) next(p *page, skip int64) (skipped int64, err error) {
	for {
		h, err := r.header()
		if err != nil {
			return 0, err
		}
		off := r.off
		r.off += int64(h.PackedSize)
		levels := int64(h.levels())
		r.left -= levels
		if h.Type != format.DictionaryPage && levels == 0 {
			continue
		}
		if levels > 0 && levels <= skip {
			return levels, nil
		}
		packed, err := r.window.at(off, int64(h.PackedSize))
		if err != nil {
			return 0, err
		}
		if h.Checksum.Valid && uint32(h.Checksum.V) != crc32.ChecksumIEEE(packed) {
			return 0, errors.New("a page does not match its checksum")
		}
		if h.Type != format.DictionaryPage {
			return 0, r.decode(p, &h, packed)
		}
		data, err := unpackPage(r.chunk.Codec, new([]byte), packed, int(h.Size))
		if err != nil {
			return 0, err
		}
		if r.chunk.Codec == format.Uncompressed {
			data = bytes.Clone(data)
		}
		if r.dictionary, err = new(valueDecoder).plain(r.leaf, data, int(h.Dictionary.Values)); err != nil {
			return 0, err
		}
	}
}

func (h *pageHeader) levels() int {
	switch h.Type {
	case format.DataPage:
		return int(h.V1.Values)
	case format.DataPageV2:
		return int(h.V2.Values)
	}
	return 0
}

// header reads a page's header, and holds its claims against those of the footer.
func (r *pageReader) header() (h pageHeader, err error) {
	rest := r.window.size - r.off
	if rest <= 0 {
		return h, errors.New("its pages hold fewer values than the footer says")
	}
	// Its length is not stored, and statistics can make it long.
	for n := int64(128); ; n *= 8 {
		data, err := r.window.at(r.off, min(n, rest))
		if err != nil {
			return h, err
		}
		used, err := decodeThrift(data, &h)
		if err == nil {
			r.off, rest = r.off+int64(used), rest-int64(used)
			break
		}
		if cut := errors.Is(err, io.ErrUnexpectedEOF) || errors.Is(err, io.EOF); !cut || n >= min(rest, maxLine) {
			return h, fmt.Errorf("a page header cannot be read: %v", err) //nolint:errorlint // its EOF is not the file's
		}
	}
	switch {
	case h.PackedSize < 0 || int64(h.PackedSize) > rest || h.Size < 0 || int64(h.Size) > r.chunk.Size:
		return h, errors.New("a page header claims more bytes than its column holds")
	case h.levels() < 0 || int64(h.levels()) > r.left || h.Dictionary.Values < 0:
		return h, errors.New("a page header claims more values than its column holds")
	case h.Size > maxPage || h.levels() > maxPage/8:
		return h, refuse("a Parquet page of %d bytes and %d values is over the limit of %d and %d", h.Size, h.levels(), maxPage, maxPage/8).
			advise("write the file with smaller pages or row groups")
	}
	return h, nil
}

func (r *pageReader) decode(p *page, h *pageHeader, packed []byte) (err error) {
	var repetition, definition, data []byte
	encoding := h.V1.Encoding
	if h.Type == format.DataPage {
		if data, err = unpackPage(r.chunk.Codec, &p.unpacked, packed, int(h.Size)); err != nil {
			return err
		}
		if repetition, data, err = cutLevels(data, r.leaf.maxRepetition, h.V1.RepetitionEncoding); err != nil {
			return err
		}
		if definition, data, err = cutLevels(data, r.leaf.maxDefinition, h.V1.DefinitionEncoding); err != nil {
			return err
		}
	} else {
		encoding = h.V2.Encoding
		mid, end := int(h.V2.RepetitionSize), int(h.V2.RepetitionSize)+int(h.V2.DefinitionSize)
		if mid < 0 || end < mid || end > min(len(packed), int(h.Size)) {
			return errShortPage
		}
		repetition, definition, data = packed[:mid], packed[mid:end], packed[end:]
		if (!h.V2.Packed.Valid || h.V2.Packed.V) && len(data) > 0 {
			if data, err = unpackPage(r.chunk.Codec, &p.unpacked, data, int(h.Size)-end); err != nil {
				return err
			}
		}
	}

	levels := h.levels()
	present := levels
	if top := r.leaf.maxRepetition; top > 0 {
		p.repetition = resize(p.repetition, levels)
		if err := decodeLevels(p.repetition, repetition, bits.Len8(top)); err != nil {
			return err
		}
	}
	if top := r.leaf.maxDefinition; top > 0 && !isRun(definition, top, levels) {
		p.definition = resize(p.definition, levels)
		if err := decodeLevels(p.definition, definition, bits.Len8(top)); err != nil {
			return err
		}
		present = bytes.Count(p.definition, []byte{top})
	}
	p.levels = levels
	p.values, err = p.decoder.decode(r.leaf, encoding, data, present, r.dictionary)
	return err
}

var errShortPage = errors.New("a page is shorter than its header says")

// cutLevels splits the levels, if the column has any, off a page of version 1.
func cutLevels(data []byte, top byte, encoding format.Encoding) (levels, rest []byte, err error) {
	switch {
	case top == 0:
		return nil, data, nil
	case encoding != format.RLE:
		return nil, nil, refuse("the Parquet file's levels have the encoding %v, which is not supported", encoding).advise("write it again with a current library")
	case len(data) < 4 || int(le.Uint32(data)) > len(data)-4:
		return nil, nil, errShortPage
	}
	end := 4 + le.Uint32(data)
	return data[4:end], data[end:], nil
}
