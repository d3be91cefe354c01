package table

import (
	"archive/zip"
	"encoding/binary"
	"fmt"
	"math"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/apache/arrow/go/v17/arrow"
	"github.com/apache/arrow/go/v17/arrow/ipc"
	"github.com/parquet-go/parquet-go"
	"github.com/parquet-go/parquet-go/format"
)

func TestLargeFiles(t *testing.T) {
	want, all := large()
	rows := []int64{0, 99, 100, 101, 4999, 5000, 11_000, largeRows - 1}
	for name, data := range all {
		t.Run(name, func(t *testing.T) {
			path := save(t, name, data)
			same(t, "Scan", mustLoad(t, path, Options{}).Embedding, want.Embedding)
			same(t, "Fetch", must(fetch(t, must(Open(t.Context(), path, Options{})), rows)).Embedding, pick(want.Embedding, rows))
		})
	}
}

type float16Type struct{ parquet.Type }

func (float16Type) LogicalType() *format.LogicalType {
	return &format.LogicalType{Value: &format.Float16Type{}}
}

func TestEveryFloat16(t *testing.T) {
	patterns := make([]uint16, 1<<16)
	for i := range patterns {
		patterns[i] = uint16(i)
	}
	type row struct {
		X [][2]byte `parquet:"x,list"`
	}
	halfType := parquet.NewSchema("", parquet.Group{"x": parquet.List(parquet.Leaf(float16Type{parquet.FixedLenByteArrayType(2)}))})
	rows := make([]row, len(patterns))
	for i := range rows {
		rows[i].X = [][2]byte{{byte(i), byte(i >> 8)}}
	}
	for name, data := range (files{
		"little.npy":    npy("<f2", "65536, 1", false, little(patterns)),
		"big.npy":       npy(">f2", "65536, 1", false, string(must(binary.Append(nil, binary.BigEndian, patterns)))),
		"a.safetensors": safetensors(`{"x":{"dtype":"F16","shape":[65536,1],"data_offsets":[0,131072]}}`, little(patterns)),
		"a.parquet":     parquetOf(rows, halfType),
	}) {
		got := mustLoad(t, save(t, name, data), Options{SkipBadRows: true})
		same(t, name+": NaNs and infinities", len(got.Skipped), 2048)
		for i, bits := range got.Rows {
			exponent, fraction := int(bits>>10&31), float64(bits&1023)
			want := math.Ldexp(fraction, -24)
			if exponent > 0 {
				want = math.Ldexp(1024+fraction, exponent-25)
			}
			if bits >= 1<<15 {
				want = -want
			}
			if x := got.Embedding[i][0]; exponent == 31 || math.Float64bits(x) != math.Float64bits(want) {
				t.Fatalf("%s: %#04x is %g, want %g", name, bits, x, want)
			}
		}
	}
}

func TestArrayTypes(t *testing.T) {
	for dtype, c := range map[string]struct {
		values any
		want   []float64
	}{
		"b1": {[]bool{true, false}, []float64{1, 0}},
		"i1": {[]int8{-128, 127}, []float64{-128, 127}},
		"u1": {[]uint8{255, 1}, []float64{255, 1}},
		"i2": {[]int16{-30000, 2}, []float64{-30000, 2}},
		"u2": {[]uint16{65535, 2}, []float64{65535, 2}},
		"i4": {[]int32{-1<<24 - 1, 3}, []float64{-1<<24 - 1, 3}},
		"u4": {[]uint32{1<<32 - 1, 3}, []float64{1<<32 - 1, 3}},
		"i8": {[]int64{-1<<40 - 1, 4}, []float64{-1<<40 - 1, 4}},
		"u8": {[]uint64{1<<40 + 1, 4}, []float64{1<<40 + 1, 4}},
		"f4": {[]float32{0.1, -1e15}, []float64{float64(float32(0.1)), float64(float32(-1e15))}},
		"f8": {[]float64{10000.000001, 1e15}, []float64{10000.000001, 1e15}},
	} {
		for mark, order := range map[string]binary.ByteOrder{"<": binary.LittleEndian, ">": binary.BigEndian} {
			data := npy(mark+dtype, "1, 2", false, string(must(binary.Append(nil, order, c.values))))
			same(t, mark+dtype, mustLoad(t, save(t, "a.npy", data), Options{}).Embedding, [][]float64{c.want})
		}
	}
}

