// Package gate holds a finished audit against the conditions in its spec.
//
// A gate passes only on evidence. One that lacks what it needs does not pass,
// except that a night cannot be faulted for being the first of a schedule, or the
// first with another method of testing concepts.
package gate

import (
	"cmp"
	"fmt"
	"math"
	"slices"

	"github.com/dustin/go-humanize/english"

	"github.com/embaudit/embaudit/engine/slicing"
	"github.com/embaudit/embaudit/pipeline/result"
	"github.com/embaudit/embaudit/pipeline/spec"
)

// Check returns the outcome of each gate that s sets, in the spec's order.
func Check(s *spec.Spec, r *result.Result) []result.Gate {
	var gates []result.Gate
	add := func(name string, c spec.Claim, g result.Gate) {
		g.Name, g.Class, g.Concept, g.Test = name, c.Class, c.Concept, c.Test
		if name == "must_not_matter" {
			g.MaxEffect = cmp.Or(c.MaxEffect, new(defaultMaxEffect))
		}
		gates = append(gates, g)
	}
	if s.Gates.FailOnDrift {
		add("fail_on_drift", spec.Claim{}, noDrift(r))
	}
	if limit := s.Gates.MaxDriftMMD2; limit != nil {
		add("max_drift_mmd2", spec.Claim{}, smallDrift(r, *limit))
	}
	if limit := s.Gates.MaxNewShare; limit != nil {
		add("max_new_share", spec.Claim{}, fewNew(r, *limit))
	}
	if limit := s.Gates.MaxLabelShift; limit != nil {
		add("max_label_shift", spec.Claim{}, labelsHold(r, *limit))
	}
	if limit := s.Gates.MinNeighbourOverlap; limit != nil {
		add("min_neighbour_overlap", spec.Claim{}, neighboursStay(r, *limit))
	}
	if limit := s.Gates.MinRankAgreement; limit != nil {
		add("min_rank_agreement", spec.Claim{}, ranksAgree(r, *limit))
	}
	if limit := s.Gates.MaxCopyShare; limit != nil {
		add("max_copy_share", spec.Claim{}, fewCopies(r.Findings, *limit))
	}
	if limit := s.Gates.MaxLeakShare; limit != nil {
		add("max_leak_share", spec.Claim{}, fewLeaks(r.Findings, *limit))
	}
	if limit := s.Gates.MaxSliceError; limit != nil {
		add("max_slice_error", spec.Claim{}, noBadSlice(r.Errors, *limit))
	}
	for _, c := range s.Gates.MustMatter {
		add("must_matter", c, mustMatter(r, c))
	}
	for _, c := range s.Gates.MustNotMatter {
		add("must_not_matter", c, mustNotMatter(r, c))
	}
	// Where other gates only imply it, it is listed only if it fails.
	if asked := s.Gates.FailOnBroken; asked == nil && gates != nil || asked != nil && *asked {
		if g := notBroken(r.Health); asked != nil || g.Status == result.GateFailed {
			add("fail_on_broken", spec.Claim{}, g)
		}
	}
	return gates
}

func notBroken(h *result.Health) result.Gate {
	if h == nil {
		return outcome(result.GateNotEvaluated, "The data has no vectors, so its health is unknown.")
	}
	var fresh []string
	for _, f := range h.Faults {
		if !f.InBaseline {
			fresh = append(fresh, f.Code)
		}
	}
	switch {
	case fresh != nil:
		return judge(false, "The table looks broken: %s.", english.WordSeries(fresh, "and"))
	case len(h.Faults) > 0:
		return outcome(result.GateWaived, "The table looks broken, but only as the baseline does.")
	case h.CannotTell != nil:
		return outcome(result.GateNotEvaluated, "%s", h.CannotTell[0].Message)
	}
	return judge(true, "No fault of health was found.")
}

