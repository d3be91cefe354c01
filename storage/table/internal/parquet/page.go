package parquet

import (
	"bytes"
	"errors"
	"fmt"
	"hash/crc32"
	"io"
	"math"
	"math/bits"
	"runtime"
	"slices"
	"sync"

	spec "github.com/parquet-go/parquet-go/format"

	"github.com/embaudit/embaudit/storage/table/internal/input"
	"github.com/embaudit/embaudit/storage/table/internal/refusal"
)

// A page is a decoded data page.
type page struct {
	levels                 int
	repetition, definition []byte // the latter only if some value is null
	values                 values

	packed, unpacked []byte // memory for reuse
	decoder          valueDecoder
	size             int        // unpacked
	decoded          chan error // gets one value when decoding has ended
}

// A pageReader reads the pages of a column chunk in order. Lists are most of a
// file, so a few of their pages are decoded ahead, each in a goroutine.
type pageReader struct {
	leaf       parquetLeaf
	chunk      parquetChunk
	window     *input.Window
	off        int64 // of the next page
	left       int64 // levels in the pages not yet read
	indexed    bool  // the window has only some of the pages, so left is a mere bound
	sparse     bool  // no page is decoded ahead
	dictionary values

	current *page
	ahead   []*page
	spare   []*page
	stored  *page // holds the memory of dictionary
}

// listPages keeps the large buffers of lists' pages from one chunk to the next.
// With many small files, to allocate them takes as long as to decode them.
var listPages = sync.Pool{New: func() any { return emptyPage() }}

func emptyPage() *page { return &page{decoded: make(chan error, 1)} }

func (r *pageReader) newPage(dictionary bool) (p *page) {
	switch last := len(r.spare) - 1; {
	case last >= 0 && !dictionary:
		p, r.spare = r.spare[last], r.spare[:last]
		return p
	case r.leaf.maxRepetition > 0:
		return listPages.Get().(*page)
	}
	return emptyPage()
}

// release gives up a list's pages, unless some are still being decoded.
func (r *pageReader) release() {
	if r.leaf.maxRepetition == 0 || len(r.ahead) > 0 {
		return
	}
	for _, p := range append(r.spare, r.current, r.stored) {
		if p != nil {
			listPages.Put(p)
		}
	}
	*r = pageReader{}
}

func (r *pageReader) start(leaf parquetLeaf, s selection, w *input.Window, sparse bool) {
	r.release()
	*r = pageReader{leaf: leaf, chunk: s.chunk, window: w, left: s.chunk.Values, indexed: s.indexed, sparse: sparse, current: r.current, spare: r.spare}
}

// readDictionary reads a dictionary page that lies apart from the data pages.
func (r *pageReader) readDictionary(w *input.Window) error {
	pages := r.window
	r.window = w
	_, err := r.read(math.MaxInt64)
	if err == nil && (r.off != w.Size || r.left != r.chunk.Values) {
		err = errIndex
	}
	r.window, r.off = pages, 0
	return err
}

func (r *pageReader) unread() bool { return r.left > 0 && (!r.indexed || r.off < r.window.Size) }

func (r *pageReader) done() bool { return !r.unread() && len(r.ahead) == 0 }

// next returns the next data page, which lasts until the next call. If that has
// at most skip levels, it only returns their number.
func (r *pageReader) next(skip int64) (_ *page, skipped int64, err error) {
	if r.current != nil {
		r.current, r.spare = nil, append(r.spare, r.current)
	}
	for len(r.ahead) == 0 || r.hasRoom() {
		if skipped, err := r.read(skip); skipped > 0 || err != nil {
			return nil, skipped, err
		}
	}
	r.current, r.ahead = r.ahead[0], r.ahead[1:]
	return r.current, 0, <-r.current.decoded
}

func (r *pageReader) hasRoom() bool {
	size := 0
	for _, p := range r.ahead {
		size += p.size
	}
	return r.leaf.maxRepetition > 0 && !r.sparse && r.unread() && len(r.ahead) < min(runtime.GOMAXPROCS(0)+1, 4) && size < 8<<20
}

// read reads one page of any type, and if it is a data page, starts to decode it.
func (r *pageReader) read(skip int64) (skipped int64, err error) {
	h, err := r.header()
	if err != nil {
		return 0, err
	}
	off, size, levels := r.off, int64(h.PackedSize), int64(h.levels())
	r.off, r.left = off+size, r.left-levels
	if h.Type != spec.DictionaryPage && levels <= skip {
		return levels, nil
	}
	p := r.newPage(h.Type == spec.DictionaryPage)
	packed, err := r.window.Take(off, size, &p.packed)
	if err != nil {
		return 0, err
	}
	if h.Checksum.Valid && uint32(h.Checksum.V) != crc32.ChecksumIEEE(packed) {
		return 0, errors.New("a page does not match its checksum")
	}
	if h.Type == spec.DictionaryPage {
		data, err := unpackPage(r.chunk.Codec, &p.unpacked, packed, int(h.Size))
		if err == nil {
			if r.stored = p; len(packed) > usualHeld {
				p.packed = nil
			}
			r.dictionary, err = p.decoder.plain(r.leaf, data, int(h.Dictionary.Values))
		}
		return 0, err
	}

	p.size, r.ahead = int(h.Size)+int(levels), append(r.ahead, p)
	leaf, codec, dictionary := r.leaf, r.chunk.Codec, r.dictionary
	decode := func() {
		p.decoded <- refusal.Recovered(func() error { return p.decode(&h, packed, leaf, codec, dictionary) })
	}
	if leaf.maxRepetition > 0 {
		go decode() // touches only p, so it may be left to finish
	} else {
		decode()
	}
	return 0, nil
}

