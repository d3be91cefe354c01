package pipeline_test

import (
	"encoding/json"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/parquet-go/parquet-go"

	"github.com/embaudit/embaudit/internal/testenv"
	"github.com/embaudit/embaudit/pipeline"
	"github.com/embaudit/embaudit/pipeline/internal/outputs/audit"
	"github.com/embaudit/embaudit/pipeline/result"
	"github.com/embaudit/embaudit/pipeline/spec"
	"github.com/embaudit/embaudit/storage"
)

const storedAudit, storedWithSupplement = "testdata/format-1", "testdata/format-1-supplement"

var storedAudits = []string{storedAudit, storedWithSupplement, "testdata/format-1-shown", "testdata/format-2", "testdata/format-2-checksums"}

// keptOf returns the parts of got that want has too, since later versions may add fields.
func keptOf(got, want any) any {
	switch want := want.(type) {
	case map[string]any:
		fields, _ := got.(map[string]any)
		kept := map[string]any{}
		for name := range want {
			kept[name] = keptOf(fields[name], want[name])
		}
		return kept
	case []any:
		items, _ := got.([]any)
		for i := range min(len(items), len(want)) {
			items[i] = keptOf(items[i], want[i])
		}
	}
	return got
}

func TestStoredAuditsOpenWhole(t *testing.T) {
	for _, folder := range storedAudits {
		t.Run(folder, func(t *testing.T) { opensWhole(t, folder) })
	}
}

func opensWhole(t *testing.T, folder string) {
	s := newSchedule(t)
	store, err := storage.New(folder)
	s.must(err)
	a, err := audit.Load(t.Context(), store)
	s.must(err)
	text, err := store.Get(t.Context(), audit.RunKey)
	s.must(err)
	run, err := result.ParseRun(text)
	s.must(err)

	details := struct {
		audit.Basis
		audit.Display
		Piles *audit.DriftSketches `json:"piles"`
	}{a.Basis, a.Display, a.Sketches}
	files := map[string]any{audit.ResultKey: a.Result, audit.RunKey: run, a.Result.Audit + "/details.json": details}
	if !strings.Contains(folder, "format-1") {
		delete(files, a.Result.Audit+"/details.json")
		files[a.Result.Audit+"/baseline.json"], files[a.Result.Audit+"/report.json"] = details, details
	}
	for key, loaded := range files {
		var got, want map[string]any
		stored, err := store.Get(t.Context(), key)
		s.must(err)
		s.must(json.Unmarshal(stored, &want))
		again, err := json.Marshal(loaded)
		s.must(err)
		s.must(json.Unmarshal(again, &got))
		if _, stored := want["supplement"]; stored && folder == storedWithSupplement && (len(a.Sketches.Sketches) != 7*(6301-4096) || a.Sketches.Copies[0] != 200) {
			t.Errorf("the supplement has %d bytes of sketches, and piles of %v", len(a.Sketches.Sketches), a.Sketches.Copies)
		}
		delete(want, "format")
		delete(want, "supplement")
		if diff := cmp.Diff(want, keptOf(got, want)); diff != "" {
			t.Errorf("%s (-stored +read):\n%s", key, diff)
		}
	}
}

func TestStoredAuditAsBaseline(t *testing.T) {
	s := newSchedule(t, "baseline="+storedAudit, "summary.prototypes=6",
		"data={path: "+storedAudit+"/rows.csv, metadata: null, vector: dim_*, model: synthetic}",
		"importance={concepts: {columns: [warm, bright, noise]}, classes: {columns: [score]}, explain: [r0], subset_sizes: [1], repeats: 2, max_steps: 60}",
		"gates={fail_on_drift: true, min_rank_agreement: 0.3}")
	r := s.expect("the first night after an upgrade", "passed waived").Result
	if !r.Passed() || !r.Changes.MethodChanged || r.Changes.Concepts != nil || !strings.Contains(warningOf(r, "method_changed"), "adjusted") {
		t.Errorf("changes: %+v, with the warnings %v", r.Changes, r.Warnings)
	}
	// No bet is played on equal samples, so this also holds the sample's hash in place.
	if d := r.Drift; d.Bets != 0 || d.BaselineSampleRows != 200 || d.Gamma != r.Summary.Gamma {
		t.Errorf("drift: %+v", d)
	}
	if c := r.Changes; c.Prototypes.Matched != 6 || len(c.NotCompared) != 1 || c.NotCompared[0].Part != "concepts" {
		t.Errorf("changes: %+v, %+v", c, c.Prototypes)
	}
}

