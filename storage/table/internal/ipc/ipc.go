package ipc

import (
	"cmp"
	"encoding/binary"
	"errors"
	"fmt"
	"slices"

	"github.com/embaudit/embaudit/storage/table/internal/columnar"
	"github.com/embaudit/embaudit/storage/table/internal/format"
	"github.com/embaudit/embaudit/storage/table/internal/input"
	"github.com/embaudit/embaudit/storage/table/internal/refusal"
)

// Format is Arrow IPC, as a file or as a stream.
var Format = &format.Format{
	Extensions: []string{".arrow", ".arrows", ".feather", ".ipc"},
	Magic:      []string{arrowMagic + "\x00", "\xff\xff\xff\xff"},
	Open:       openArrow,
}

var le = binary.LittleEndian

const arrowMagic = "ARROW1"

// An arrowFile is Arrow IPC, as a file (which Feather is) or as a stream. It is
// read a part of a buffer at a time. The Arrow library loads whole record
// batches, every column of them, and one batch is often the whole table.
type arrowFile struct {
	root    []*arrowType
	columns []columnar.Field
	types   []*arrowType   // one for each of the columns that are stored
	found   *format.Layout // by the first call of layout

	blocks []input.Extent // where a file's messages are, dictionaries first; nil in a stream
	first  int64          // where a stream's first message after the schema is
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

func openArrow(f *input.File, _ format.Hints) (format.Reader, error) {
	a := new(arrowFile)
	schema, err := a.findSchema(f)
	if err != nil {
		return nil, err
	}
	if schema.int(0, 2) != 0 {
		return nil, refusal.New("the Arrow file is big-endian").Advise("save it as Parquet")
	}
	if a.root, err = parseArrowTypes(schema.children(1), nil, 0, new(refusal.MaxColumns)); err != nil {
		return nil, err
	}
	a.addFields("", a.root)
	a.columns = columnar.Annotate(a.columns, func(key string) string { return flatMetadata(schema, 2, key) })
	return a, schema.err()
}

// findSchema reads the footer of a file, or the first message of a stream.
func (a *arrowFile) findSchema(f *input.File) (flat, error) {
	head, err := f.Bytes(0, int64(len(arrowMagic)))
	if err != nil {
		return flat{}, err
	}
	if string(head) != arrowMagic {
		m, err := a.message(f, 0)
		if err == nil && m.kind != messageSchema {
			err = errors.New("it does not start as Arrow IPC does")
		}
		a.first = m.end
		return m.header, err
	}
	const tailSize = int64(4 + len(arrowMagic))
	tail, err := f.Bytes(f.Size-tailSize, tailSize)
	if err != nil {
		return flat{}, err
	}
	if string(tail[4:]) != arrowMagic {
		return flat{}, fmt.Errorf("%w, without its Arrow footer", refusal.ErrTruncated)
	}
	size := int64(le.Uint32(tail))
	encoded, err := f.Bytes(f.Size-tailSize-size, size)
	if err != nil {
		return flat{}, err
	}
	const blockSize = 24
	footer := flatRoot(encoded)
	a.blocks = []input.Extent{}
	for block := range slices.Chunk(slices.Concat(footer.vector(2, blockSize), footer.vector(3, blockSize)), blockSize) {
		a.blocks = append(a.blocks, input.Extent{Off: int64(le.Uint64(block)), Size: min(int64(le.Uint32(block[8:])), smallMessage)})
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

func (a *arrowFile) message(f *input.File, off int64) (m arrowMessage, err error) {
	if off == f.Size {
		return m, fmt.Errorf("%w, without the marker that closes an Arrow stream", refusal.ErrTruncated)
	}
	const continuation = 0xffffffff // absent before Arrow 0.15
	size := int64(continuation)
	for range 2 {
		if size == continuation {
			prefix, err := f.Bytes(off, 4)
			if err != nil {
				return m, err
			}
			size, off = int64(le.Uint32(prefix)), off+4
		}
	}
	if size == 0 {
		if off < f.Size && a.blocks == nil {
			return m, errors.New("more follows the end of its Arrow stream")
		}
		return m, nil
	}
	encoded, err := f.Bytes(off, size)
	if err != nil {
		return m, err
	}
	root := flatRoot(encoded)
	m = arrowMessage{kind: root.int(1, 1), header: root.child(2), body: off + size}
	length := root.int(3, 8)
	if err := root.err(); err != nil {
		return m, err
	}
	if !f.Holds(m.body, length) {
		return m, fmt.Errorf("%w, at byte %d, within a record batch of %d bytes at %d", refusal.ErrTruncated, f.Size, length, m.body)
	}
	if m.kind < messageSchema || m.kind > messageRecords {
		return m, errors.New("it has a message that is no part of a table")
	}
	m.end = m.body + length
	return m, nil
}

func (a *arrowFile) Fields() []columnar.Field { return a.columns }

const smallMessage = 32 << 10

// Layout reads the header of every message, for Arrow states its rows nowhere else.
func (a *arrowFile) Layout(f *input.File, _ []format.Column) (l format.Layout, err error) {
	if a.found != nil {
		return *a.found, nil
	}
	for i, off, previous := 0, a.first, int64(0); a.blocks == nil || i < len(a.blocks); i++ {
		const together = 256
		switch {
		case a.blocks != nil && i%together == 0:
			err = f.Preload(a.blocks[i:min(i+together, len(a.blocks))])
		case a.blocks == nil && i > 1 && off-previous < smallMessage && f.Remote && f.Holds(off, 8):
			_, err = f.BytesAhead(off, 8, 8*smallMessage) // a request for each of such small batches would take longer
		}
		if a.blocks != nil {
			off = a.blocks[i].Off
		}
		var m arrowMessage
		if err == nil {
			m, err = a.message(f, off)
		}
		if err != nil {
			return l, err
		}
		if m.kind == 0 && a.blocks == nil {
			break
		}
		if err := addMessage(&l, m, off); err != nil {
			return l, err
		}
		previous, off = off, m.end
	}
	a.found = &l
	return l, nil
}

var errNoBatch = errors.New("a record batch is missing")

func addMessage(l *format.Layout, m arrowMessage, off int64) error {
	switch m.kind {
	case messageDictionary:
		l.Dictionaries = append(l.Dictionaries, format.DictionaryMark{Row: l.Rows, Byte: off, ID: m.header.int(0, 8), Delta: m.header.int(2, 1) != 0})
		return m.header.err()
	case messageRecords:
		rows, err := batchLength(m.header)
		if rows > 0 {
			batch := format.Mark{Row: l.Rows, Byte: off}
			if compressed := m.header.has(3); !compressed {
				batch.Step = 1
			}
			l.Marks, l.Rows = append(l.Marks, batch), l.Rows+rows
		}
		return cmp.Or(err, m.header.err())
	}
	return errNoBatch
}

// batchLength returns the rows in a RecordBatch, which its first column repeats.
func batchLength(batch flat) (int64, error) {
	n := batch.int(0, 8)
	if nodes := batch.vector(1, 16); n < 0 || n > 1<<40 || len(nodes) > 0 && int64(le.Uint64(nodes)) != n {
		return 0, fmt.Errorf("a record batch claims %d rows, which its columns do not have", n)
	}
	return n, nil
}
