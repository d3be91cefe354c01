package table

import (
	"archive/zip"
	"bufio"
	"errors"
	"fmt"
	"io"
	"os"
	"path"
	"strings"

	"github.com/klauspost/compress/flate"
)

func openNPZ(f *file, h hints) (reader, error) {
	archive, err := zip.NewReader(headers{f}, f.size)
	if err != nil {
		return nil, fmt.Errorf("%w, or is no zip archive", errTruncated)
	}
	var arrays []*array
	for _, member := range archive.File {
		name, ok := strings.CutSuffix(member.Name, ".npy")
		switch {
		case path.Base(member.Name) == "data.pkl":
			return nil, refuse("the file is a PyTorch pickle").advise("save the tensor with safetensors or numpy.save")
		case strings.HasPrefix(member.Name, "xl/"):
			return nil, refuse("the file is an Excel workbook").advise("save it as CSV")
		case !ok:
			continue
		}
		a, err := readZipArray(f, member)
		if err != nil {
			return nil, fmt.Errorf("array %s: %w", quote(name), err)
		}
		a.name = name
		arrays = append(arrays, a)
	}
	if arrays == nil {
		return nil, refuse("the zip archive holds no NumPy arrays").advise("unpack it")
	}
	return newArrayFile(arrays, h)
}

// A zipEntry is the bytes of one .npy file in an archive.
type zipEntry struct {
	off, packedSize, size int64
	deflated              bool
	checksum              uint32
}

func readZipArray(f *file, member *zip.File) (*array, error) {
	off, err := member.DataOffset()
	if err != nil {
		return nil, err
	}
	e := &zipEntry{off, int64(member.CompressedSize64), int64(member.UncompressedSize64), member.Method == zip.Deflate, member.CRC32}
	const bestRatio = 1032 // of deflate
	switch {
	case !e.deflated && member.Method != zip.Store:
		return nil, refuse("the archive is compressed by a method that NumPy does not use").advise("save it with numpy.savez_compressed")
	case !f.holds(off, e.packedSize) || e.size < 0 || e.size/bestRatio > e.packedSize || !e.deflated && e.size != e.packedSize:
		return nil, errors.New("it claims more bytes than the archive holds")
	}
	a, err := readNPYHeader(e.unpack(io.NewSectionReader(headers{f}, e.off, e.packedSize), 1<<10), e.size)
	if err != nil {
		return nil, err
	}
	a.entry = e
	return a, nil
}

// unpack returns the entry's bytes, given the packed ones, and checks them at their end.
func (e *zipEntry) unpack(packed io.Reader, buffer int) io.Reader {
	if e.deflated {
		packed = flate.NewReader(bufio.NewReaderSize(packed, buffer))
	}
	return &summingReader{Reader: packed, atEnd: func(sum uint32) error {
		if sum != e.checksum {
			return errChecksum
		}
		return nil
	}}
}

// open returns the entry's bytes, in one request.
func (e *zipEntry) open(f *file) io.ReadCloser {
	expected := e.packedSize
	if f.sparse {
		expected = 0
	}
	packed := f.stream(e.off, e.packedSize, expected)
	return readCloser{e.unpack(packed, 64<<10), packed.Close}
}

func (e *zipEntry) window(f *file, peers int) *window {
	return f.unpacked(e.size, peers, func() (io.ReadCloser, error) { return e.open(f), nil })
}

// partial returns a window on some bytes of an entry that is not deflated. Once
// they are read, *share is their share of the checksum, less that itself if they
// are the first.
func (e *zipEntry) partial(f *file, off, size int64, peers int, share *uint32) *window {
	return f.unpacked(size, peers, func() (io.ReadCloser, error) {
		stream := f.stream(e.off+off, size, size)
		return readCloser{&summingReader{Reader: stream, atEnd: func(sum uint32) error {
			if *share = shareOfCRC(sum, e.size-off-size); off == 0 {
				*share ^= e.checksum
			}
			return nil
		}}, stream.Close}, nil
	})
}

// spool unpacks the entry into a temporary file, for reading out of order.
func (e *zipEntry) spool(f *file) (io.ReaderAt, error) {
	temporary, err := f.temporary()
	if err != nil {
		return nil, err
	}
	r := e.open(f)
	defer r.Close()
	n, err := io.Copy(temporary, io.LimitReader(r, e.size+1))
	if _, onDisk := errors.AsType[*os.PathError](err); onDisk {
		return nil, f.fail(err)
	} else if err == nil && n != e.size {
		err = fmt.Errorf("an array unpacks to %d bytes where its header says %d", n, e.size)
	}
	return temporary, err
}
