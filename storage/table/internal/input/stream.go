package input

import (
	"bytes"
	"errors"
	"io"
)

// A ReadCloser is a reader with a function that closes it.
type ReadCloser struct {
	io.Reader
	OnClose func() error
}

// Close calls OnClose.
func (r ReadCloser) Close() error { return r.OnClose() }

// Stream returns n bytes at off, which the file must hold. It asks for the
// expected number of them in one request, and for the rest in growing ones as
// they are read: what is asked for is sent, even if it is never read.
func (f *File) Stream(off, n, expected int64) io.ReadCloser {
	if data := f.InMemory(off, n); data != nil {
		return io.NopCloser(bytes.NewReader(data))
	}
	known := f.nearby.cut(off, max(f.nearby.off+int64(len(f.nearby.data))-off, 0)) // left from reading a header
	next := off + int64(len(known))
	rest := &stream{file: f, off: next, end: off + n, asked: next, expected: expected - int64(len(known)), more: 16 << 10}
	return ReadCloser{io.MultiReader(bytes.NewReader(known), rest), rest.Close}
}

type stream struct {
	file            *File
	section         io.ReadCloser // from off up to asked
	off, asked, end int64
	expected, more  int64 // the sizes of the first request and of the next
}

func (s *stream) Read(p []byte) (int, error) {
	if s.off == s.end {
		return 0, io.EOF
	}
	if err := s.file.ctx.Err(); err != nil {
		return 0, s.file.Fail(err)
	}
	if s.off == s.asked {
		size := s.expected
		if s.section != nil || size <= 0 {
			size, s.more = max(s.more, int64(len(p))), 2*s.more
		}
		_ = s.Close()
		size = min(size, s.end-s.off)
		s.section, s.asked = s.file.Content.Section(s.off, size), s.off+size
	}
	n, err := s.section.Read(p)
	if s.off += int64(n); err != nil && s.off < s.asked {
		if errors.Is(err, io.EOF) {
			err = io.ErrUnexpectedEOF
		}
		return n, s.file.Fail(err)
	}
	return n, nil
}

func (s *stream) Close() error {
	if s.section == nil {
		return nil
	}
	return s.section.Close()
}
