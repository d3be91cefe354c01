package table

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"slices"
	"sync/atomic"

	"github.com/embaudit/embaudit/storage"
)

// content is what a file needs of a [storage.File].
type content interface {
	io.ReaderAt
	io.Closer
	Section(off, n int64) io.ReadCloser
}

// A file is an open input. Parsers report a failed read as damage, or as the
// end of the data, so a file remembers its own failures and has the last word.
type file struct {
	ctx      context.Context // of the call that opened it, which it does not outlive
	part     *part
	content  content
	location string
	size     int64
	remote   bool
	failure  atomic.Pointer[error]

	sparse      bool  // only a few rows are wanted, so little should be read ahead
	headerSize  int64 // expected, as from another file of the table
	longestRead int64 // by bytes

	nearby    piece   // the last small read and what follows it, to save requests
	preloaded []piece // by ascending offset
	windows   []*window
	spare     [][]byte // buffers of closed windows
	closers   []io.Closer
}

var errTruncated = errors.New("it ends early")

// onOpen lets tests stand between a file and its content.
var onOpen = func(*file) {}

func openFile(ctx context.Context, p *part) (*file, error) {
	opened, err := p.store.OpenKnown(ctx, p.Object)
	if errors.Is(err, fs.ErrNotExist) || errors.Is(err, storage.ErrChanged) {
		return nil, p.changed()
	} else if err != nil {
		return nil, err
	}
	f := &file{ctx: ctx, part: p, content: opened, location: p.location(), size: p.Size, remote: p.remote()}
	onOpen(f)
	return f, nil
}

func (f *file) close() {
	f.closeWindows()
	for _, c := range slices.Backward(f.closers) {
		_ = c.Close()
	}
	_ = f.content.Close()
}

// fail records err as a failure of I/O rather than of the input.
func (f *file) fail(err error) error {
	err = fmt.Errorf("reading %s: %w", f.location, err)
	f.failure.CompareAndSwap(nil, &err)
	return err
}

// guard runs a step of a reader and blames its error, or its panic.
func (f *file) guard(step func() error) error { return f.blame(recovered(step)) }

func recovered(step func() error) (err error) {
	defer func() {
		if r := recover(); r != nil {
			err = fmt.Errorf("%v", r)
		}
	}()
	return step()
}

// blame returns what the caller should hear of a reader's err, which may be nil.
func (f *file) blame(err error) error {
	failure := f.failure.Load()
	if err == nil && failure == nil {
		return nil
	}
	if f.ctx.Err() != nil {
		return context.Cause(f.ctx)
	}
	if changed := f.part.verify(f.ctx); changed != nil {
		return changed
	}
	if failure != nil && errors.Is(*failure, storage.ErrChanged) {
		return f.part.changed()
	} else if failure != nil {
		return *failure
	}
	fault, ok := errors.AsType[*Error](err)
	switch {
	case ok:
	case errors.Is(err, ErrCut):
		return fmt.Errorf("%s: %w", f.location, ErrCut)
	case errors.Is(err, errTruncated) || errors.Is(err, io.ErrUnexpectedEOF) || errors.Is(err, io.EOF):
		fault = refuse("the file is truncated or damaged: %v", err).advise("write or copy it again")
	default:
		fault = damaged(err)
	}
	return fault.in(f.location)
}

// holds reports whether the file has n bytes at off.
func (f *file) holds(off, n int64) bool { return off >= 0 && n >= 0 && n <= f.size-off }

// ReadAt is safe for concurrent use. In S3 each call is a request.
func (f *file) ReadAt(p []byte, off int64) (int, error) {
	if off < 0 || off >= f.size {
		return 0, io.EOF
	}
	want := int(min(int64(len(p)), f.size-off))
	if data := f.inMemory(off, int64(want)); data != nil {
		copy(p, data)
	} else if n, err := f.content.ReadAt(p[:want], off); n < want {
		return n, f.fail(err)
	}
	if want < len(p) {
		return want, io.EOF
	}
	return want, nil
}

// bytes returns n bytes of a header or of something as small. They stay valid,
// and must not be changed.
func (f *file) bytes(off, n int64) ([]byte, error) {
	f.longestRead = max(f.longestRead, n)
	return f.bytesAhead(off, n, 4<<10+f.headerSize+f.headerSize/4)
}

// bytesAhead is bytes, but if it has to read, it reads at least ahead bytes.
func (f *file) bytesAhead(off, n, ahead int64) ([]byte, error) {
	switch {
	case !f.holds(off, n):
		return nil, fmt.Errorf("%w, at byte %d, short of the %d bytes expected at %d", errTruncated, f.size, n, off)
	case n > maxHeader:
		return nil, refuse("a header of %d bytes is over the limit of %d", n, maxHeader)
	case n == 0:
		return nil, nil
	}
	if data := f.inMemory(off, n); data != nil {
		return data, nil
	}
	length := min(max(n, ahead), f.size)
	read := piece{min(off, f.size-length), make([]byte, length)} // near the end, what comes before is wanted next
	if _, err := f.ReadAt(read.data, read.off); err != nil {
		return nil, err
	}
	f.nearby = read
	return read.cut(off, n), nil
}

// headers reads a file through [file.bytes], for parsers that make many small reads.
type headers struct{ file *file }

func (h headers) ReadAt(p []byte, off int64) (int, error) {
	if off < 0 || off >= h.file.size {
		return 0, io.EOF
	}
	data, err := h.file.bytes(off, min(int64(len(p)), h.file.size-off))
	if err == nil && len(data) < len(p) {
		err = io.EOF
	}
	return copy(p, data), err
}

// stream returns n bytes at off, which the file must hold. It asks for the
// expected number of them in one request, and for the rest in growing ones as
// they are read: what is asked for is sent, even if it is never read.
func (f *file) stream(off, n, expected int64) io.ReadCloser {
	if data := f.inMemory(off, n); data != nil {
		return io.NopCloser(bytes.NewReader(data))
	}
	return &stream{file: f, off: off, end: off + n, asked: off, expected: expected, more: 16 << 10}
}

type stream struct {
	file            *file
	section         io.ReadCloser // from off up to asked
	off, asked, end int64
	expected, more  int64 // the sizes of the first request and of the next
}

func (s *stream) Read(p []byte) (int, error) {
	if s.off == s.end {
		return 0, io.EOF
	}
	if err := s.file.ctx.Err(); err != nil {
		return 0, s.file.fail(err)
	}
	if s.off == s.asked {
		size := s.expected
		if s.section != nil || size <= 0 {
			size, s.more = max(s.more, int64(len(p))), 2*s.more
		}
		_ = s.Close()
		size = min(size, s.end-s.off)
		s.section, s.asked = s.file.content.Section(s.off, size), s.off+size
	}
	n, err := s.section.Read(p)
	if s.off += int64(n); err != nil && s.off < s.asked {
		if errors.Is(err, io.EOF) {
			err = io.ErrUnexpectedEOF
		}
		return n, s.file.fail(err)
	}
	return n, nil
}

func (s *stream) Close() error {
	if s.section == nil {
		return nil
	}
	return s.section.Close()
}
