package table

import "errors"

// An arrowArray is a column of one record batch, or the elements of its lists.
type arrowArray struct {
	*arrowType
	batch    *arrowBatch
	node     arrowNode
	validity []*window // a value is null if any of these says so
	values   *window   // or offsets, or views
	data     *window   // what offsets point into
	child    *arrowArray
	entries  []string // of its dictionary

	viewed    map[int32][]byte // buffers that views point into
	highest   int32            // of their indices so far
	scattered bool             // a view has led back to an earlier buffer
	bits      []byte
}

var errOffsets = errors.New("its offsets lead outside its values")

// read adds n rows to c, starting at the given one.
func (a *arrowArray) read(c *cells, row, n int64) error {
	if size := int64(a.scalar.size); a.layout == layoutFixed && a.validity == nil && a.dictionary == nil {
		return c.addFrom(a.values, row*size, size, a.scalar, int(n))
	}
	for i := row; i < row+n; i++ {
		valid, err := a.valid(i, i+1)
		switch {
		case err != nil:
		case !valid:
			c.addNull()
		case a.child != nil:
			err = a.readList(c, i)
		default:
			err = a.readValue(c, i)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// valid reports whether no value in a range is null.
func (a *arrowArray) valid(from, to int64) (bool, error) {
	for _, validity := range a.validity {
		bits, err := validity.at(from/8, (to+7)/8-from/8)
		if err != nil {
			return false, err
		}
		for i := from % 8; i < from%8+to-from; i++ {
			if bits[i/8]>>(i%8)&1 == 0 {
				return false, nil
			}
		}
	}
	return true, nil
}

// span returns the range of the child, or of the data, that a range of a covers.
func (a *arrowArray) span(from, to int64) (start, end int64, err error) {
	if a.layout == layoutFixedList {
		return from * a.length, to * a.length, nil
	}
	size := int64(a.offsets.size)
	raw, err := a.values.at(from*size, (to-from+1)*size)
	if err != nil {
		return 0, 0, err
	}
	return a.offsets.integer(raw[:size]), a.offsets.integer(raw[(to-from)*size:]), nil
}

// readList adds a row of lists, flattening any that are nested.
func (a *arrowArray) readList(c *cells, row int64) (err error) {
	from, to := row, row+1
	for a.child != nil && from < to {
		if from, to, err = a.span(from, to); err != nil {
			return err
		}
		if a = a.child; from < 0 || to < from || to > a.node.length {
			return errOffsets
		}
		if valid, err := a.valid(from, to); !valid {
			c.fail("an element of the vector is null")
			return err
		}
	}
	if c.pending = int(to - from); c.pending == c.width && c.width > 0 {
		raw, err := a.fixed(from, to)
		if err != nil {
			return err
		}
		c.appendNumbers(raw, a.scalar)
	}
	c.endRow()
	return nil
}

// fixed returns a range of values of a fixed size, with bits as bytes.
func (a *arrowArray) fixed(from, to int64) ([]byte, error) {
	if size := int64(a.scalar.size); a.layout == layoutFixed {
		return a.values.at(from*size, (to-from)*size)
	}
	bits, err := a.values.at(from/8, (to+7)/8-from/8)
	if err != nil {
		return nil, err
	}
	a.bits = resize(a.bits, int(to-from))
	expandBits(a.bits, bits, int(from%8))
	return a.bits, nil
}

func (a *arrowArray) readValue(c *cells, row int64) (err error) {
	var raw []byte
	switch a.layout {
	case layoutBytes:
		var start, end int64
		if start, end, err = a.span(row, row+1); err == nil {
			raw, err = a.data.at(start, end-start)
		}
	case layoutViews:
		raw, err = a.view(row)
	default:
		raw, err = a.fixed(row, row+1)
	}
	if err != nil {
		return err
	}
	if a.dictionary == nil {
		c.addValue(raw, a.scalar)
		return nil
	}
	index := a.scalar.integer(raw)
	if index < 0 || index >= int64(len(a.entries)) {
		return errors.New("it refers to a value that its dictionary lacks")
	}
	c.addText(a.entries[index], false)
	return nil
}

// view returns a string that lies in its view if it is short, and else in one
// of many buffers. Those are dropped as the views move on, unless they ever turn back.
func (a *arrowArray) view(row int64) ([]byte, error) {
	const size, inline = 16, 12
	view, err := a.values.at(row*size, size)
	if err != nil {
		return nil, err
	}
	length := int64(le.Uint32(view))
	if length <= inline {
		return view[4:][:length], nil
	}
	index, off := int32(le.Uint32(view[8:])), int64(le.Uint32(view[12:]))
	data, ok := a.viewed[index]
	if !ok {
		if a.scattered = a.scattered || index < a.highest; !a.scattered {
			a.viewed = map[int32][]byte{}
		}
		if index < 0 {
			return nil, errOffsets
		}
		w, err := a.batch.buffer(a.node, 2+int(index))
		if err != nil {
			return nil, err
		}
		if data, err = w.at(0, w.size); err != nil {
			return nil, err
		}
		w.buf = nil // the window outlives the need for it
		a.viewed[index], a.highest = data, max(a.highest, index)
	}
	if off+length > int64(len(data)) {
		return nil, errOffsets
	}
	return data[off:][:length], nil
}
