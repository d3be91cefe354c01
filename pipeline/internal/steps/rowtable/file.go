package rowtable

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"math"
	"reflect"
	"slices"
	"sort"
	"unsafe"

	"github.com/parquet-go/parquet-go"

	"github.com/embaudit/embaudit/pipeline/internal/tasks/columns"
	"github.com/embaudit/embaudit/pipeline/internal/tasks/dataset"
	"github.com/embaudit/embaudit/pipeline/internal/tasks/task"
)

// groupRows is the least in a Parquet row group but the last. A group ends where a shard does.
const groupRows = 1 << 16

// A file is one stretch of the table: some shards, and what is known of their rows.
type file struct {
	dataset.Key
	Shards  dataset.Stretch
	Segment dataset.Text
	Sets    []columns.Set
	Wanted  []int64 // ascending
}

func (f file) String() string { return fmt.Sprint("of shards ", f.Shards) }

type written struct {
	File  task.Piece
	Lines map[int64]line
}

// A line is a [Line] on its way to the producer. Its values are a JSON array, which is far smaller than their gob.
type line struct {
	Position int64
	Values   []byte
}

// A cells is one column of one shard. It sets the values of some rows from the first on, as those of the table's nth column.
type cells func(values []parquet.Value, first, nth int)

func (c cells) at(row int) parquet.Value {
	var one [1]parquet.Value
	c(one[:], row, 0)
	return one[0]
}

func writeFile(ctx context.Context, env *task.Env, d *dataset.Dataset, in file) (out written, err error) {
	var buffer bytes.Buffer
	w := &writer{Writer: parquet.NewWriter(&buffer, in.schema(), parquet.Compression(&parquet.Snappy)), wanted: in.Wanted, lines: map[int64]line{}}
	var failure error
	err = task.InOrder(slices.Collect(in.Shards.All()), dataset.NamesAtOnce, func(index int) ([]cells, error) { return in.read(ctx, env, d, index) },
		func(k int, all []cells) {
			index := in.Shards.From + k
			failure = cmp.Or(failure, w.write(all, d.Shards[index].Rows, d.Position(index, 0)))
		})
	if err = cmp.Or(err, failure, w.Close()); err != nil {
		return out, err
	}
	pieces, err := env.PutPieces(ctx, "parquet", buffer.Bytes())
	return written{pieces[0], w.lines}, err
}

// schema goes by way of a struct, since that keeps the columns in their order.
func (f file) schema() *parquet.Schema {
	var fields []reflect.StructField
	add := func(zero any, tag string) {
		fields = append(fields, reflect.StructField{Name: fmt.Sprint("C", len(fields)), Type: reflect.TypeOf(zero), Tag: reflect.StructTag(`parquet:"` + tag + `"`)})
	}
	add(int64(0), "row,delta")
	add("", "id,plain")
	add("", "label,optional,dict")
	add("", "segment,optional,dict")
	for _, set := range f.Sets {
		for _, c := range set.Columns {
			tag := c.Name + ",optional"
			if c.Few || c.Labels != "" {
				tag += ",dict"
			}
			add(map[reflect.Kind]any{reflect.Int64: int64(0), reflect.Float32: float32(0), reflect.Bool: false, reflect.Int32: "", reflect.String: ""}[c.Kind], tag)
		}
	}
	return parquet.NewSchema("rows", parquet.SchemaOf(reflect.New(reflect.StructOf(fields)).Interface()))
}

// read returns the columns of one shard, in the schema's order.
func (f file) read(ctx context.Context, env *task.Env, d *dataset.Dataset, index int) ([]cells, error) {
	rows, err := d.WithoutVectors(ctx, env, index)
	segments, segmentsErr := d.Text(ctx, env, index, f.Segment)
	if err := cmp.Or(err, segmentsErr); err != nil {
		return nil, err
	}
	all := []cells{
		func(values []parquet.Value, first, _ int) {
			for i := range values {
				values[i] = parquet.Int64Value(rows.Numbers[first+i])
			}
		},
		func(values []parquet.Value, first, nth int) {
			for i := range values {
				values[i] = textValue(rows.ID(first+i)).Level(0, 0, nth)
			}
		},
		texts(rows.Labels), texts(segments),
	}
	for _, set := range f.Sets {
		block, err := set.Read(ctx, env, index-f.Shards.From)
		if err != nil {
			return nil, err
		}
		for _, c := range set.Columns {
			var labels []string
			if c.Labels != "" {
				if labels, err = c.Labels.Cached(ctx, env, 0); err != nil {
					return nil, err
				}
			}
			all = append(all, cellsOf(c, block, rows.Len(), labels))
		}
	}
	return all, nil
}

