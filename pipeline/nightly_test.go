package pipeline_test

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/embaudit/embaudit/internal/testenv"
	"github.com/embaudit/embaudit/internal/testserver"
	"github.com/embaudit/embaudit/pipeline"
	"github.com/embaudit/embaudit/pipeline/internal/outputs/audit"
	"github.com/embaudit/embaudit/pipeline/result"
	"github.com/embaudit/embaudit/pipeline/spec"
	"github.com/embaudit/embaudit/storage"
	"github.com/embaudit/embaudit/storage/shard"
)

// A schedule audits the same files night after night.
type schedule struct {
	*testing.T
	dir    string
	spec   *spec.Spec
	nights int
}

func newSchedule(t *testing.T, settings ...string) *schedule {
	s := &schedule{T: t, dir: t.TempDir(), spec: spec.Default()}
	s.spec.Data.Path, s.spec.Data.Metadata = s.dir+"/vectors.npy", s.dir+"/rows.csv"
	s.spec.Out, s.spec.Baseline = s.dir+"/audits/{date}", spec.Previous
	s.set(settings...)
	return s
}

func (s *schedule) must(err error) {
	s.Helper()
	if err != nil {
		s.Fatal(err)
	}
}

func (s *schedule) set(settings ...string) {
	for _, setting := range settings {
		key, value, _ := strings.Cut(setting, "=")
		s.must(s.spec.Set(key, value))
	}
}

// feed replaces the input with the given rows of from.
func (s *schedule) feed(from *shard.Rows, rows []int) {
	vectors := make([]float32, 0, len(rows)*from.Dims)
	var csv strings.Builder
	csv.WriteString("id,label,preview\n")
	for _, i := range rows {
		vectors = append(vectors, from.Vector(i)...)
		fmt.Fprintf(&csv, "%[1]s,%[2]s,picture of %[1]s\n", from.ID(i), from.Label(i))
	}
	testenv.WriteNPY(s, s.spec.Data.Path, vectors, from.Dims)
	testenv.WriteFile(s, s.spec.Data.Metadata, csv.String())
}

// night runs the audit, and then moves it into the past.
func (s *schedule) night() *audit.Audit {
	s.Helper()
	outcome, err := pipeline.Run(s.Context(), s.spec, pipeline.Options{})
	s.must(err)
	s.nights++
	past := fmt.Sprintf("%s/audits/2020-01-%02d", s.dir, s.nights)
	s.must(os.Rename(outcome.Run.Out, past))
	store, err := storage.New(past)
	s.must(err)
	a, err := audit.Load(s.Context(), store)
	s.must(err)
	return a
}

// expect runs a night and checks its gates' statuses.
func (s *schedule) expect(why, want string) *audit.Audit {
	s.Helper()
	a := s.night()
	var got []string
	for _, g := range a.Result.Gates {
		got = append(got, g.Status)
	}
	if strings.Join(got, " ") != want {
		s.Errorf("%s: the gates are %+v, want %s", why, a.Result.Gates, want)
	}
	return a
}

// threeKinds returns rows around three points, and which rows have each label.
func threeKinds(dims int) (all *shard.Rows, a, b, c []int) {
	vectors, kinds := testenv.Blobs(1, 900, dims, 3)
	all = &shard.Rows{Vectors: vectors, Dims: dims}
	var byKind [3][]int
	for i, kind := range kinds {
		all.Numbers, all.IDs, all.Labels = append(all.Numbers, int64(i)), append(all.IDs, fmt.Sprint("r", i)), append(all.Labels, "abc"[kind:kind+1])
		byKind[kind] = append(byKind[kind], i)
	}
	return all, byKind[0], byKind[1], byKind[2]
}

func TestASeriesOfNights(t *testing.T) {
	all, a, b, c := threeKinds(16)
	s := newSchedule(t, "baseline=last_passed", "summary.prototypes=10", "gates={fail_on_drift: true, max_drift_mmd2: 0.02}")
	s.feed(all, slices.Concat(a[:120], b[:120]))
	first := s.expect("the first night", "waived waived").Result
	if d := s.expect("the same file", "passed passed").Result.Drift; d.EValue != 1 || d.MMD2 != 0 {
		t.Errorf("the same file: %+v", d)
	}

	s.feed(all, slices.Concat(a[120:240], b[120:240]))
	r := s.expect("other rows of the same kinds", "passed passed").Result
	if p := r.Changes.Prototypes; r.Summary.Gamma != first.Summary.Gamma || p.Matched != 10 || len(p.Gone) > 0 {
		t.Errorf("other rows: gamma %v after %v, prototypes %+v", r.Summary.Gamma, first.Summary.Gamma, p)
	}

	s.feed(all, slices.Concat(a[:120], c[:120]))
	replaced := s.expect("c replaces b", "failed failed").Result
	for label, side := range map[string]struct {
		all     []result.Prototype
		changed []result.UnmatchedPrototype
	}{"c": {replaced.Summary.Prototypes, replaced.Changes.Prototypes.New}, "b": {r.Summary.Prototypes, replaced.Changes.Prototypes.Gone}} {
		want := slices.DeleteFunc(side.all, func(p result.Prototype) bool { return p.Label != label })
		if len(want) == 0 || !slices.EqualFunc(side.changed, want, func(c result.UnmatchedPrototype, p result.Prototype) bool { return c.ID == p.ID }) {
			t.Errorf("c replaces b: got %+v, want %+v", side.changed, want)
		}
	}
	s.expect("it stays so", "failed failed")

	gates := s.spec.Gates
	s.set("gates=")
	s.expect("the change is accepted", "")
	s.spec.Gates = gates
	s.expect("the night after", "passed passed")
}

