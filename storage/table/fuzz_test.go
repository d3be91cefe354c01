package table_test

import (
	"archive/zip"
	"math"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/embaudit/embaudit/internal/testenv"
	. "github.com/embaudit/embaudit/storage/table"
	. "github.com/embaudit/embaudit/storage/table/internal/tabletest"
)

// FuzzOpen checks that any file gives sound rows or an *Error. It covers the choice
// of a format and of columns; each format's own package fuzzes its reader.
func FuzzOpen(f *testing.F) {
	for _, seed := range []string{
		"title\n,id,x0,x1,label\n0,a,1,2,\"b\"\n", "0,5;1,5\n2;3\n;\n", "id\tvec\tbox\na\t0.5|1|2\t[1,2]\n", "2 2\na 1 2\nb 3 4\n",
		`{"id":"\u00e9","v":[1,null],"o":{"emb":"1 2"}}` + "\n[1,2]", `[{"a":[[1],[2]]},{"a":[1,2]}]`,
		string(Must(os.ReadFile(frame("range.parquet")))), string(Must(os.ReadFile(frame("range.feather")))),
		NPY(">f2", "2, 2, 1", true, "12345678"), NPZ(zip.Store, Files{"a": NPY("|u1", "2,", false, "12"), "b": NPY("|u1", "2,", false, "34")}),
		ParquetOf([]Record{{ID: "a", Embedding: []float32{1, 2}}}),
	} {
		f.Add([]byte(seed), uint8(0))
	}
	path := filepath.Join(f.TempDir(), "a")
	f.Fuzz(func(t *testing.T, data []byte, overrides uint8) {
		defer testenv.LimitAllocation(t, len(data))()
		Check(os.WriteFile(path, data, 0o644))
		csv := CSV{
			Delimiter: []string{"", "", "comma", "semicolon", "tab", "space", "none", ":"}[overrides%8],
			Header:    []*bool{nil, nil, new(true), new(false)}[overrides/8%4],
			Decimal:   []string{"", "", "point", "comma"}[overrides/32%4],
		}
		got, err := Load(t, path, Options{SkipBadRows: true, CSV: csv})
		if err != nil {
			if Refused(t, err); strings.Contains(err.Error(), "runtime error") {
				t.Error(err)
			}
		}
		if len(got.Embedding) != len(got.Rows) || got.ID != nil && len(got.ID) != len(got.Rows) || !slices.IsSorted(got.Rows) {
			t.Errorf("the columns are out of step: %+v", got)
		}
		if slices.ContainsFunc(slices.Concat(got.Embedding...), func(x float64) bool { return !(math.Abs(x) <= 1e15) }) {
			t.Errorf("a value is out of range: %v", got.Embedding)
		}
	})
}
