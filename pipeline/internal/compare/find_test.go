package compare_test

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/embaudit/embaudit/internal/testenv"
	"github.com/embaudit/embaudit/pipeline/internal/compare"
	"github.com/embaudit/embaudit/pipeline/result"
	"github.com/embaudit/embaudit/pipeline/spec"
)

func TestDated(t *testing.T) {
	dir := t.TempDir()
	t.Chdir(dir)
	for _, name := range []string{
		"2026-01-09", "2026-01-10", "2026-13-01", "2026-01-11.old", "notes", ".work",
		"day=2026-01-07", "day=2026-01-08_v2", "2026-01-05_2026-01-05", "2026-01-05_2026-01-06",
	} {
		must(t, os.Mkdir(name, 0o700))
	}
	for out, want := range map[string][]string{
		"{date}":             {"2026-01-10", "2026-01-09"},
		dir + "/{date}/":     {dir + "/2026-01-10/", dir + "/2026-01-09/"},
		"./{date}/a/{date}":  {"./2026-01-10/a/2026-01-10", "./2026-01-09/a/2026-01-09"},
		"day={date}/pets":    {"day=2026-01-07/pets"},
		"day={date}_v2":      {"day=2026-01-08_v2"},
		"{date}_{date}":      {"2026-01-05_2026-01-05"},
		"nothing/yet/{date}": nil,
		"notes":              nil,
	} {
		nights, err := compare.Dated(t.Context(), out)
		must(t, err)
		var got []string
		for _, n := range nights {
			got = append(got, n.Location)
		}
		if !slices.Equal(got, want) {
			t.Errorf("%s: got %q, want %q", out, got, want)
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
			must(t, b.Compare(t.Context(), s, a))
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
		must(t, b.Compare(t.Context(), spec.Default(), a))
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
	must(t, b.Compare(t.Context(), spec.Default(), a))
	if _, ok := b.Gamma(a.Result.Data); ok || b.Location() != "" || a.Result.Changes != nil || compare.Shown(a) != nil {
		t.Errorf("got %+v", a.Result)
	}
}
