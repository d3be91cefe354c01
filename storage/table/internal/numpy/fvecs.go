package numpy

import (
	"fmt"

	"github.com/embaudit/embaudit/storage/table/internal/columnar"
	"github.com/embaudit/embaudit/storage/table/internal/format"
	"github.com/embaudit/embaudit/storage/table/internal/input"
	"github.com/embaudit/embaudit/storage/table/internal/refusal"
)

// openVecs reads .fvecs, .ivecs and .bvecs, in which each vector follows its length.
func openVecs(f *input.File, h format.Hints) (format.Reader, error) {
	prefix, err := f.Bytes(0, 4)
	if err != nil {
		return nil, err
	}
	a := &array{name: loneArray, scalar: columnar.Float32Type, shape: []int64{0, int64(le.Uint32(prefix))}, prefix: 4}
	switch format.Extension(f.Location) {
	case ".ivecs":
		a.scalar = columnar.Int32Type
	case ".bvecs":
		a.scalar = columnar.Scalar{Class: columnar.ClassUint, Size: 1}
	}
	if a.width() == 0 || a.width() > refusal.MaxDims {
		return nil, refusal.New("the file starts with the length %d, but a vector has 1 to %d dimensions", a.width(), refusal.MaxDims)
	}
	if a.shape[0] = f.Size / a.rowSize(); a.size() != f.Size {
		return nil, fmt.Errorf("%w, or its vectors do not all have the length %d", refusal.ErrTruncated, a.width())
	}
	return newArrayFile([]*array{a}, h)
}

// readVecs adds n rows from first on, given where in the window row 0 would lie.
func (a *array) readVecs(c *columnar.Cells, w *input.Window, origin, first, n int64) error {
	size, width := a.rowSize(), a.width()
	for row := first; row < first+n; row++ {
		record, err := w.At(origin+row*size, size)
		if err != nil {
			return err
		}
		// Rows are found by their size, so none after this one could be trusted.
		if length := int64(le.Uint32(record)); length != width {
			return refusal.New("vector %d of the file has length %d where the first has %d", row, length, width)
		}
		c.AddRows(record[a.prefix:], a.scalar, 1)
	}
	return nil
}
