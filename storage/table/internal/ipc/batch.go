package ipc

import (
	"errors"
	"io"

	"github.com/embaudit/embaudit/storage/table/internal/input"
)

// An arrowBatch finds the buffers of a record batch's columns.
type arrowBatch struct {
	file    *input.File
	message arrowMessage
	peers   int // buffers read side by side
	nodes   map[*arrowType]arrowNode
	wanted  int64 // rows that will be read
}

type arrowNode struct {
	length, nulls int64
	buffers       []byte // an offset and a length for each
}

var errBatch = errors.New("a record batch does not fit the schema")

// batch opens the batch at off. It closes the file's windows, which were on the batch before.
func (a *arrowFile) batch(f *input.File, off int64, types []*arrowType) (*arrowBatch, error) {
	m, err := a.message(f, off)
	if err != nil {
		return nil, err
	}
	f.CloseWindows()
	b := &arrowBatch{file: f, message: m, peers: 1, nodes: map[*arrowType]arrowNode{}, wanted: m.rows}
	nodes, buffers, variadic := m.nodes, m.buffers, m.variadic
	var place func([]*arrowType) bool
	place = func(types []*arrowType) bool {
		for _, t := range types {
			n := t.buffers
			if t.layout == layoutViews {
				if len(variadic) == 0 {
					return false
				}
				n, variadic = n+int(le.Uint32(variadic)), variadic[8:]
			}
			if len(nodes) == 0 || len(buffers) < 16*n {
				return false
			}
			b.nodes[t] = arrowNode{int64(le.Uint64(nodes)), int64(le.Uint64(nodes[8:])), buffers[:16*n]}
			if nodes, buffers = nodes[16:], buffers[16*n:]; !place(t.children) {
				return false
			}
		}
		return true
	}
	if !place(types) || len(nodes) > 0 || len(buffers) > 0 {
		return nil, errBatch
	}
	return b, nil
}

// column opens a column, with the validity of the structs around it.
func (b *arrowBatch) column(t *arrowType) (*arrowArray, error) {
	a, err := b.array(t)
	if err != nil {
		return nil, err
	}
	if a.node.length < b.message.rows {
		return nil, errBatch
	}
	for parent := t.parent; parent != nil; parent = parent.parent {
		if node := b.nodes[parent]; node.nulls != 0 {
			validity, err := b.buffer(node, 0)
			if err != nil {
				return nil, err
			}
			a.validity = append(a.validity, validity)
		}
	}
	return a, nil
}

func (b *arrowBatch) array(t *arrowType) (_ *arrowArray, err error) {
	a := &arrowArray{arrowType: t, batch: b, node: b.nodes[t]}
	if a.node.length < 0 || a.node.length > 1<<48 {
		return nil, errBatch
	}
	if a.node.nulls != 0 {
		a.validity = make([]*input.Window, 1)
		if a.validity[0], err = b.buffer(a.node, 0); err != nil {
			return nil, err
		}
	}
	if t.buffers > 1 {
		if a.values, err = b.buffer(a.node, 1); err != nil {
			return nil, err
		}
	}
	if t.buffers > 2 {
		if a.data, err = b.buffer(a.node, 2); err != nil {
			return nil, err
		}
	}
	if t.isList() {
		a.child, err = b.array(t.children[0])
	}
	return a, err
}

func (b *arrowBatch) buffer(node arrowNode, index int) (*input.Window, error) {
	if index < 0 || 16*index >= len(node.buffers) {
		return nil, errBatch
	}
	f, codec := b.file, b.message.codec
	off, size := int64(le.Uint64(node.buffers[16*index:])), int64(le.Uint64(node.buffers[16*index+8:]))
	if off < 0 || size < 0 || size > b.message.size-off {
		return nil, errors.New("a buffer lies outside its record batch")
	}
	off += b.message.body
	if codec == nil || size == 0 {
		w, err := f.Window(off, size, b.peers)
		if err == nil {
			w.Expect(b.wanted, b.message.rows)
		}
		return w, err
	}

	// A compressed buffer starts with its full size, or with -1 if it was left as it is.
	prefix, err := f.Bytes(off, 8)
	if err != nil {
		return nil, err
	}
	full := int64(le.Uint64(prefix))
	packed, err := f.Window(off+8, size-8, b.peers)
	if err != nil || full == -1 {
		return packed, err
	}
	const bestRatio = 1 << 16 // zstd reaches about half of this
	if full < 0 || full/bestRatio > size {
		return nil, errors.New("a compressed buffer claims more than it can hold")
	}
	w := f.Unpacked(full, b.peers, func() (io.ReadCloser, error) { return codec.open(io.NewSectionReader(packed, 0, packed.Size)) })
	if full <= 256<<10 {
		w.ReadAtOnce() // so its decoder, which is larger, can serve the next column
	}
	return w, nil
}
