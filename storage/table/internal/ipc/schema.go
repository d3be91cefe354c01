package ipc

import (
	"errors"

	"github.com/embaudit/embaudit/storage/table/internal/columnar"
	"github.com/embaudit/embaudit/storage/table/internal/refusal"
)

// A bufferLayout is how Arrow arranges the buffers of a type.
type bufferLayout uint8

const (
	layoutOther     bufferLayout = iota
	layoutFixed                  // validity, values
	layoutBits                   // validity, a bit for each value
	layoutBytes                  // validity, offsets, bytes
	layoutViews                  // validity, views, any number of buffers of bytes
	layoutList                   // validity, offsets; one child
	layoutListView               // validity, offsets, sizes; one child
	layoutFixedList              // validity; one child
	layoutStruct                 // validity; any children
)

// An arrowType is a node in the tree of a schema.
type arrowType struct {
	name     string
	layout   bufferLayout
	buffers  int
	scalar   columnar.Scalar
	offsets  columnar.Scalar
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
		return nil, refusal.TooManyColumns()
	}
	if depth > refusal.MaxNesting {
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
		if t.isList() && len(t.children) != 1 {
			return nil, errors.New("a list in its schema has no type of element")
		}
		if t.scalar.Size == 16 && f.metadata(6, "ARROW:extension:name") == "arrow.uuid" {
			t.scalar.Class = columnar.ClassUUID
		}
		if encoding := f.child(4); f.has(4) {
			t = &arrowType{layout: layoutFixed, buffers: 2, scalar: columnar.Int32Type, dictionary: t, dictionaryID: encoding.int(0, 8)}
			if encoding.has(1) {
				t.scalar = arrowInteger(encoding.child(1))
			}
		}
		t.name, t.parent = f.string(0), parent
		types[i] = t
	}
	return types, nil
}

var (
	binaryScalar = columnar.Scalar{Class: columnar.ClassBinary}
	stringScalar = columnar.Scalar{Class: columnar.ClassString}
)

// plainTypes are those whose tag says all that reading needs. Of one that is not read, that is the number of its buffers.
var plainTypes = map[int64]arrowType{
	arrowBool:          {layout: layoutBits, buffers: 2, scalar: columnar.BoolType},
	arrowBinary:        {layout: layoutBytes, buffers: 3, scalar: binaryScalar, offsets: columnar.Int32Type},
	arrowLargeBinary:   {layout: layoutBytes, buffers: 3, scalar: binaryScalar, offsets: columnar.Int64Type},
	arrowUtf8:          {layout: layoutBytes, buffers: 3, scalar: stringScalar, offsets: columnar.Int32Type},
	arrowLargeUtf8:     {layout: layoutBytes, buffers: 3, scalar: stringScalar, offsets: columnar.Int64Type},
	arrowBinaryView:    {layout: layoutViews, buffers: 2, scalar: binaryScalar},
	arrowUtf8View:      {layout: layoutViews, buffers: 2, scalar: stringScalar},
	arrowList:          {layout: layoutList, buffers: 2, offsets: columnar.Int32Type},
	arrowLargeList:     {layout: layoutList, buffers: 2, offsets: columnar.Int64Type},
	arrowListView:      {layout: layoutListView, buffers: 3, offsets: columnar.Int32Type},
	arrowLargeListView: {layout: layoutListView, buffers: 3, offsets: columnar.Int64Type},
	arrowStruct:        {layout: layoutStruct, buffers: 1},
	arrowNull:          {},
	arrowRunEndEncoded: {},
	arrowMap:           {buffers: 2},
}

func parseArrowType(tag int64, details flat) (*arrowType, error) {
	if t, ok := plainTypes[tag]; ok {
		return &t, nil
	}
	fixed := func(s columnar.Scalar) (*arrowType, error) {
		return &arrowType{layout: layoutFixed, buffers: 2, scalar: s}, nil
	}
	switch tag {
	case arrowInt:
		return fixed(arrowInteger(details))
	case arrowFloat:
		if precision := details.int(0, 2); precision >= 0 && precision <= 2 {
			return fixed(columnar.Scalar{Class: columnar.ClassFloat, Size: 2 << precision})
		}
	case arrowDecimal:
		bits := int64(128)
		if details.has(2) {
			bits = details.int(2, 4)
		}
		if bits >= 32 && bits <= 256 {
			return fixed(columnar.DecimalType(int(bits/8), int(details.int(1, 4)), false))
		}
	case arrowDate:
		if inDays := details.has(0) && details.int(0, 2) == 0; inDays {
			return fixed(columnar.Scalar{Class: columnar.ClassDate, Size: 4})
		}
		return fixed(columnar.Scalar{})
	case arrowFixedSizeBinary:
		if size := int(details.int(0, 4)); size > 0 {
			return fixed(columnar.Scalar{Class: columnar.ClassBinary, Size: size})
		}
		return fixed(columnar.Scalar{})
	case arrowTime, arrowTimestamp, arrowInterval, arrowDuration:
		return fixed(columnar.Scalar{})
	case arrowFixedSizeList:
		if length := details.int(0, 4); length >= 0 {
			return &arrowType{layout: layoutFixedList, buffers: 1, length: length}, nil
		}
	case arrowUnion:
		return &arrowType{buffers: 1 + int(details.int(0, 2)&1)}, nil // a dense one has offsets too
	}
	return nil, errors.New("its schema has a type that Arrow does not define")
}

func arrowInteger(details flat) columnar.Scalar {
	s := columnar.Scalar{Class: columnar.ClassUint, Size: int(details.int(0, 4) / 8)}
	if details.int(1, 1) != 0 {
		s.Class = columnar.ClassInt
	}
	if s.Size != 1 && s.Size != 2 && s.Size != 4 && s.Size != 8 {
		return columnar.Scalar{}
	}
	return s
}

func (t *arrowType) isList() bool {
	return t.layout == layoutList || t.layout == layoutListView || t.layout == layoutFixedList
}

// field describes a column of type t, which is not a struct.
func (t *arrowType) field(name string) columnar.Field {
	if t.dictionary != nil {
		if len(t.dictionary.children) > 0 || !t.scalar.Numeric() {
			return columnar.Field{Name: name}
		}
		return t.dictionary.scalar.Field(name, false)
	}
	element, dims, axes := t, int64(1), 0
	for element.isList() {
		if element != t && element.layout == layoutListView {
			return columnar.Field{Name: name, Unread: refusal.New("it holds list views within lists").Advise("save it as Parquet")}
		}
		if element.length != 1 {
			axes++
		}
		element, dims = element.children[0], min(dims*element.length, 1<<31)
	}
	if element.dictionary != nil {
		return columnar.Field{Name: name}
	}
	f := element.scalar.Field(name, element != t)
	if element != t {
		f.Dims, f.List = int(dims), f.List && element == t.children[0]
	}
	if axes > 1 {
		f.Shape = columnar.NestedLists
	}
	return f
}
