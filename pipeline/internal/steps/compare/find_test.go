package compare_test

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/embaudit/embaudit/internal/testenv"
	"github.com/embaudit/embaudit/pipeline/internal/steps/compare"
	"github.com/embaudit/embaudit/pipeline/result"
	"github.com/embaudit/embaudit/pipeline/spec"
)

func TestDateAnywhereInOut(t *testing.T) {
	for _, out := range []string{"{date}", "a/{date}/", "./{date}/a/{date}", "day={date}_v2/pets", "{date}_{date}"} {
		t.Chdir(t.TempDir())
		on := func(date string) string { return strings.ReplaceAll(out, "{date}", date) }
		for _, date := range []string{"2025-12-30", "2025-12-31", "2025-13-01", "2025-12-31.old", "2026-01-01", "2026-01-02"} {
			leave(t, on(date), 'P')
		}
		b, err := compare.Find(t.Context(), &spec.Spec{Out: out, Baseline: "previous"}, "2026-01-01")
		must(t, err)
		if want, _ := filepath.Abs(on("2025-12-31")); b.Location() != want {
			t.Errorf("%s: got %q, want %q", out, b.Location(), want)
		}
	}
}

// leave makes the folder of one night, as the letter says it ended.
func leave(t *testing.T, dir string, how rune) {
	t.Helper()
	a := blobs(1, 0)
	a.Result.Changes = &result.Changes{Baseline: "found"}
	a.Result.Gates = []result.Gate{{Passed: how != 'F' && how != 'f'}}
	if how == 'f' {
		a.Result.Changes.Baseline = "first"
	}
	save(t, dir, a)
	switch how {
	case 'U':
		must(t, os.Remove(filepath.Join(dir, "result.json")))
	case 'D':
		testenv.WriteFile(t, filepath.Join(dir, a.Result.Audit, "sample.arrow"), "cut")
	case 'N':
		testenv.WriteFile(t, filepath.Join(dir, "result.json"), `{"format": 99}`)
	}
}

func TestFindBesideOut(t *testing.T) {
	// A letter for each night from the 1st: Passed, Failed, failed as the first,
	// Unfinished, Damaged, from a Newer version. Tonight is the 5th.
	for _, c := range []struct{ nights, previous, lastPassed string }{
		{"", "first", "first"},
		{"UU", "first", "first"},
		{"PP", "found 02", "found 02"},
		{"PFFU", "found 03", "found 01"},
		{"PPPFPP", "found 04", "found 03"},
		{"UUUUP", "first", "first"},
		{"PDN", "found 01 baseline_damaged", "found 01 baseline_damaged"},
		{"D", "unavailable baseline_damaged baseline_unavailable", "unavailable baseline_damaged baseline_unavailable"},
		{"ff", "found 02", "first baseline_none_passed"},
		{"FF", "found 02", "unavailable baseline_unavailable"},
	} {
		dir := t.TempDir()
		for i, how := range c.nights {
			leave(t, fmt.Sprintf("%s/2026-03-%02d", dir, i+1), how)
		}
		for baseline, want := range map[string]string{"previous": c.previous, "last_passed": c.lastPassed} {
			s := spec.Default()
			s.Out, s.Baseline = dir+"/{date}", baseline
			b, err := compare.Find(t.Context(), s, "2026-03-05")
			must(t, err)
			a := blobs(1, 0)
			addChanges(t, b, a, compare.Drifted{})
			got := a.Result.Changes.Baseline + " " + strings.TrimPrefix(b.Location(), dir+"/2026-03-") + " " + codes(a)
			if got = strings.Join(strings.Fields(got), " "); got != want {
				t.Errorf("%s after %q: got %q, want %q", baseline, c.nights, got, want)
			}
		}
	}
}

func TestFailedReadIsNotAFirstNight(t *testing.T) {
	dir := t.TempDir()
	must(t, os.Mkdir(dir+"/2026-03-01", 0o700))
	must(t, os.Symlink("result.json", dir+"/2026-03-01/result.json")) // opening it fails
	if _, err := compare.Find(t.Context(), &spec.Spec{Out: dir + "/{date}", Baseline: "previous"}, "2026-03-05"); err == nil {
		t.Error("no error")
	}
}

func TestNamedBaseline(t *testing.T) {
	dir := t.TempDir()
	t.Chdir(dir)
	leave(t, "2026-03-05", 'F')
	leave(t, "damaged", 'D')
	find := func(baseline string) (*compare.Baseline, error) {
		return compare.Find(t.Context(), &spec.Spec{Out: "out", Baseline: baseline}, "2026-03-05")
	}
	for _, baseline := range []string{"missing", "damaged", "2026-03-05/result.json"} {
		_, err := find(baseline)
		if e, ok := errors.AsType[*spec.Error](err); !ok || e.Key != "baseline" || !strings.Contains(e.Message, baseline) {
			t.Errorf("%s: %v", baseline, err)
		}
	}
	if b, err := find("{date}"); err != nil || b.Location() != "2026-03-05" {
		t.Errorf("{date}: %q, %v", b.Location(), err)
	}

	for _, want := range []string{"first", "found"} {
		b, err := find(dir + "/out/")
		must(t, err)
		a := blobs(1, 0)
		addChanges(t, b, a, compare.Drifted{})
		if a.Result.Changes.Baseline != want || codes(a) != "baseline_replaced" {
			t.Errorf("out as its own baseline: %+v with warnings %q, want %s", a.Result.Changes, codes(a), want)
		}
		save(t, "out", a)
	}
}

func TestNoBaseline(t *testing.T) {
	b, err := compare.Find(t.Context(), spec.Default(), "2026-03-05")
	must(t, err)
	a := blobs(1, 0)
	addChanges(t, b, a, compare.Drifted{})
	if _, ok := b.Gamma(a.Result.Data); ok || b.Location() != "" || a.Result.Changes != nil {
		t.Errorf("got %+v", a.Result)
	}
}
