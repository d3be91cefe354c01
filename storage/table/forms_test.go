package table_test

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	. "github.com/embaudit/embaudit/storage/table"
	. "github.com/embaudit/embaudit/storage/table/internal/tabletest"
)

func TestForms(t *testing.T) {
	refusals := map[string]string{
		"hf_datasetdict": `splits "test", "train"`,
		"spark_ml_vectorudt_mixed_sparse.parquet": "sparse Spark vectors",
	}
	for _, entry := range Must(os.ReadDir("testdata/forms")) {
		name := entry.Name()
		t.Run(name, func(t *testing.T) {
			path, want, opts := filepath.Join("testdata/forms", name), Truth(), Options{Columns: []string{"score"}}
			switch prefix, _, _ := strings.Cut(name, "_"); prefix {
			case "npy", "safetensors":
				want.ID, want.Label = nil, nil
				fallthrough
			case "npz", "tsv":
				want.Columns, opts.Columns = nil, nil
			case "hive":
				order := slices.Clone(want.Rows)
				rank := map[string]int{"café": 0, "cat": 1, "dog": 2}
				slices.SortStableFunc(order, func(a, b int64) int { return rank[want.Label[a]] - rank[want.Label[b]] })
				want = want.Pick(order)
				slices.Sort(want.Rows)
			}
			got, err := Load(t, path, opts)
			if cause, ok := refusals[name]; ok {
				Refused(t, err, cause)
				return
			} else if err != nil {
				t.Fatal(err)
			}
			Same(t, "Scan", got, want)

			rows := []int64{1, 2, 3, 39, 40, 69, 71, 100, 119}
			Same(t, "Fetch", Must(Fetch(t, Must(Open(t.Context(), path, opts)), rows)), want.Pick(rows))
		})
	}
}

func TestBadForms(t *testing.T) {
	causes := map[string]struct {
		cause string
		row   int64
	}{
		"bit_flip_with_page_checksum": {"checksum", -1},
		"csv_numpy_elided":            {`printed with "..."`, 0},
		"damaged_page_header":         {"damaged", -1},
		"empty_vector":                {"vector is empty", 57},
		"inf":                         {"is infinite", 57},
		"nan":                         {"is NaN", 57},
		"null_element":                {"element of the vector is null", 57},
		"null_vector":                 {": the vector is null", 57},
		"null_vector_polars_array":    {": the vector is null", 57},
		"pickled_object":              {"pickled", -1},
		"ragged_row":                  {"where the others have 16", 57},
		"truncated":                   {"is truncated", -1},
		"truncated_stream":            {"is truncated", -1},
		"zero_rows":                   {"no rows", -1},
	}
	for _, entry := range Must(os.ReadDir("testdata/forms-bad")) {
		name := entry.Name()
		t.Run(name, func(t *testing.T) {
			path := filepath.Join("testdata/forms-bad", name)
			if name == "duplicate_ids.parquet" {
				Same(t, "vectors", MustLoad(t, path, Options{}).Embedding, Truth().Embedding)
				return
			}
			want := causes[strings.TrimSuffix(name, filepath.Ext(name))]
			_, err := Load(t, path, Options{})
			fault := RefusedWith(t, err, want.cause)
			Same(t, "file and row", []any{fault.File, fault.Row}, []any{path, want.row})

			skip := Options{SkipBadRows: true, Columns: []string{"score"}}
			if want.row != 57 {
				_, err := Load(t, path, Options{SkipBadRows: true})
				Refused(t, err, want.cause)
				return
			}
			Same(t, "column", fault.Column, "embedding")
			rest := Truth().Pick(slices.Delete(Truth().Rows, 57, 58))
			rest.Skipped = []int64{57}
			Same(t, "rows left", MustLoad(t, path, skip), rest)
			Same(t, "rows fetched", Must(Fetch(t, Must(Open(t.Context(), path, skip)), []int64{56, 57, 58})).Rows, []int64{56, 58})
		})
	}
}