func TestNightsOnS3(t *testing.T) {
	testserver.Setenv(t, testserver.StartMinIO(t, testserver.Options{}).Env()...)
	all, a, b, _ := threeKinds(16)
	s := newSchedule(t, "summary.prototypes=4")
	const out = "s3://" + testserver.Bucket + "/day={date}/pets"
	for i, date := range []string{"2020-01-01", "2020-01-02"} {
		s.feed(all, [][]int{a, b}[i])
		s.spec.Out, s.spec.Baseline = strings.Replace(out, "{date}", date, 1), ""
		_, err := pipeline.Run(t.Context(), s.spec, pipeline.Options{})
		s.must(err)
	}
	s.spec.Out, s.spec.Baseline = out, spec.LastPassed
	outcome, err := pipeline.Run(t.Context(), s.spec, pipeline.Options{})
	s.must(err)
	if d := outcome.Result.Drift; !strings.HasSuffix(outcome.Run.Baseline, "/day=2020-01-02/pets") || d == nil || d.Detected {
		t.Errorf("against %q: %+v", outcome.Run.Baseline, d)
	}
}

func TestPreviewsOfRowsThatWent(t *testing.T) {
	for _, normalize := range []string{"false", "true"} {
		all, a, b, c := threeKinds(16)
		s := newSchedule(t, "summary={prototypes: 6, criticisms: 0}", "data.normalize="+normalize)
		s.feed(all, slices.Concat(b[:200], a[:30]))
		s.night()
		check := func(rows []result.DriftRow, previews map[int64]audit.Preview, label string) {
			t.Helper()
			if len(rows) == 0 || rows[0].Label != label {
				t.Errorf("got %+v, want rows of %s", rows, label)
			}
			for _, row := range rows {
				if previews[row.Row].Text != "picture of "+row.ID {
					t.Errorf("%+v has the preview %q", row, previews[row.Row].Text)
				}
			}
		}

		// The input keeps its first rows, so it still has previews of some that went.
		s.feed(all, slices.Concat(b[:60], a[:250]))
		appended := s.night()
		check(appended.Result.Drift.Came, appended.Previews, "a")
		check(slices.DeleteFunc(appended.Result.Drift.Went, func(row result.DriftRow) bool { return row.Row >= 60 }), appended.BaselinePreviews, "b")
		s.night() // without drift, it stores the previews of its prototypes alone

		// The same row numbers now hold other rows, whose previews must not be shown as the baseline's.
		s.feed(all, slices.Concat(c[:250], b[:60]))
		rewritten := s.night()
		check(rewritten.StandIns, rewritten.BaselinePreviews, "a")
		check(slices.DeleteFunc(slices.Concat(rewritten.StandIns, rewritten.Result.Drift.Went), func(row result.DriftRow) bool {
			return rewritten.BaselinePreviews[row.Row].Text == ""
		}), rewritten.BaselinePreviews, "a")
	}
}

func TestARerunAfterMidnightResumes(t *testing.T) {
	all, a, b, _ := threeKinds(16)
	s := newSchedule(t, "gates.fail_on_drift=true")
	s.feed(all, slices.Concat(a, b))
	s.night()

	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	_, err := pipeline.Run(ctx, s.spec, pipeline.Options{Progress: func(stage string, _, _ int64) {
		if stage == "prototypes" {
			cancel()
		}
	}})
	if !errors.Is(err, context.Canceled) {
		t.Fatalf("the interrupted run: %v", err)
	}
	// Midnight passes: the date in the run's record is no longer today's.
	const yesterday = "2020-01-02"
	records, _ := filepath.Glob(s.spec.WorkDir() + "/*/record.json")
	if len(records) != 1 {
		t.Fatalf("found the records %q", records)
	}
	text, err := os.ReadFile(records[0])
	s.must(err)
	testenv.WriteFile(t, records[0], regexp.MustCompile(`"date": ?"[0-9-]+"`).ReplaceAllString(string(text), `"date": "`+yesterday+`"`))

	outcome, err := pipeline.Run(t.Context(), s.spec, pipeline.Options{})
	s.must(err)
	run := outcome.Run
	if filepath.Base(run.Out) != yesterday || filepath.Base(run.Baseline) != "2020-01-01" || !outcome.Result.Passed() {
		t.Errorf("wrote %s against %s, with gates %+v", run.Out, run.Baseline, outcome.Result.Gates)
	}
	if ingest := run.Stages[0]; !run.Resumed || ingest.Reused != outcome.Result.Data.Rows {
		t.Errorf("resumed: %v, with %+v", run.Resumed, ingest)
	}
}
