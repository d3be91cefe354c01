package columnar_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/apache/arrow/go/v17/arrow"
	"github.com/apache/arrow/go/v17/arrow/ipc"

	"github.com/embaudit/embaudit/storage/table"
	"github.com/embaudit/embaudit/storage/table/internal/columnar"
	. "github.com/embaudit/embaudit/storage/table/internal/tabletest"
)

func TestSpill(t *testing.T) {
	before := *columnar.SpillThreshold
	t.Cleanup(func() { *columnar.SpillThreshold = before })
	*columnar.SpillThreshold = 0

	want := Truth()
	for _, name := range []string{"pandas_wide.parquet", "pandas_wide_float16.parquet"} {
		Same(t, name, MustLoad(t, FormPath(name), table.Options{Columns: []string{"score"}}), want)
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
	path := Save(t, "a.arrows", ArrowOf(fields, []string{"[" + strings.Join(rows[:50], ",") + "]", "[" + strings.Join(rows[50:], ",") + "]"}, ipc.WithLZ4()))
	got := MustLoad(t, path, table.Options{SkipBadRows: true})
	Same(t, "skipped", got.Skipped, []int64{57})
	Same(t, "vectors", got.Embedding, Pick(want.Embedding, got.Rows))

	t.Setenv("TMPDIR", path+".missing")
	if _, err := Load(t, path, table.Options{}); err == nil || !strings.Contains(err.Error(), ".missing") {
		t.Errorf("without a temporary folder, got %v", err)
	}
}
