package gate

import (
	"fmt"
	"slices"
	"strconv"

	"github.com/dustin/go-humanize/english"

	"github.com/embaudit/embaudit/pipeline/result"
	"github.com/embaudit/embaudit/pipeline/spec"
)

// verdicts are those that a claim names: one for a global or conditional test,
// and one for each explained row of the class and subset size for a local test.
type verdicts struct {
	spec.Claim
	list []result.Importance
	set  *result.Importance // that the concept is a member of, if any
}

// named returns a claim's verdicts, or else the outcome of a gate that has none.
func named(r *result.Result, c spec.Claim) (v verdicts, missing result.Gate) {
	v.Claim = c
	tested := false
	for _, verdict := range r.Importance {
		if verdict.Test == c.Test && verdict.Class == c.Class {
			if tested = true; slices.Contains(verdict.Members, c.Concept) {
				v.set = &verdict
			} else if verdict.Concept == c.Concept && verdict.Members == nil {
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
		"when the rows are too few for so many concepts, or when other concepts determine it. In place of one-hot columns, give the column of text.", v.Concept, v.Class, v.Test)
}

func mustMatter(r *result.Result, c spec.Claim) result.Gate {
	v, missing := named(r, c)
	met := v.count("not_shown") == 0
	switch important := v.count("important"); {
	case v.list == nil:
		return missing
	case met && v.count("untestable") > 0:
		return v.untestable()
	case v.Test == "local":
		return judge(met, "%q is important for %q in %d of %d local tests.", v.Concept, v.Class, important, len(v.list))
	case met:
		return judge(true, "%q is important for %q in the %s test%s.", v.Concept, v.Class, v.Test, withEffect(v.list[0]))
	}
	g := judge(false, "%q was not shown to be important for %q in the %s test%s.", v.Concept, v.Class, v.Test, withEffect(v.list[0]))
	if v.set != nil && v.set.Status == "important" {
		g.Message += fmt.Sprintf(" Together with %s it is important, but they hide each other.", v.mates())
	}
	return g
}

// mates names the other members of the concept's set.
func (v verdicts) mates() string {
	var names []string
	for _, member := range v.set.Members {
		if member != v.Concept {
			names = append(names, strconv.Quote(member))
		}
	}
	return english.WordSeries(names, "and")
}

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
