package shard

import (
	"bytes"
	"fmt"
	"hash/crc32"
	"io"
	"math"
	"slices"
	"strings"

	"github.com/apache/arrow/go/v17/arrow"
	"github.com/apache/arrow/go/v17/arrow/array"
	"github.com/apache/arrow/go/v17/arrow/ipc"
	"github.com/apache/arrow/go/v17/arrow/memory"
)

// A column is an Arrow array together with its buffers, in file order.
type column struct {
	name    string
	data    arrow.ArrayData
	buffers [][]byte
}

func newColumn(name string, kind arrow.DataType, length int, buffers ...[]byte) column {
	wrapped := []*memory.Buffer{nil} // no nulls, so no validity bitmap
	for _, b := range buffers {
		wrapped = append(wrapped, memory.NewBufferBytes(b))
	}
	return column{name, array.NewData(kind, length, wrapped, nil, 0, 0), buffers}
}

func (r *Rows) columns() ([]column, error) {
	var columns []column
	for _, c := range []struct {
		name   string
		values []string
	}{{idColumn, r.IDs}, {labelColumn, r.Labels}} {
		if len(c.values) == 0 {
			continue
		}
		offsets, size := make([]int32, 1, len(c.values)+1), 0
		for _, v := range c.values {
			if size += len(v); size > math.MaxInt32 {
				return nil, fmt.Errorf("a shard's %ss take more than 2 GiB", c.name)
			}
			offsets = append(offsets, int32(size))
		}
		text := make([]byte, 0, size)
		for _, v := range c.values {
			text = append(text, v...)
		}
		columns = append(columns, newColumn(c.name, arrow.BinaryTypes.String, r.Len(), arrow.GetBytes(offsets), text))
	}
	columns = append(columns, newColumn(rowColumn, arrow.PrimitiveTypes.Int64, r.Len(), arrow.GetBytes(r.Numbers)))
	if r.Dims > 0 {
		vector := newColumn(vectorColumn, arrow.PrimitiveTypes.Float32, len(r.Vectors), arrow.GetBytes(r.Vectors))
		vector.data = array.NewData(arrow.FixedSizeListOf(int32(r.Dims), arrow.PrimitiveTypes.Float32),
			r.Len(), []*memory.Buffer{nil}, []arrow.ArrayData{vector.data}, 0, 0)
		columns = append(columns, vector)
	}
	return columns, nil
}

// encode returns the rows as an Arrow file, and locates the columns in it.
func (r *Rows) encode() (*pieces, map[string]span, error) {
	const page = 4096
	columns, err := r.columns()
	if err != nil {
		return nil, nil, err
	}
	file, end, err := layOut(columns, r.Len(), 0)
	// Many vectors start on a page, as they do in memory. The kernel copies five
	// times slower on some CPUs when the two are a few bytes out of step.
	if size := padded(4 * len(r.Vectors)); err == nil && size > 16*page {
		file, end, err = layOut(columns, r.Len(), (page-(end-size)%page)%page)
	}
	if err != nil {
		return nil, nil, err
	}

	// The batch ends with its buffers, each padded, so count back from there.
	spans := map[string]span{}
	for _, c := range slices.Backward(columns) {
		start := end
		for _, b := range c.buffers {
			start -= padded(len(b))
		}
		last := len(c.buffers[len(c.buffers)-1])
		spans[c.name] = file.span(start, end-padded(last)+last)
		end = start
	}
	return file, spans, nil
}

// layOut returns the file, with so many more bytes in its schema, and where its batch ends.
func layOut(columns []column, rows, padding int) (file *pieces, end int, err error) {
	var fields []arrow.Field
	var arrays []arrow.Array
	file = new(pieces)
	for _, c := range columns {
		fields = append(fields, arrow.Field{Name: c.name, Type: c.data.DataType()})
		arrays = append(arrays, array.MakeFromData(c.data))
		file.lasting = append(file.lasting, c.buffers...)
	}
	metadata := arrow.MetadataFrom(map[string]string{"padding": strings.Repeat(" ", padding)})
	schema := arrow.NewSchema(fields, &metadata)
	w, err := ipc.NewFileWriter(file, ipc.WithSchema(schema))
	if err != nil {
		return nil, 0, err
	}
	if err := w.Write(array.NewRecord(schema, arrays, int64(rows))); err != nil {
		return nil, 0, err
	}
	end = file.size
	return file, end, w.Close()
}

func padded(size int) int { return (size + 7) &^ 7 }

// pieces is a file in memory. It refers to the columns' buffers where they lie,
// as copying a shard's vectors costs as much as writing them.
type pieces struct {
	list    [][]byte
	size    int
	lasting [][]byte // what need not be copied
}

func (p *pieces) Write(data []byte) (int, error) {
	if !slices.ContainsFunc(p.lasting, func(b []byte) bool { return len(b) > 0 && len(data) > 0 && &b[0] == &data[0] }) {
		data = bytes.Clone(data)
	}
	p.list, p.size = append(p.list, data), p.size+len(data)
	return len(data), nil
}

// Seek serves Arrow's file writer, which seeks only to learn its position.
func (p *pieces) Seek(offset int64, whence int) (int64, error) {
	if offset != 0 || whence != io.SeekCurrent {
		return 0, fmt.Errorf("cannot seek by %d in a shard being written", offset)
	}
	return int64(p.size), nil
}

// span sums the bytes from start to end.
func (p *pieces) span(start, end int) span {
	s := span{Offset: int64(start), Size: end - start}
	for _, piece := range p.list {
		n := len(piece)
		s.CRC = crc32.Update(s.CRC, castagnoli, piece[min(max(start, 0), n):min(max(end, 0), n)])
		start, end = start-n, end-n
	}
	return s
}

// MarshalBinary returns the rows as an Arrow file.
func (r Rows) MarshalBinary() ([]byte, error) {
	file, _, err := r.encode()
	if err != nil {
		return nil, err
	}
	return bytes.Join(file.list, nil), nil
}

// UnmarshalBinary reads what MarshalBinary wrote. It does not detect every
// kind of damage: keep a checksum beside the bytes.
func (r *Rows) UnmarshalBinary(data []byte) (err error) {
	defer func() {
		if cause := recover(); cause != nil { // Arrow's way to report some damage
			err = fmt.Errorf("%w: %v", ErrDamaged, cause)
		}
	}()
	file, err := ipc.NewFileReader(bytes.NewReader(data))
	if err != nil {
		return fmt.Errorf("%w: %w", ErrDamaged, err)
	}
	record, err := file.RecordAt(0)
	if err != nil {
		return fmt.Errorf("%w: %w", ErrDamaged, err)
	}
	*r = Rows{}
	for i, values := range record.Columns() {
		switch record.ColumnName(i) {
		case idColumn:
			r.IDs = texts(values.(*array.String))
		case labelColumn:
			r.Labels = texts(values.(*array.String))
		case rowColumn:
			r.Numbers = values.(*array.Int64).Int64Values()
		case vectorColumn:
			r.Dims = int(values.DataType().(*arrow.FixedSizeListType).Len())
			r.Vectors = values.(*array.FixedSizeList).ListValues().(*array.Float32).Float32Values()
		}
	}
	return nil
}

func texts(values *array.String) []string {
	list := make([]string, values.Len())
	for i := range list {
		list[i] = values.Value(i)
	}
	return list
}
