package table

import (
	"archive/zip"
	"bufio"
	"errors"
	"fmt"
	"hash/crc32"
	"io"
	"os"
	"path"
	"strings"

	"github.com/klauspost/compress/flate"
)

func openNPZ(f *file, h hints) (reader, error) {
	archive, err := zip.NewReader(f, f.size)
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
	return newArrayFile(f, arrays, h)
}

// A zipEntry is the bytes of one .npy file in an archive.
type zipEntry struct {
	file                  *file
	off, packedSize, size int64
	deflated              bool
	checksum              uint32
}

func readZipArray(f *file, member *zip.File) (*array, error) {
	off, err := member.DataOffset()
	if err != nil {
		return nil, err
	}
	e := &zipEntry{f, off, int64(member.CompressedSize64), int64(member.UncompressedSize64), member.Method == zip.Deflate, member.CRC32}
	const bestRatio = 1032 // of deflate
	switch {
	case !e.deflated && member.Method != zip.Store:
		return nil, refuse("the archive is compressed by a method that NumPy does not use").advise("save it with numpy.savez_compressed")
	case !f.holds(off, e.packedSize) || e.size < 0 || e.size/bestRatio > e.packedSize || !e.deflated && e.size != e.packedSize:
		return nil, errors.New("it claims more bytes than the archive holds")
	}
	r := e.open()
	defer r.Close()
	a, err := readNPYHeader(r, e.size)
	if err != nil {
		return nil, err
	}
	a.entry = e
	return a, nil
}

// open returns the entry's bytes, in one request, and checks them at their end.
func (e *zipEntry) open() io.ReadCloser {
	packed := e.file.stream(e.off, e.packedSize)
	r := &checkedReader{Reader: packed, want: e.checksum}
	if e.deflated {
		r.Reader = flate.NewReader(bufio.NewReaderSize(packed, 64<<10))
	}
	return readCloser{r, packed.Close}
}

func (e *zipEntry) window(peers int) *window {
	return e.file.unpacked(e.size, peers, func() (io.ReadCloser, error) { return e.open(), nil })
}

// spool unpacks the entry into a temporary file, for reading out of order.
func (e *zipEntry) spool() (io.ReaderAt, error) {
	temporary, err := e.file.temporary()
	if err != nil {
		return nil, err
	}
	r := e.open()
	defer r.Close()
	n, err := io.Copy(temporary, io.LimitReader(r, e.size+1))
	if _, onDisk := errors.AsType[*os.PathError](err); onDisk {
		return nil, e.file.fail(err)
	} else if err == nil && n != e.size {
		err = fmt.Errorf("an array unpacks to %d bytes where its header says %d", n, e.size)
	}
	return temporary, err
}

type checkedReader struct {
	io.Reader
	sum, want uint32
}

func (r *checkedReader) Read(p []byte) (int, error) {
	n, err := r.Reader.Read(p)
	if r.sum = crc32.Update(r.sum, crc32.IEEETable, p[:n]); errors.Is(err, io.EOF) && r.sum != r.want {
		err = errors.New("an array does not match its checksum")
	}
	return n, err
}
