package gate_test

import (
	"strings"
	"testing"

	"github.com/embaudit/embaudit/pipeline/internal/outputs/gate"
	"github.com/embaudit/embaudit/pipeline/result"
	"github.com/embaudit/embaudit/pipeline/spec"
)

func statuses(t *testing.T, gates spec.Gates, r *result.Result) string {
	t.Helper()
	var all []string
	for _, g := range gate.Check(&spec.Spec{Gates: gates}, r) {
		if g.Passed != (g.Status == "passed" || g.Status == "waived") || g.Name == "" || !strings.HasSuffix(g.Message, ".") {
			t.Errorf("malformed: %+v", g)
		}
		all = append(all, g.Status)
	}
	return strings.Join(all, " ")
}

func TestBaselineGates(t *testing.T) {
	gates := spec.Gates{FailOnDrift: true, MaxDriftMMD2: new(0.01), MinRankAgreement: new(0.8)}
	agreeing := func(tau *float64) *result.Changes {
		return &result.Changes{Baseline: "found", Concepts: &result.ConceptChanges{RankAgreement: tau}}
	}
	for name, c := range map[string]struct {
		r    result.Result
		want string
	}{
		"at the limits":   {result.Result{Drift: &result.Drift{MMD2: 0.01}, Changes: agreeing(new(0.8))}, "passed passed passed"},
		"past the limits": {result.Result{Drift: &result.Drift{MMD2: 0.011}, Changes: agreeing(new(0.79))}, "passed failed failed"},
		"slight drift":    {result.Result{Drift: &result.Drift{Detected: true}, Changes: agreeing(new(1.0))}, "failed passed passed"},
		"first night":     {result.Result{Changes: &result.Changes{Baseline: "first"}}, "waived waived waived"},
		"lost baseline":   {result.Result{Changes: &result.Changes{Baseline: "unavailable"}}, "not_evaluated not_evaluated not_evaluated"},
		"no comparison":   {result.Result{}, "not_evaluated not_evaluated not_evaluated"},
		"new encoder":     {result.Result{Changes: agreeing(new(0.9))}, "not_evaluated not_evaluated passed"},
		"one concept":     {result.Result{Drift: new(result.Drift), Changes: agreeing(nil)}, "passed passed not_evaluated"},
	} {
		if got := statuses(t, gates, &c.r); got != c.want {
			t.Errorf("%s: got %s, want %s", name, got, c.want)
		}
		if got := statuses(t, spec.Gates{}, &c.r); got != "" {
			t.Errorf("%s: got %s without gates", name, got)
		}
	}
}

func TestSizeGates(t *testing.T) {
	found := func(shift *float64) *result.Changes {
		return &result.Changes{Baseline: "found", Labels: []result.LabelChange{{}}, LabelShift: shift}
	}
	for name, c := range map[string]struct {
		r    result.Result
		want string
	}{
		"at the limits":      {result.Result{Drift: &result.Drift{Detected: true, NewShare: new(0.01)}, Changes: found(new(0.1))}, "passed passed"},
		"past the limits":    {result.Result{Drift: &result.Drift{NewShare: new(0.011)}, Changes: found(new(0.11))}, "failed failed"},
		"first night":        {result.Result{Changes: &result.Changes{Baseline: "first"}}, "waived waived"},
		"lost baseline":      {result.Result{Changes: &result.Changes{Baseline: "unavailable"}}, "not_evaluated not_evaluated"},
		"nothing to compare": {result.Result{Changes: found(nil)}, "not_evaluated not_evaluated"},
	} {
		if got := statuses(t, spec.Gates{MaxNewShare: new(0.01), MaxLabelShift: new(0.1)}, &c.r); got != c.want {
			t.Errorf("%s: got %s, want %s", name, got, c.want)
		}
	}
}

func TestCopyShare(t *testing.T) {
	for want, f := range map[string]*result.Findings{
		"passed":        {Table: "t", CopyShare: 0.1},
		"failed":        {Table: "t", CopyShare: 0.11, Piles: []result.Pile{{Rows: 12}}},
		"not_evaluated": {},
	} {
		if got := statuses(t, spec.Gates{MaxCopyShare: new(0.1)}, &result.Result{Findings: f}); got != want {
			t.Errorf("got %s, want %s", got, want)
		}
	}
}

