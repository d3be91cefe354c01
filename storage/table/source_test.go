package table_test

import (
	"fmt"
	"path/filepath"
	"strings"
	"testing"

	"github.com/embaudit/embaudit/internal/testenv"
	. "github.com/embaudit/embaudit/storage/table"
	. "github.com/embaudit/embaudit/storage/table/internal/tabletest"
)

// Open samples only the first of many small text files.
func TestALateTextFileIsCheckedByTheScan(t *testing.T) {
	for late, want := range map[string]string{
		"":                           "",
		"dim_0,dim_1\n":              "",
		"dim_0,dim_1,dim_2\n1,2,3\n": "its vectors have 3 dimensions, but those of",
		"dim_0,other\n1,2\n":         "20.csv",
	} {
		dir := t.TempDir()
		for i := range 30 {
			testenv.WriteFile(t, filepath.Join(dir, fmt.Sprint(i, ".csv")), "dim_0,dim_1\n"+strings.Repeat("1.5,2.5\n", 10))
		}
		testenv.WriteFile(t, filepath.Join(dir, "20.csv"), late)
		table := Must(Open(t.Context(), dir, Options{}))
		got, splits := scanSplits(t, table, 50)
		err := scanEnd(t.Context(), table)
		if want == "" && (err != nil || len(got.Contents.Rows) != 290 || len(splits) != 6) {
			t.Errorf("with %q: %d rows in %d splits, and %v", late, len(got.Contents.Rows), len(splits), err)
		}
		if want != "" && (!strings.Contains(fmt.Sprint(err), want) || got.Failure != fmt.Sprint(err)) {
			t.Errorf("with %q: a scan gave %v and the splits %v, want %q", late, err, got.Failure, want)
		}
	}
}