func noDrift(r *result.Result) result.Gate {
	switch d := r.Drift; {
	case d == nil:
		return notCompared(r, "drift")
	case d.Detected:
		return judge(false, "%s", cmp.Or(cmp.Or(r.Changes, new(result.Changes)).Headline, "Drift was detected."))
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

func fewNew(r *result.Result, limit float64) result.Gate {
	if r.Drift == nil {
		return notCompared(r, "drift")
	}
	return judge(*r.Drift.NewShare <= limit, "The share of rows of a kind that the baseline lacks is %.4g, and may be at most %g.", *r.Drift.NewShare, limit)
}

func labelsHold(r *result.Result, limit float64) result.Gate {
	switch c := r.Changes; {
	case c == nil || c.Baseline != result.BaselineFound:
		return notCompared(r, "drift") // which lacks a baseline for the same reason
	case c.Labels == nil:
		return outcome(result.GateNotEvaluated, "This audit counted no labels; check data.label.")
	case c.LabelShift == nil:
		return outcome(result.GateNotEvaluated, "The baseline counted no labels.")
	default:
		return judge(*c.LabelShift <= limit, "The labels' shares have shifted by %.4g, and may by at most %g.", *c.LabelShift, limit)
	}
}

func neighboursStay(r *result.Result, limit float64) result.Gate {
	if r.Changes == nil || r.Changes.Vectors == nil {
		return notCompared(r, "vectors")
	}
	v := r.Changes.Vectors
	return judge(v.NeighbourOverlap >= limit, "On average, %d rows keep a share of %.3g of their neighbours, and must keep %g.", v.PairedRows, v.NeighbourOverlap, limit)
}

func ranksAgree(r *result.Result, limit float64) result.Gate {
	if r.Changes != nil && r.Changes.MethodChanged {
		return outcome(result.GateWaived, "The baseline's concepts were tested by another method, so there are no rankings to compare yet.")
	}
	if r.Changes == nil || r.Changes.Concepts == nil {
		return notCompared(r, "concepts")
	}
	agreement := r.Changes.Concepts.RankAgreement
	if agreement == nil {
		return outcome(result.GateNotEvaluated, "The two audits share fewer than two concepts, so there are no rankings to compare.")
	}
	return judge(*agreement >= limit, "The rankings agree with the baseline's at %.4g, and must reach %g.", *agreement, limit)
}

func fewCopies(f *result.Findings, limit float64) result.Gate {
	if f == nil || f.Table == "" {
		return outcome(result.GateNotEvaluated, "The data has no vectors, so no copies were looked for.")
	}
	g := judge(f.CopyShare <= limit, "The share of rows that are copies is %.4g, and may be at most %g.", f.CopyShare, limit)
	if !g.Passed && len(f.Piles) > 0 {
		g.Message += fmt.Sprintf(" The largest pile is %d rows like id %q; `copy_of` in the per-row table names all copies.", f.Piles[0].Rows, f.Piles[0].ID)
	}
	return g
}

func fewLeaks(f *result.Findings, limit float64) result.Gate {
	if f == nil || len(f.Splits) < 2 {
		return outcome(result.GateNotEvaluated, "No two splits were compared; check data.split.")
	}
	worst := slices.MaxFunc(f.Splits[1:], func(a, b result.Split) int { return cmp.Compare(a.LeakShare(), b.LeakShare()) })
	g := judge(worst.LeakShare() <= limit, "The share of the rows in %q that repeat or nearly repeat a larger split is %.4g, and may be at most %g.", worst.Split, worst.LeakShare(), limit)
	if g.Passed && *f.NeighbourRecall < result.LeastRecall {
		return outcome(result.GateNotEvaluated, "The search found only %.0f%% of the rows' true neighbours, so it cannot tell how many leaks it missed. Set summary.means: exact.", 100**f.NeighbourRecall)
	}
	return g
}

func noBadSlice(e *result.Errors, limit float64) result.Gate {
	if e == nil {
		return outcome(result.GateNotEvaluated, "The model's errors are unknown; check data.prediction or data.loss.")
	}
	for i, s := range e.Slices {
		if s.Low > limit {
			return judge(false, "Slice %d (%s) has an error rate of at least %.3g, and may have at most %g.", i, s.Name(), s.Low, limit)
		}
	}
	if low, _ := (slicing.Count{Rows: int(e.Rows), Errors: int(math.Round(e.Rate * float64(e.Rows)))}).Interval(0.05); low > limit {
		return judge(false, "The table as a whole has an error rate of %.3g, and no part may have over %g.", e.Rate, limit)
	}
	if e.CannotTell != "" {
		return outcome(result.GateNotEvaluated, "%s", e.CannotTell)
	}
	return judge(true, "No slice is shown to have an error rate over %g.", limit)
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
