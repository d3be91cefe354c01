package table

import (
	"errors"
	"fmt"
	"slices"
)

const arrowMagic = "ARROW1"

// An arrowFile is Arrow IPC, as a file (which Feather is) or as a stream. It is
// read a part of a buffer at a time. The Arrow library loads whole record
// batches, every column of them, and one batch is often the whole table.
type arrowFile struct {
	file    *file
	root    []*arrowType
	columns []field
	types   []*arrowType // one for each of columns
	rows    int64        // -1 until counted

	blocks []int64 // where a file's messages are, dictionaries first; nil in a stream
	first  int64   // where a stream's first message after the schema is
}

// The members of the union MessageHeader.
const (
	messageSchema = iota + 1
	messageDictionary
	messageRecords
)

type arrowMessage struct {
	kind      int64 // 0 at the end
	header    flat
	body, end int64 // offsets in the file
}

func openArrow(f *file, _ hints) (reader, error) {
	a := &arrowFile{file: f, rows: -1}
	schema, err := a.findSchema()
	if err != nil {
		return nil, err
	}
	if schema.int(0, 2) != 0 {
		return nil, refuse("the Arrow file is big-endian").advise("save it as Parquet")
	}
	if a.root, err = parseArrowTypes(schema.children(1), nil, 0, new(maxColumns)); err != nil {
		return nil, err
	}
	a.addFields("", a.root)
	nameHuggingFaceClasses(a.columns, flatMetadata(schema, 2, huggingFaceKey))
	return a, nil
}

// findSchema reads the footer of a file, or the first message of a stream.
func (a *arrowFile) findSchema() (flat, error) {
	f := a.file
	head, err := f.bytes(0, int64(len(arrowMagic)))
	if err != nil {
		return flat{}, err
	}
	if string(head) != arrowMagic {
		m, err := a.message(0)
		if err == nil && m.kind != messageSchema {
			err = errors.New("it does not start as Arrow IPC does")
		}
		a.first = m.end
		return m.header, err
	}
	const tailSize = int64(4 + len(arrowMagic))
	tail, err := f.bytes(f.size-tailSize, tailSize)
	if err != nil {
		return flat{}, err
	}
	if string(tail[4:]) != arrowMagic {
		return flat{}, fmt.Errorf("%w, without its Arrow footer", errTruncated)
	}
	size := int64(le.Uint32(tail))
	encoded, err := f.bytes(f.size-tailSize-size, size)
	if err != nil {
		return flat{}, err
	}
	const blockSize = 24
	footer := flatRoot(encoded)
	a.blocks = []int64{}
	for block := range slices.Chunk(slices.Concat(footer.vector(2, blockSize), footer.vector(3, blockSize)), blockSize) {
		a.blocks = append(a.blocks, int64(le.Uint64(block)))
	}
	return footer.child(1), nil
}

// addFields gives the members of structs dotted names.
func (a *arrowFile) addFields(prefix string, types []*arrowType) {
	for _, t := range types {
		if t.layout == layoutStruct {
			a.addFields(prefix+t.name+".", t.children)
		} else {
			a.columns, a.types = append(a.columns, t.field(prefix+t.name)), append(a.types, t)
		}
	}
}

func (a *arrowFile) message(off int64) (m arrowMessage, err error) {
	if off == a.file.size {
		return m, fmt.Errorf("%w, without the marker that closes an Arrow stream", errTruncated)
	}
	const continuation = 0xffffffff // absent before Arrow 0.15
	size := int64(continuation)
	for range 2 {
		if size == continuation {
			prefix, err := a.file.bytes(off, 4)
			if err != nil {
				return m, err
			}
			size, off = int64(le.Uint32(prefix)), off+4
		}
	}
	if size == 0 {
		if off < a.file.size && a.blocks == nil {
			return m, errors.New("more follows the end of its Arrow stream")
		}
		return m, nil
	}
	encoded, err := a.file.bytes(off, size)
	if err != nil {
		return m, err
	}
	root := flatRoot(encoded)
	m = arrowMessage{kind: root.int(1, 1), header: root.child(2), body: off + size}
	length := root.int(3, 8)
	if !a.file.holds(m.body, length) {
		return m, fmt.Errorf("%w, at byte %d, within a record batch of %d bytes at %d", errTruncated, a.file.size, length, m.body)
	}
	if m.kind < messageSchema || m.kind > messageRecords {
		return m, errors.New("it has a message that is no part of a table")
	}
	m.end = m.body + length
	return m, nil
}

// messages returns a function that reads the next dictionary or record batch.
func (a *arrowFile) messages() func() (arrowMessage, error) {
	blocks, off := a.blocks, a.first
	return func() (arrowMessage, error) {
		if a.blocks != nil {
			if len(blocks) == 0 {
				return arrowMessage{}, nil
			}
			off, blocks = blocks[0], blocks[1:]
		}
		m, err := a.message(off)
		if err == nil && (m.kind == messageSchema || m.kind == 0 && a.blocks != nil) {
			err = errors.New("a record batch is missing")
		}
		if m.kind != 0 {
			off = m.end
		}
		return m, err
	}
}

func (a *arrowFile) fields() []field { return a.columns }

func (a *arrowFile) count([]column) (int64, error) {
	if a.rows >= 0 {
		return a.rows, nil
	}
	for next, rows := a.messages(), int64(0); ; {
		m, err := next()
		if err != nil {
			return 0, err
		}
		switch m.kind {
		case 0:
			a.rows = rows
			return rows, nil
		case messageRecords:
			n, err := batchLength(m.header)
			if err != nil {
				return 0, err
			}
			rows += n
		}
	}
}

// batchLength returns the rows in a RecordBatch, which its first column repeats.
func batchLength(batch flat) (int64, error) {
	n := batch.int(0, 8)
	if nodes := batch.vector(1, 16); n < 0 || n > 1<<40 || len(nodes) > 0 && int64(le.Uint64(nodes)) != n {
		return 0, fmt.Errorf("a record batch claims %d rows, which its columns do not have", n)
	}
	return n, nil
}

func (a *arrowFile) open(columns []column) (cursor, error) {
	return &arrowCursor{arrow: a, columns: columns, message: a.messages(), dictionaries: map[int64][]string{}, spill: spill{file: a.file}}, nil
}
