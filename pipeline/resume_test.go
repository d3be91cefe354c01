package pipeline_test

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/embaudit/embaudit/internal/testenv"
	"github.com/embaudit/embaudit/pipeline"
	"github.com/embaudit/embaudit/pipeline/result"
	"github.com/embaudit/embaudit/pipeline/spec"
)

// listFiles describes every file under dir by its name and digest.
func listFiles(t *testing.T, dir string) (files []string) {
	t.Helper()
	if err := fs.WalkDir(os.DirFS(dir), ".", func(name string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return err
		}
		data, err := os.ReadFile(filepath.Join(dir, name))
		files = append(files, fmt.Sprintf("%s %.4x", name, sha256.Sum256(data)))
		return err
	}); err != nil {
		t.Fatal(err)
	}
	return files
}

// everyStage is a small audit that has them all: one label is too small for Nyström.
func everyStage(t *testing.T) *spec.Spec {
	values, labels := labelledBlobs(9, 1500, 9, 3)
	for i := range 150 {
		labels[10*i] = "small"
	}
	return specOver(t, values, 9, labels, "data.shard_rows=100",
		"summary={prototypes: 30, criticisms: 14, per_label: true, polish: true, means: nystrom, landmarks: 200}")
}

// interrupt runs an audit until a stage has done the given share of its work.
func interrupt(t *testing.T, s *spec.Spec, stage string, share float64) {
	t.Helper()
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	_, err := pipeline.Run(ctx, s, pipeline.Options{Progress: func(at string, done, total int64) {
		if at == stage && total > 0 && float64(done) >= share*float64(total) {
			cancel()
		}
	}})
	if !errors.Is(err, context.Canceled) {
		t.Fatalf("a run interrupted in %s ended with %v", stage, err)
	}
}

func reused(run *result.Run, stage string) int64 {
	return run.Stages[slices.IndexFunc(run.Stages, func(s result.Stage) bool { return s.Name == stage })].Reused
}

func TestResourcesDoNotChangeTheResult(t *testing.T) {
	t.Parallel()
	s := everyStage(t)
	summarize(t, s)
	want := resultBytes(t, s)
	for _, resources := range []pipeline.Resources{
		{Threads: 1},
		{Threads: 5},
		{Memory: 80 << 20, CacheDir: t.TempDir()},
		{Memory: 80 << 20, CacheDir: t.TempDir(), CacheSize: 1},
	} {
		mustRun(t, s, pipeline.Options{Resources: resources})
		if resultBytes(t, s) != want {
			t.Errorf("the result differs with %+v", resources)
		}
		if resources.CacheDir != "" && len(listFiles(t, resources.CacheDir)) > 0 {
			t.Errorf("left in the cache: %v", listFiles(t, resources.CacheDir))
		}
	}
}

func TestARerunResumes(t *testing.T) {
	t.Parallel()
	s := everyStage(t)
	summarize(t, s)
	want, files := resultBytes(t, s), len(listFiles(t, s.Out))
	for _, stage := range []string{"copies", "check", "cells", "neighbours", "gamma", "landmarks", "nystrom", "tiles", "means", "prototypes", "polish", "criticisms", "coverage", "labels", "findings", "table"} {
		interrupt(t, s, stage, 0.6)
		if resultBytes(t, s) != want {
			t.Fatalf("a run interrupted in %s touched the earlier result", stage)
		}
		run := mustRun(t, s, pipeline.Options{}).Run
		if resultBytes(t, s) != want || len(listFiles(t, s.Out)) != files {
			t.Errorf("after an interruption in %s the result differs, or scratch is left: %v", stage, listFiles(t, s.Out))
		}
		if !run.Resumed || reused(run, "ingest") != 1500 || reused(run, stage) == 0 {
			t.Errorf("the work before and in %s was done again: %+v", stage, run.Stages)
		}
	}
}

