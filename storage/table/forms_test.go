package table

import (
	"encoding/json"
	"errors"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
)

// contents is a whole table, in a form that is easy to compare.
type contents struct {
	Rows      []int64
	Embedding [][]float64
	ID, Label []string
	Columns   [][]float64
	Skipped   []int64
}

func (c *contents) add(b *Batch, dims int) {
	c.Rows, c.ID, c.Label = append(c.Rows, b.Rows...), append(c.ID, b.IDs...), append(c.Label, b.Labels...)
	values := slices.Clone(b.Float64)
	for _, x := range b.Float32 {
		values = append(values, float64(x))
	}
	c.Embedding = slices.AppendSeq(c.Embedding, slices.Chunk(values, max(dims, 1)))
	for i, column := range b.Columns {
		if i == len(c.Columns) {
			c.Columns = append(c.Columns, nil)
		}
		c.Columns[i] = append(c.Columns[i], column...)
	}
	for _, e := range b.Skipped {
		c.Skipped = append(c.Skipped, e.Row)
	}
}

// load returns as much of a table as could be read.
func load(t testing.TB, location string, opts Options) (c contents, err error) {
	t.Helper()
	table, err := Open(t.Context(), location, opts)
	if err != nil {
		return c, err
	}
	for b, err := range table.Scan(t.Context(), Position{}) {
		if err != nil {
			return c, err
		}
		c.add(b, table.Schema().Dims)
	}
	if rows := table.Schema().Rows; rows >= 0 && rows != int64(len(c.Rows)+len(c.Skipped)) {
		t.Errorf("%s: Schema has %d rows, Scan %d and %d skipped", location, rows, len(c.Rows), len(c.Skipped))
	}
	return c, nil
}

func mustLoad(t testing.TB, location string, opts Options) contents {
	t.Helper()
	c, err := load(t, location, opts)
	if err != nil {
		t.Fatal(err)
	}
	return c
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func same[T any](t testing.TB, what string, got, want T) {
	t.Helper()
	if !reflect.DeepEqual(got, want) {
		t.Errorf("%s (-want +got):\n%.2000s", what, cmp.Diff(want, got))
	}
}

// refused checks that err is an *Error whose message has all the given parts.
func refused(t testing.TB, err error, parts ...string) {
	t.Helper()
	fault, ok := errors.AsType[*Error](err)
	if !ok || fault.File == "" {
		t.Fatalf("got %v, want an *Error with a file and %q", err, parts)
	}
	for _, part := range parts {
		if !strings.Contains(err.Error(), part) {
			t.Errorf("got %q, want it to mention %q", err, part)
		}
	}
}

// refusal is refused, and returns the *Error.
func refusal(t testing.TB, err error, parts ...string) *Error {
	t.Helper()
	refused(t, err, parts...)
	fault, _ := errors.AsType[*Error](err)
	return fault
}

// truth returns the table that every form holds, with its scores as the one column.
func truth() contents {
	var c struct {
		contents
		Score []float64
	}
	if err := json.Unmarshal(must(os.ReadFile("testdata/forms-truth.json")), &c); err != nil {
		panic(err)
	}
	c.Columns = [][]float64{c.Score}
	for row := range c.ID {
		c.Rows = append(c.Rows, int64(row))
	}
	return c.contents
}

// pick returns the given rows of a table that has no gaps.
func (c contents) pick(rows []int64) contents {
	picked := contents{Rows: rows, Embedding: pick(c.Embedding, rows), ID: pick(c.ID, rows), Label: pick(c.Label, rows)}
	for _, column := range c.Columns {
		picked.Columns = append(picked.Columns, pick(column, rows))
	}
	return picked
}

func pick[T any](values []T, rows []int64) (picked []T) {
	for i := 0; values != nil && i < len(rows); i++ {
		picked = append(picked, values[rows[i]])
	}
	return picked
}

func fetch(t testing.TB, table *Table, rows []int64) (c contents, err error) {
	for b, err := range table.Fetch(t.Context(), rows) {
		if err != nil {
			return c, err
		}
		c.add(b, table.Schema().Dims)
	}
	return c, nil
}

func TestForms(t *testing.T) {
	refusals := map[string]string{
		"hf_datasetdict": `splits "test", "train"`,
		"spark_ml_vectorudt_mixed_sparse.parquet": "sparse Spark vectors",
	}
	for _, entry := range must(os.ReadDir("testdata/forms")) {
		name := entry.Name()
		t.Run(name, func(t *testing.T) {
			path, want, opts := filepath.Join("testdata/forms", name), truth(), Options{Columns: []string{"score"}}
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
				want = want.pick(order)
				slices.Sort(want.Rows)
			}
			got, err := load(t, path, opts)
			if cause, ok := refusals[name]; ok {
				refused(t, err, cause)
				return
			} else if err != nil {
				t.Fatal(err)
			}
			same(t, "Scan", got, want)

			rows := []int64{1, 2, 3, 39, 40, 69, 71, 100, 119}
			same(t, "Fetch", must(fetch(t, must(Open(t.Context(), path, opts)), rows)), want.pick(rows))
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
	for _, entry := range must(os.ReadDir("testdata/forms-bad")) {
		name := entry.Name()
		t.Run(name, func(t *testing.T) {
			path := filepath.Join("testdata/forms-bad", name)
			if name == "duplicate_ids.parquet" {
				same(t, "vectors", mustLoad(t, path, Options{}).Embedding, truth().Embedding)
				return
			}
			want := causes[strings.TrimSuffix(name, filepath.Ext(name))]
			_, err := load(t, path, Options{})
			fault := refusal(t, err, want.cause)
			same(t, "file and row", []any{fault.File, fault.Row}, []any{path, want.row})

			skip := Options{SkipBadRows: true, Columns: []string{"score"}}
			if want.row != 57 {
				_, err := load(t, path, Options{SkipBadRows: true})
				refused(t, err, want.cause)
				return
			}
			same(t, "column", fault.Column, "embedding")
			rest := truth().pick(slices.Delete(truth().Rows, 57, 58))
			rest.Skipped = []int64{57}
			same(t, "rows left", mustLoad(t, path, skip), rest)
			same(t, "rows fetched", must(fetch(t, must(Open(t.Context(), path, skip)), []int64{56, 57, 58})).Rows, []int64{56, 58})
		})
	}
}
