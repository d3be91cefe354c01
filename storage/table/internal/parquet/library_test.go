package parquet_test

import (
	"bytes"
	"crypto/sha256"
	"errors"
	"io"
	"math/rand/v2"
	"strconv"
	"strings"
	"testing"

	"github.com/parquet-go/parquet-go"
	"github.com/parquet-go/parquet-go/compress"
	"github.com/parquet-go/parquet-go/encoding"

	"github.com/embaudit/embaudit/storage/table/internal/format"
	ours "github.com/embaudit/embaudit/storage/table/internal/parquet"
	. "github.com/embaudit/embaudit/storage/table/internal/tabletest"
)

// FuzzParquetAgainstLibrary makes a valid file of each input, and compares our reader with parquet-go's.
func FuzzParquetAgainstLibrary(f *testing.F) {
	for seed := range 60 {
		f.Add([]byte{byte(seed)})
	}
	f.Fuzz(func(t *testing.T, seed []byte) {
		random := rand.New(rand.NewChaCha8(sha256.Sum256(seed)))
		data := randomFile(random)
		file := Must(OpenBytes(ours.Format, "a.parquet", data))
		want := readWithLibrary(data, file.Columns[2].Width)
		Same(t, "all rows", Must(file.Read(0, format.ToEnd)), want)
		from := random.Int64N(file.Rows)
		to := from + 1 + random.Int64N(file.Rows-from)
		Same(t, "some rows", Must(file.Read(from, to)), want[3*from:3*to])
	})
}

func oneOf[T any](random *rand.Rand, choices ...T) T { return choices[random.IntN(len(choices))] }

// randomLeaf returns a type with one of its encodings, and a source of its values.
func randomLeaf(random *rand.Rand, types ...parquet.Type) (parquet.Node, func() parquet.Value) {
	kind, bits := oneOf(random, types...), random.IntN(64)
	encodings := []encoding.Encoding{&parquet.Plain, &parquet.RLEDictionary}
	number := func() int64 { return int64(random.Uint64()) >> bits }
	var value func() parquet.Value
	switch kind.Kind() {
	case parquet.Boolean:
		encodings, value = []encoding.Encoding{&parquet.Plain, &parquet.RLE}, func() parquet.Value { return parquet.BooleanValue(number() < 0) }
	case parquet.Int32:
		encodings, value = append(encodings, &parquet.DeltaBinaryPacked, &parquet.ByteStreamSplit), func() parquet.Value { return parquet.Int32Value(int32(number())) }
	case parquet.Int64:
		encodings, value = append(encodings, &parquet.DeltaBinaryPacked, &parquet.ByteStreamSplit), func() parquet.Value { return parquet.Int64Value(number()) }
	case parquet.Float:
		encodings, value = append(encodings, &parquet.ByteStreamSplit), func() parquet.Value { return parquet.FloatValue(float32(number()) / 1e5) }
	case parquet.Double:
		encodings, value = append(encodings, &parquet.ByteStreamSplit), func() parquet.Value { return parquet.DoubleValue(float64(number()) / 1e5) }
	default:
		encodings = append(encodings, &parquet.DeltaLengthByteArray, &parquet.DeltaByteArray)
		value = func() parquet.Value {
			return parquet.ByteArrayValue([]byte(strings.Repeat("é", random.IntN(3)) + strconv.FormatInt(number(), 36)[1:]))
		}
	}
	return parquet.Encoded(parquet.Leaf(kind), oneOf(random, encodings...)), value
}

// randomFile has the columns id, number and vector. Any value may be null, and a vector may have another length.
func randomFile(random *rand.Rand) []byte {
	numeric := []parquet.Type{parquet.BooleanType, parquet.Int32Type, parquet.Int64Type, parquet.FloatType, parquet.DoubleType}
	id, nextID := randomLeaf(random, parquet.String().Type(), parquet.Int64Type)
	number, nextNumber := randomLeaf(random, numeric...)
	element, nextElement := randomLeaf(random, numeric...)
	schema := parquet.NewSchema("", parquet.Group{
		"id": parquet.Optional(id), "number": parquet.Optional(number), "vector": parquet.Optional(parquet.List(parquet.Optional(element))),
	})
	var codec compress.Codec = &parquet.Uncompressed
	if random.IntN(4) == 0 { // seldom, as they are slow to start
		codec = oneOf[compress.Codec](random, &parquet.Snappy, &parquet.Snappy, &parquet.Lz4Raw, &parquet.Gzip, &parquet.Zstd, &parquet.Brotli)
	}
	var out bytes.Buffer
	w := parquet.NewWriter(&out, schema, parquet.Compression(codec), parquet.DataPageVersion(1+random.IntN(2)), parquet.WriteBufferSize(0),
		parquet.PageBufferSize(oneOf(random, 100, 400, 4000)), parquet.MaxRowsPerRowGroup(oneOf[int64](random, 15, 1000, 1000)))
	dims, odds := 1+random.IntN(12), oneOf(random, 6, 50, 1<<30)
	null := func() bool { return random.IntN(odds) == 0 }
	for range 1 + random.IntN(oneOf(random, 10, 40, 40, 150)) {
		row := parquet.Row{nextID().Level(0, 1, 0), nextNumber().Level(0, 1, 1)}
		for column := range row {
			if null() {
				row[column] = parquet.NullValue().Level(0, 0, column)
			}
		}
		length := dims
		if null() {
			length = random.IntN(2 * dims)
		}
		if length == 0 {
			row = append(row, parquet.NullValue().Level(0, random.IntN(2), 2))
		}
		for i := range length {
			if row = append(row, nextElement().Level(min(i, 1), 3, 2)); random.IntN(odds*6) == 0 {
				row[len(row)-1] = parquet.NullValue().Level(min(i, 1), 2, 2)
			}
		}
		Must(w.WriteRows([]parquet.Row{row}))
	}
	Check(w.Close())
	return out.Bytes()
}

func readWithLibrary(data []byte, dims int) (cells []Cell) {
	reader := parquet.NewReader(Must(parquet.OpenFile(bytes.NewReader(data), int64(len(data)), parquet.ReadBufferSize(512))))
	defer reader.Close()
	rows := make([]parquet.Row, 1)
	for {
		n, err := reader.ReadRows(rows)
		if n == 0 && errors.Is(err, io.EOF) {
			return cells
		} else if n == 0 {
			panic(err)
		}
		id := Cell{}
		if row := rows[0]; !row[0].IsNull() {
			id.Text = strings.Clone(row[0].String())
		}
		cells = append(cells, id, numbers(rows[0][1:2], 1), numbers(rows[0][2:], dims))
	}
}

func numbers(values []parquet.Value, width int) (c Cell) {
	for _, v := range values {
		x := float64(v.Int64())
		switch v.Kind() {
		case parquet.Int32:
			x = float64(v.Int32())
		case parquet.Float:
			x = float64(v.Float())
		case parquet.Double:
			x = v.Double()
		}
		if v.IsNull() || len(values) != width || max(x, -x) > 1e15 {
			return Cell{Bad: true}
		}
		c.Numbers = append(c.Numbers, x)
	}
	return c
}