func cellsOf(c columns.Column, block columns.Block, rows int, labels []string) cells {
	switch {
	case block == nil:
		return texts(nil)
	case c.Kind == reflect.Int64:
		numbers := columns.Of[int64](c.Name).In(block, rows)
		for i, number := range numbers {
			if c.Renumbered != nil && number >= 0 {
				numbers[i] = c.Renumbered[number]
			}
		}
		return nullable(numbers, func(v int64) bool { return v < 0 }, parquet.Int64Value)
	case c.Kind == reflect.String:
		return texts(columns.Text(c.Name).In(block))
	case c.Kind == reflect.Float32:
		return nullable(columns.Of[float32](c.Name).In(block, rows), func(v float32) bool { return math.IsNaN(float64(v)) }, parquet.FloatValue)
	case c.Kind == reflect.Bool:
		return nullable(columns.Of[bool](c.Name).In(block, rows), func(bool) bool { return false }, parquet.BooleanValue)
	}
	return nullable(columns.Of[int32](c.Name).In(block, rows), func(v int32) bool { return v < 0 || labels[v] == "" }, func(v int32) parquet.Value { return textValue(labels[v]) })
}

// texts takes an empty text for null.
func texts(values []string) cells {
	return nullable(values, func(v string) bool { return v == "" }, textValue)
}

func textValue(v string) parquet.Value {
	return parquet.ByteArrayValue(unsafe.Slice(unsafe.StringData(v), len(v)))
}

func nullable[T comparable](column []T, isNull func(T) bool, valueOf func(T) parquet.Value) cells {
	return func(values []parquet.Value, first, nth int) {
		null := parquet.NullValue().Level(0, 0, nth)
		for i := range values {
			switch {
			case column == nil || isNull(column[first+i]):
				values[i] = null
			case i > 0 && column[first+i] == column[first+i-1]:
				values[i] = values[i-1]
			default:
				values[i] = valueOf(column[first+i]).Level(0, 1, nth)
			}
		}
	}
}

// A writer encodes shards a column at a time, and keeps the wanted lines.
type writer struct {
	*parquet.Writer
	grouped int // rows in the open row group
	wanted  []int64
	lines   map[int64]line
}

func (w *writer) write(all []cells, rows int, position int64) error {
	var batch [1024]parquet.Value
	for c, column := range w.ColumnWriters() {
		for from := 0; from < rows; from += len(batch) {
			values := batch[:min(len(batch), rows-from)]
			all[c](values, from, c)
			if _, err := column.WriteRowValues(values); err != nil {
				return err
			}
		}
	}
	for ; len(w.wanted) > 0 && w.wanted[0] <= all[0].at(rows-1).Int64(); w.wanted = w.wanted[1:] {
		if i, ok := sort.Find(rows, func(i int) int { return cmp.Compare(w.wanted[0], all[0].at(i).Int64()) }); ok {
			values, err := json.Marshal(valuesIn(all, i))
			if err != nil {
				return err
			}
			w.lines[w.wanted[0]] = line{position + int64(i), values}
		}
	}
	if w.grouped += rows; w.grouped < groupRows {
		return nil
	}
	w.grouped = 0
	return w.Flush()
}

func valuesIn(all []cells, row int) []any {
	values := make([]any, len(all))
	for c := range all {
		switch v := all[c].at(row); {
		case v.IsNull():
		case v.Kind() == parquet.Int64:
			values[c] = v.Int64()
		case v.Kind() == parquet.Float:
			values[c] = v.Float()
		case v.Kind() == parquet.Boolean:
			values[c] = v.Boolean()
		default:
			values[c] = string(v.ByteArray())
		}
	}
	return values
}
