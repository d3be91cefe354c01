package ipc_test

import (
	"bytes"
	"crypto/sha256"
	"encoding/json"
	"math/rand/v2"
	"reflect"
	"strconv"
	"strings"
	"testing"

	"github.com/apache/arrow/go/v17/arrow"
	"github.com/apache/arrow/go/v17/arrow/array"
	"github.com/apache/arrow/go/v17/arrow/ipc"

	"github.com/embaudit/embaudit/storage/table/internal/format"
	ours "github.com/embaudit/embaudit/storage/table/internal/ipc"
	. "github.com/embaudit/embaudit/storage/table/internal/tabletest"
)

// FuzzArrowAgainstLibrary makes a valid stream of each input, and compares our reader with Arrow's.
func FuzzArrowAgainstLibrary(f *testing.F) {
	for seed := range 100 {
		f.Add([]byte{byte(seed)})
	}
	f.Fuzz(func(t *testing.T, seed []byte) {
		random := rand.New(rand.NewChaCha8(sha256.Sum256(seed)))
		data := []byte(randomStream(random))
		file := Must(OpenBytes(ours.Format, "a.arrows", data))
		want := readWithLibrary(data, file.Columns[2].Width)
		Same(t, "all rows", Must(file.Read(0, format.ToEnd)), want)
		from := random.Int64N(file.Rows)
		to := from + 1 + random.Int64N(file.Rows-from)
		Same(t, "some rows", Must(file.Read(from, to)), want[3*from:3*to])
	})
}

func oneOf[T any](random *rand.Rand, choices ...T) T { return choices[random.IntN(len(choices))] }

// randomNumbers returns a numeric type, and a source of its values.
func randomNumbers(random *rand.Rand) (arrow.DataType, func() any) {
	p := arrow.PrimitiveTypes
	kind := oneOf(random, p.Int8, p.Uint8, p.Int16, p.Uint16, p.Int32, p.Uint32, p.Int64, p.Uint64, p.Float32, p.Float64,
		arrow.FixedWidthTypes.Float16.(arrow.DataType), arrow.FixedWidthTypes.Boolean.(arrow.DataType))
	return kind, func() any {
		shift := 64 - min(kind.(arrow.FixedWidthDataType).BitWidth(), 48)
		switch bits := random.Uint64(); {
		case kind.ID() == arrow.BOOL:
			return bits&1 == 1
		case arrow.IsUnsignedInteger(kind.ID()):
			return bits >> shift
		case arrow.IsInteger(kind.ID()):
			return int64(bits) >> shift
		default:
			return float64(int64(bits)>>50) / 64 // the library flushes smaller float16s to 0
		}
	}
}

// randomStream has the columns id, number and vector, beside one that is not read.
// Any value may be null, and a vector may have another length.
func randomStream(random *rand.Rand) string {
	text := arrow.BinaryTypes.String
	id := oneOf[arrow.DataType](random, text, arrow.BinaryTypes.LargeString, arrow.BinaryTypes.StringView, &arrow.DictionaryType{IndexType: arrow.PrimitiveTypes.Int16, ValueType: text})
	number, nextNumber := randomNumbers(random)
	element, nextElement := randomNumbers(random)
	dims, odds := 1+random.IntN(9), oneOf(random, 6, 50, 1<<30)
	list := oneOf[arrow.DataType](random, arrow.ListOf(element), arrow.LargeListOf(element), arrow.FixedSizeListOf(int32(dims), element), arrow.ListViewOf(element), arrow.LargeListViewOf(element))
	orNull := func(value any) any {
		if random.IntN(odds) == 0 {
			return nil
		}
		return value
	}
	batches := make([]string, 1+random.IntN(3))
	for b := range batches {
		rows := make([]map[string]any, 1+random.IntN(20))
		for i := range rows {
			vector := make([]any, dims)
			if orNull(0) == nil && list.ID() != arrow.FIXED_SIZE_LIST {
				vector = make([]any, random.IntN(2*dims))
			}
			for j := range vector {
				if vector[j] = nextElement(); orNull(0) == nil {
					vector[j] = orNull(vector[j])
				}
			}
			name := strings.Repeat("é", random.IntN(9)) + strconv.Itoa(random.IntN(5))
			rows[i] = map[string]any{"id": orNull(name), "tags": orNull([]string{name}), "number": orNull(nextNumber()), "vector": orNull(vector)}
		}
		batches[b] = string(Must(json.Marshal(rows)))
	}
	var options []ipc.Option
	if random.IntN(32) == 0 { // seldom, as they are slow to start
		options = append(options, oneOf(random, ipc.WithLZ4(), ipc.WithZstd()))
	}
	return ArrowOf([]arrow.Field{{Name: "id", Type: id}, {Name: "tags", Type: arrow.ListOf(text)}, {Name: "number", Type: number}, {Name: "vector", Type: list}}, batches, options...)
}

func readWithLibrary(data []byte, dims int) (cells []Cell) {
	reader := Must(ipc.NewReader(bytes.NewReader(data)))
	defer reader.Release()
	for reader.Next() {
		ids, number, lists := reader.Record().Column(0), reader.Record().Column(2), reader.Record().Column(3).(array.ListLike)
		for i := range ids.Len() {
			id, vector := Cell{}, Cell{Bad: true}
			if ids.IsValid(i) {
				id.Text = strings.Clone(ids.ValueStr(i))
			}
			if start, end := lists.ValueOffsets(i); lists.IsValid(i) && int(end-start) == dims && dims > 0 {
				vector = numbers(lists.ListValues(), int(start), int(end))
			}
			cells = append(cells, id, numbers(number, i, i+1), vector)
		}
	}
	Check(reader.Err())
	return cells
}

func numbers(values arrow.Array, from, to int) (c Cell) {
	for i := from; i < to; i++ {
		switch value := values.GetOneForMarshal(i).(type) {
		case nil:
			return Cell{Bad: true}
		case bool:
			c.Numbers = append(c.Numbers, map[bool]float64{true: 1}[value])
		default:
			c.Numbers = append(c.Numbers, reflect.ValueOf(value).Convert(reflect.TypeFor[float64]()).Float())
		}
	}
	return c
}