func TestArrayShapes(t *testing.T) {
	count := little([]int8{0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11})
	for name, c := range map[string]struct {
		data string
		want [][]float64
	}{
		"vector.npy":   {npy("|i1", "3,", false, count[:3]), [][]float64{{0, 1, 2}}},
		"column.npy":   {npy("|i1", "3, 1", true, count[:3]), [][]float64{{0}, {1}, {2}}},
		"tensor.npy":   {npy("|i1", "2, 2, 3", false, count), [][]float64{{0, 1, 2, 3, 4, 5}, {6, 7, 8, 9, 10, 11}}},
		"fortran.npy":  {npy("|i1", "2, 2, 3", true, count), [][]float64{{0, 4, 8, 2, 6, 10}, {1, 5, 9, 3, 7, 11}}},
		"a.bvecs":      {"\x02\x00\x00\x00\xff\x01", [][]float64{{255, 1}}},
		"a.ivecs":      {little([]int32{1, -5, 1, 6}), [][]float64{{-5}, {6}}},
		"misnamed.csv": {npy("|i1", "1, 2", false, count[:2]), [][]float64{{0, 1}}},
		"bfloat.safetensors": {
			safetensors(`{"__metadata__":{"a":"b"},"x":{"dtype":"BF16","shape":[1,2],"data_offsets":[0,4]}}`, little([]uint16{0x3fc0, 0xc2f7})),
			[][]float64{{1.5, -123.5}},
		},
	} {
		same(t, name, mustLoad(t, save(t, name, c.data), Options{}).Embedding, c.want)
	}
}

func TestBinaryRefusals(t *testing.T) {
	matrix := npy("<f4", "2, 2", false, little([]float32{1, 2, 3, 4}))
	stream := fixture("ipc_stream.arrows")
	for _, c := range []struct{ name, data, cause string }{
		{"a.npy", npy("<f4", "1000000000000, 512", false, ""), "truncated"},
		{"a.npy", npy("<f4", "4611686018427387904, 4611686018427387904", false, ""), "truncated"},
		{"a.npy", matrix + matrix, "several are saved"},
		{"a.npy", npy("<c8", "1, 1", false, "12345678"), "complex"},
		{"a.npy", npy("<f4", "", false, "1234"), "single value"},
		{"a.npy", npy("|u1", "1, 70000", false, strings.Repeat("1", 70000)), "over the limit of 65536"},
		{"a.npy", npy("<f8", "1, 1", false, little(1e16)), "over the limit of 1e+15"},
		{"a.npy", little([]float32{1, 2, 3, 4}), "numpy.save"},
		{"a.npy", "", "empty"},
		{"a.npy.gz", gzipped(matrix), "gzipped"},
		{"a.npz", npz(zip.Store, files{"a": matrix, "b": matrix}), "more than one"},
		{"a.npz", npz(zip.Store, files{"x": matrix, "ids": npy("|S1", "3,", false, "abc")}), `"ids" has 3 rows, but "x" has 2`},
		{"a.npz", npz(zip.Store, files{"x": matrix, "ids": npy("|O", "2,", false, "")}), `column "ids": the array holds pickled`},
		{"a.safetensors", little(uint64(1 << 40)), "truncated"},
		{"a.safetensors", safetensors(`{"x":{"dtype":"F32","shape":[9,9],"data_offsets":[0,4]}}`, "1234"), "do not fit its shape"},
		{"a.safetensors", safetensors(`{"x":{"dtype":"F8_E4M3","shape":[2,2],"data_offsets":[0,4]}}`, "1234"), "F8_E4M3"},
		{"a.fvecs", little([]int32{2, 0, 0, 2, 0}), "truncated"},
		{"a.fvecs", little([]int32{1, 0, 3, 0, 0, 0}), "vector 1 of the file has length 3"},
		{"a.arrows", stream[:len(stream)-8], "marker that closes"},
		{"a.arrows", stream + stream, "more follows"},
		{"a.parquet", "PAR1\x15" + little(uint32(1<<31)) + "PAR1", "truncated"},
		{"a.parquet", "PAR1\x29\xfc\xff\xff\xff\xff\x07" + little(uint32(7)) + "PAR1", "footer"}, // a list of 2 billion
		{"a.parquet", "version https://git-lfs.github.com/spec/v1\n", "Git LFS"},
		{"a.pkl", "\x80\x04\x95", "pickle"},
	} {
		t.Run(c.cause, func(t *testing.T) {
			_, err := load(t, save(t, c.name, c.data), Options{})
			refused(t, err, c.cause)
		})
	}
}

