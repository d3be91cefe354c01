package summary

import (
	"fmt"
	"path/filepath"
	"slices"
	"testing"

	"github.com/embaudit/embaudit/internal/testenv"
	"github.com/embaudit/embaudit/pipeline/internal/steps/ingest"
	"github.com/embaudit/embaudit/pipeline/internal/tasks/task/tasktest"
	"github.com/embaudit/embaudit/pipeline/spec"
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func TestGroupingIsAStableSort(t *testing.T) {
	text := "id,label,dim_0,dim_1\n"
	for row := range 500 {
		text += fmt.Sprintf("r%d,l%d,%d,%s\n", row, row%7, row, map[bool]string{true: "nan", false: "1"}[row%17 == 16])
	}
	var want, positions []int64
	for label := range 7 {
		for row := label; row < 500; row += 7 {
			if row%17 != 16 {
				want, positions = append(want, int64(row)), append(positions, int64(len(want)))
			}
		}
	}
	s := spec.Default()
	s.Data.Path, s.Data.OnBadRow, s.Summary.PerLabel = testenv.WriteFile(t, filepath.Join(t.TempDir(), "x.csv"), text), "skip", true
	for _, s.Data.ShardRows = range []spec.AutoInt{3, 30, 200, 1000} {
		data := must(ingest.NewPlan(t.Context(), s))
		p := must(NewPlan(t.Context(), s, data))
		r := &run{Runner: tasktest.NewRunner(t, append(p.Costs(data.Size()), data.Cost(data.Size()))...), Plan: p}
		in := must(data.Run(t.Context(), r.Runner))
		d := must(r.groupByLabel(t.Context(), in.Dataset, in.Size))
		rows := must(d.Gather(t.Context(), r.Runner, positions, true))
		if !slices.Equal(rows.Numbers, want) {
			t.Fatalf("in shards of %d the order is %v", s.Data.ShardRows, rows.Numbers)
		}
		for group, e := range extentsOf(d) {
			for i := int(e.first); i < int(e.first+e.count); i++ {
				if row := want[i]; rows.Labels[i] != d.Groups[group] || rows.IDs[i] != fmt.Sprint("r", row) || rows.Vector(i)[0]+d.Centre[0] != float32(row) {
					t.Fatalf("row %d has the id %s, the label %s and the vector %v", row, rows.IDs[i], rows.Labels[i], rows.Vector(i))
				}
			}
		}
	}
}
