package input

import (
	"fmt"
	"io"
	"math"
	"runtime/debug"
	"slices"

	"github.com/embaudit/embaudit/storage/table/internal/refusal"
)

// A Window slides over a run of bytes of any length, in the file or unpacked
// from it, and shows a small part at a time. Moving forward is cheap.
type Window struct {
	Size  int64
	open  func(off int64) (io.ReadCloser, error) // the bytes from off on
	ahead int64                                  // bytes to read at once
	reach int64                                  // a longer jump opens anew
	// expected is how many bytes will be read from where the window is opened.
	expected int64

	// A window that shows a file's own bytes has the file, and where it starts in it.
	file  *File
	start int64

	r   io.ReadCloser // its next byte is the one after buf
	buf []byte
	off int64 // of buf[0]
}

// Window returns a window on size bytes at off, which lasts until
// CloseWindows. About so many peers, such as columns, are read side by side.
func (f *File) Window(off, size int64, peers int) (*Window, error) {
	if !f.Holds(off, size) {
		return nil, fmt.Errorf("%w, at byte %d, short of the %d bytes expected at %d", refusal.ErrTruncated, f.Size, size, off)
	}
	const small, budget, connections = 32 << 10, 32 << 20, 16
	if data := f.InMemory(off, size); data != nil {
		return &Window{Size: size, buf: data, file: f, start: off}, nil
	} else if f.Remote && size <= small {
		data, err := f.BytesAhead(off, size, min(size*int64(peers), 256<<10))
		return &Window{Size: size, buf: data}, err
	}
	w := f.newWindow(size, peers)
	w.file, w.start = f, off
	w.open = func(at int64) (io.ReadCloser, error) {
		return io.NopCloser(io.NewSectionReader(f, off+at, size-at)), nil
	}
	switch {
	case f.Remote && f.streams < connections: // the first columns are the vectors, which gain the most
		f.streams++
		if w.reach, w.expected = 2<<20, size; f.Sparse {
			w.reach, w.expected = 256<<10, w.ahead
		}
		w.open = func(at int64) (io.ReadCloser, error) { return f.Stream(off+at, size-at, w.expected), nil }
	case f.Remote:
		w.ahead = min(max(budget/int64(max(peers, 1)), 4<<10), 512<<10)
	}
	return w, nil
}

// WindowOn returns a window on r that reads so many bytes at once.
func WindowOn(r *io.SectionReader, ahead int64) *Window {
	return &Window{Size: r.Size(), ahead: ahead, open: func(at int64) (io.ReadCloser, error) {
		return io.NopCloser(io.NewSectionReader(r, at, r.Size()-at)), nil
	}}
}

// ReadAtOnce makes the first read take in all of the window's bytes.
func (w *Window) ReadAtOnce() { w.ahead = w.Size }

// All returns all of the window's bytes, for the caller to keep, and ends its use.
func (w *Window) All() ([]byte, error) {
	data, err := w.At(0, w.Size)
	w.buf = nil
	return data, err
}

// ReadAt is At for an [io.SectionReader], which asks for nothing past the end.
func (w *Window) ReadAt(p []byte, off int64) (int, error) {
	data, err := w.At(off, int64(len(p)))
	return copy(p, data), err
}

// Expect tells the window that about part/whole of its bytes will be read, in one run.
func (w *Window) Expect(part, whole int64) {
	if part >= whole {
		return
	}
	bytes := Scale(w.Size, part, whole)
	margin := max(bytes/16, 4<<10)
	if w.expected == 0 { // each read is a request
		w.ahead = min(w.ahead, bytes+margin)
		return
	}
	w.ahead = min(w.ahead, margin)
	w.expected = min(w.expected, bytes+w.ahead)
}

// Unpacked returns a window on the size bytes that start yields, which can
// only be read from their beginning.
func (f *File) Unpacked(size int64, peers int, start func() (io.ReadCloser, error)) *Window {
	w := f.newWindow(size, peers)
	w.reach = math.MaxInt64
	w.open = func(at int64) (io.ReadCloser, error) {
		r, err := start()
		if err == nil {
			_, err = io.CopyN(io.Discard, r, at)
		}
		return r, err
	}
	return w
}

func (f *File) newWindow(size int64, peers int) *Window {
	// What was just read should still be in the CPU's cache when it is decoded.
	w := &Window{Size: size, ahead: min(max(4<<20/int64(max(peers, 1)), 1<<10), 128<<10)}
	if last := len(f.spare) - 1; last >= 0 {
		w.buf, f.spare = f.spare[last], f.spare[:last]
	}
	f.windows = append(f.windows, w)
	return w
}

