package numpy

import (
	"errors"
	"io"
	"regexp"
	"slices"
	"strconv"

	"github.com/embaudit/embaudit/storage/table/internal/columnar"
	"github.com/embaudit/embaudit/storage/table/internal/format"
	"github.com/embaudit/embaudit/storage/table/internal/input"
	"github.com/embaudit/embaudit/storage/table/internal/refusal"
)

const npyMagic = "\x93NUMPY"

func openNPY(f *input.File, h format.Hints) (format.Reader, error) {
	a, err := readNPYHeader(f.HeaderReader(), f.Size)
	if err != nil {
		return nil, err
	}
	a.name = loneArray
	return newArrayFile([]*array{a}, h)
}

// The header is a Python dict with three keys.
var (
	npyType    = regexp.MustCompile(`['"]descr['"]\s*:\s*(?:\[|['"]([<>|=]?)([a-zA-Z?])(\d{0,8})[^'"]*['"])`)
	npyFortran = regexp.MustCompile(`['"]fortran_order['"]\s*:\s*(True|False)`)
	npyShape   = regexp.MustCompile(`['"]shape['"]\s*:\s*\(([\dL,\s]*)\)`)
	npyLength  = regexp.MustCompile(`\d+`)
)

// readNPYHeader reads the header of the size bytes in r.
func readNPYHeader(r io.Reader, size int64) (*array, error) {
	var start [12]byte // no header is shorter
	if _, err := io.ReadFull(r, start[:]); err != nil {
		return nil, err
	}
	if string(start[:len(npyMagic)]) != npyMagic {
		return nil, refusal.New("the file is not in NumPy's .npy format").Advise("write it with numpy.save, not with tofile or memmap")
	}
	a := &array{off: 12 + int64(le.Uint32(start[8:]))}
	if version := start[6]; version == 1 {
		a.off = 10 + int64(le.Uint16(start[8:]))
	}
	if a.off < int64(len(start)) || a.off > min(size, 1<<20) {
		return nil, errors.New("its header claims a length that it cannot have")
	}
	header := append(make([]byte, 0, a.off), start[:]...)[:a.off]
	if _, err := io.ReadFull(r, header[len(start):]); err != nil {
		return nil, err
	}
	dtype, fortran, shape := npyType.FindSubmatch(header), npyFortran.FindSubmatch(header), npyShape.FindSubmatch(header)
	if dtype == nil || fortran == nil || shape == nil {
		return nil, errors.New("its header lacks the array's type, order or shape")
	}
	a.fortran = string(fortran[1]) == "True"
	for _, length := range npyLength.FindAll(shape[1], -1) {
		n, _ := strconv.ParseInt(string(length), 10, 64) // saturates, which checkSize refuses
		a.shape = append(a.shape, n)
	}
	width, _ := strconv.Atoi(string(dtype[3]))
	if a.scalar, a.unread = npyScalar(string(dtype[2]), width); a.unread != nil {
		return a, nil
	}
	a.scalar.BigEndian = string(dtype[1]) == ">"
	return a, a.checkSize(size - a.off)
}

func npyScalar(code string, size int) (columnar.Scalar, *refusal.Error) {
	word := slices.Contains([]int{1, 2, 4, 8}, size)
	switch {
	case code == "f" && word && size > 1:
		return columnar.Scalar{Class: columnar.ClassFloat, Size: size}, nil
	case code == "i" && word:
		return columnar.Scalar{Class: columnar.ClassInt, Size: size}, nil
	case code == "u" && word:
		return columnar.Scalar{Class: columnar.ClassUint, Size: size}, nil
	case code == "b" && size == 1:
		return columnar.BoolType, nil
	case code == "U" && size > 0:
		return columnar.Scalar{Class: columnar.ClassUTF32, Size: 4 * size}, nil
	case code == "S" && size > 0:
		return columnar.Scalar{Class: columnar.ClassPadded, Size: size}, nil
	case code == "O":
		return columnar.Scalar{}, refusal.New("the array holds pickled Python objects").Advise("save numpy.stack(rows) for vectors, or array.astype(str) for text")
	case code == "":
		return columnar.Scalar{}, refusal.New("the array holds structured records").Advise("save its fields as arrays of their own, with numpy.savez")
	case code == "c":
		return columnar.Scalar{}, refusal.New("the array holds complex numbers").Advise("save array.view(array.real.dtype), which sets both parts side by side")
	}
	return columnar.Scalar{}, refusal.New("the array has the type %s%d, which is not supported", code, size).Advise(`save array.astype("float32")`)
}
