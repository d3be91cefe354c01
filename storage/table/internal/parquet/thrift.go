package parquet

import (
	"bytes"
	"errors"
	"io"
	"runtime"

	"github.com/parquet-go/parquet-go/encoding/thrift"
	spec "github.com/parquet-go/parquet-go/format"
)

// These are the parts of Parquet's Thrift structures that reading needs.
// Statistics, left out here, are most of the footer of a wide table.

type parquetFooter struct {
	Schema    []spec.SchemaElement `thrift:"2,required"`
	Rows      int64                `thrift:"3,required"`
	RowGroups []parquetRowGroup    `thrift:"4,required"`
	Metadata  []struct {
		Key   string `thrift:"1,required"`
		Value string `thrift:"2,optional"`
	} `thrift:"5,optional"`
}

func (f *parquetFooter) metadata(key string) string {
	for _, pair := range f.Metadata {
		if pair.Key == key {
			return pair.Value
		}
	}
	return ""
}

type parquetRowGroup struct {
	Columns []parquetStoredChunk `thrift:"1,required"`
	Rows    int64                `thrift:"3,required"`
}

type parquetStoredChunk struct {
	Chunk       parquetChunk `thrift:"3,optional"`
	IndexOffset int64        `thrift:"4,optional"` // of its offset index
	IndexSize   int32        `thrift:"5,optional"`
}

type offsetIndex struct {
	Pages []pageLocation `thrift:"1,required"`
}

type pageLocation struct {
	Offset   int64 `thrift:"1,required"`
	FirstRow int64 `thrift:"3,required"`
}

type parquetChunk struct {
	Codec            spec.CompressionCodec `thrift:"4,required"`
	Values           int64                 `thrift:"5,required"`
	Size             int64                 `thrift:"6,required"`
	PackedSize       int64                 `thrift:"7,required"`
	DataOffset       int64                 `thrift:"9,required"`
	DictionaryOffset int64                 `thrift:"11,optional"`
}

func (c parquetChunk) start() int64 {
	if c.DictionaryOffset > 0 && c.DictionaryOffset < c.DataOffset {
		return c.DictionaryOffset
	}
	return c.DataOffset
}

type pageHeader struct {
	Type       spec.PageType      `thrift:"1,required"`
	Size       int32              `thrift:"2,required"`
	PackedSize int32              `thrift:"3,required"`
	Checksum   thrift.Null[int32] `thrift:"4,optional"`
	V1         struct {
		Values             int32         `thrift:"1,required"`
		Encoding           spec.Encoding `thrift:"2,required"`
		DefinitionEncoding spec.Encoding `thrift:"3,required"`
		RepetitionEncoding spec.Encoding `thrift:"4,required"`
	} `thrift:"5,optional"`
	Dictionary struct {
		Values int32 `thrift:"1,required"`
	} `thrift:"7,optional"`
	V2 struct {
		Values         int32             `thrift:"1,required"`
		Encoding       spec.Encoding     `thrift:"4,required"`
		DefinitionSize int32             `thrift:"5,required"`
		RepetitionSize int32             `thrift:"6,required"`
		Packed         thrift.Null[bool] `thrift:"7,optional"`
	} `thrift:"8,optional"`
}

// decodeThrift decodes v from the start of data, and returns the bytes it took.
func decodeThrift(data []byte, v any) (int, error) {
	rest := bytes.NewReader(data)
	err := thrift.NewDecoder(&boundedThrift{thriftReader: new(thrift.CompactProtocol).NewReader(rest), rest: rest}).Decode(v)
	return len(data) - rest.Len(), err
}

type thriftReader = thrift.Reader

// boundedThrift refuses lists and strings longer than the input that remains,
// which the decoder would otherwise allocate, and nesting that would exhaust the stack.
type boundedThrift struct {
	thriftReader
	rest  *bytes.Reader
	steps int // into structs, lists and maps
}

// descend refuses deep nesting. The decoder does not tell when a list ends, so the
// depth is taken from the call stack, every few steps.
func (r *boundedThrift) descend(err error) error {
	const every, frames = 256, 512
	if r.steps++; r.steps%every == 0 && runtime.Callers(frames, make([]uintptr, 1)) > 0 {
		return errors.New("it is nested too deeply")
	}
	return err
}

func (r *boundedThrift) ReadField() (thrift.Field, error) {
	field, err := r.thriftReader.ReadField()
	if field.Type == thrift.STRUCT {
		err = r.descend(err)
	}
	return field, err
}

func (r *boundedThrift) ReadList() (thrift.List, error) {
	list, err := r.thriftReader.ReadList()
	if err == nil && int(list.Size) > r.rest.Len() {
		err = io.ErrUnexpectedEOF
	}
	return list, r.descend(err)
}

func (r *boundedThrift) ReadSet() (thrift.Set, error) {
	list, err := r.ReadList()
	return thrift.Set(list), err
}

func (r *boundedThrift) ReadMap() (thrift.Map, error) {
	m, err := r.thriftReader.ReadMap()
	return m, r.descend(err)
}

func (r *boundedThrift) ReadBytes() ([]byte, error) {
	n, err := r.ReadLength()
	if err != nil || n > r.rest.Len() {
		return nil, io.ErrUnexpectedEOF
	}
	data := make([]byte, n)
	_, err = io.ReadFull(r.rest, data)
	return data, err
}

func (r *boundedThrift) ReadString() (string, error) {
	data, err := r.ReadBytes()
	return string(data), err
}
