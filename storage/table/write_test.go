package table

import (
	"archive/zip"
	"bytes"
	"compress/gzip"
	"encoding/binary"
	"encoding/json"
	"fmt"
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
)

// files maps names to contents.
type files map[string]string

// write puts the files in a new folder, and returns that.
func (f files) write(t testing.TB) string {
	t.Helper()
	dir := t.TempDir()
	for name, data := range f {
		path := filepath.Join(dir, name)
		check(os.MkdirAll(filepath.Dir(path), 0o755))
		check(os.WriteFile(path, []byte(data), 0o644))
	}
	return dir
}

func save(t testing.TB, name, data string) string {
	t.Helper()
	return filepath.Join(files{name: data}.write(t), name)
}

func check(err error) { must(0, err) }

func fixture(name string) string {
	return string(must(os.ReadFile(filepath.Join("testdata/forms", name))))
}

func little(values any) string { return string(must(binary.Append(nil, binary.LittleEndian, values))) }

func npy(dtype, shape string, fortran bool, data string) string {
	order := map[bool]string{true: "True", false: "False"}[fortran]
	header := fmt.Sprintf("{'descr': '%s', 'fortran_order': %s, 'shape': (%s), }\n", dtype, order, shape)
	return npyMagic + "\x01\x00" + little(uint16(len(header))) + header + data
}

func npz(method uint16, arrays files) string {
	var out bytes.Buffer
	w := zip.NewWriter(&out)
	for name, data := range arrays {
		must(must(w.CreateHeader(&zip.FileHeader{Name: name + ".npy", Method: method})).Write([]byte(data)))
	}
	check(w.Close())
	return out.String()
}

func safetensors(header, data string) string { return little(uint64(len(header))) + header + data }

func gzipped(data string) string {
	var out bytes.Buffer
	w := must(gzip.NewWriterLevel(&out, gzip.BestSpeed))
	must(w.Write([]byte(data)))
	check(w.Close())
	return out.String()
}

func parquetOf[T any](rows []T, options ...parquet.WriterOption) string {
	var out bytes.Buffer
	w := parquet.NewGenericWriter[T](&out, options...)
	for some := range slices.Chunk(rows, 100) {
		must(w.Write(some))
	}
	check(w.Close())
	return out.String()
}

// arrowOf returns a stream with a record batch for each JSON array of rows.
func arrowOf(fields []arrow.Field, batches []string, options ...ipc.Option) string {
	var out bytes.Buffer
	schema := arrow.NewSchema(fields, nil)
	w := ipc.NewWriter(&out, append(options, ipc.WithSchema(schema))...)
	for _, rows := range batches {
		record, _, err := arrowarray.RecordFromJSON(memory.DefaultAllocator, schema, strings.NewReader(rows))
		check(err)
		check(w.Write(record))
	}
	check(w.Close())
	return out.String()
}

type record struct {
	ID        string    `json:"id" parquet:"id"`
	Embedding []float32 `json:"embedding" parquet:"embedding,list"`
}

const largeRows, largeDims = 12_000, 16

// large returns a table of several batches, and its file in every format.
var large = sync.OnceValues(func() (contents, files) {
	random := rand.New(rand.NewPCG(1, 2))
	var want contents
	var records []record
	var csv, jsonl, fvecs strings.Builder
	byRow, byColumn := make([]float32, largeRows*largeDims), make([]float32, largeRows*largeDims)
	for i := range largeRows {
		r, exact := record{fmt.Sprint("row-", i), byRow[i*largeDims:][:largeDims]}, make([]float64, largeDims)
		for j := range exact {
			exact[j] = float64(random.IntN(4000)-2000) / 4
			r.Embedding[j], byColumn[j*largeRows+i] = float32(exact[j]), float32(exact[j])
		}
		records = append(records, r)
		want.Rows, want.Embedding = append(want.Rows, int64(i)), append(want.Embedding, exact)
		list := must(json.Marshal(exact))
		csv.WriteString(string(list[1:len(list)-1]) + "\n")
		jsonl.WriteString(string(must(json.Marshal(r))) + "\n")
		fvecs.WriteString(little(int32(largeDims)) + little(r.Embedding))
	}
	fields := []arrow.Field{{Name: "id", Type: arrow.BinaryTypes.String}, {Name: "embedding", Type: arrow.ListOf(arrow.PrimitiveTypes.Float32)}}
	batches := []string{string(must(json.Marshal(records[:100]))), string(must(json.Marshal(records[100:])))}
	shape := fmt.Sprint(largeRows, ", ", largeDims)
	plain, fortran := npy("<f4", shape, false, little(byRow)), npy("<f4", shape, true, little(byColumn))
	return want, files{
		"a.parquet":      parquetOf(records, parquet.MaxRowsPerRowGroup(5000), parquet.PageBufferSize(20_000), parquet.Compression(&parquet.Snappy)),
		"v1.parquet":     parquetOf(records, parquet.DataPageVersion(1), parquet.PageBufferSize(50_000), parquet.Compression(&parquet.Zstd)),
		"a.arrows":       arrowOf(fields, batches),
		"lz4.arrows":     arrowOf(fields, batches, ipc.WithLZ4()),
		"zstd.arrows":    arrowOf(fields, batches, ipc.WithZstd()),
		"a.npy":          plain,
		"fortran.npy":    fortran,
		"stored.npz":     npz(zip.Store, files{"x": plain}),
		"deflated.npz":   npz(zip.Deflate, files{"x": plain}),
		"fortran.npz":    npz(zip.Deflate, files{"x": fortran}),
		"a.safetensors":  safetensors(fmt.Sprintf(`{"x":{"dtype":"F32","shape":[%s],"data_offsets":[0,%d]}}`, shape, 4*len(byRow)), little(byRow)),
		"a.fvecs":        fvecs.String(),
		"a.csv":          csv.String(),
		"gzipped.csv.gz": gzipped(csv.String()),
		"a.jsonl":        jsonl.String(),
	}
})
