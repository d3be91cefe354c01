package pipeline_test

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/embaudit/embaudit/internal/testenv"
	"github.com/embaudit/embaudit/pipeline"
	"github.com/embaudit/embaudit/pipeline/result"
)

// newDatedSchedule has an input for each date, of so many rows.
func newDatedSchedule(t *testing.T, rows map[string]int) *schedule {
	all, a, _, _ := threeKinds(4)
	s := newSchedule(t, "summary={prototypes: 3, criticisms: 0}")
	for date, n := range rows {
		s.spec.Data.Path, s.spec.Data.Metadata = s.dir+"/"+date+".npy", s.dir+"/"+date+".csv"
		s.feed(all, a[:n])
	}
	s.spec.Data.Path, s.spec.Data.Metadata = s.dir+"/{date}.npy", s.dir+"/{date}.csv"
	return s
}

func (s *schedule) runOn(date string) (*result.Result, *result.Run) {
	s.Helper()
	s.spec.Date = date
	outcome, err := pipeline.Run(s.Context(), s.spec, pipeline.Options{})
	s.must(err)
	return outcome.Result, outcome.Run
}

func (s *schedule) interruptOn(date string) {
	s.Helper()
	ctx, cancel := context.WithCancel(s.Context())
	defer cancel()
	s.spec.Date = date
	if _, err := pipeline.Run(ctx, s.spec, pipeline.Options{Progress: func(stage string, _, _ int64) {
		if stage == "prototypes" {
			cancel()
		}
	}}); !errors.Is(err, context.Canceled) {
		s.Fatalf("the interrupted run: %v", err)
	}
}

func TestABackfillMeetsTheNightBeforeIt(t *testing.T) {
	t.Parallel()
	s := newDatedSchedule(t, map[string]int{"2020-01-01": 61, "2020-01-02": 62, "2020-01-03": 63})
	s.runOn("2020-01-01")
	s.runOn("2020-01-03")
	r, run := s.runOn("2020-01-02")
	if r.Data.Rows != 62 || r.Changes.BaselineData.Rows != 61 || filepath.Base(run.Out) != "2020-01-02" || run.Date != "2020-01-02" {
		t.Errorf("%d rows against %d went to %s, as of %s", r.Data.Rows, r.Changes.BaselineData.Rows, run.Out, run.Date)
	}
	// The next night reads previews from the input that run.json names.
	if !strings.Contains(string(run.Spec), "2020-01-02.npy") {
		t.Errorf("the stored spec is %s", run.Spec)
	}
	status, err := pipeline.Status(t.Context(), s.spec)
	s.must(err)
	page, err := pipeline.Report(t.Context(), s.spec)
	s.must(err)
	estimate, err := pipeline.Plan(t.Context(), s.spec, pipeline.PlanOptions{})
	s.must(err)
	if status.Out != run.Out || filepath.Dir(page) != run.Out || estimate.Rows != 62 {
		t.Errorf("the status is of %s, the report is %s, and the plan has %d rows", status.Out, page, estimate.Rows)
	}
}

func TestADatedInputFollowsTheRun(t *testing.T) {
	t.Parallel()
	day := func(offset int) string { return time.Now().UTC().AddDate(0, 0, offset).Format(time.DateOnly) }
	s := newDatedSchedule(t, map[string]int{"2020-01-01": 61, "2020-01-02": 62, day(0): 70, day(1): 70})
	s.interruptOn("")
	// Midnight passes: the date in the run's record is no longer today's.
	records, _ := filepath.Glob(s.spec.WorkDir() + "/*/record.json")
	text, err := os.ReadFile(records[0])
	s.must(err)
	testenv.WriteFile(t, records[0], regexp.MustCompile(`"date": ?"[0-9-]+"`).ReplaceAllString(string(text), `"date": "2020-01-02"`))

	s.interruptOn("2020-01-01")
	if r, run := s.runOn("2020-01-01"); r.Data.Rows != 61 || run.Stages[0].Reused != 61 {
		t.Errorf("the backfill has %d rows, and began with %+v", r.Data.Rows, run.Stages[0])
	}
	if r, run := s.runOn(""); r.Data.Rows != 62 || run.Date != "2020-01-02" || !run.Resumed {
		t.Errorf("the rerun has %d rows: %+v", r.Data.Rows, run)
	}
	if r, run := s.runOn(""); r.Data.Rows != 70 || run.Date < day(-1) {
		t.Errorf("the next run has %d rows: %+v", r.Data.Rows, run)
	}
}

func TestBadDates(t *testing.T) {
	t.Parallel()
	s := newDatedSchedule(t, nil)
	refused := func(date, want string) {
		t.Helper()
		s.spec.Date = date
		if _, err := pipeline.Run(t.Context(), s.spec, pipeline.Options{}); !pipeline.IsInvalid(err) || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %s", date, err, want)
		}
	}
	for _, date := range []string{"2020-1-2", "2020-02-30", "yesterday", "../2020-01-01"} {
		refused(date, "YYYY-MM-DD")
	}
	refused("2020-01-05", "2020-01-05.npy")
	s.set("data={path: x.npy, metadata: null}", "out="+s.dir, "baseline=")
	refused("2020-01-05", "no {date}")
}
