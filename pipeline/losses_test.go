package pipeline_test

import (
	"errors"
	"io/fs"
	"math"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/embaudit/embaudit/internal/testenv"
	"github.com/embaudit/embaudit/pipeline"
	"github.com/embaudit/embaudit/pipeline/spec"
)

func smallAudit(t *testing.T, seed uint64) *spec.Spec {
	values, _ := testenv.Blobs(seed, 600, 8, 3)
	return specOver(t, values, 8, nil, "data.shard_rows=100", "summary={prototypes: 6, criticisms: 2}")
}

func wantRefusal(t *testing.T, s *spec.Spec, opts pipeline.Options, phrase string) {
	t.Helper()
	if _, err := pipeline.Run(t.Context(), s, opts); !pipeline.IsInvalid(err) || !strings.Contains(err.Error(), phrase) {
		t.Errorf("got %v, want a refusal with %q", err, phrase)
	}
}

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func TestAnAuditDoesNotReplaceItsInput(t *testing.T) {
	t.Parallel()
	s := smallAudit(t, 1)
	folder := filepath.Join(s.Out, summarize(t, s).Audit)
	table := testenv.WriteFile(t, filepath.Join(s.Out, "prototypes.csv"), "embedding\n\"[1, 2]\"\n\"[3, 5]\"\n\"[0, 7]\"\n")
	labels := testenv.WriteFile(t, filepath.Join(s.Out, "importance.csv"), "label\n"+strings.Repeat("a\nb\n", 300))
	link := filepath.Join(t.TempDir(), "link.csv")
	check(t, os.Symlink(table, link))
	before := listFiles(t, s.Out)
	for _, setting := range []string{"data.path=" + table, "data.path=" + link, "data.path=" + folder + "/sample.arrow", "data.metadata=" + labels} {
		if wantRefusal(t, with(t, s, setting), pipeline.Options{}, "is an input"); !slices.Equal(listFiles(t, s.Out), before) {
			t.Fatalf("with %s, out has changed", setting)
		}
	}

	mustRun(t, s, pipeline.Options{KeepScratch: true})
	shards, _ := filepath.Glob(filepath.Join(s.WorkDir(), "*/scratch/*/v*/ingest/*/*.arrow"))
	wantRefusal(t, with(t, s, "data.path="+shards[0]), pipeline.Options{}, "lies in the scratch")
}

func TestAnotherProgramsFilesAreNotReplaced(t *testing.T) {
	t.Parallel()
	s := smallAudit(t, 1)
	long := `{"losses": [` + strings.Repeat("0.25, ", 10_000) + "0]}"
	for _, file := range [][2]string{
		{"result.json", `{"accuracy": 0.93}`}, {"result.json", `{"format": 1}`}, {"result.json", "accuracy: 0.93"}, {"result.json", long},
		{"run.json", `{"epochs": 3}`}, {"report.html", "<h1>Coverage</h1>"}, {"importance.csv", "feature,gain\n"},
	} {
		s.Out = t.TempDir()
		testenv.WriteFile(t, filepath.Join(s.Out, file[0]), file[1])
		before := listFiles(t, s.Out)
		if wantRefusal(t, s, pipeline.Options{}, file[0]+" was not written by embaudit"); !slices.Equal(listFiles(t, s.Out), before) {
			t.Errorf("with %.40q, out has changed", file)
		}
	}

	ours := with(t, s, "out="+t.TempDir())
	summarize(t, ours)
	if _, err := pipeline.Load(t.Context(), ours, pipeline.LoadOptions{CopyTo: s.Out}); !pipeline.IsInvalid(err) {
		t.Errorf("a copy over another program's file gave %v", err)
	}
	want, result := resultBytes(t, ours), filepath.Join(ours.Out, "result.json")
	for _, damaged := range []string{"", want[:5], want[:len(want)/2], strings.Repeat("\x00", 4096), "{}"} {
		testenv.WriteFile(t, result, damaged)
		if summarize(t, ours); resultBytes(t, ours) != want {
			t.Errorf("%.40q was not replaced", damaged)
		}
	}
	for _, foreign := range []string{`{"accuracy": 0.93}`, long} {
		testenv.WriteFile(t, result, foreign)
		wantRefusal(t, ours, pipeline.Options{}, "was not written by embaudit")
	}
}

