package table

import (
	"errors"

	flatbuffers "github.com/google/flatbuffers/go"
)

// A flat is a table in Arrow's FlatBuffers metadata. Its methods take the
// position of a member in Schema.fbs, Message.fbs or File.fbs, and panic if
// they are led outside the metadata. The zero value has no members.
type flat struct{ table flatbuffers.Table }

func flatRoot(data []byte) flat {
	return flat{flatbuffers.Table{Bytes: data, Pos: flatbuffers.GetUOffsetT(data)}}
}

func (f flat) offset(member int) flatbuffers.UOffsetT {
	if f.table.Bytes == nil {
		return 0
	}
	return flatbuffers.UOffsetT(f.table.Offset(flatbuffers.VOffsetT(4 + 2*member)))
}

// int returns a member of the given size in bytes, or 0 if it is absent.
func (f flat) int(member, size int) int64 {
	off := f.offset(member)
	if off == 0 {
		return 0
	}
	return scalar{class: classInt}.integer(f.table.Bytes[f.table.Pos+off:][:size])
}

func (f flat) has(member int) bool { return f.offset(member) != 0 }

func (f flat) child(member int) flat {
	if !f.has(member) {
		return flat{}
	}
	return flat{flatbuffers.Table{Bytes: f.table.Bytes, Pos: f.table.Indirect(f.table.Pos + f.offset(member))}}
}

// vector returns the memory of a vector whose elements have the given size.
func (f flat) vector(member, size int) []byte {
	off := f.offset(member)
	if off == 0 {
		return nil
	}
	return f.table.Bytes[f.table.Vector(off):][:f.table.VectorLen(off)*size]
}

func (f flat) string(member int) string { return string(f.vector(member, 1)) }

func (f flat) children(member int) []flat {
	children := make([]flat, len(f.vector(member, 4))/4)
	for i := range children {
		at := f.table.Vector(f.offset(member)) + flatbuffers.UOffsetT(4*i)
		children[i] = flat{flatbuffers.Table{Bytes: f.table.Bytes, Pos: f.table.Indirect(at)}}
	}
	return children
}

// A bufferLayout is how Arrow arranges the buffers of a type.
type bufferLayout uint8

const (
	layoutOther     bufferLayout = iota
	layoutNull                   // no buffers
	layoutFixed                  // validity, values
	layoutBits                   // validity, a bit for each value
	layoutBytes                  // validity, offsets, bytes
	layoutViews                  // validity, views, any number of buffers of bytes
	layoutList                   // validity, offsets; one child
	layoutFixedList              // validity; one child
	layoutStruct                 // validity; any children
)

// An arrowType is a node in the tree of a schema.
type arrowType struct {
	name     string
	layout   bufferLayout
	buffers  int
	scalar   scalar
	offsets  scalar
	length   int64 // of a fixed-size list
	children []*arrowType
	parent   *arrowType

	// A dictionary-encoded type is stored as integers.
	dictionary   *arrowType
	dictionaryID int64
}

// The members of the union Type.
const (
	arrowNull = iota + 1
	arrowInt
	arrowFloat
	arrowBinary
	arrowUtf8
	arrowBool
	arrowDecimal
	arrowDate
	arrowTime
	arrowTimestamp
	arrowInterval
	arrowList
	arrowStruct
	arrowUnion
	arrowFixedSizeBinary
	arrowFixedSizeList
	arrowMap
	arrowDuration
	arrowLargeBinary
	arrowLargeUtf8
	arrowLargeList
	arrowRunEndEncoded
	arrowBinaryView
	arrowUtf8View
	arrowListView
	arrowLargeListView
)

// parseArrowTypes reads a vector of Field. The budget counts down the nodes of a schema.
func parseArrowTypes(fields []flat, parent *arrowType, depth int, budget *int) ([]*arrowType, error) {
	if *budget -= len(fields); *budget < 0 {
		return nil, tooManyColumns()
	}
	if depth > maxNesting {
		return nil, errors.New("its schema is not a tree")
	}
	types := make([]*arrowType, len(fields))
	for i, f := range fields {
		t, err := parseArrowType(f.int(2, 1), f.child(3))
		if err != nil {
			return nil, err
		}
		if t.children, err = parseArrowTypes(f.children(5), t, depth+1, budget); err != nil {
			return nil, err
		}
		if (t.layout == layoutList || t.layout == layoutFixedList) && len(t.children) != 1 {
			return nil, errors.New("a list in its schema has no type of element")
		}
		if t.scalar.size == 16 && flatMetadata(f, 6, "ARROW:extension:name") == "arrow.uuid" {
			t.scalar.class = classUUID
		}
		if encoding := f.child(4); f.has(4) {
			t = &arrowType{layout: layoutFixed, buffers: 2, scalar: int32Type, dictionary: t, dictionaryID: encoding.int(0, 8)}
			if encoding.has(1) {
				t.scalar = arrowInteger(encoding.child(1))
			}
		}
		t.name, t.parent = f.string(0), parent
		types[i] = t
	}
	return types, nil
}

