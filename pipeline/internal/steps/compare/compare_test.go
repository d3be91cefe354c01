package compare_test

import (
	"fmt"
	"math"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/embaudit/embaudit/pipeline/internal/outputs/audit"
	"github.com/embaudit/embaudit/pipeline/internal/steps/compare"
	"github.com/embaudit/embaudit/pipeline/internal/steps/ingest"
	"github.com/embaudit/embaudit/pipeline/internal/steps/reportrows"
	"github.com/embaudit/embaudit/pipeline/internal/tasks/dataset"
	"github.com/embaudit/embaudit/pipeline/internal/tasks/task"
	"github.com/embaudit/embaudit/pipeline/internal/tasks/task/tasktest"
	"github.com/embaudit/embaudit/pipeline/result"
	"github.com/embaudit/embaudit/pipeline/spec"
	"github.com/embaudit/embaudit/storage"
	"github.com/embaudit/embaudit/storage/shard"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// blobs is an audit of 120 rows around the given points on a line, which are also
// their labels. Each blob's first row is at its middle, and is a prototype with a preview.
func blobs(seed uint64, centres ...int) *audit.Audit {
	const rows, dims = 120, 2
	rng := rand.New(rand.NewPCG(seed, 0))
	a := &audit.Audit{
		Result: &result.Result{Format: result.Format, Data: result.Data{Rows: rows, Dims: dims}, Summary: &result.Summary{Gamma: 0.1}},
		Sample: shard.Rows{Dims: dims},
	}
	a.Previews = map[int64]audit.Preview{}
	for i := range rows {
		centre, spread := centres[i%len(centres)], 1.0
		if i < len(centres) {
			spread = 0.1
		}
		a.Sample.Numbers = append(a.Sample.Numbers, int64(i))
		a.Sample.Labels = append(a.Sample.Labels, fmt.Sprint(centre))
		a.Sample.Vectors = append(a.Sample.Vectors, float32(float64(centre)+spread*rng.NormFloat64()), float32(spread*rng.NormFloat64()))
	}
	a.Prototypes.Append(&a.Sample, 0, len(centres))
	for i, label := range a.Prototypes.Labels {
		a.Result.Summary.Prototypes = append(a.Result.Summary.Prototypes, result.Prototype{Row: int64(i), Label: label})
		a.Previews[int64(i)] = audit.Preview{Text: "middle of " + label}
	}
	return a
}

func save(t *testing.T, dir string, a *audit.Audit) {
	t.Helper()
	store, err := storage.New(dir)
	must(t, err)
	files, err := a.Files()
	must(t, err)
	must(t, audit.Write(t.Context(), store.Unsynced(), files))
}

// against stores the baseline and compares a with it.
func against(t *testing.T, a, baseline *audit.Audit, fresh ...dataset.Census) *compare.Baseline {
	t.Helper()
	s := spec.Default()
	s.Out, s.Baseline = "out", t.TempDir()
	save(t, s.Baseline, baseline)
	b, err := compare.Find(t.Context(), s, "2026-03-05")
	must(t, err)
	// Without shards no row is marked. The tests of package pipeline cover that.
	runner := tasktest.NewRunner(t, compare.Costs(s, dataset.Size{Rows: 120, Dims: 2})...)
	rows := &ingest.Outcome{Dataset: &dataset.Dataset{Rows: 120, Manifest: dataset.Manifest{Centre: make([]float32, a.Sample.Dims)}}, Data: a.Result.Data, Sample: a.Sample}
	drifted, err := b.Drift(t.Context(), runner, s, rows, dataset.NoText)
	must(t, err)
	a.Result.Drift, a.Result.Warnings = drifted.Drift, drifted.Warnings
	drifted.New = append(fresh, drifted.New)[0]
	addChanges(t, b, a, drifted)
	return b
}

func addChanges(t *testing.T, b *compare.Baseline, a *audit.Audit, drifted compare.Drifted) {
	t.Helper()
	out, err := b.Compare(t.Context(), *a, drifted, tasktest.NewRunner(t, task.Cost{Stage: "reduce"}))
	must(t, err)
	a.Result.Changes, a.Comparison, a.BaselineColours = out.Changes, out.Comparison, out.Colours
	a.Result.Warnings = append(a.Result.Warnings, out.Warnings...)
}

func codes(a *audit.Audit) string {
	var all []string
	for _, w := range a.Result.Warnings {
		all = append(all, w.Code)
	}
	return strings.Join(all, " ")
}

func skipped(a *audit.Audit) string {
	var all []string
	for _, n := range a.Result.Changes.NotCompared {
		all = append(all, n.Part)
	}
	return strings.Join(all, " ")
}

func TestOneBlobReplacesAnother(t *testing.T) {
	a := blobs(1, 0, 20)
	against(t, a, blobs(2, 0, -20))
	d, p := a.Result.Drift, a.Result.Changes.Prototypes
	if !d.Detected || d.EValue < 100 || len(d.Fired()) == 0 || len(d.Came) != 12 || len(d.Went) != 12 || len(reportrows.Listed(&result.Result{Drift: d}, nil, nil)) != 12 {
		t.Fatalf("drift: %+v", d)
	}
	for i := range d.Came {
		if d.Came[i].Label != "20" || d.Went[i].Label != "-20" || i > 0 && d.Came[i].Witness > d.Came[i-1].Witness {
			t.Errorf("came %+v, went %+v", d.Came[i], d.Went[i])
		}
	}
	if p.Matched != 1 || len(p.New) != 1 || len(p.Gone) != 1 || p.New[0].Label != "20" || p.Gone[0].Label != "-20" || math.Abs(p.New[0].Distance-20) > 1 {
		t.Fatalf("prototypes: %+v", p)
	}
	if len(a.StandIns) == 0 || a.BaselinePreviews[a.StandIns[0].Row].Text != "middle of -20" {
		t.Errorf("stand-ins %+v with previews %v", a.StandIns, a.BaselinePreviews)
	}
}

func TestLikeDataHasNoChanges(t *testing.T) {
	a := blobs(1, 0, 20)
	against(t, a, blobs(2, 20, 0))
	if d, p := a.Result.Drift, a.Result.Changes.Prototypes; d.Detected || d.MMD2 < 0 || d.MMD2 > 0.01 || p.Matched != 2 || p.Gone != nil || codes(a)+skipped(a) != "" {
		t.Errorf("drift %+v, prototypes %+v, warnings %q, skipped %q", d, p, codes(a), skipped(a))
	}
}

func TestWhatCannotBeCompared(t *testing.T) {
	for name, c := range map[string]struct {
		change           func(*audit.Audit)
		skipped, warning string
		gamma            bool
	}{
		"model":      {func(a *audit.Audit) { a.Result.Data.Model = "v2" }, "drift prototypes vectors", "encoder_changed", false},
		"width":      {func(a *audit.Audit) { a.Result.Data.Dims = 3 }, "drift prototypes vectors", "encoder_changed", false},
		"normalize":  {func(a *audit.Audit) { a.Result.Data.Normalized = true }, "drift prototypes vectors", "encoder_changed", false},
		"no vectors": {func(a *audit.Audit) { a.Result.Data.Dims, a.Sample = 0, shard.Rows{} }, "drift prototypes", "", true},
		"no summary": {func(a *audit.Audit) { a.Result.Summary = nil }, "prototypes", "", true},
		"gamma":      {func(a *audit.Audit) { a.Result.Summary.Gamma = 5 }, "", "kernel_changed", true},
		"few rows":   {func(a *audit.Audit) { a.Sample = a.Prototypes }, "", "drift_few_rows", true},
	} {
		a, baseline := blobs(1, 0), blobs(2, 0)
		a.Result.Importance, baseline.Result.Importance = family("global", "", "a! b"), family("global", "", "a! b")
		c.change(a)
		gamma, ok := against(t, a, baseline).Gamma(a.Result.Data)
		r := a.Result
		if skipped(a) != c.skipped || codes(a) != c.warning || ok != c.gamma || ok && gamma != 0.1 || r.Changes.EncoderChanged == ok {
			t.Errorf("%s: skipped %q, warnings %q, gamma %v %v", name, skipped(a), codes(a), gamma, ok)
		}
		if (r.Drift == nil) != strings.Contains(c.skipped, "drift") || r.Drift != nil && r.Drift.Gamma != 0.1 || r.Changes.Concepts == nil {
			t.Errorf("%s: drift %+v, changes %+v", name, r.Drift, r.Changes)
		}
	}
}

func TestDriftWithoutSummaries(t *testing.T) {
	a, baseline := blobs(1, 5), blobs(2, 0)
	for _, a := range []*audit.Audit{a, baseline} {
		a.Result.Summary, a.Prototypes = nil, shard.Rows{}
	}
	against(t, a, baseline)
	// The median squared distance between two standard normal points in a plane is 4 ln 2.
	if d := a.Result.Drift; !d.Detected || math.Abs(d.Gamma*4*math.Ln2-1) > 0.25 || skipped(a) != "" {
		t.Errorf("drift %+v, skipped %q", d, skipped(a))
	}
}

// family lists concepts in order of rank. A "!" marks an important one.
func family(test, id, concepts string) (verdicts []result.Importance) {
	for i, concept := range strings.Fields(concepts) {
		v := result.Importance{Test: test, Class: "cat", ID: id, Concept: concept, Rank: i + 1, Status: "not_shown"}
		if name, ok := strings.CutSuffix(concept, "!"); ok {
			v.Concept, v.Status = name, "important"
		}
		if test == "local" {
			v.Row, v.SubsetSize = new(int64(7)), new(2)
		}
		verdicts = append(verdicts, v)
	}
	return verdicts
}

func TestConceptChanges(t *testing.T) {
	a, baseline := blobs(1, 0), blobs(2, 0)
	for _, f := range [][4]string{
		{"global", "", "a! new! b! c", "a! b! old! c"},
		{"conditional", "", "c! b a", "a! b c"},
		{"local", "tom", "a! b!", "a! b"},
		{"local", "7", "a! b", "b! a"}, // only a row number, in other data
	} {
		a.Result.Importance = append(a.Result.Importance, family(f[0], f[1], f[2])...)
		baseline.Result.Importance = append(baseline.Result.Importance, family(f[0], f[1], f[3])...)
	}
	a.Result.Tests, baseline.Result.Tests = &result.Tests{Alpha: 0.05}, &result.Tests{Alpha: 0.1}
	against(t, a, baseline)

	c := a.Result.Changes.Concepts
	var got []string
	for _, f := range c.Families {
		got = append(got, fmt.Sprintf("%s%s %d %v", f.Test, f.ID, f.Concepts, f.RankAgreement))
	}
	for _, v := range c.Gained {
		got = append(got, fmt.Sprintf("+%s %s %d>%d", v.Concept, v.Test, v.BaselineRank, v.Rank))
	}
	for _, v := range c.Lost {
		got = append(got, fmt.Sprintf("-%s %s %d>%d", v.Concept, v.Test, v.BaselineRank, v.Rank))
	}
	const want = "global 3 1, conditional 3 -1, localtom 2 1, +c conditional 3>1, +b local 2>2, -a conditional 1>3"
	if got := strings.Join(got, ", "); got != want || *c.RankAgreement != 0 || codes(a) != "tests_changed" {
		t.Errorf("got %s with a mean of %v and warnings %q\nwant %s with 0", got, *c.RankAgreement, codes(a), want)
	}
}

func TestTheOrderOfConceptsThatNeitherAuditFoundDoesNotCount(t *testing.T) {
	for before, want := range map[string]bool{"a! b! e d c": true, "a! b e d c": true, "a! b! e! d c": false, "b! a! c d e": false} {
		a, baseline := blobs(1, 0), blobs(1, 0)
		a.Result.Importance, baseline.Result.Importance = family("conditional", "", "a! b! c d e"), family("conditional", "", before)
		if against(t, a, baseline); *a.Result.Changes.Concepts.RankAgreement == 1 != want {
			t.Errorf("against %q the agreement is %v", before, *a.Result.Changes.Concepts.RankAgreement)
		}
	}
}

func TestConceptsWithoutCounterparts(t *testing.T) {
	for _, before := range []string{"", "x! y"} {
		a, baseline := blobs(1, 0), blobs(1, 0)
		a.Result.Importance, baseline.Result.Importance = family("global", "", "a! b"), family("global", "", before)
		if against(t, a, baseline); skipped(a) != "concepts" || a.Result.Changes.Concepts != nil {
			t.Errorf("against %q: %+v", before, a.Result.Changes)
		}
	}
}

func TestAModelsDigestCountsWhereTheBaselineHasOne(t *testing.T) {
	for before, changed := range map[string]bool{"final": false, "final@0123456789ab": false, "final@ba9876543210": true, "other": true} {
		a, baseline := blobs(1, 0), blobs(1, 0)
		a.Result.Data.Model, baseline.Result.Data.Model = "final@0123456789ab", before
		if against(t, a, baseline); a.Result.Changes.EncoderChanged != changed {
			t.Errorf("after %q, the encoder has changed: %t", before, !changed)
		}
	}
}
