package table

import (
	"errors"
	"io"
	"regexp"
	"slices"
	"strconv"
)

const npyMagic = "\x93NUMPY"

func openNPY(f *file, h hints) (reader, error) {
	a, err := readNPYHeader(io.NewSectionReader(headers{f}, 0, f.size), f.size)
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
		return nil, refuse("the file is not in NumPy's .npy format").advise("write it with numpy.save, not with tofile or memmap")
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
	a.scalar.bigEndian = string(dtype[1]) == ">"
	return a, a.checkSize(size - a.off)
}

func npyScalar(code string, size int) (scalar, *Error) {
	word := slices.Contains([]int{1, 2, 4, 8}, size)
	switch {
	case code == "f" && word && size > 1:
		return scalar{class: classFloat, size: size}, nil
	case code == "i" && word:
		return scalar{class: classInt, size: size}, nil
	case code == "u" && word:
		return scalar{class: classUint, size: size}, nil
	case code == "b" && size == 1:
		return boolType, nil
	case code == "U" && size > 0:
		return scalar{class: classUTF32, size: 4 * size}, nil
	case code == "S" && size > 0:
		return scalar{class: classPadded, size: size}, nil
	case code == "O":
		return scalar{}, refuse("the array holds pickled Python objects").advise("save numpy.stack(rows) for vectors, or array.astype(str) for text")
	case code == "":
		return scalar{}, refuse("the array holds structured records").advise("save its fields as arrays of their own, with numpy.savez")
	case code == "c":
		return scalar{}, refuse("the array holds complex numbers").advise("save array.view(array.real.dtype), which sets both parts side by side")
	}
	return scalar{}, refuse("the array has the type %s%d, which is not supported", code, size).advise(`save array.astype("float32")`)
}