func parseArrowType(tag int64, details flat) (*arrowType, error) {
	fixed := func(s scalar) (*arrowType, error) { return &arrowType{layout: layoutFixed, buffers: 2, scalar: s}, nil }
	s, offsets := scalar{class: classBinary}, int32Type
	if tag == arrowUtf8 || tag == arrowLargeUtf8 || tag == arrowUtf8View {
		s.class = classString
	}
	if tag == arrowLargeBinary || tag == arrowLargeUtf8 || tag == arrowLargeList {
		offsets = int64Type
	}
	switch tag {
	case arrowNull:
		return &arrowType{layout: layoutNull}, nil
	case arrowInt:
		return fixed(arrowInteger(details))
	case arrowFloat:
		if precision := details.int(0, 2); precision >= 0 && precision <= 2 {
			return fixed(scalar{class: classFloat, size: 2 << precision})
		}
	case arrowDecimal:
		bits := int64(128)
		if details.has(2) {
			bits = details.int(2, 4)
		}
		if bits >= 32 && bits <= 256 {
			return fixed(decimalType(int(bits/8), int(details.int(1, 4)), false))
		}
	case arrowDate:
		if inDays := details.has(0) && details.int(0, 2) == 0; inDays {
			return fixed(scalar{class: classDate, size: 4})
		}
		return fixed(scalar{})
	case arrowFixedSizeBinary:
		if s.size = int(details.int(0, 4)); s.size > 0 {
			return fixed(s)
		}
		return fixed(scalar{})
	case arrowTime, arrowTimestamp, arrowInterval, arrowDuration:
		return fixed(scalar{})
	case arrowBool:
		return &arrowType{layout: layoutBits, buffers: 2, scalar: boolType}, nil
	case arrowBinary, arrowUtf8, arrowLargeBinary, arrowLargeUtf8:
		return &arrowType{layout: layoutBytes, buffers: 3, scalar: s, offsets: offsets}, nil
	case arrowBinaryView, arrowUtf8View:
		return &arrowType{layout: layoutViews, buffers: 2, scalar: s}, nil
	case arrowList, arrowLargeList:
		return &arrowType{layout: layoutList, buffers: 2, offsets: offsets}, nil
	case arrowFixedSizeList:
		if length := details.int(0, 4); length >= 0 {
			return &arrowType{layout: layoutFixedList, buffers: 1, length: length}, nil
		}
	case arrowStruct:
		return &arrowType{layout: layoutStruct, buffers: 1}, nil
	case arrowUnion:
		return &arrowType{buffers: 1 + int(details.int(0, 2)&1)}, nil // a dense one has offsets too
	case arrowMap:
		return &arrowType{buffers: 2}, nil
	case arrowRunEndEncoded:
		return &arrowType{}, nil
	case arrowListView, arrowLargeListView:
		return &arrowType{buffers: 3}, nil
	}
	return nil, errors.New("its schema has a type that Arrow does not define")
}

func arrowInteger(details flat) scalar {
	s := scalar{class: classUint, size: int(details.int(0, 4) / 8)}
	if details.int(1, 1) != 0 {
		s.class = classInt
	}
	if s.size != 1 && s.size != 2 && s.size != 4 && s.size != 8 {
		return scalar{}
	}
	return s
}

// flatMetadata looks a key up in a vector of KeyValue.
func flatMetadata(f flat, member int, key string) string {
	for _, pair := range f.children(member) {
		if pair.string(0) == key {
			return pair.string(1)
		}
	}
	return ""
}

// field describes a column of type t, which is not a struct.
func (t *arrowType) field(name string) field {
	if t.dictionary != nil {
		if len(t.dictionary.children) > 0 || !t.scalar.numeric() {
			return field{name: name}
		}
		return t.dictionary.scalar.field(name, false)
	}
	element, dims := t, int64(1)
	for element.layout == layoutList || element.layout == layoutFixedList {
		element, dims = element.children[0], min(dims*element.length, 1<<31)
	}
	if element.dictionary != nil {
		return field{name: name}
	}
	f := element.scalar.field(name, element != t)
	if element != t {
		f.dims = int(dims)
	}
	return f
}
