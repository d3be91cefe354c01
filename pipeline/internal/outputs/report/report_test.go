package report_test

import (
	"bytes"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/embaudit/embaudit/internal/testenv"
	"github.com/embaudit/embaudit/pipeline/internal/outputs/audit"
	"github.com/embaudit/embaudit/pipeline/result"
	"github.com/embaudit/embaudit/storage/shard"
)

func matches(html []byte, pattern string) string {
	var found []string
	for _, m := range regexp.MustCompile(pattern).FindAllSubmatch(html, -1) {
		found = append(found, string(m[1]))
	}
	return strings.Join(found, " ")
}

// partial lists audits that lack something, and the sections that remain within those of the five questions.
var partial = []struct {
	name     string
	strip    func(*audit.Audit)
	sections string
}{
	{"whole", func(*audit.Audit) {}, "composition prototypes criticisms map fit rows placebos"},
	{"bare", func(a *audit.Audit) { *a = audit.Audit{Result: &result.Result{}} }, ""},
	{"summary alone", func(a *audit.Audit) {
		*a = audit.Audit{Result: &result.Result{Summary: a.Result.Summary}, Sample: a.Sample, Prototypes: a.Prototypes}
		a.Result.Summary.Criticisms, a.Result.Summary.Holdout, a.Sample.Labels, a.Prototypes.Labels = nil, nil, nil, nil
		clear(a.Result.Summary.MMD2Curve)
		clear(a.Result.Summary.RandomMMD2Curve)
	}, "prototypes map fit"},
	{"no summary", func(a *audit.Audit) {
		a.Result.Summary, a.Prototypes, a.Criticisms = nil, small.rows(0, 0), small.rows(0, 0)
		for _, row := range a.Shown.Rows {
			row.Findings.Prototype = -1
		}
	}, "composition map rows placebos"},
	{"stored without shown rows or findings", func(a *audit.Audit) { a.Shown, a.Result.Findings = nil, nil }, "prototypes criticisms map fit rows placebos"},
	{"local tests on a first night", func(a *audit.Audit) {
		r := a.Result
		*a = audit.Audit{Result: &result.Result{
			Tests: r.Tests, Importance: r.Importance[2*small.classes*small.concepts:], Changes: &result.Changes{Baseline: result.BaselineFirst},
		}}
	}, "rows"},
}

func TestSections(t *testing.T) {
	for _, c := range partial {
		a := small.audit()
		c.strip(a)
		got := strings.Fields(matches(render(t, a), `<section id="(\w+)"`))
		always := []string{"verdict", "contents", "faults", "errors", "concepts", "changes", "next"}
		if want := slices.Concat(always, strings.Fields(c.sections)); !slices.Equal(slices.Sorted(slices.Values(got)), slices.Sorted(slices.Values(want))) {
			t.Errorf("%s: got sections %q, want %q", c.name, got, want)
		}
	}
}

func TestHeadline(t *testing.T) {
	passed := result.Gate{Passed: true, Status: result.GatePassed}
	waived := result.Gate{Passed: true, Status: result.GateWaived}
	for want, r := range map[string]result.Result{
		"good: Audit complete":                       {},
		"good: Every gate passed":                    {Gates: []result.Gate{passed}},
		"good: No gate failed":                       {Gates: []result.Gate{passed, waived}},
		"warn: Every gate passed, with 2 warnings":   {Gates: []result.Gate{passed}, Warnings: make([]result.Warning, 2)},
		"warn: Audit complete; the data has drifted": {Drift: &result.Drift{Detected: true}},
		"bad: 1 gate did not pass":                   {Gates: []result.Gate{passed, {Status: result.GateNotEvaluated}}},
	} {
		html := render(t, &audit.Audit{Result: &r})
		if got := matches(html, `class="panel verdict (\w+)"`) + ": " + matches(html, `<h1>(.*)</h1>`); got != want {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}

func TestSameBytes(t *testing.T) {
	f := fixture{prototypes: 30, classes: 25, concepts: 4}
	a := f.audit()
	if first := render(t, a); !bytes.Equal(first, render(t, a)) || !bytes.Equal(first, render(t, f.audit())) {
		t.Error("two renderings differ")
	}
}

func TestSizeIsBoundedByTheConcepts(t *testing.T) {
	size := func(concepts int) int {
		return len(render(t, fixture{prototypes: 1, classes: 200, concepts: concepts}.audit()))
	}
	if few, many := size(100), size(400); many > few+few/10 {
		t.Errorf("100 concepts take %d bytes and 400 take %d", few, many)
	}
}

func TestAdviceOnPreviews(t *testing.T) {
	for want, previews := range map[string]map[int64]audit.Preview{
		"data.preview":      nil,
		"data.preview_root": {0: {Text: "cats/1.jpg"}},
		"":                  {0: {Text: "A cat."}},
	} {
		a := small.audit()
		a.Previews = previews
		if got := matches(render(t, a), `<code>(data\.\w+)`); got != want {
			t.Errorf("with %v, the page points to %q, want %q", previews, got, want)
		}
	}
}

// Every audit pays for a report, and most of that is the map.
func BenchmarkRender(b *testing.B) {
	const rows = 4096
	a := small.audit()
	a.Sample = shard.Rows{Numbers: make([]int64, rows), Vectors: testenv.FashionPixels(b, rows), Dims: testenv.FashionDims}
	for _, marks := range []*shard.Rows{&a.Prototypes, &a.Criticisms} {
		marks.Vectors, marks.Dims = a.Sample.Vectors, a.Sample.Dims
	}
	for b.Loop() {
		render(b, a)
	}
}