// CloseWindows ends all windows and keeps their buffers for the next ones.
func (f *File) CloseWindows() {
	for _, w := range slices.Backward(f.windows) {
		w.close()
		f.spare = append(f.spare, w.buf[:0])
	}
	f.windows, f.streams = f.windows[:0], 0
}

func (w *Window) close() {
	if w.r != nil {
		_ = w.r.Close()
		w.r = nil
	}
}

// At returns n bytes at off. They are valid until the next call.
func (w *Window) At(off, n int64) ([]byte, error) {
	if n == 0 {
		return nil, nil
	}
	if i := off - w.off; i < 0 || n < 0 || n > int64(len(w.buf))-i {
		if err := w.slide(off, n); err != nil {
			return nil, err
		}
	}
	return w.buf[off-w.off:][:n], nil
}

// Take is At, but the bytes stay valid: they lie in *buf, which may have been
// exchanged for the window's own buffer to save a copy.
func (w *Window) Take(off, n int64, buf *[]byte) ([]byte, error) {
	data, err := w.At(off, n)
	if err != nil {
		return nil, err
	}
	if end := off + n; w.open != nil && end == w.off+int64(len(w.buf)) {
		*buf, w.buf, w.off = w.buf, (*buf)[:0], end
		return data, nil
	}
	*buf = append((*buf)[:0], data...)
	return *buf, nil
}

// CopyTo is At followed by a copy, but reads straight into dst where it can.
func (w *Window) CopyTo(dst []byte, off int64) error {
	n := int64(len(dst))
	if w.isLocal() && n > w.ahead && off >= 0 && n <= w.Size-off {
		_, err := w.file.ReadAt(dst, w.start+off)
		return err
	}
	if w.r != nil && off == w.off+int64(len(w.buf)) && n >= w.ahead && n < w.Size-off {
		w.buf, w.off = w.buf[:0], off+n
		_, err := io.ReadFull(w.r, dst)
		return err
	}
	data, err := w.At(off, n)
	copy(dst, data)
	return err
}

// Ranges returns where n of the window's bytes lie, if they lie in a local file as they are.
func (w *Window) Ranges(off, n int64) Ranges {
	if !w.isLocal() {
		return nil
	}
	return Ranges{{w.file.Location, w.start + off, n}}
}

func (w *Window) isLocal() bool { return w.file != nil && !w.file.Remote }

func (w *Window) slide(off, n int64) (err error) {
	if off < 0 || n < 0 || n > w.Size-off {
		return fmt.Errorf("%d bytes at %d lie outside their buffer of %d", n, off, w.Size)
	}
	if n > refusal.MaxPage {
		return refusal.New("a page or cell of %d bytes is over the limit of %d", n, refusal.MaxPage)
	}
	var kept []byte
	switch gap := off - w.off - int64(len(w.buf)); {
	case w.r == nil || off < w.off || gap > w.reach:
		w.close()
		w.r, err = w.open(off)
	case gap > 0:
		_, err = io.CopyN(io.Discard, w.r, gap)
	default:
		kept = w.buf[off-w.off:]
	}
	if err != nil {
		return err
	}
	w.buf, w.off = Resize(w.buf, int(min(max(n, w.ahead), w.Size-off))), off
	if _, err := io.ReadFull(w.r, w.buf[copy(w.buf, kept):]); err != nil {
		return err
	}
	if off+int64(len(w.buf)) == w.Size {
		// Decompressors check their sums on reaching the end.
		_, err = io.CopyN(io.Discard, w.r, 1)
		w.close()
		switch err {
		case io.EOF: //nolint:errorlint // CopyN returns it bare
			return nil
		case nil:
			return fmt.Errorf("a buffer is longer than its stated %d bytes", w.Size)
		}
	}
	return err
}

// Resize returns a slice of length n with any contents, reusing s if it can.
func Resize[T any](s []T, n int) []T {
	if cap(s) >= n {
		return s[:n]
	}
	// The collector would free the last buffer of this size only after this one had been filled.
	if large := 16 << 20; n >= large {
		debug.FreeOSMemory()
	}
	return make([]T, n, n+n/8)
}

// Scale returns n*part/whole, without overflow.
func Scale(n, part, whole int64) int64 {
	return int64(float64(n) * (float64(part) / float64(whole)))
}