func TestArrowTypes(t *testing.T) {
	types := arrow.PrimitiveTypes
	text := arrow.BinaryTypes.String
	fields := []arrow.Field{
		{Name: "map", Type: arrow.MapOf(text, text)},
		{Name: "tags", Type: arrow.ListOf(text)},
		{Name: "nothing", Type: arrow.Null},
		{Name: "model", Type: arrow.StructOf(arrow.Field{Name: "out", Type: arrow.ListOf(arrow.FixedSizeListOf(2, types.Int8))})},
		{Name: "id", Type: &arrow.Decimal128Type{Precision: 20}},
		{Name: "label", Type: &arrow.DictionaryType{IndexType: types.Uint8, ValueType: text}},
		{Name: "flag", Type: arrow.FixedWidthTypes.Boolean},
		{Name: "preview", Type: arrow.StructOf(arrow.Field{Name: "bytes", Type: arrow.BinaryTypes.Binary}, arrow.Field{Name: "path", Type: text})},
	}
	unused := strings.NewReplacer(`{"model"`, `{"map": [{"key": "a", "value": "b"}], "tags": ["a"], "nothing": null, "model"`)
	path := save(t, "a.arrows", arrowOf(fields, []string{
		unused.Replace(`[{"model": {"out": [[1, 2], [3, -4]]}, "id": "-12", "label": "a", "flag": true, "preview": {"bytes": "AAE=", "path": "a.png"}},
		  {"model": null, "id": "1", "label": "b", "flag": true, "preview": null}]`),
		`[]`,
		unused.Replace(`[{"model": {"out": [[5, 6], [7, 8]]}, "id": "3", "label": "c", "flag": false, "preview": {"bytes": null, "path": "b.png"}},
		  {"model": {"out": [[5, 6], [7, 8]]}, "id": "4", "label": "a", "flag": null, "preview": null},
		  {"model": {"out": [[0, 0], [0, 1]]}, "id": "5", "label": null, "flag": true, "preview": null}]`),
	}))
	opts := Options{Columns: []string{"flag"}, SkipBadRows: true}
	same(t, "table", mustLoad(t, path, opts), contents{
		Rows: []int64{0, 2, 4}, Skipped: []int64{1, 3}, Embedding: [][]float64{{1, 2, 3, -4}, {5, 6, 7, 8}, {0, 0, 0, 1}},
		ID: []string{"-12", "3", "5"}, Label: []string{"a", "c", ""}, Columns: [][]float64{{1, 0, 1}},
	})
	same(t, "previews", must(must(Open(t.Context(), path, opts)).Previews(t.Context(), []int64{4, 2, 0, 2})),
		map[int64]Preview{0: {Text: "a.png", Bytes: []byte{0, 1}}, 2: {Text: "b.png"}})
}

