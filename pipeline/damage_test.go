package pipeline_test

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/embaudit/embaudit/internal/testenv"
	"github.com/embaudit/embaudit/pipeline"
	"github.com/embaudit/embaudit/pipeline/result"
	"github.com/embaudit/embaudit/pipeline/spec"
)

func flip(path string) error {
	data, err := os.ReadFile(path)
	data[len(data)*2/3] ^= 0x10
	return errors.Join(err, os.WriteFile(path, data, 0o600))
}

// scratchFiles returns the paths of the run's scratch that match a pattern from their kind on.
func scratchFiles(t *testing.T, s *spec.Spec, pattern string) (paths []string) {
	t.Helper()
	matches := regexp.MustCompile(`/v\d+/` + pattern + `$`)
	_ = filepath.WalkDir(s.WorkDir(), func(path string, entry fs.DirEntry, err error) error {
		if err == nil && !entry.IsDir() && matches.MatchString(path) {
			paths = append(paths, path)
		}
		return nil
	})
	if len(paths) == 0 {
		t.Fatalf("no scratch matches %s", pattern)
	}
	return paths
}

// redone counts the units of a stage that were not reused, over all passes.
func redone(run *result.Run, stage string) (units int64) {
	for _, s := range run.Stages {
		if s.Name == stage {
			units += s.Units - s.Reused
		}
	}
	return units
}

func TestDamagedScratchIsBuiltAgain(t *testing.T) {
	t.Parallel()
	s := everyStage(t)
	summarize(t, s)
	want := resultBytes(t, s)
	for pattern, damage := range map[string]func(string) error{
		`group/.*\.arrow`: flip, `ingest/.*\.arrow`: os.Remove, `ingest/\w+`: flip, `means/.*mu/.*`: flip, `means/\w+`: flip, `picks/\w+`: flip,
		`fit/\w+`: func(path string) error { return os.Truncate(path, 3) },
	} {
		interrupt(t, s, "prototypes", 0.5)
		if err := damage(scratchFiles(t, s, pattern)[0]); err != nil {
			t.Fatal(err)
		}
		run := mustRun(t, s, pipeline.Options{}).Run
		if resultBytes(t, s) != want {
			t.Errorf("damage in %s changed the result", pattern)
		}
		if rows, tiles := redone(run, "ingest"), redone(run, "tiles"); rows > 100 || tiles > 0 {
			t.Errorf("damage in %s had %d rows read and %d tiles computed again; a shard has 100", pattern, rows, tiles)
		}
	}
}

func TestManyLostShardsAreBuiltAgain(t *testing.T) {
	t.Parallel()
	values, _ := testenv.Blobs(3, 2000, 4, 3)
	s := specOver(t, values, 4, nil, "data.shard_rows=100", "summary.prototypes=5")
	summarize(t, s)
	want := resultBytes(t, s)
	interrupt(t, s, "prototypes", 0.5)
	for _, path := range scratchFiles(t, s, `ingest/.*\.arrow`) {
		if err := os.Remove(path); err != nil {
			t.Fatal(err)
		}
	}
	if run := mustRun(t, s, pipeline.Options{}).Run; resultBytes(t, s) != want || redone(run, "tiles") > 0 {
		t.Errorf("the result differs, or the tiles were computed again: %+v", run.Stages)
	}
}

// A task that stores something beside its output must be found from that thing's key.
// This removes one of each sort, with the outputs of all later stages so that it is missed.
func TestEverySortOfScratchCanBeRepaired(t *testing.T) {
	t.Parallel()
	testenv.Slow(t)
	s, _ := banked(t, 600, 3, 2, "data.shard_rows=100", "summary={prototypes: 8, criticisms: 4}", "importance.tests=[global]")
	for _, s := range []*spec.Spec{s, everyStage(t)} {
		mustRun(t, s, pipeline.Options{KeepScratch: true})
		want, seen := resultBytes(t, s), map[string]bool{}
		for _, path := range scratchFiles(t, s, `.*`) {
			sort := regexp.MustCompile(`^.*/v\d+/|[0-9a-f]{12,}|\d+`).ReplaceAllString(path, "")
			if seen[sort] {
				continue
			}
			seen[sort] = true
			written := func(path string) int64 {
				info, err := os.Stat(path)
				if err != nil {
					return 0
				}
				return info.ModTime().UnixNano()
			}
			kind, _, _ := strings.Cut(sort, "/")
			at := written(path)
			doomed := slices.DeleteFunc(scratchFiles(t, s, `\w+/\w+`), func(other string) bool {
				return written(other) <= at || filepath.Base(filepath.Dir(other)) == kind || kind == "narrow" && strings.Contains(other, "/columns/")
			})
			for _, path := range append(doomed, path) {
				_ = os.Remove(path)
			}
			if _, err := pipeline.Run(t.Context(), s, pipeline.Options{KeepScratch: true}); err != nil || resultBytes(t, s) != want {
				t.Errorf("without %s: %v, or another result", sort, err)
			}
		}
	}
}