func (h *pageHeader) levels() int {
	switch h.Type {
	case spec.DataPage:
		return int(h.V1.Values)
	case spec.DataPageV2:
		return int(h.V2.Values)
	}
	return 0
}

// header reads a page's header, and checks it against the footer.
func (r *pageReader) header() (h pageHeader, err error) {
	rest := r.window.Size - r.off
	if rest <= 0 {
		return h, errors.New("its pages hold fewer values than the footer says")
	}
	// Its length is not stored, and statistics can make it long.
	for n := int64(128); ; n *= 8 {
		data, err := r.window.At(r.off, min(n, rest))
		if err != nil {
			return h, err
		}
		used, err := decodeThrift(data, &h)
		if err == nil {
			r.off, rest = r.off+int64(used), rest-int64(used)
			break
		}
		if cut := errors.Is(err, io.ErrUnexpectedEOF) || errors.Is(err, io.EOF); !cut || n >= min(rest, refusal.MaxLine) {
			return h, fmt.Errorf("a page header cannot be read: %v", err) //nolint:errorlint // its EOF is not the file's
		}
	}
	switch {
	case h.PackedSize < 0 || int64(h.PackedSize) > rest || h.Size < 0 || int64(h.Size) > r.chunk.Size:
		return h, errors.New("a page header claims more bytes than its column holds")
	case h.levels() < 0 || int64(h.levels()) > r.left || h.Dictionary.Values < 0:
		return h, errors.New("a page header claims more values than its column holds")
	case h.Size > refusal.MaxPage || h.levels() > refusal.MaxPage/8:
		return h, refusal.New("a Parquet page of %d bytes and %d values is over the limit of %d and %d", h.Size, h.levels(), refusal.MaxPage, refusal.MaxPage/8).
			Advise("write the file with smaller pages or row groups")
	}
	return h, nil
}

func (p *page) decode(h *pageHeader, packed []byte, leaf parquetLeaf, codec spec.CompressionCodec, dictionary values) (err error) {
	var repetition, definition, data []byte
	encoding := h.V1.Encoding
	if h.Type == spec.DataPage {
		if data, err = unpackPage(codec, &p.unpacked, packed, int(h.Size)); err != nil {
			return err
		}
		if repetition, data, err = cutLevels(data, leaf.maxRepetition, h.V1.RepetitionEncoding); err != nil {
			return err
		}
		if definition, data, err = cutLevels(data, leaf.maxDefinition, h.V1.DefinitionEncoding); err != nil {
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
			if data, err = unpackPage(codec, &p.unpacked, data, int(h.Size)-end); err != nil {
				return err
			}
		}
	}

	levels := h.levels()
	present := levels
	if top := leaf.maxRepetition; top > 0 {
		p.repetition = levelBuffer(p.repetition, levels)
		if err := decodeLevels(p.repetition, repetition, bits.Len8(top)); err != nil {
			return err
		}
	}
	if top := leaf.maxDefinition; top > 0 && !isRun(definition, top, levels) {
		p.definition = levelBuffer(p.definition, levels)
		if err := decodeLevels(p.definition, definition, bits.Len8(top)); err != nil {
			return err
		}
		if present = bytes.Count(p.definition, []byte{top}); present < levels && slices.Max(p.definition) > top {
			return errors.New("a page has a definition level that its column cannot have")
		}
	}
	p.levels = levels
	p.values, err = p.decoder.decode(leaf, encoding, data, present, dictionary)
	return err
}

var errShortPage = errors.New("a page is shorter than its header says")

// cutLevels splits the levels, if the column has any, off a page of version 1.
func cutLevels(data []byte, top byte, encoding spec.Encoding) (levels, rest []byte, err error) {
	switch {
	case top == 0:
		return nil, data, nil
	case encoding != spec.RLE:
		return nil, nil, refusal.New("the Parquet file's levels have the encoding %v, which is not supported", encoding).Advise("write it again with a current library")
	case len(data) < 4 || int(le.Uint32(data)) > len(data)-4:
		return nil, nil, errShortPage
	}
	end := 4 + le.Uint32(data)
	return data[4:end], data[end:], nil
}
