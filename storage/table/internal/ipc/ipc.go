package ipc

import (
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
	kind       int64 // 0 at the end
	body, size int64 // where its buffers lie in the file
	schema     flat

	// Of a record batch, or of the one that holds a dictionary's values:
	rows                     int64
	nodes, buffers, variadic []byte      // its vectors of structs
	codec                    *frameCodec // nil if the buffers are not compressed

	dictionary format.DictionaryMark // less its place
}

func decodeMessage(encoded []byte) (m arrowMessage, err error) {
	defer catchBadOffset(&err)
	root := flatRoot(encoded)
	m.kind, m.size = root.int(1, 1), root.int(3, 8)
	header := root.child(2)
	switch m.kind {
	case messageSchema:
		m.schema = header
		return m, nil
	case messageDictionary:
		m.dictionary = format.DictionaryMark{ID: header.int(0, 8), Delta: header.int(2, 1) != 0}
		header = header.child(1)
	case messageRecords:
	default:
		return m, errors.New("it has a message that is no part of a table")
	}
	m.rows, m.nodes, m.buffers, m.variadic = header.int(0, 8), header.vector(1, 16), header.vector(2, 16), header.vector(4, 8)
	if m.rows < 0 || m.rows > 1<<40 || len(m.nodes) > 0 && int64(le.Uint64(m.nodes)) != m.rows { // the first column repeats it
		return m, fmt.Errorf("a record batch claims %d rows, which its columns do not have", m.rows)
	}
	if header.has(3) {
		m.codec = lz4Frames
		if header.child(3).int(0, 1) == 1 {
			m.codec = zstdFrames
		}
	}
	return m, nil
}

func openArrow(f *input.File, _ format.Hints) (_ format.Reader, err error) {
	defer catchBadOffset(&err)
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
	a.columns = columnar.Annotate(a.columns, func(key string) string { return schema.metadata(2, key) })
	return a, nil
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
		a.first = m.body + m.size
		return m.schema, err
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
	if m, err = decodeMessage(encoded); err != nil {
		return m, err
	}
	if m.body = off + size; !f.Holds(m.body, m.size) {
		return m, fmt.Errorf("%w, at byte %d, within a record batch of %d bytes at %d", refusal.ErrTruncated, f.Size, m.size, m.body)
	}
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
		switch {
		case m.kind == messageDictionary:
			m.dictionary.Row, m.dictionary.Byte = l.Rows, off
			l.Dictionaries = append(l.Dictionaries, m.dictionary)
		case m.kind != messageRecords:
			return l, errors.New("a record batch is missing")
		case m.rows > 0:
			batch := format.Mark{Row: l.Rows, Byte: off}
			if m.codec == nil {
				batch.Step = 1
			}
			l.Marks, l.Rows = append(l.Marks, batch), l.Rows+m.rows
		}
		previous, off = off, m.body+m.size
	}
	a.found = &l
	return l, nil
}
