package spec_test

import (
	"errors"
	"testing"

	"github.com/embaudit/embaudit/internal/testenv"
	"github.com/embaudit/embaudit/pipeline/spec"
)

// checkFault fails unless err, or else that of Validate, is nil or a fault of the settings.
func checkFault(t *testing.T, s *spec.Spec, err error) {
	t.Helper()
	if err == nil {
		err = s.Validate()
	}
	if _, ok := errors.AsType[*spec.Error](err); err != nil && !ok {
		t.Errorf("got %v, want a *spec.Error", err)
	}
}

func FuzzLoad(f *testing.F) {
	f.Add(text)
	f.Add("data: &d {path: a, csv: {header: no}}\nout: *d\nsummary: false\n---\n")
	f.Add("importance: &i {explain: &e [*e], concepts: *i}\ngates: {must_not_matter: [&c {class: a, max_effect: 0.1}, *c]}")
	dir := f.TempDir()
	f.Fuzz(func(t *testing.T, text string) {
		defer testenv.LimitAllocation(t, len(text))()
		s, err := load(t, dir, text)
		checkFault(t, s, err)
	})
}

func FuzzSet(f *testing.F) {
	for _, set := range [][2]string{{"summary.gamma", "auto"}, {"summary", "{side: under}"}, {"data.vector", "*"}, {"importance.tests", "[local]"}, {"gates.must_matter", "[{class: a}]"}} {
		f.Add(set[0], set[1])
	}
	f.Fuzz(func(t *testing.T, key, value string) {
		defer testenv.LimitAllocation(t, len(key)+len(value))()
		s := spec.Default()
		s.Data.Path, s.Out = "a.npy", "out"
		checkFault(t, s, s.Set(key, value))
	})
}
