package table

import (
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

	nearby    []byte // the last small read and what follows it, to save requests
	nearbyOff int64
	windows   []*window
	spare     [][]byte // buffers of closed windows
	closers   []io.Closer
}

var errTruncated = errors.New("it ends early")

// onOpen lets tests stand between a file and its content.
var onOpen = func(*file) {}

func openFile(ctx context.Context, p *part) (*file, error) {
	opened, err := p.store.Open(ctx, p.Key)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, p.changed()
	} else if err != nil {
		return nil, err
	}
	f := &file{ctx: ctx, part: p, content: opened, location: p.location(), size: p.Size, remote: storage.IsS3(p.location())}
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
	if failure != nil {
		return *failure
	}
	fault, ok := errors.AsType[*Error](err)
	switch {
	case ok:
	case errors.Is(err, errTruncated) || errors.Is(err, io.ErrUnexpectedEOF) || errors.Is(err, io.EOF):
		fault = refuse("the file is truncated or damaged: %v", err).advise("write or copy it again")
	default:
		fault = refuse("the file is damaged: %v", err).advise("write or copy it again")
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
	if n, err := f.content.ReadAt(p[:want], off); n < want {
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
	switch {
	case !f.holds(off, n):
		return nil, fmt.Errorf("%w, at byte %d, short of the %d bytes expected at %d", errTruncated, f.size, n, off)
	case n > maxHeader:
		return nil, refuse("a header of %d bytes is over the limit of %d", n, maxHeader)
	case n == 0:
		return nil, nil
	}
	if off < f.nearbyOff || off+n > f.nearbyOff+int64(len(f.nearby)) {
		ahead := int64(4 << 10)
		if f.remote {
			ahead = 256 << 10
		}
		length := min(max(n, ahead), f.size)
		start := min(off, f.size-length) // near the end, what comes before is wanted next
		buf := make([]byte, length)
		if _, err := f.ReadAt(buf, start); err != nil {
			return nil, err
		}
		f.nearby, f.nearbyOff = buf, start
	}
	return f.nearby[off-f.nearbyOff:][:n:n], nil
}

// stream returns n bytes at off, in one request. The file must hold them.
func (f *file) stream(off, n int64) io.ReadCloser {
	return &stream{f.content.Section(off, n), f, n}
}

type stream struct {
	io.ReadCloser
	file *file
	left int64
}

func (s *stream) Read(p []byte) (int, error) {
	if s.left == 0 {
		return 0, io.EOF
	}
	if err := s.file.ctx.Err(); err != nil {
		return 0, s.file.fail(err)
	}
	n, err := s.ReadCloser.Read(p)
	if s.left -= int64(n); err != nil && s.left > 0 {
		if errors.Is(err, io.EOF) {
			err = io.ErrUnexpectedEOF
		}
		return n, s.file.fail(err)
	}
	return n, nil
}
