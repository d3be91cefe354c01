package input

import (
	"context"
	"fmt"
	"io"
	"os"
	"slices"
	"sync/atomic"

	"github.com/embaudit/embaudit/storage"
	"github.com/embaudit/embaudit/storage/table/internal/refusal"
)

// A File is an open input. Parsers mistake a failed read for damage, or for the
// end of the data, so it remembers its own failures: see [File.Failed].
type File struct {
	ctx      context.Context // of the call that opened it, which it does not outlive
	Content  storage.File
	Location string
	Size     int64
	Remote   bool
	failure  atomic.Pointer[error]

	Sparse      bool  // only a few rows are wanted, so little should be read ahead
	HeaderSize  int64 // expected, as from another file of the table
	longestRead int64 // by Bytes

	nearby    piece   // the last small read and what follows it, to save requests
	preloaded []piece // by ascending offset
	windows   []*Window
	streams   int      // windows that hold a connection
	spare     [][]byte // buffers of closed windows
	closers   []io.Closer
}

// New returns the File of some content, which it takes over and will close.
func New(ctx context.Context, c storage.File, location string) *File {
	return &File{ctx: ctx, Content: c, Location: location, Size: c.Size(), Remote: storage.IsS3(location)}
}

// OnClose makes c close with the file.
func (f *File) OnClose(c io.Closer) { f.closers = append(f.closers, c) }

// Close closes the file, its windows and its temporary files.
func (f *File) Close() {
	f.CloseWindows()
	for _, c := range slices.Backward(f.closers) {
		_ = c.Close()
	}
	_ = f.Content.Close()
}

// Fail records err as a failure of I/O rather than of the input.
func (f *File) Fail(err error) error {
	err = fmt.Errorf("reading %s: %w", f.Location, err)
	f.failure.CompareAndSwap(nil, &err)
	return err
}

// Failed returns the first failure of I/O, if there was any.
func (f *File) Failed() error {
	if failure := f.failure.Load(); failure != nil {
		return *failure
	}
	return nil
}

// LongestHeader returns the most bytes that one call of [File.Bytes] asked for.
func (f *File) LongestHeader() int64 { return f.longestRead }

// Holds reports whether the file has n bytes at off.
func (f *File) Holds(off, n int64) bool { return off >= 0 && n >= 0 && n <= f.Size-off }

// ReadAt is safe for concurrent use. In S3 each call is a request.
func (f *File) ReadAt(p []byte, off int64) (int, error) {
	if off < 0 || off >= f.Size {
		return 0, io.EOF
	}
	want := int(min(int64(len(p)), f.Size-off))
	if data := f.InMemory(off, int64(want)); data != nil {
		copy(p, data)
	} else if n, err := f.Content.ReadAt(p[:want], off); n < want {
		return n, f.Fail(err)
	}
	if want < len(p) {
		return want, io.EOF
	}
	return want, nil
}

// Bytes returns n bytes of a header or of something as small. They stay valid,
// and must not be changed.
func (f *File) Bytes(off, n int64) ([]byte, error) {
	f.longestRead = max(f.longestRead, n)
	return f.BytesAhead(off, n, 4<<10+f.HeaderSize+f.HeaderSize/4)
}

// BytesAhead is Bytes, but if it has to read, it reads at least ahead bytes.
func (f *File) BytesAhead(off, n, ahead int64) ([]byte, error) {
	switch {
	case !f.Holds(off, n):
		return nil, fmt.Errorf("%w, at byte %d, short of the %d bytes expected at %d", refusal.ErrTruncated, f.Size, n, off)
	case n > refusal.MaxHeader:
		return nil, refusal.New("a header of %d bytes is over the limit of %d", n, refusal.MaxHeader)
	case n == 0:
		return nil, nil
	}
	if data := f.InMemory(off, n); data != nil {
		return data, nil
	}
	length := min(max(n, ahead), f.Size)
	read := piece{min(off, f.Size-length), make([]byte, length)} // near the end, what comes before is wanted next
	if _, err := f.ReadAt(read.data, read.off); err != nil {
		return nil, err
	}
	f.nearby = read
	return read.cut(off, n), nil
}

// HeaderReader returns a reader that goes through [File.Bytes], for parsers that make many small reads.
func (f *File) HeaderReader() *io.SectionReader { return io.NewSectionReader(headers{f}, 0, f.Size) }

type headers struct{ file *File }

func (h headers) ReadAt(p []byte, off int64) (int, error) {
	data, err := h.file.Bytes(off, int64(len(p)))
	return copy(p, data), err
}

// Temporary returns a file that lasts until f is closed. It has no name, so
// nothing is left of it however the process ends.
func (f *File) Temporary() (*os.File, error) {
	temporary, err := os.CreateTemp("", "embaudit-")
	if err != nil {
		return nil, f.Fail(err)
	}
	_ = os.Remove(temporary.Name())
	f.OnClose(temporary)
	return temporary, nil
}
