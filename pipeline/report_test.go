package pipeline_test

import (
	"bytes"
	"errors"
	"os"
	"path/filepath"
	"testing"

	"github.com/embaudit/embaudit/internal/testenv"
	"github.com/embaudit/embaudit/pipeline"
	"github.com/embaudit/embaudit/pipeline/spec"
)

func TestReportRebuildsTheLatestAudit(t *testing.T) {
	dir := t.TempDir()
	values, _ := testenv.Blobs(1, 200, 4, 3)
	s := spec.Default()
	s.Data.Path = testenv.WriteNPY(t, filepath.Join(dir, "rows.npy"), values, 4)
	for _, date := range []string{"2026-01-01", "2026-01-02"} {
		s.Out = filepath.Join(dir, date)
		if _, err := pipeline.Run(t.Context(), s, pipeline.Options{}); err != nil {
			t.Fatal(err)
		}
	}
	page := filepath.Join(s.Out, "report.html")
	want, err := os.ReadFile(page)
	unfinished := filepath.Join(dir, "2026-01-03")
	if err := errors.Join(err, os.Remove(page), os.Remove(s.Data.Path), os.Mkdir(unfinished, 0o700)); err != nil {
		t.Fatal(err)
	}

	dated := &spec.Spec{Out: filepath.Join(dir, "{date}")}
	if location, err := pipeline.Report(t.Context(), dated); err != nil || location != page {
		t.Fatalf("got %q, %v; want %q", location, err, page)
	}
	if got, err := os.ReadFile(page); err != nil || !bytes.Equal(got, want) {
		t.Errorf("the rebuilt report differs from the run's (error: %v)", err)
	}

	// A damaged audit is an error, not a reason to show an older one.
	if err := os.RemoveAll(filepath.Join(s.Out, "audit")); err != nil {
		t.Fatal(err)
	}
	for _, s := range []*spec.Spec{dated, {Out: unfinished}, {}} {
		if _, err := pipeline.Report(t.Context(), s); !pipeline.IsInvalid(err) {
			t.Errorf("out %q: got %v, want an invalid input", s.Out, err)
		}
	}
}
