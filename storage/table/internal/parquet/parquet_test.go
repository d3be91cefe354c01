package parquet_test

import (
	"fmt"
	"math/rand/v2"
	"testing"

	"github.com/parquet-go/parquet-go"

	"github.com/embaudit/embaudit/storage/table"
	ours "github.com/embaudit/embaudit/storage/table/internal/parquet"
	. "github.com/embaudit/embaudit/storage/table/internal/tabletest"
)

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
	rows, want := make([]row, 3000), Contents{Columns: make([][]float64, 1)}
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
	opts := table.Options{Columns: []string{"flag"}, Preview: "image", SkipBadRows: true}
	for version := 1; version <= 2; version++ {
		path := Save(t, "a.parquet", ParquetOf(rows, parquet.DataPageVersion(version), parquet.PageBufferSize(1000), parquet.MaxRowsPerRowGroup(1100)))
		Same(t, "table", MustLoad(t, path, opts), want)
		Same(t, "previews", Must(Must(table.Open(t.Context(), path, opts)).Previews(t.Context(), []int64{900, 2999})),
			map[int64]table.Preview{900: {Text: "900", Bytes: []byte{900 % 256}}, 2999: {Text: "2999", Bytes: []byte{2999 % 256}}})
	}
}

func FuzzParquet(f *testing.F) {
	seeds := []string{ParquetOf([]Record{{ID: "a", Embedding: []float32{1, 2}}})}
	for _, name := range []string{"codec_lz4", "codec_zstd", "codec_gzip", "codec_brotli", "duckdb_v2", "delta_byte_array_ids", "spark_ml_vectorudt_dense", "page_index_and_checksums"} {
		seeds = append(seeds, Fixture(name+".parquet"))
	}
	for seed := range uint64(20) {
		seeds = append(seeds, string(randomFile(rand.New(rand.NewPCG(seed, 0)))))
	}
	FuzzFormat(f, ours.Format, "a.parquet", seeds...)
}
