package pipeline_test

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/embaudit/embaudit/internal/testenv"
	"github.com/embaudit/embaudit/pipeline"
	"github.com/embaudit/embaudit/pipeline/result"
)

func TestPlanCountsWhatARunDoes(t *testing.T) {
	t.Parallel()
	values, _ := testenv.Blobs(13, 2000, 64, 3)
	for _, means := range []string{"exact", "nystrom"} {
		s := specOver(t, values, 64, nil, "data.shard_rows=300", "summary={prototypes: 9, criticisms: 3, landmarks: 100, means: "+means+"}")
		e, err := pipeline.Plan(t.Context(), s, pipeline.PlanOptions{})
		if err != nil {
			t.Fatal(err)
		}
		if _, err := os.Stat(s.Out); err == nil || e.Rows != 2000 || e.Shards != 7 || e.Means != means || len(e.Warnings) > 0 {
			t.Errorf("got %+v, and for out %v", e, err)
		}
		stages := mustRun(t, s, pipeline.Options{}).Run.Stages
		for _, planned := range e.Stages {
			i := slices.IndexFunc(stages, func(s result.Stage) bool { return s.Name == planned.Name })
			counted := slices.Contains([]string{"tiles", "nystrom", "means", "prototypes", "criticisms"}, planned.Name)
			if i < 0 || counted && stages[i].Units != int64(planned.Tasks) {
				t.Errorf("planned %+v, but ran %+v", planned, stages)
			}
		}
	}
}

func TestPlanWarnsOfShardsThatDoNotFit(t *testing.T) {
	t.Parallel()
	s := specOver(t, []float32{1}, 1, nil)
	s.Data.Path = testenv.WriteFile(t, filepath.Join(t.TempDir(), "x.csv"), "dim_0,dim_1\n"+strings.Repeat("1,2\n", 77))
	opts := pipeline.PlanOptions{Workers: 2, Resources: pipeline.Resources{Memory: 80 << 20, CacheSize: 1}}
	for work, want := range map[string]string{"scratch": "streams the rest from disk", "s3://bucket/scratch": "downloads the rest again"} {
		s.Work = work // a plan never touches it
		e, err := pipeline.Plan(t.Context(), s, opts)
		if err != nil || e.Rows != 77 || !strings.Contains(strings.Join(e.Warnings, " "), want) {
			t.Errorf("got %+v, %v, want 77 rows and %q", e, err, want)
		}
	}
}
