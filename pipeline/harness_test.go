package pipeline_test

import (
	"fmt"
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

// specOver saves the values, and returns a spec for them with the given KEY=VALUE settings.
func specOver[T float32 | float64](t testing.TB, values []T, dims int, labels []string, settings ...string) *spec.Spec {
	t.Helper()
	dir := t.TempDir()
	s := spec.Default()
	s.Data.Path, s.Out = testenv.WriteNPY(t, filepath.Join(dir, "x.npy"), values, dims), filepath.Join(dir, "out")
	if labels != nil {
		s.Data.Metadata = testenv.WriteFile(t, filepath.Join(dir, "x.csv"), "label\n"+strings.Join(labels, "\n")+"\n")
	}
	return with(t, s, settings...)
}

// with returns a copy of the spec with the given KEY=VALUE settings.
func with(t testing.TB, s *spec.Spec, settings ...string) *spec.Spec {
	t.Helper()
	changed := *s
	for _, setting := range settings {
		key, value, _ := strings.Cut(setting, "=")
		if err := changed.Set(key, value); err != nil {
			t.Fatal(err)
		}
	}
	return &changed
}

func mustRun(t testing.TB, s *spec.Spec, opts pipeline.Options) *pipeline.Outcome {
	t.Helper()
	outcome, err := pipeline.Run(t.Context(), s, opts)
	if err != nil {
		t.Fatal(err)
	}
	return outcome
}

func summarize(t testing.TB, s *spec.Spec) *result.Result {
	t.Helper()
	return mustRun(t, s, pipeline.Options{}).Result
}

func resultBytes(t testing.TB, s *spec.Spec) string {
	t.Helper()
	data, err := os.ReadFile(filepath.Join(s.Out, "result.json"))
	if err != nil {
		t.Fatal(err)
	}
	return string(data)
}

func picksOf(s *result.Summary) (prototypes, criticisms []int) {
	for _, p := range s.Prototypes {
		prototypes = append(prototypes, int(p.Row))
	}
	for _, c := range s.Criticisms {
		criticisms = append(criticisms, int(c.Row))
	}
	return prototypes, criticisms
}

// warningOf returns the message of the warning with that code, or "".
func warningOf(r *result.Result, code string) string {
	if i := slices.IndexFunc(r.Warnings, func(w result.Warning) bool { return w.Code == code }); i >= 0 {
		return r.Warnings[i].Message
	}
	return ""
}

func labelledBlobs(seed uint64, rows, dims, blobs int) ([]float32, []string) {
	values, blob := testenv.Blobs(seed, rows, dims, blobs)
	labels := make([]string, rows)
	for i, b := range blob {
		labels[i] = fmt.Sprint("blob ", b)
	}
	return values, labels
}
