package numpy

import (
	"archive/zip"
	"bufio"
	"errors"
	"fmt"
	"io"
	"os"
	"path"
	"slices"
	"strings"

	"github.com/klauspost/compress/flate"

	"github.com/embaudit/embaudit/storage/table/internal/format"
	"github.com/embaudit/embaudit/storage/table/internal/input"
	"github.com/embaudit/embaudit/storage/table/internal/refusal"
)

func openNPZ(f *input.File, h format.Hints) (format.Reader, error) {
	archive, err := zip.NewReader(f.HeaderReader(), f.Size)
	if err != nil {
		return nil, fmt.Errorf("%w, or is no zip archive", refusal.ErrTruncated)
	}
	if members := int64(len(archive.File)); members > 64 && f.Size/members < itemsAhead/8 {
		f.HeaderSize = itemsAhead
	}
	var arrays []*array
	for _, member := range archive.File {
		name, ok := strings.CutSuffix(member.Name, ".npy")
		switch {
		case path.Base(member.Name) == "data.pkl":
			return nil, refusal.New("the file is a PyTorch pickle").Advise("save the tensor with safetensors or numpy.save")
		case strings.HasPrefix(member.Name, "xl/"):
			return nil, refusal.New("the file is an Excel workbook").Advise("save it as CSV")
		case !ok:
			continue
		}
		a, err := readZipArray(f, member)
		if err != nil {
			return nil, fmt.Errorf("array %s: %w", refusal.Quote(name), err)
		}
		a.name = name
		arrays = append(arrays, a)
	}
	if arrays == nil {
		return nil, refusal.New("the zip archive holds no NumPy arrays").Advise("unpack it")
	}
	if has := func(name string) bool {
		return slices.ContainsFunc(arrays, func(a *array) bool { return a.name == name })
	}; has("format") && has("shape") && has("data") {
		return nil, refusal.New("the file is a SciPy sparse matrix").
			Advise(`export it in Python: numpy.save("vectors.npy", scipy.sparse.load_npz(path).toarray())`)
	}
	return newArrayFile(arrays, h)
}

// A zipEntry is the bytes of one .npy file in an archive.
type zipEntry struct {
	off, packedSize, size int64
	deflated              bool
	checksum              uint32
}

func readZipArray(f *input.File, member *zip.File) (*array, error) {
	off, err := member.DataOffset()
	if err != nil {
		return nil, err
	}
	e := &zipEntry{off, int64(member.CompressedSize64), int64(member.UncompressedSize64), member.Method == zip.Deflate, member.CRC32}
	const bestRatio = 1032 // of deflate
	switch {
	case !e.deflated && member.Method != zip.Store:
		return nil, refusal.New("the archive is compressed by a method that NumPy does not use").Advise("save it with numpy.savez_compressed")
	case !f.Holds(off, e.packedSize) || e.size < 0 || e.size/bestRatio > e.packedSize || !e.deflated && e.size != e.packedSize:
		return nil, errors.New("it claims more bytes than the archive holds")
	}
	a, err := readNPYHeader(e.unpack(io.NewSectionReader(f.HeaderReader(), e.off, e.packedSize), 1<<10), e.size)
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
			return format.ErrChecksum
		}
		return nil
	}}
}

// open returns the entry's bytes, in one request.
func (e *zipEntry) open(f *input.File) io.ReadCloser {
	expected := e.packedSize
	if f.Sparse {
		expected = 0
	}
	packed := f.Stream(e.off, e.packedSize, expected)
	return input.ReadCloser{Reader: e.unpack(packed, int(min(e.packedSize, 64<<10))), OnClose: packed.Close}
}

func (e *zipEntry) window(f *input.File, peers int) *input.Window {
	return f.Unpacked(e.size, peers, func() (io.ReadCloser, error) { return e.open(f), nil })
}

// partial returns a window on some bytes of an entry that is not deflated. Once
// they are read, *share is their share of the checksum, XORed with the stored
// checksum if they are the first.
func (e *zipEntry) partial(f *input.File, off, size int64, peers int, share *uint32) *input.Window {
	return f.Unpacked(size, peers, func() (io.ReadCloser, error) {
		stream := f.Stream(e.off+off, size, size)
		return input.ReadCloser{Reader: &summingReader{Reader: stream, atEnd: func(sum uint32) error {
			if *share = shareOfCRC(sum, e.size-off-size); off == 0 {
				*share ^= e.checksum
			}
			return nil
		}}, OnClose: stream.Close}, nil
	})
}

// spool unpacks the entry into a temporary file, for reading out of order.
func (e *zipEntry) spool(f *input.File) (io.ReaderAt, error) {
	temporary, err := f.Temporary()
	if err != nil {
		return nil, err
	}
	r := e.open(f)
	defer r.Close()
	n, err := io.Copy(temporary, io.LimitReader(r, e.size+1))
	if _, onDisk := errors.AsType[*os.PathError](err); onDisk {
		return nil, f.Fail(err)
	} else if err == nil && n != e.size {
		err = fmt.Errorf("an array unpacks to %d bytes where its header says %d", n, e.size)
	}
	return temporary, err
}