func TestStoredSupplementAsBaseline(t *testing.T) {
	t.Parallel()
	s := newSchedule(t, "baseline="+storedWithSupplement, "summary=false", "data={metadata: null, vector: dim_*, segment: shop}", "gates={fail_on_drift: true, max_label_shift: 0.01}")
	text, err := os.ReadFile(storedWithSupplement + "/rows.csv")
	s.must(err)
	// Without the first 20 rows, the stored pile is no drift, and the stored sketches meet today's.
	lines := strings.SplitAfter(string(text), "\n")
	s.spec.Data.Path = testenv.WriteFile(t, s.dir+"/rows.csv", lines[0]+strings.Join(lines[21:], ""))
	r := s.expect("nearly the same rows", "passed passed").Result
	if d, c := r.Drift, r.Changes; d.Bets == 0 || d.BaselineSampleRows != 6301 || c.LabelsEstimated || c.Segments[0].BaselineRows == nil {
		t.Errorf("drift: %+v; changes: %+v", d, c)
	}
	rows, err := filepath.Glob(filepath.Join(storedWithSupplement, "audit", "rows-*", "*"))
	s.must(err)
	if table, err := parquet.ReadFile[struct {
		IsNew bool `parquet:"is_new,optional"`
	}](rows[0]); err != nil || len(table) != 6500 {
		t.Errorf("the stored table has %d rows: %v", len(table), err)
	}
}

func TestStoredAuditGivesAReport(t *testing.T) {
	s := newSchedule(t)
	s.must(os.CopyFS(s.dir, os.DirFS(storedAudit)))
	location, err := pipeline.Report(t.Context(), &spec.Spec{Out: s.dir})
	s.must(err)
	page, err := os.ReadFile(location)
	s.must(err)
	for _, want := range []string{"data:image/", "a green thing", "a blue thing", "bright", "The data has drifted"} {
		if !strings.Contains(string(page), want) {
			t.Errorf("the report lacks %q", want)
		}
	}
}

func TestStoredAuditsAreCopiedWholeOrNotAtAll(t *testing.T) {
	t.Parallel()
	for _, folder := range storedAudits[1:] {
		from, to := t.TempDir(), t.TempDir()
		if err := os.CopyFS(from, os.DirFS(folder)); err != nil {
			t.Fatal(err)
		}
		copyTo := func(to string) error {
			_, err := pipeline.Load(t.Context(), &spec.Spec{Out: from}, pipeline.LoadOptions{CopyTo: to})
			return err
		}
		if err := copyTo(to); err != nil || !slices.Equal(listFiles(t, to+"/audit"), listFiles(t, from+"/audit")) {
			t.Errorf("%s: %v, and the copy has %v", folder, err, listFiles(t, to))
		}
		parts, _ := filepath.Glob(from + "/audit/rows-*/*")
		for _, damage := range []func(string) error{flip, os.Remove} {
			if err := damage(parts[0]); err != nil {
				t.Fatal(err)
			}
			to := t.TempDir()
			if err := copyTo(to); !pipeline.IsInvalid(err) || !strings.Contains(err.Error(), "rows-") || len(listFiles(t, to)) > 0 {
				t.Errorf("%s with a damaged table: %v, and the copy has %v", folder, err, listFiles(t, to))
			}
		}
	}
}

func TestEveryStoredAuditServesAsABaseline(t *testing.T) {
	t.Parallel()
	for _, folder := range storedAudits {
		stored, err := pipeline.Load(t.Context(), &spec.Spec{Out: folder}, pipeline.LoadOptions{})
		if err != nil {
			t.Fatal(err)
		}
		s := spec.Default()
		s.Data.Path, s.Data.Vector, s.Data.Model, s.Baseline, s.Out = folder+"/rows.csv", "dim_*", stored.Result.Data.Model, folder, t.TempDir()
		if r := summarize(t, s); r.Drift == nil || r.Drift.Detected || r.Changes.BaselineData.Rows != r.Data.Rows {
			t.Errorf("%s against its own rows: %+v, %+v", folder, r.Drift, r.Changes)
		}
	}
}
