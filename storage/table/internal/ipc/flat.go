package ipc

import (
	flatbuffers "github.com/google/flatbuffers/go"

	"github.com/embaudit/embaudit/storage/table/internal/columnar"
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
	return columnar.Scalar{Class: columnar.ClassInt}.Integer(f.table.Bytes[f.table.Pos+off:][:size])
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

// flatMetadata looks a key up in a vector of KeyValue.
func flatMetadata(f flat, member int, key string) string {
	for _, pair := range f.children(member) {
		if pair.string(0) == key {
			return pair.string(1)
		}
	}
	return ""
}
