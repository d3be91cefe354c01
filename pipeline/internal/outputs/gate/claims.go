package gate

import (
	"cmp"
	"fmt"
	"math"
	"slices"

	"github.com/embaudit/embaudit/pipeline/result"
	"github.com/embaudit/embaudit/pipeline/spec"
)

// smallEffect is what a pass without max_effect must rule out, or be inconclusive.
const smallEffect = 0.1

// Warnings returns those that the outcomes call for.
func Warnings(gates []result.Gate) (warnings []result.Warning) {
	for _, g := range gates {
		if g.Inconclusive {
			warnings = append(warnings, result.Warningf("inconclusive",
				"must_not_matter passed for %q and %q, but the %s test cannot rule out an effect of %g. Give the gate a max_effect, so that it passes only on evidence.",
				g.Concept, g.Class, g.Test, smallEffect))
		}
	}
	return warnings
}

// verdicts are those that a claim names: one for a global or conditional test,
// and one for each explained row of the class and subset size for a local test.
type verdicts struct {
	spec.Claim
	list []result.Importance
}

// named returns a claim's verdicts, or else the outcome of a gate that has none.
func named(r *result.Result, c spec.Claim) (v verdicts, missing result.Gate) {
	v.Claim = c
	tested := false
	for _, verdict := range r.Importance {
		if verdict.Test == c.Test && verdict.Class == c.Class {
			if tested = true; verdict.Concept == c.Concept {
				v.list = append(v.list, verdict)
			}
		}
	}
	switch {
	case !tested && c.Test == "local":
		return v, outcome(result.GateNotEvaluated, "No row that is predicted as %q was explained; name one in importance.explain.", c.Class)
	case !tested:
		return v, outcome(result.GateNotEvaluated, "The %s test did not run for a class %q; check its spelling and importance.only.", c.Test, c.Class)
	}
	return v, outcome(result.GateNotEvaluated, "No concept %q was tested; check its spelling.", c.Concept)
}

func (v verdicts) count(status string) (n int) {
	for _, verdict := range v.list {
		if verdict.Status == status {
			n++
		}
	}
	return n
}

func (v verdicts) untestable() result.Gate {
	return outcome(result.GateNotEvaluated, "%q is untestable for %q in the %s test, as happens when the concept or the score is constant, "+
		"or when other concepts determine it. In place of one-hot columns, give the column of text.", v.Concept, v.Class, v.Test)
}

// byStatus passes unless a verdict has the status that is against the claim.
func (v verdicts) byStatus(against string) result.Gate {
	met := v.count(against) == 0
	switch important := v.count("important"); {
	case met && v.count("untestable") > 0:
		return v.untestable()
	case v.Test == "local":
		return judge(met, "%q is important for %q in %d of %d local tests.", v.Concept, v.Class, important, len(v.list))
	case important > 0:
		return judge(met, "%q is important for %q in the %s test%s.", v.Concept, v.Class, v.Test, withEffect(v.list[0]))
	default:
		return judge(met, "%q was not shown to be important for %q in the %s test%s.", v.Concept, v.Class, v.Test, withEffect(v.list[0]))
	}
}

func mustMatter(r *result.Result, c spec.Claim) result.Gate {
	v, missing := named(r, c)
	if v.list == nil {
		return missing
	}
	return v.byStatus("not_shown")
}

func mustNotMatter(r *result.Result, c spec.Claim) result.Gate {
	v, missing := named(r, c)
	switch {
	case v.list == nil:
		return missing
	case c.MaxEffect != nil:
		return v.bySize(*c.MaxEffect)
	}
	g := v.byStatus("important")
	g.Inconclusive = g.Passed && mostOf(v.worst(mostOf)) > smallEffect
	return g
}

// bySize passes if every effect is shown to be within the bound.
func (v verdicts) bySize(bound float64) result.Gate {
	subject := func(verdict result.Importance) string {
		text := fmt.Sprintf("%q for %q in the %s test", v.Concept, v.Class, v.Test)
		if verdict.Row != nil {
			text += fmt.Sprintf(" at %q", verdict.ID)
		}
		return text
	}
	largest, widest := v.worst(leastOf), v.worst(mostOf)
	switch {
	case leastOf(largest) > bound && otherOf(largest) == leastOf(largest):
		return judge(false, "The effect of %s is too large for a max_effect of %g: a curve or an interaction reaches at least %.3f. Its slope alone is %s.",
			subject(largest), bound, otherOf(largest), effect(largest))
	case leastOf(largest) > bound:
		return judge(false, "The effect of %s is too large for a max_effect of %g: it is %s.", subject(largest), bound, effect(largest))
	case v.count("untestable") > 0:
		return v.untestable()
	case mostOf(widest) > bound:
		return judge(false, "There are too few rows to say whether the effect of %s is within %g: it is %s. Audit more rows, or raise importance.sample_rows if that holds them back.",
			subject(widest), bound, effect(widest))
	}
	return judge(true, "The effect of %s is within %g: it is %s.", subject(widest), bound, effect(widest))
}

func (v verdicts) worst(size func(result.Importance) float64) result.Importance {
	return slices.MaxFunc(v.list, func(a, b result.Importance) int { return cmp.Compare(size(a), size(b)) })
}

// leastOf returns the size that some effect is shown to reach.
func leastOf(v result.Importance) float64 {
	if v.EffectLow == nil {
		return 0
	}
	return max(*v.EffectLow, -*v.EffectHigh, otherOf(v))
}

// mostOf returns the size that the effect may have.
func mostOf(v result.Importance) float64 {
	if v.EffectLow == nil {
		return math.Inf(1)
	}
	return max(-*v.EffectLow, *v.EffectHigh, otherOf(v))
}

func otherOf(v result.Importance) float64 { return *cmp.Or(v.OtherEffect, new(0.0)) }

func effect(v result.Importance) string {
	text := fmt.Sprintf("%+.3f", v.Effect)
	if v.Level != "" {
		text += fmt.Sprintf(" for the level %q", v.Level)
	}
	if v.EffectLow != nil {
		text += fmt.Sprintf(", between %+.3f and %+.3f", *v.EffectLow, *v.EffectHigh)
	}
	return text
}

func withEffect(v result.Importance) string {
	if v.EffectLow == nil {
		return ""
	}
	return "; its effect is " + effect(v)
}
