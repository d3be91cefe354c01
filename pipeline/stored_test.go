package pipeline_test

import (
	"encoding/json"
	"os"
	"path/filepath"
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

const storedAudit, storedWithSupplement, storedWithShown = "testdata/format-1", "testdata/format-1-supplement", "testdata/format-1-shown"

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
	for _, folder := range []string{storedAudit, storedWithSupplement, storedWithShown} {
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

	for key, loaded := range map[string]any{audit.ResultKey: a.Result, audit.RunKey: run, a.Result.Audit + "/details.json": a.Details} {
		var got, want map[string]any
		stored, err := store.Get(t.Context(), key)
		s.must(err)
		s.must(json.Unmarshal(stored, &want))
		again, err := json.Marshal(loaded)
		s.must(err)
		s.must(json.Unmarshal(again, &got))
		if _, stored := want["supplement"]; stored && folder == storedWithSupplement && (len(a.Supplement.Sketches) != 7*(6301-4096) || a.Supplement.Copies[0] != 200) {
			t.Errorf("the supplement has %d bytes of sketches, and piles of %v", len(a.Supplement.Sketches), a.Supplement.Copies)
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
