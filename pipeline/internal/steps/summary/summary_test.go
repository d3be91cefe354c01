package summary

import (
	"path/filepath"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/embaudit/embaudit/internal/testenv"
	"github.com/embaudit/embaudit/pipeline/internal/steps/ingest"
	"github.com/embaudit/embaudit/pipeline/internal/tasks/task"
	"github.com/embaudit/embaudit/pipeline/internal/tasks/task/tasktest"
	"github.com/embaudit/embaudit/pipeline/spec"
)

func TestTheCacheDoesNotChangeTheSummary(t *testing.T) {
	const dims = 512 // so wide that a few rows are read alone
	values, _ := testenv.Blobs(1, 1500, dims, 3)
	t.Run("compact", func(t *testing.T) { starve(t, values, dims, true) })
	for i := 0; i < len(values); i += dims {
		values[i] *= 1000
	}
	t.Run("float32", func(t *testing.T) { starve(t, values, dims, false) })
}

func starve(t *testing.T, values []float32, dims int, compact bool) {
	s := spec.Default()
	s.Data.Path, s.Data.ShardRows = testenv.WriteNPY(t, filepath.Join(t.TempDir(), "x.npy"), values, dims), 500
	s.Summary.Prototypes, s.Summary.Criticisms, s.Summary.Means, s.Summary.Landmarks = new(12), new(5), "nystrom", 100
	data := must(ingest.NewPlan(t.Context(), s))
	p := must(NewPlan(t.Context(), s, data))
	costs := append(task.Costs{data.Cost(data.Size())}, p.Costs(data.Size())...)
	summarize := func(r *task.Runner) (Outcome, int64) {
		return must(p.Run(t.Context(), r, must(data.Run(t.Context(), r)), 0)), r.Local.Stats().ShardLoads
	}
	want, loads := summarize(tasktest.NewRunner(t, costs...))
	if loads != 0 {
		t.Errorf("%d shards were loaded, although ingest had just made them", loads)
	}
	if got := want.Summary.Nystrom; got.Compact != compact {
		t.Fatalf("got %+v", got)
	}
	for name, disk := range map[string]int64{"state spills": 0, "state is replayed in every round": 1} {
		got, loads := summarize(tasktest.NewStarvedRunner(t, disk, costs...))
		// Rounds load the shards each time, unless the disk has their compact copies.
		if diff := cmp.Diff(want, got); diff != "" || (loads < 3*17) != (compact && disk == 0) {
			t.Errorf("when %s, after %d loads (-want +got):\n%s", name, loads, diff)
		}
	}
}