func TestLeakShare(t *testing.T) {
	splits := func(leaked int64) []result.Split {
		return []result.Split{{Rows: 900}, {Rows: 200, LeakedRows: 15}, {Rows: 100, LeakedRows: leaked}}
	}
	for _, c := range []struct {
		want string
		f    result.Findings
	}{
		{"passed", result.Findings{Splits: splits(10), NeighbourRecall: new(0.9)}},
		{"failed", result.Findings{Splits: splits(11), NeighbourRecall: new(0.5)}},
		{"not_evaluated", result.Findings{Splits: splits(0), NeighbourRecall: new(0.89)}},
		{"not_evaluated", result.Findings{Splits: splits(0)[:1], NeighbourRecall: new(1.0)}},
	} {
		if got := statuses(t, spec.Gates{MaxLeakShare: new(0.1)}, &result.Result{Findings: &c.f}); got != c.want {
			t.Errorf("%+v: got %s, want %s", c.f.Splits, got, c.want)
		}
	}
}

func TestFailOnBroken(t *testing.T) {
	broken, known := &result.Health{Faults: []result.Fault{{Code: "island"}}}, &result.Health{Faults: []result.Fault{{Code: "island", InBaseline: true}}}
	unknown := &result.Health{CannotTell: []result.Unknown{{Check: "vectors", Message: "Too few."}}}
	for _, c := range []struct {
		health         *result.Health
		asked, implied string
	}{
		{new(result.Health), "passed", "passed"}, {broken, "failed", "passed failed"}, {known, "waived", "passed"}, {unknown, "not_evaluated", "passed"}, {nil, "not_evaluated", "passed"},
	} {
		r := &result.Result{Health: c.health, Findings: &result.Findings{Table: "t"}}
		for want, gates := range map[string]spec.Gates{c.asked: {FailOnBroken: new(true)}, "": {}} {
			if got := statuses(t, gates, r); got != want {
				t.Errorf("%+v: got %q, want %q", c.health, got, want)
			}
		}
		implied, off := statuses(t, spec.Gates{MaxCopyShare: new(1.0)}, r), statuses(t, spec.Gates{MaxCopyShare: new(1.0), FailOnBroken: new(false)}, r)
		if implied != c.implied || off != "passed" {
			t.Errorf("%+v: beside another gate, got %q, and %q when it is off", c.health, implied, off)
		}
	}
}

func TestClaims(t *testing.T) {
	// The first night excuses only the gates that need a baseline.
	r := &result.Result{Changes: &result.Changes{Baseline: "first"}}
	for _, line := range []string{
		"global cat whiskers important", "global cat grass not_shown", "global cat constant untestable",
		"conditional cat whiskers not_shown", "global dog whiskers not_shown",
		"local cat whiskers important", "local cat ears important", "local cat grass not_shown",
		"local cat whiskers important", "local cat ears not_shown", "local cat grass not_shown",
	} {
		f := strings.Fields(line)
		v := result.Importance{Test: f[0], Class: f[1], Concept: f[2], Status: f[3]}
		if effect, tested := map[string]float64{"important": 0.5, "not_shown": 0}[v.Status]; tested {
			v.EffectLow, v.EffectHigh = new(effect-0.05), new(effect+0.05)
		}
		r.Importance = append(r.Importance, v)
	}
	for claim, want := range map[string]string{ // must_matter, then must_not_matter
		"global cat whiskers":      "passed failed",
		"global cat grass":         "failed passed",
		"global dog whiskers":      "failed passed",
		"conditional cat whiskers": "failed passed",
		"local cat whiskers":       "passed failed",
		"local cat ears":           "failed failed",
		"local cat grass":          "failed passed",
		"global cat constant":      "not_evaluated not_evaluated",
		"global cat wiskers":       "not_evaluated not_evaluated",
		"global cow whiskers":      "not_evaluated not_evaluated",
		"local dog whiskers":       "not_evaluated not_evaluated",
	} {
		f := strings.Fields(claim)
		claims := []spec.Claim{{Test: f[0], Class: f[1], Concept: f[2]}}
		if got := statuses(t, spec.Gates{MustMatter: claims, MustNotMatter: claims}, r); got != want {
			t.Errorf("%s: got %s, want %s", claim, got, want)
		}
	}
}
