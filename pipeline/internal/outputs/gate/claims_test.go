package gate_test

import (
	"strings"
	"testing"

	"github.com/embaudit/embaudit/pipeline/internal/outputs/gate"
	"github.com/embaudit/embaudit/pipeline/result"
	"github.com/embaudit/embaudit/pipeline/spec"
)

func TestBoundedClaims(t *testing.T) {
	measured := func(status string, low, high, other float64) result.Importance {
		return result.Importance{Status: status, Effect: (low + high) / 2, EffectLow: &low, EffectHigh: &high, OtherEffect: &other}
	}
	small, wide := measured("not_shown", -0.05, 0.1, 0), measured("not_shown", -0.25, 0.05, 0)
	untestable := result.Importance{Status: "untestable"}
	for name, c := range map[string]struct {
		verdicts         []result.Importance
		bounded, message string // with a max_effect of 0.2
		unbounded        string
	}{
		"small":               {[]result.Importance{small}, "passed", "within 0.2: it is +0.025, between -0.050 and +0.100", "passed"},
		"small but real":      {[]result.Importance{measured("important", 0.05, 0.2, 0.2)}, "passed", "within", "failed"},
		"not very small":      {[]result.Importance{measured("not_shown", -0.11, 0, 0)}, "passed", "within", "inconclusive"},
		"wide":                {[]result.Importance{wide}, "failed", "too few rows", "inconclusive"},
		"perhaps large":       {[]result.Importance{measured("important", 0.15, 0.5, 0)}, "failed", "too few rows", "failed"},
		"large":               {[]result.Importance{measured("important", -0.5, -0.21, 0)}, "failed", "too large", "failed"},
		"large in a U":        {[]result.Importance{measured("important", -0.05, 0.05, 0.3)}, "failed", "too large for a max_effect of 0.2: a curve", "failed"},
		"untestable":          {[]result.Importance{untestable}, "not_evaluated", "untestable", "not_evaluated"},
		"without an interval": {[]result.Importance{{Status: "not_shown"}}, "failed", "too few rows", "inconclusive"},
		"wide at one row":     {[]result.Importance{small, wide, small}, "failed", "-0.250", "inconclusive"},
		"untestable at one":   {[]result.Importance{small, untestable}, "not_evaluated", "untestable", "not_evaluated"},
	} {
		claim := spec.Claim{Test: "conditional", Class: "cat", Concept: "sofa"}
		if len(c.verdicts) > 1 {
			claim.Test = "local"
		}
		r := new(result.Result)
		for _, v := range c.verdicts {
			v.Test, v.Class, v.Concept = claim.Test, claim.Class, claim.Concept
			r.Importance = append(r.Importance, v)
		}
		bounded := claim
		bounded.MaxEffect = new(0.2)
		gates := gate.Check(&spec.Spec{Gates: spec.Gates{MustNotMatter: []spec.Claim{bounded, claim}}}, r)
		if g := gates[0]; g.Status != c.bounded || g.Inconclusive || !strings.Contains(g.Message, c.message) {
			t.Errorf("%s: %+v, want %s with %q", name, g, c.bounded, c.message)
		}
		got, warnings := gates[1].Status, gate.Warnings(gates)
		if gates[1].Inconclusive && gates[1].Passed && len(warnings) == 1 && warnings[0].Code == "inconclusive" {
			got = "inconclusive"
		} else if len(warnings) > 0 {
			t.Errorf("%s: the warnings %v", name, warnings)
		}
		if got != c.unbounded {
			t.Errorf("%s: without a bound it is %s, want %s", name, got, c.unbounded)
		}
	}
}
