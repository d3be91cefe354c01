// Package gate holds a finished audit against the conditions in its spec.
//
// A gate passes only on evidence. One that lacks what it needs does not pass,
// except that the first night of a schedule cannot be faulted for having no baseline.
package gate

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/embaudit/embaudit/pipeline/result"
	"github.com/embaudit/embaudit/pipeline/spec"
)

// Check returns the outcome of each gate that s sets, in the spec's order.
func Check(s *spec.Spec, r *result.Result) []result.Gate {
	var gates []result.Gate
	add := func(name string, c spec.Claim, g result.Gate) {
		g.Name, g.Class, g.Concept, g.Test = name, c.Class, c.Concept, c.Test
		gates = append(gates, g)
	}
	if s.Gates.FailOnDrift {
		add("fail_on_drift", spec.Claim{}, noDrift(r))
	}
	if limit := s.Gates.MaxDriftMMD2; limit != nil {
		add("max_drift_mmd2", spec.Claim{}, smallDrift(r, *limit))
	}
	if limit := s.Gates.MinRankAgreement; limit != nil {
		add("min_rank_agreement", spec.Claim{}, ranksAgree(r, *limit))
	}
	for _, c := range s.Gates.MustMatter {
		add("must_matter", c, claim(r, c, true))
	}
	for _, c := range s.Gates.MustNotMatter {
		add("must_not_matter", c, claim(r, c, false))
	}
	return gates
}

func noDrift(r *result.Result) result.Gate {
	switch d := r.Drift; {
	case d == nil:
		return notCompared(r, "drift")
	case d.Detected:
		return judge(false, "Drift was detected at α = %g, with an MMD² of %.3g.", d.Alpha, d.MMD2)
	default:
		return judge(true, "No drift was detected at α = %g.", d.Alpha)
	}
}

func smallDrift(r *result.Result, limit float64) result.Gate {
	if r.Drift == nil {
		return notCompared(r, "drift")
	}
	return judge(r.Drift.MMD2 <= limit, "The MMD² to the baseline is %.4g, and may be at most %g.", r.Drift.MMD2, limit)
}

func ranksAgree(r *result.Result, limit float64) result.Gate {
	if r.Changes == nil || r.Changes.Concepts == nil {
		return notCompared(r, "concepts")
	}
	agreement := r.Changes.Concepts.RankAgreement
	if agreement == nil {
		return outcome(result.GateNotEvaluated, "The two audits share fewer than two concepts, so there are no rankings to compare.")
	}
	return judge(*agreement >= limit, "The rankings agree with the baseline's at %.4g, and must reach %g.", *agreement, limit)
}

// notCompared is the outcome of a gate whose part of the comparison is missing.
func notCompared(r *result.Result, part string) result.Gate {
	changes := cmp.Or(r.Changes, new(result.Changes))
	if changes.Baseline == result.BaselineFirst {
		return outcome(result.GateWaived, "There is no baseline to compare with yet.")
	}
	if i := slices.IndexFunc(changes.NotCompared, func(n result.NotCompared) bool { return n.Part == part }); i >= 0 {
		return outcome(result.GateNotEvaluated, "%s", changes.NotCompared[i].Reason)
	}
	return outcome(result.GateNotEvaluated, "No baseline was compared.")
}

// claim checks every verdict that c names: one for a global or conditional test,
// and one for each explained row of the class and subset size for a local test.
func claim(r *result.Result, c spec.Claim, mustMatter bool) result.Gate {
	verdicts := map[string]int{}
	var families, all int
	for _, v := range r.Importance {
		if v.Test != c.Test || v.Class != c.Class {
			continue
		}
		families++
		if v.Concept == c.Concept {
			verdicts[v.Status]++
			all++
		}
	}
	important, against := verdicts["important"], verdicts["important"]
	if mustMatter {
		against = verdicts["not_shown"]
	}
	switch {
	case families == 0 && c.Test == "local":
		return outcome(result.GateNotEvaluated, "No row that is predicted as %q was explained; name one in importance.explain.", c.Class)
	case families == 0:
		return outcome(result.GateNotEvaluated, "The %s test did not run for a class %q; check its spelling and importance.only.", c.Test, c.Class)
	case all == 0:
		return outcome(result.GateNotEvaluated, "No concept %q was tested; check its spelling.", c.Concept)
	case against == 0 && verdicts["untestable"] > 0:
		return outcome(result.GateNotEvaluated, "%q is untestable for %q in the %s test, as happens when the concept or the score is constant.", c.Concept, c.Class, c.Test)
	case c.Test == "local":
		return judge(against == 0, "%q is important for %q in %d of %d local tests.", c.Concept, c.Class, important, all)
	case important > 0:
		return judge(against == 0, "%q is important for %q in the %s test.", c.Concept, c.Class, c.Test)
	default:
		return judge(against == 0, "%q was not shown to be important for %q in the %s test.", c.Concept, c.Class, c.Test)
	}
}

func judge(met bool, format string, args ...any) result.Gate {
	if met {
		return outcome(result.GatePassed, format, args...)
	}
	return outcome(result.GateFailed, format, args...)
}

func outcome(status, format string, args ...any) result.Gate {
	return result.Gate{
		Status:  status,
		Passed:  status == result.GatePassed || status == result.GateWaived,
		Message: fmt.Sprintf(format, args...),
	}
}