func TestParquetTypes(t *testing.T) {
	type image struct {
		Bytes []byte `parquet:"bytes"`
		Path  string `parquet:"path"`
	}
	type row struct {
		Records []struct{ A, B float32 } `parquet:"records,list"`
		Vector  []int32                  `parquet:"vector"`
		ID      int64                    `parquet:"id,delta"`
		Label   *string                  `parquet:"label,optional,dict"`
		Flag    bool                     `parquet:"flag"`
		Image   image                    `parquet:"image"`
	}
	random := rand.New(rand.NewPCG(5, 6))
	rows, want := make([]row, 3000), contents{Columns: make([][]float64, 1)}
	for i := range rows {
		r := &rows[i]
		*r = row{Vector: []int32{random.Int32(), -random.Int32(), 0}, ID: int64(random.Uint64()), Flag: random.IntN(2) == 1, Image: image{[]byte{byte(i)}, fmt.Sprint(i)}}
		label := ""
		if random.IntN(3) > 0 {
			label = fmt.Sprint("class ", random.IntN(300))
			r.Label = &label
		}
		if i == 0 || random.IntN(200) == 0 {
			r.Vector = r.Vector[:random.IntN(3)]
			want.Skipped = append(want.Skipped, int64(i))
			continue
		}
		want.Rows, want.ID, want.Label = append(want.Rows, int64(i)), append(want.ID, fmt.Sprint(r.ID)), append(want.Label, label)
		want.Embedding = append(want.Embedding, []float64{float64(r.Vector[0]), float64(r.Vector[1]), 0})
		want.Columns[0] = append(want.Columns[0], map[bool]float64{true: 1}[r.Flag])
	}
	opts := Options{Columns: []string{"flag"}, Preview: "image", SkipBadRows: true}
	for version := 1; version <= 2; version++ {
		path := save(t, "a.parquet", parquetOf(rows, parquet.DataPageVersion(version), parquet.PageBufferSize(1000), parquet.MaxRowsPerRowGroup(1100)))
		same(t, "table", mustLoad(t, path, opts), want)
		same(t, "previews", must(must(Open(t.Context(), path, opts)).Previews(t.Context(), []int64{900, 2999})),
			map[int64]Preview{900: {"900", []byte{900 % 256}}, 2999: {"2999", []byte{2999 % 256}}})
	}
}

func TestSpill(t *testing.T) {
	before := spillAbove
	t.Cleanup(func() { spillAbove = before })
	spillAbove = 0

	want := truth()
	for _, name := range []string{"pandas_wide.parquet", "pandas_wide_float16.parquet"} {
		same(t, name, mustLoad(t, "testdata/forms/"+name, Options{Columns: []string{"score"}}), want)
	}

	fields := []arrow.Field{{Name: "id", Type: arrow.BinaryTypes.String}}
	var rows []string
	for j := range 16 {
		fields = append(fields, arrow.Field{Name: fmt.Sprint("x", j), Type: arrow.PrimitiveTypes.Float64})
	}
	for i, vector := range want.Embedding {
		row := fmt.Sprintf(`{"id": %q`, want.ID[i])
		for j, x := range vector {
			if i != 57 || j != 3 {
				row += fmt.Sprintf(`, "x%d": %v`, j, x)
			} else {
				row += `, "x3": null`
			}
		}
		rows = append(rows, row+"}")
	}
	path := save(t, "a.arrows", arrowOf(fields, []string{"[" + strings.Join(rows[:50], ",") + "]", "[" + strings.Join(rows[50:], ",") + "]"}, ipc.WithLZ4()))
	got := mustLoad(t, path, Options{SkipBadRows: true})
	same(t, "skipped", got.Skipped, []int64{57})
	same(t, "vectors", got.Embedding, pick(want.Embedding, got.Rows))

	t.Setenv("TMPDIR", path+".missing")
	if _, err := load(t, path, Options{}); err == nil || !strings.Contains(err.Error(), ".missing") {
		t.Errorf("without a temporary folder, got %v", err)
	}
}

func TestInRange(t *testing.T) {
	for _, x := range []float64{0, math.Copysign(0, -1), 1e15, -1e15, math.Nextafter(1e15, 2e15), 1.0000001e15, -1e30, math.Inf(1), math.Inf(-1), math.NaN(), -math.NaN()} {
		for at := range 19 {
			doubles, singles := make([]float64, 19), make([]float32, 19)
			doubles[at], singles[at] = x, float32(x)
			same(t, fmt.Sprint("float64 ", x), inRange(doubles), math.Abs(x) <= 1e15)
			same(t, fmt.Sprint("float32 ", x), inRange(singles), math.Abs(float64(singles[at])) <= 1e15)
		}
	}
}
