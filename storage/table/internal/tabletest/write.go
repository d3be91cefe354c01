package tabletest

import (
	"archive/zip"
	"bytes"
	"compress/gzip"
	"encoding/binary"
	"encoding/json"
	"fmt"
	"maps"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/apache/arrow/go/v17/arrow"
	arrowarray "github.com/apache/arrow/go/v17/arrow/array"
	"github.com/apache/arrow/go/v17/arrow/ipc"
	"github.com/apache/arrow/go/v17/arrow/memory"
	"github.com/parquet-go/parquet-go"

	"github.com/embaudit/embaudit/internal/testenv"
)

// Files maps names to contents.
type Files map[string]string

// Write puts the files in a new folder, and returns that.
func (f Files) Write(t testing.TB) string {
	t.Helper()
	dir := t.TempDir()
	for name, data := range f {
		path := filepath.Join(dir, name)
		Check(os.MkdirAll(filepath.Dir(path), 0o755))
		Check(os.WriteFile(path, []byte(data), 0o644))
	}
	return dir
}

// Save writes one file in a new folder, and returns its path.
func Save(t testing.TB, name, data string) string {
	t.Helper()
	return filepath.Join(Files{name: data}.Write(t), name)
}

// Check panics with err, if there is one.
func Check(err error) { Must(0, err) }

// FormPath returns the path of a file in testdata/forms.
func FormPath(name string) string { return testdata(filepath.Join("forms", name)) }

func testdata(name string) string {
	return filepath.Join(testenv.Root(), "storage/table/testdata", name)
}

// Fixture returns the contents of a file in testdata/forms.
func Fixture(name string) string {
	return string(Must(os.ReadFile(FormPath(name))))
}

// Little returns values as little-endian bytes.
func Little(values any) string { return string(Must(binary.Append(nil, binary.LittleEndian, values))) }

// NPY returns an .npy file.
func NPY(dtype, shape string, fortran bool, data string) string {
	order := map[bool]string{true: "True", false: "False"}[fortran]
	header := fmt.Sprintf("{'descr': '%s', 'fortran_order': %s, 'shape': (%s), }\n", dtype, order, shape)
	return "\x93NUMPY\x01\x00" + Little(uint16(len(header))) + header + data
}

// NPZ returns a zip archive of .npy files.
func NPZ(method uint16, arrays Files) string {
	var out bytes.Buffer
	w := zip.NewWriter(&out)
	for _, name := range slices.Sorted(maps.Keys(arrays)) {
		Must(Must(w.CreateHeader(&zip.FileHeader{Name: name + ".npy", Method: method})).Write([]byte(arrays[name])))
	}
	Check(w.Close())
	return out.String()
}

// Safetensors returns a safetensors file.
func Safetensors(header, data string) string { return Little(uint64(len(header))) + header + data }

// Gzipped returns data compressed with gzip.
func Gzipped(data string) string {
	var out bytes.Buffer
	w := Must(gzip.NewWriterLevel(&out, gzip.BestSpeed))
	Must(w.Write([]byte(data)))
	Check(w.Close())
	return out.String()
}

// ParquetOf returns a Parquet file of rows.
func ParquetOf[T any](rows []T, options ...parquet.WriterOption) string {
	var out bytes.Buffer
	w := parquet.NewGenericWriter[T](&out, options...)
	for some := range slices.Chunk(rows, 100) {
		Must(w.Write(some))
	}
	Check(w.Close())
	return out.String()
}

// ArrowOf returns a stream with a record batch for each JSON array of rows.
func ArrowOf(fields []arrow.Field, batches []string, options ...ipc.Option) string {
	var out bytes.Buffer
	schema := arrow.NewSchema(fields, nil)
	w := ipc.NewWriter(&out, append(options, ipc.WithSchema(schema))...)
	for _, rows := range batches {
		record, _, err := arrowarray.RecordFromJSON(memory.DefaultAllocator, schema, strings.NewReader(rows))
		Check(err)
		Check(w.Write(record))
	}
	Check(w.Close())
	return out.String()
}

// A Record is a row of the large table.
type Record struct {
	ID        string    `json:"id" parquet:"id"`
	Embedding []float32 `json:"embedding" parquet:"embedding,list"`
}

// LargeRows is the number of rows in the large table.
const LargeRows = 12_000

const largeDims = 16

// Large returns a table of several batches, and its file in every format.
var Large = sync.OnceValues(func() (Contents, Files) {
	random := rand.New(rand.NewPCG(1, 2))
	var want Contents
	var records []Record
	var csv, jsonl, fvecs strings.Builder
	byRow, byColumn := make([]float32, LargeRows*largeDims), make([]float32, LargeRows*largeDims)
	for i := range LargeRows {
		r, exact := Record{fmt.Sprint("row-", i), byRow[i*largeDims:][:largeDims]}, make([]float64, largeDims)
		for j := range exact {
			exact[j] = float64(random.IntN(4000)-2000) / 4
			r.Embedding[j], byColumn[j*LargeRows+i] = float32(exact[j]), float32(exact[j])
		}
		records = append(records, r)
		want.Rows, want.Embedding = append(want.Rows, int64(i)), append(want.Embedding, exact)
		list := Must(json.Marshal(exact))
		csv.WriteString(string(list[1:len(list)-1]) + "\n")
		jsonl.WriteString(string(Must(json.Marshal(r))) + "\n")
		fvecs.WriteString(Little(int32(largeDims)) + Little(r.Embedding))
	}
	fields := []arrow.Field{{Name: "id", Type: arrow.BinaryTypes.String}, {Name: "embedding", Type: arrow.ListOf(arrow.PrimitiveTypes.Float32)}}
	batches := []string{string(Must(json.Marshal(records[:100]))), string(Must(json.Marshal(records[100:])))}
	shape := fmt.Sprint(LargeRows, ", ", largeDims)
	plain, fortran := NPY("<f4", shape, false, Little(byRow)), NPY("<f4", shape, true, Little(byColumn))
	return want, Files{
		"a.parquet":      ParquetOf(records, parquet.MaxRowsPerRowGroup(5000), parquet.PageBufferSize(20_000), parquet.Compression(&parquet.Snappy)),
		"v1.parquet":     ParquetOf(records, parquet.DataPageVersion(1), parquet.PageBufferSize(50_000), parquet.Compression(&parquet.Zstd)),
		"a.arrows":       ArrowOf(fields, batches),
		"lz4.arrows":     ArrowOf(fields, batches, ipc.WithLZ4()),
		"zstd.arrows":    ArrowOf(fields, batches, ipc.WithZstd()),
		"a.npy":          plain,
		"fortran.npy":    fortran,
		"stored.npz":     NPZ(zip.Store, Files{"x": plain}),
		"deflated.npz":   NPZ(zip.Deflate, Files{"x": plain}),
		"fortran.npz":    NPZ(zip.Deflate, Files{"x": fortran}),
		"a.safetensors":  Safetensors(fmt.Sprintf(`{"x":{"dtype":"F32","shape":[%s],"data_offsets":[0,%d]}}`, shape, 4*len(byRow)), Little(byRow)),
		"a.fvecs":        fvecs.String(),
		"a.csv":          csv.String(),
		"gzipped.csv.gz": Gzipped(csv.String()),
		"a.jsonl":        jsonl.String(),
	}
})
