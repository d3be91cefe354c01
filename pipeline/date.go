package pipeline

import (
	"cmp"
	"context"
	"slices"
	"strings"
	"time"

	"github.com/embaudit/embaudit/pipeline/internal/outputs/lock"
	"github.com/embaudit/embaudit/pipeline/spec"
)

func fillDate(location, date string) string { return strings.ReplaceAll(location, "{date}", date) }

func isDated(location string) bool { return strings.Contains(location, "{date}") }

// runOut returns what the run's record knows it by. A run that is given its date
// has a record and scratch of its own, so backfills can run side by side, and
// beside the nightly audit.
func runOut(s *spec.Spec) string {
	if s.Date == "" {
		return s.Out
	}
	return fillDate(s.Out, s.Date)
}

// requireOut is runOut for the commands that use no other setting.
func requireOut(s *spec.Spec) (string, error) {
	if s.Out == "" {
		return "", invalid("name the run by its spec or with --out")
	}
	return runOut(s), checkDate(s)
}

func checkDate(s *spec.Spec) error {
	if s.Date == "" {
		return nil
	}
	if _, err := time.Parse(time.DateOnly, s.Date); err != nil {
		return invalid("--date takes a date as YYYY-MM-DD, not %q", s.Date)
	}
	if !hasDatedInput(s) && !isDated(s.Out) && !isDated(s.Baseline) {
		return invalid("--date would change nothing, since data.path, data.metadata, out and baseline have no {date}")
	}
	return nil
}

func hasDatedInput(s *spec.Spec) bool {
	return slices.ContainsFunc([]string{s.Data.Path, s.Data.Metadata, s.Data.PreviewRoot}, isDated)
}

// inputDate returns the date that a run which starts now must know before it
// opens its input, or "" if it needs none so soon.
func inputDate(ctx context.Context, s *spec.Spec, now time.Time) (string, error) {
	if s.Date != "" || !hasDatedInput(s) {
		return s.Date, nil
	}
	return lock.Date(ctx, s.Out, s.WorkDir(), now)
}

// withInputOf returns a copy of s that reads the input of that date, or else today's.
func withInputOf(s *spec.Spec, date string) *spec.Spec {
	dated, date := *s, cmp.Or(date, time.Now().UTC().Format(time.DateOnly))
	for _, path := range []*string{&dated.Data.Path, &dated.Data.Metadata, &dated.Data.PreviewRoot} {
		*path = fillDate(*path, date)
	}
	return &dated
}
