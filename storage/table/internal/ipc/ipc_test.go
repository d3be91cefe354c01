package ipc_test

import (
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/apache/arrow/go/v17/arrow"

	"github.com/embaudit/embaudit/storage/table"
	ours "github.com/embaudit/embaudit/storage/table/internal/ipc"
	. "github.com/embaudit/embaudit/storage/table/internal/tabletest"
)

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
	path := Save(t, "a.arrows", ArrowOf(fields, []string{
		unused.Replace(`[{"model": {"out": [[1, 2], [3, -4]]}, "id": "-12", "label": "a", "flag": true, "preview": {"bytes": "AAE=", "path": "a.png"}},
		  {"model": null, "id": "1", "label": "b", "flag": true, "preview": null}]`),
		`[]`,
		unused.Replace(`[{"model": {"out": [[5, 6], [7, 8]]}, "id": "3", "label": "c", "flag": false, "preview": {"bytes": null, "path": "b.png"}},
		  {"model": {"out": [[5, 6], [7, 8]]}, "id": "4", "label": "a", "flag": null, "preview": null},
		  {"model": {"out": [[0, 0], [0, 1]]}, "id": "5", "label": null, "flag": true, "preview": null}]`),
	}))
	opts := table.Options{Columns: []string{"flag"}, SkipBadRows: true}
	Same(t, "table", MustLoad(t, path, opts), Contents{
		Rows: []int64{0, 2, 4}, Skipped: []int64{1, 3}, Embedding: [][]float64{{1, 2, 3, -4}, {5, 6, 7, 8}, {0, 0, 0, 1}},
		ID: []string{"-12", "3", "5"}, Label: []string{"a", "c", ""}, Columns: [][]float64{{1, 0, 1}},
	})
	Same(t, "previews", Must(Must(table.Open(t.Context(), path, opts)).Previews(t.Context(), []int64{4, 2, 0, 2})),
		map[int64]table.Preview{0: {Text: "a.png", Bytes: []byte{0, 1}}, 2: {Text: "b.png"}})
}

func FuzzArrow(f *testing.F) {
	seeds := []string{Fixture("polars_categorical_zstd.arrow"), Fixture("polars_categorical_stream.arrows"), Fixture("feather_lz4_default.feather"), Fixture("polars_enum_string_view.arrow")}
	for seed := range uint64(20) {
		seeds = append(seeds, randomStream(rand.New(rand.NewPCG(seed, 0))))
	}
	FuzzFormat(f, ours.Format, "a.arrow", seeds...)
}
