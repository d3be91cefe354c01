package table

import "fmt"

// openVecs reads .fvecs, .ivecs and .bvecs, in which each vector follows its length.
func openVecs(f *file, h hints) (reader, error) {
	prefix, err := f.bytes(0, 4)
	if err != nil {
		return nil, err
	}
	a := &array{name: loneArray, scalar: float32Type, shape: []int64{0, int64(le.Uint32(prefix))}, prefix: 4}
	switch extension(f.location) {
	case ".ivecs":
		a.scalar = int32Type
	case ".bvecs":
		a.scalar = scalar{class: classUint, size: 1}
	}
	if a.width() == 0 || a.width() > maxDims {
		return nil, refuse("the file starts with the length %d, but a vector has 1 to %d dimensions", a.width(), maxDims)
	}
	if a.shape[0] = f.size / a.rowSize(); a.size() != f.size {
		return nil, fmt.Errorf("%w, or its vectors do not all have the length %d", errTruncated, a.width())
	}
	return newArrayFile([]*array{a}, h)
}

// readVecs adds n rows from first on, given where in the window row 0 would lie.
func (a *array) readVecs(c *cells, w *window, origin, first, n int64) error {
	size, width := a.rowSize(), a.width()
	for row := first; row < first+n; row++ {
		record, err := w.at(origin+row*size, size)
		if err != nil {
			return err
		}
		// Rows are found by their size, so none after this one could be trusted.
		if length := int64(le.Uint32(record)); length != width {
			return refuse("vector %d of the file has length %d where the first has %d", row, length, width)
		}
		c.addRows(record[a.prefix:], a.scalar, 1)
	}
	return nil
}