func TestARefusalKeepsAnInterruptedRunsScratch(t *testing.T) {
	t.Parallel()
	s, _ := banked(t, 600, 3, 2, "data.shard_rows=100", "summary={prototypes: 6, criticisms: 2}", "importance.tests=[global]")
	values, _ := testenv.Blobs(2, 20_000, 2, 3)
	values[len(values)-1] = float32(math.NaN()) // beyond what is read before the run begins
	wrong := specOver(t, values, 2, nil, "out="+s.Out)
	typo := with(t, s, "importance.explain=[nobody]", "importance.tests=[local]")
	for _, keep := range []bool{false, true} {
		interrupt(t, s, "prototypes", 0.5)
		for range 2 {
			wantRefusal(t, typo, pipeline.Options{KeepScratch: keep}, "nobody")
			wantRefusal(t, wrong, pipeline.Options{KeepScratch: keep}, "row 19999")
			wantRefusal(t, specOver(t, values, 2, nil, "out="+s.Out), pipeline.Options{KeepScratch: keep}, "row 19999")
		}
		if run := mustRun(t, s, pipeline.Options{}).Run; reused(run, "ingest") != 600 || reused(run, "tiles") == 0 {
			t.Errorf("with KeepScratch %v, work was lost: %+v", keep, run.Stages)
		}
	}

	before := listFiles(t, s.Out)
	if wantRefusal(t, typo, pipeline.Options{}, "nobody"); !slices.Equal(listFiles(t, s.Out), before) {
		t.Errorf("a refusal with nothing to resume left %v", listFiles(t, s.Out))
	}
	wantRefusal(t, typo, pipeline.Options{KeepScratch: true}, "nobody")
	if run := mustRun(t, s, pipeline.Options{}).Run; reused(run, "ingest") != 600 {
		t.Errorf("a refusal under KeepScratch kept no shards: %+v", run.Stages)
	}
}

func countShards(dir string) (shards int) {
	_ = filepath.WalkDir(dir, func(path string, _ fs.DirEntry, _ error) error {
		if strings.HasSuffix(path, ".arrow") {
			shards++
		}
		return nil
	})
	return shards
}

func TestSupersededScratchGoes(t *testing.T) {
	t.Parallel()
	const shards = 6
	for _, c := range []struct {
		samePath bool
		stage    string
		most     int
	}{{true, "ingest", shards}, {false, "prototypes", shards}, {false, "ingest", 2 * shards}} {
		s := smallAudit(t, 0)
		for night := range uint64(4) {
			next := smallAudit(t, night+1).Data.Path
			if c.samePath {
				check(t, os.Rename(next, s.Data.Path))
			} else {
				s.Data.Path = next
			}
			if interrupt(t, s, c.stage, 0.9); countShards(s.WorkDir()) > c.most {
				t.Fatalf("%+v: %d shards after night %d", c, countShards(s.WorkDir()), night)
			}
		}
	}
}

func TestAnInputReplacedWithItsTimeAndSizeIsReadAgain(t *testing.T) {
	t.Parallel()
	values, _ := testenv.Blobs(1, 600, 8, 3)
	s := specOver(t, values, 8, nil, "data.shard_rows=100")
	old, err := os.Stat(s.Data.Path)
	check(t, err)
	interrupt(t, s, "prototypes", 0.5)

	for i := 500 * 8; i < len(values); i++ { // the first rows stay, and so does the centre
		values[i] += 50
	}
	testenv.WriteNPY(t, s.Data.Path, values, 8)
	check(t, os.Chtimes(s.Data.Path, old.ModTime(), old.ModTime()))
	fresh := specOver(t, values, 8, nil, "data.shard_rows=100")
	summarize(t, fresh)
	if summarize(t, s); resultBytes(t, s) != resultBytes(t, fresh) {
		t.Error("the result is not that of the new input")
	}
}

func TestAFailedPublishLeavesTheEarlierAudit(t *testing.T) {
	t.Parallel()
	for _, blocked := range []string{"report.html", "result.json"} {
		s := with(t, smallAudit(t, 1), "work="+t.TempDir())
		summarize(t, s)
		path := filepath.Join(s.Out, blocked)
		check(t, errors.Join(os.Remove(path), os.Mkdir(path, 0o700))) // which no file can replace
		before := listFiles(t, s.Out)
		if blocked == "result.json" { // nothing names the audit folders now
			before = slices.DeleteFunc(before, func(file string) bool { return strings.HasPrefix(file, "audit/") })
		}
		_, err := pipeline.Run(t.Context(), with(t, s, "summary.prototypes=3"), pipeline.Options{})
		if after := listFiles(t, s.Out); err == nil || !slices.Equal(after, before) {
			t.Errorf("with %s blocked: %v, and out has\n%v\nwant\n%v", blocked, err, after, before)
		}
	}
}
