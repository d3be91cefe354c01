package table_test

import (
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"testing"

	"github.com/parquet-go/parquet-go"

	. "github.com/embaudit/embaudit/storage/table"
	. "github.com/embaudit/embaudit/storage/table/internal/tabletest"
)

// frame returns the path of a file that pandas wrote: see write.py beside it.
func frame(name string) string { return filepath.Join("testdata/pandas-index", name) }

// frames returns a folder with those files, in that order.
func frames(t *testing.T, names ...string) string {
	files := Files{}
	for i, name := range names {
		files[strconv.Itoa(i)+".parquet"] = string(Must(os.ReadFile(frame(name + ".parquet"))))
	}
	return files.Write(t)
}

func TestPandasIndex(t *testing.T) {
	for _, c := range []struct {
		path        string
		opts        Options
		ids, labels string
	}{
		{path: frame("range.parquet"), ids: "1 2 3"},
		{path: frame("range.feather"), ids: "1 2 3"},
		{path: frame("range-id.parquet"), ids: "1 2 3"},
		{path: frame("range-down.parquet"), ids: "10 7 4"},
		{path: frame("range-name-taken.parquet"), ids: "1 2 3"},
		{path: frame("range-wide.parquet"), opts: Options{Vector: "*"}, ids: "1 2 3"},
		{path: frame("stored.parquet"), ids: "7 2 40"},
		{path: frame("stored-kept.parquet"), ids: "7 2 40"},
		{path: frame("text-unnamed.parquet"), ids: "x y z"},
		{path: Save(t, "a.csv", ",x0,x1\na,1,2\n"), ids: "a"},
		{path: frames(t, "range", "stored", "range-down"), ids: "1 2 3 7 2 40 10 7 4"},
		{path: Save(t, "a.npy", NPY("|u1", "3, 2", false, "123456")), opts: Options{Metadata: frame("range-down.parquet")}, ids: "10 7 4"},
		{path: Save(t, "a.npy", NPY("|u1", "3, 2", false, "123456")), opts: Options{Metadata: frame("range.feather")}, ids: "1 2 3"},

		{path: frame("range-beside-id.parquet"), ids: "x y z"},
		{path: frame("range-beside-id.parquet"), opts: Options{ID: "doc"}, ids: "1 2 3"},
		{path: frame("range-label.parquet"), labels: "1 2 3"},
		{path: frame("range.parquet"), opts: Options{Label: "doc"}, labels: "1 2 3"},
		{path: frame("text-kept.parquet"), opts: Options{Label: "kind"}, labels: "a a b"},

		{path: frame("range-unnamed.parquet")},
		{path: frame("stored-unnamed.parquet")},
		{path: frame("stored-dask.parquet")},
		{path: frame("times.parquet")},
		{path: frame("two-levels.parquet")},
	} {
		t.Run(filepath.Base(c.path), func(t *testing.T) {
			got := MustLoad(t, c.path, c.opts)
			Same(t, "ids and labels", []string{strings.Join(got.ID, " "), strings.Join(got.Label, " ")}, []string{c.ids, c.labels})
			Same(t, "dimensions", len(got.Embedding[0]), 2)
			Same(t, "caveats", Must(Open(t.Context(), c.path, c.opts)).Caveats(), Caveats{})
			splitsAgree(t, c.path, c.opts, 1)
		})
	}
}

func TestRangeIndexInSplitsAndFetches(t *testing.T) {
	type row struct {
		Vector []float32 `parquet:"v,list"`
	}
	rows, want := make([]row, 1000), make([]string, 2000)
	for i := range rows {
		rows[i].Vector, want[i], want[1000+i] = []float32{1, 2}, strconv.Itoa(5+2*i), strconv.Itoa(-i)
	}
	file := func(bounds string) string {
		return ParquetOf(rows, parquet.MaxRowsPerRowGroup(300), parquet.KeyValueMetadata("pandas", `{"index_columns": [{"kind": "range", "name": "doc", `+bounds+`}]}`))
	}
	dir := Files{"0.parquet": file(`"start": 5, "stop": 2004, "step": 2`), "1.parquet": file(`"start": 0, "stop": -1000, "step": -1`)}.Write(t)
	table := Must(Open(t.Context(), dir, Options{}))
	got, splits := scanSplits(t, table, 300)
	Same(t, "ids", got.Contents.ID, want)
	Same(t, "splits", len(splits), 8)
	some := []int64{0, 299, 300, 777, 999, 1000, 1650, 1999}
	Same(t, "fetched ids", Must(Fetch(t, table, some)).ID, Pick(want, some))
}

func TestIndexThatDoesNotFitItsRows(t *testing.T) {
	for path, file := range map[string]string{
		frame("filtered.parquet"):            "filtered.parquet",
		frame("filtered-id.parquet"):         "filtered-id.parquet",
		frames(t, "range", "filtered"):       "1.parquet",
		frames(t, "stored", "range-unnamed"): "1.parquet",
	} {
		table := Must(Open(t.Context(), path, Options{}))
		if caveat := table.Caveats().LostIndex; !strings.Contains(caveat, strconv.Quote(file)) || table.Schema().ID != "" {
			t.Errorf("%s: the id is %q, with the caveat %q", path, table.Schema().ID, caveat)
		}
		Same(t, "ids", MustLoad(t, path, Options{}).ID, nil)
	}
	_, err := Open(t.Context(), frames(t, "range", "filtered"), Options{ID: "doc"})
	Refused(t, err, `1.parquet: the pandas index "doc" was saved for 3 rows, but the file has 2`, "reset_index()")

	described := Options{Metadata: Save(t, "m.csv", "id\n2\n3\n")}
	Same(t, "the metadata's ids", MustLoad(t, frame("filtered-id.parquet"), described).ID, []string{"2", "3"})
}

func TestIndexesOfBothTablesMustAgree(t *testing.T) {
	_, err := Load(t, frame("range.parquet"), Options{Metadata: frame("stored.parquet")})
	Refused(t, err, `stored.parquet: row 0, column "doc": the id is "7"`)
}
