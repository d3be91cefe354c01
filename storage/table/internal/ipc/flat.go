package ipc

import (
	"errors"
	"slices"

	flatbuffers "github.com/google/flatbuffers/go"

	"github.com/embaudit/embaudit/storage/table/internal/columnar"
)

// A flat is a table in Arrow's FlatBuffers metadata. Its methods take the
// position of a member in Schema.fbs, Message.fbs or File.fbs. The zero value has
// no members. They panic if led outside the metadata, so defer [catchBadOffset].
type flat struct{ table flatbuffers.Table }

func flatRoot(data []byte) flat {
	return flat{flatbuffers.Table{Bytes: slices.Clip(data)}}.follow(0)
}

// follow returns the table that the offset at a position leads to.
func (f flat) follow(position flatbuffers.UOffsetT) flat {
	f.table.Pos = f.table.Indirect(position)
	return f
}

// catchBadOffset makes an error of a panic, which is the library's only way to report an offset out of bounds.
func catchBadOffset(err *error) {
	if recover() != nil {
		*err = errors.New("an offset leads outside its metadata")
	}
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
	return columnar.Scalar{Class: columnar.ClassInt}.Integer(f.table.Bytes[f.table.Pos+off:][:size])
}

func (f flat) has(member int) bool { return f.offset(member) != 0 }

func (f flat) child(member int) flat {
	if !f.has(member) {
		return flat{}
	}
	return f.follow(f.table.Pos + f.offset(member))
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
		children[i] = f.follow(f.table.Vector(f.offset(member)) + flatbuffers.UOffsetT(4*i))
	}
	return children
}

// metadata looks a key up in a vector of KeyValue.
func (f flat) metadata(member int, key string) string {
	for _, pair := range f.children(member) {
		if string(pair.vector(0, 1)) == key {
			return pair.string(1)
		}
	}
	return ""
}
