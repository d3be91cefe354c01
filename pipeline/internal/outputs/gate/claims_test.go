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
	large, whole, capped := measured("important", -0.5, -0.21, 0), result.Breakdown{}, result.Breakdown{LeastEffect: 0.3, Part: "red", Reading: "high_scores"}
	list := func(verdicts ...result.Importance) []result.Importance { return verdicts }
	set := func(v result.Importance) result.Importance {
		v.Members = []string{"couch", "sofa"}
		return v
	}
	for name, c := range map[string]struct {
		verdicts         []result.Importance
		breakdown        result.Breakdown
		bounded, message string // with a max_effect of 0.2
		byDefault        string
	}{
		"small":               {list(small), whole, "passed", "within 0.2: it is +0.025, between -0.050 and +0.100", "passed"},
		"small but real":      {list(measured("important", 0.05, 0.2, 0.2)), whole, "passed", "within", "failed"},
		"not very small":      {list(measured("not_shown", -0.11, 0, 0)), whole, "passed", "within", "cannot tell"},
		"wide":                {list(wide), whole, "cannot tell", "too few rows", "cannot tell"},
		"perhaps large":       {list(measured("important", 0.15, 0.5, 0)), whole, "cannot tell", "too few rows", "failed"},
		"large":               {list(large), whole, "failed", "too large", "failed"},
		"large in a U":        {list(measured("important", -0.05, 0.05, 0.3)), whole, "failed", "too large for a max_effect of 0.2: a curve", "failed"},
		"untestable":          {list(untestable), whole, "not_evaluated", "untestable", "not_evaluated"},
		"without an interval": {list(result.Importance{Status: "not_shown"}), whole, "cannot tell", "too few rows", "cannot tell"},
		"wide at one row":     {list(small, wide, small), whole, "cannot tell", "-0.250", "cannot tell"},
		"untestable at one":   {list(small, untestable), whole, "not_evaluated", "untestable", "not_evaluated"},
		"large in a part":     {list(small), capped, "failed", `among high scores, rows in which it is "red" score lower`, "failed"},
		"a rare level":        {list(small), result.Breakdown{DoubtfulLevel: "red", MostShift: 0.3}, "passed", "within", "cannot tell"},
		"given away":          {list(small), result.Breakdown{GivenAwayShare: 0.4, StandIn: "couch"}, "cannot tell", `40% of the rows, where another concept gives it away, most often "couch"`, "cannot tell"},
		"a small set":         {list(small, set(small)), whole, "passed", "within", "passed"},
		"a wide set":          {list(small, set(wide)), whole, "cannot tell", `together with "couch"`, "cannot tell"},
		"a large set":         {list(small, set(large)), whole, "cannot tell", `cannot be told from that of "couch"`, "cannot tell"},
		"a part of a set":     {list(small, set(small)), capped, "cannot tell", "among high scores", "cannot tell"},
	} {
		claim := spec.Claim{Test: "conditional", Class: "cat", Concept: "sofa"}
		if len(c.verdicts) > 1 && c.verdicts[1].Members == nil {
			claim.Test = "local"
		}
		c.breakdown.Test, c.breakdown.Class, c.breakdown.Concept = claim.Test, claim.Class, claim.Concept
		r := &result.Result{Breakdowns: []result.Breakdown{c.breakdown}}
		for _, v := range c.verdicts {
			v.Test, v.Class, v.Concept = claim.Test, claim.Class, claim.Concept
			r.Importance = append(r.Importance, v)
		}
		bounded := claim
		bounded.MaxEffect = new(0.2)
		gates := gate.Check(&spec.Spec{Gates: spec.Gates{MustNotMatter: []spec.Claim{bounded, claim}}}, r)
		for i, want := range []string{c.bounded, c.byDefault} {
			g, got := gates[i], gates[i].Status
			if g.Inconclusive {
				got = "cannot tell"
			}
			if got != want || g.Passed != (want == "passed") || i == 0 && !strings.Contains(g.Message, c.message) {
				t.Errorf("%s: gate %d is %+v, want %s", name, i, g, want)
			}
		}
	}
}