func TestAChangedInputMeetsNoStaleWork(t *testing.T) {
	t.Parallel()
	old, _ := testenv.Blobs(10, 300, 4, 3)
	values, _ := testenv.Blobs(11, 300, 4, 3)
	fresh := specOver(t, values, 4, nil)
	summarize(t, fresh)

	s := specOver(t, old, 4, nil)
	mustRun(t, s, pipeline.Options{KeepScratch: true})
	if run := mustRun(t, with(t, s, "summary.prototypes=7"), pipeline.Options{KeepScratch: true}).Run; reused(run, "tiles") == 0 {
		t.Errorf("kept tiles were computed again: %+v", run.Stages)
	}
	testenv.WriteNPY(t, s.Data.Path, values, 4)
	if summarize(t, s); resultBytes(t, s) != resultBytes(t, fresh) {
		t.Error("the result is not that of the new input")
	}
}

func TestMemoryThatCannotBeKeptIsRefused(t *testing.T) {
	t.Parallel()
	values, _ := testenv.Blobs(12, 9000, 2, 2)
	s := specOver(t, values, 2, nil, "summary={means: nystrom, landmarks: 8000}") // whose solve takes 256 MB
	for memory, want := range map[int64]string{1 << 20: "the least is", 128 << 20: "this audit needs"} {
		_, err := pipeline.Run(t.Context(), s, pipeline.Options{Resources: pipeline.Resources{Memory: memory}})
		if !pipeline.IsInvalid(err) || !strings.Contains(err.Error(), want) {
			t.Errorf("with %d bytes: got %v, want %q", memory, err, want)
		}
	}
}

func TestExplainingAnotherRowReusesTheSummary(t *testing.T) {
	t.Parallel()
	s, _ := banked(t, 300, 3, 2, "data.shard_rows=100", "summary={prototypes: 8, criticisms: 8}", "importance.explain=['1']")
	mustRun(t, s, pipeline.Options{KeepScratch: true})
	outcome := mustRun(t, with(t, s, "importance.explain=['250']"), pipeline.Options{})
	for _, stage := range outcome.Run.Stages {
		if stage.Name == "concepts" {
			break
		}
		if stage.Name != "health" && (stage.Units == 0 || stage.Reused != stage.Units) { // which has no tasks
			t.Errorf("done again: %+v", stage)
		}
	}
	if len(verdictsOn(outcome.Result, "local", "250")) != 3 {
		t.Errorf("the new row is not explained: %+v", outcome.Result.Importance)
	}
}

func TestTooManyConceptsForTheMemoryAreRefusedAtTheStart(t *testing.T) {
	t.Parallel()
	s, _ := banked(t, 20_000, 2000, 2, "importance.tests=[global]")
	opts := pipeline.Options{Resources: pipeline.Resources{Memory: 256 << 20}}
	opts.Progress = func(stage string, _, _ int64) { t.Fatalf("reached the stage %s", stage) }
	if _, err := pipeline.Run(t.Context(), s, opts); !pipeline.IsInvalid(err) || !strings.Contains(err.Error(), "lower importance.sample_rows") {
		t.Fatalf("got %v", err)
	}
	fewer, err := pipeline.Plan(t.Context(), with(t, s, "importance.sample_rows=2000"), pipeline.PlanOptions{})
	if err != nil || fewer.LeastMemory > opts.Memory {
		t.Errorf("the advice does not help: %+v, %v", fewer, err)
	}
}

// An earlier release left testdata/scratch-2.
func TestScratchOfAnOlderVersionDoesNotFailARerun(t *testing.T) {
	t.Parallel()
	s := everyStage(t)
	summarize(t, s)
	want, files := resultBytes(t, s), len(listFiles(t, s.Out))
	interrupt(t, s, "gamma", 0.5)
	scratch, _ := filepath.Glob(filepath.Join(s.WorkDir(), "*", "scratch"))
	if err := os.CopyFS(scratch[0], os.DirFS("testdata/scratch-2")); err != nil {
		t.Fatal(err)
	}
	if summarize(t, s); resultBytes(t, s) != want || len(listFiles(t, s.Out)) != files {
		t.Errorf("the result differs, or scratch is left: %v", listFiles(t, s.Out))
	}
}
