package ipc

import (
	"cmp"
	"errors"

	"github.com/embaudit/embaudit/storage/table/internal/columnar"
	"github.com/embaudit/embaudit/storage/table/internal/input"
)

// An arrowArray is a column of one record batch, or the elements of its lists.
type arrowArray struct {
	*arrowType
	batch    *arrowBatch
	node     arrowNode
	validity []*input.Window // a value is null if any of these says so
	values   *input.Window   // or offsets, or views
	data     *input.Window   // what offsets point into, or the sizes of list views
	child    *arrowArray
	entries  []string // of its dictionary

	viewed    map[int32][]byte // buffers that views point into
	highest   int32            // of their indices so far
	scattered bool             // a view has led back to an earlier buffer or element
	bits      []byte
	reached   int64 // the end of the last list view
}

var errOffsets = errors.New("its offsets lead outside its values")

// read adds n rows to c, starting at the given one.
func (a *arrowArray) read(c *columnar.Cells, row, n int64) error {
	if size := int64(a.scalar.Size); a.layout == layoutFixed && a.validity == nil && a.dictionary == nil {
		return c.AddFrom(a.values, row*size, size, a.scalar, int(n))
	}
	if from, ok := a.evenLists(c, row, n); ok {
		size := int64(a.child.scalar.Size)
		return c.AddFrom(a.child.values, from*size, int64(c.Width)*size, a.child.scalar, int(n))
	}
	for i := row; i < row+n; i++ {
		valid, err := a.valid(i, i+1)
		switch {
		case err != nil:
		case !valid:
			c.AddNull()
		case a.child != nil && c.List:
			err = a.readItems(c, i)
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

// evenLists returns where n rows start in the child, if they are vectors of the right length, end to end and without nulls.
func (a *arrowArray) evenLists(c *columnar.Cells, row, n int64) (start int64, ok bool) {
	child, width := a.child, int64(c.Width)
	if !c.Vector || n == 0 || width == 0 || a.layout == layoutListView || child == nil || child.layout != layoutFixed || !child.scalar.Numeric() ||
		a.validity != nil || child.validity != nil || child.dictionary != nil {
		return 0, false
	}
	start, end, err := a.span(row, row+n)
	ok = err == nil && start >= 0 && end-start == n*width && end <= child.node.length
	for i := int64(1); i < n && ok; i++ {
		from, _, err := a.span(row+i, row+i)
		ok = err == nil && from == start+i*width
	}
	return start, ok
}

// valid reports whether no value in a range is null.
func (a *arrowArray) valid(from, to int64) (bool, error) {
	for _, validity := range a.validity {
		bits, err := validity.At(from/8, (to+7)/8-from/8)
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
	if a.layout == layoutListView {
		return a.listView(from)
	}
	size := int64(a.offsets.Size)
	raw, err := a.values.At(from*size, (to-from+1)*size)
	if err != nil {
		return 0, 0, err
	}
	return a.offsets.Integer(raw[:size]), a.offsets.Integer(raw[(to-from)*size:]), nil
}

// listView returns the range of the child that one row covers. Rows may lie there
// in any order, and a window is slow to go back, so then the child is kept in memory.
func (a *arrowArray) listView(row int64) (start, end int64, err error) {
	size := int64(a.offsets.Size)
	offset, err := a.values.At(row*size, size)
	if err != nil {
		return 0, 0, err
	}
	length, err := a.data.At(row*size, size)
	if err != nil {
		return 0, 0, err
	}
	start = a.offsets.Integer(offset)
	end = start + a.offsets.Integer(length)
	const most = 256 << 20
	if start < a.reached && end > start && !a.scattered {
		a.scattered = true
		for child := a.child; child != nil && err == nil; child = child.child {
			if w := child.values; w != nil && w.Size <= most {
				_, err = w.At(0, w.Size)
			}
		}
	}
	a.reached = max(a.reached, end)
	return start, end, err
}

// readItems adds a row that is a flat list, as text.
func (a *arrowArray) readItems(c *columnar.Cells, row int64) error {
	from, to, err := a.span(row, row+1)
	if err != nil || from < 0 || to < from || to > a.child.node.length {
		return cmp.Or(err, errOffsets)
	}
	if err = a.child.read(c, from, to-from); err == nil {
		c.JoinLast(int(to - from))
	}
	return err
}

// readList adds a row of lists, flattening any that are nested.
func (a *arrowArray) readList(c *columnar.Cells, row int64) (err error) {
	from, to := row, row+1
	for a.child != nil && from < to {
		if from, to, err = a.span(from, to); err != nil {
			return err
		}
		if a = a.child; from < 0 || to < from || to > a.node.length {
			return errOffsets
		}
		if valid, err := a.valid(from, to); !valid {
			c.Fail("an element of the vector is null")
			return err
		}
	}
	if c.Pending = int(to - from); c.Pending == c.Width && c.Width > 0 {
		raw, err := a.fixed(from, to)
		if err != nil {
			return err
		}
		c.AppendNumbers(raw, a.scalar)
	}
	c.EndRow()
	return nil
}

// fixed returns a range of values of a fixed size, with bits as bytes.
func (a *arrowArray) fixed(from, to int64) ([]byte, error) {
	if size := int64(a.scalar.Size); a.layout == layoutFixed {
		return a.values.At(from*size, (to-from)*size)
	}
	bits, err := a.values.At(from/8, (to+7)/8-from/8)
	if err != nil {
		return nil, err
	}
	a.bits = input.Resize(a.bits, int(to-from))
	columnar.ExpandBits(a.bits, bits, int(from%8))
	return a.bits, nil
}

func (a *arrowArray) readValue(c *columnar.Cells, row int64) (err error) {
	var raw []byte
	switch a.layout {
	case layoutBytes:
		var start, end int64
		if start, end, err = a.span(row, row+1); err == nil {
			raw, err = a.data.At(start, end-start)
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
		c.AddValue(raw, a.scalar)
		return nil
	}
	index := a.scalar.Integer(raw)
	if index < 0 || index >= int64(len(a.entries)) {
		return errors.New("it refers to a value that its dictionary lacks")
	}
	c.AddText(a.entries[index], false)
	return nil
}

// view returns a string that lies in its view if it is short, and else in one
// of many buffers. Those are dropped as the views move on, unless they ever turn back.
func (a *arrowArray) view(row int64) ([]byte, error) {
	const size, inline = 16, 12
	view, err := a.values.At(row*size, size)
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
		if data, err = w.All(); err != nil {
			return nil, err
		}
		a.viewed[index], a.highest = data, max(a.highest, index)
	}
	if off+length > int64(len(data)) {
		return nil, errOffsets
	}
	return data[off:][:length], nil
}
