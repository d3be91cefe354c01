package pipeline_test

import (
	"errors"
	"os"
	"testing"

	"github.com/embaudit/embaudit/internal/testenv"
	"github.com/embaudit/embaudit/pipeline"
	"github.com/embaudit/embaudit/pipeline/spec"
	"github.com/embaudit/embaudit/storage/table"
)

func TestVectorsStayInTheInput(t *testing.T) {
	t.Parallel()
	const rows, dims = 3000, 64
	values, _ := testenv.Blobs(41, rows, dims, 3)
	others, _ := testenv.Blobs(42, rows, dims, 3)
	newSpec := func() *spec.Spec {
		return specOver(t, values, dims, nil, "data.shard_rows=700", "summary={prototypes: 8, criticisms: 3, means: nystrom, landmarks: 300}")
	}
	shardBytes := func(s *spec.Spec) (bytes int64) {
		for _, path := range scratchFiles(t, s, `ingest/.*\.arrow`) {
			info, err := os.Stat(path)
			check(t, err)
			bytes += info.Size()
		}
		return bytes
	}
	s := newSpec()
	mustRun(t, s, pipeline.Options{KeepScratch: true})
	want := resultBytes(t, s)
	if bytes := shardBytes(s); bytes < 4*rows*dims {
		t.Errorf("kept shards have %d bytes, too few for their vectors", bytes)
	}
	if run := mustRun(t, s, pipeline.Options{}).Run; redone(run, "ingest")+redone(run, "means") > 0 {
		t.Errorf("kept scratch was made again: %+v", run.Stages)
	}

	s = newSpec()
	if interrupt(t, s, "means", 0.5); shardBytes(s) > rows*dims {
		t.Errorf("the shards have %d bytes, so they repeat the vectors", shardBytes(s))
	}
	if run := mustRun(t, s, pipeline.Options{}).Run; resultBytes(t, s) != want || redone(run, "ingest") > 0 {
		t.Errorf("a resumed run has another result, or read the input again: %+v", run.Stages)
	}

	after := func(stage string, change func(path string)) error {
		s = newSpec()
		_, err := pipeline.Run(t.Context(), s, pipeline.Options{Progress: func(at string, _, _ int64) {
			if at == stage {
				stage = ""
				change(s.Data.Path)
			}
		}})
		return err
	}
	if err := after("health", func(path string) {
		check(t, os.Remove(path))
		testenv.WriteNPY(t, path, others, dims)
	}); err != nil || resultBytes(t, s) != want {
		t.Errorf("when another file takes the input's place: %v, or another result", err)
	}
	for _, stage := range []string{"health", "coverage"} {
		if err := after(stage, func(path string) { testenv.WriteNPY(t, path, others, dims) }); !errors.Is(err, table.ErrChanged) {
			t.Errorf("when the input is overwritten before %s: %v", stage, err)
		}
	}
}
