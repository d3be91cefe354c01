package ipc

import (
	"errors"
	"slices"

	flatbuffers "github.com/google/flatbuffers/go"

	"github.com/embaudit/embaudit/storage/table/internal/columnar"
)

// A flat is a table in Arrow's FlatBuffers metadata. Its methods take the
// position of a member in Schema.fbs, Message.fbs or File.fbs. One that is led
// outside the metadata returns nothing, and err then reports that for every
// table of that metadata. The zero value has no members.
type flat struct {
	table  flatbuffers.Table
	broken *bool
}

func flatRoot(data []byte) (f flat) {
	f.broken = new(bool)
	defer f.catch()
	return f.at(slices.Clip(data), flatbuffers.GetUOffsetT(data))
}

func (f flat) at(data []byte, position flatbuffers.UOffsetT) flat {
	return flat{flatbuffers.Table{Bytes: data, Pos: position}, f.broken}
}

// catch notes a panic, which is the library's only way to report an offset out of bounds.
func (f flat) catch() {
	if recover() != nil {
		*f.broken = true
	}
}

func (f flat) err() error {
	if f.broken != nil && *f.broken {
		return errors.New("an offset leads outside its metadata")
	}
	return nil
}

func (f flat) offset(member int) flatbuffers.UOffsetT {
	if f.table.Bytes == nil {
		return 0
	}
	defer f.catch()
	return flatbuffers.UOffsetT(f.table.Offset(flatbuffers.VOffsetT(4 + 2*member)))
}

// int returns a member of the given size in bytes, or 0 if it is absent.
func (f flat) int(member, size int) int64 {
	off := f.offset(member)
	if off == 0 {
		return 0
	}
	defer f.catch()
	return columnar.Scalar{Class: columnar.ClassInt}.Integer(f.table.Bytes[f.table.Pos+off:][:size])
}

func (f flat) has(member int) bool { return f.offset(member) != 0 }

func (f flat) child(member int) (child flat) {
	if child.broken = f.broken; !f.has(member) {
		return child
	}
	defer f.catch()
	return f.at(f.table.Bytes, f.table.Indirect(f.table.Pos+f.offset(member)))
}

// vector returns the memory of a vector whose elements have the given size.
func (f flat) vector(member, size int) []byte {
	off := f.offset(member)
	if off == 0 {
		return nil
	}
	defer f.catch()
	return f.table.Bytes[f.table.Vector(off):][:f.table.VectorLen(off)*size]
}

func (f flat) string(member int) string { return string(f.vector(member, 1)) }

func (f flat) children(member int) []flat {
	children := make([]flat, len(f.vector(member, 4))/4)
	for i := range children {
		at := f.table.Vector(f.offset(member)) + flatbuffers.UOffsetT(4*i)
		children[i] = f.at(f.table.Bytes, f.table.Indirect(at))
	}
	return children
}

// flatMetadata looks a key up in a vector of KeyValue.
func flatMetadata(f flat, member int, key string) string {
	for _, pair := range f.children(member) {
		if string(pair.vector(0, 1)) == key {
			return pair.string(1)
		}
	}
	return ""
}
