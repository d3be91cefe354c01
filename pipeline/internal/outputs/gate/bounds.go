package gate

import (
	"cmp"
	"fmt"
	"math"
	"slices"

	"github.com/embaudit/embaudit/pipeline/result"
	"github.com/embaudit/embaudit/pipeline/spec"
)

const (
	defaultMaxEffect = 0.1
	// manyRows is the share that other concepts may not give a gated one away for.
	manyRows = 0.05
	moreRows = "Audit more rows, or raise importance.sample_rows if that holds them back."
)

// mustNotMatter passes if the concept's effect is shown to be within the bound: in all rows, in each of
// its parts, and together with its set. Evidence against comes first, and then the reasons why it cannot tell.
func mustNotMatter(r *result.Result, c spec.Claim) result.Gate {
	v, missing := named(r, c)
	if v.list == nil {
		return missing
	}
	bound, largest, widest := *cmp.Or(c.MaxEffect, new(defaultMaxEffect)), v.worst(leastOf), v.worst(mostOf)
	var b result.Breakdown
	for _, each := range r.Breakdowns {
		if each.Test == c.Test && each.Class == c.Class && each.Concept == c.Concept {
			b = each
		}
	}
	tooLarge := func(format string, args ...any) result.Gate {
		return judge(false, "The effect of %s is too large for a max_effect of %g: %s.", v.subject(largest), bound, fmt.Sprintf(format, args...))
	}
	cannotTell := func(format string, args ...any) result.Gate {
		g := judge(false, format, args...)
		g.Inconclusive = true
		return g
	}
	switch {
	case leastOf(largest) > max(bound, otherOf(largest)):
		return tooLarge("it is %s", effect(largest))
	case b.LeastEffect > bound && v.set != nil:
		return cannotTell("The effect of %s cannot be told from that of %s, and theirs is too large for a max_effect of %g: %s. Leave out the concepts that only repeat it.",
			v.subject(widest), v.mates(), bound, where(b))
	case b.LeastEffect > bound:
		return tooLarge("%s. There it reaches at least %.3f, and over all rows it is %s", where(b), b.LeastEffect, effect(largest))
	case leastOf(largest) > bound:
		return tooLarge("a curve or an interaction reaches at least %.3f. Its slope alone is %s", otherOf(largest), effect(largest))
	case v.set != nil && leastOf(*v.set) > bound:
		return cannotTell("The effect of %s cannot be told from that of %s. Together theirs is %s, and may be at most %g. Leave out the concepts that only repeat it.",
			v.subject(widest), v.mates(), effect(*v.set), bound)
	case v.count("untestable") > 0:
		return v.untestable()
	case b.GivenAwayShare >= manyRows:
		return cannotTell("The effect of %s cannot be judged in %.0f%% of the rows, where another concept gives it away, most often %q. In the rest it is %s. "+
			"To judge all rows, leave %q out of the concepts or make it coarser.", v.subject(widest), 100*b.GivenAwayShare, b.StandIn, effect(widest), b.StandIn)
	case mostOf(widest) > bound:
		return cannotTell("There are too few %s to say whether the effect of %s is within %g: it is %s. %s", rowsOf(r.Tests, widest), v.subject(widest), bound, effect(widest), moreRows)
	case v.set != nil && mostOf(*v.set) > bound:
		return cannotTell("There are too few %s to say whether the effect of %s, together with %s, is within %g: it is %s. %s",
			rowsOf(r.Tests, *v.set), v.subject(widest), v.mates(), bound, effect(*v.set), moreRows)
	case b.MostShift > 2*bound: // a correlation r is a shift of about 2r between two equal halves
		return cannotTell("There are too few rows with the level %q to say whether the effect of %s is within %g: their scores may be off by %.2f standard deviations. %s",
			b.DoubtfulLevel, v.subject(widest), bound, b.MostShift, moreRows)
	}
	return judge(true, "The effect of %s is within %g: it is %s.", v.subject(widest), bound, effect(widest))
}

func (v verdicts) subject(verdict result.Importance) string {
	text := fmt.Sprintf("%q for %q in the %s test", v.Concept, v.Class, v.Test)
	if verdict.Row != nil {
		text += fmt.Sprintf(" at %q", verdict.ID)
	}
	return text
}

// where says how the rows of a breakdown's part differ.
func where(b result.Breakdown) string {
	score, spread := "lower", "less"
	if b.Higher {
		score, spread = "higher", "more"
	}
	rows := fmt.Sprintf("rows in which it is %q", b.Part)
	switch b.Reading {
	case "spread":
		return fmt.Sprintf("the scores of %s vary %s than the others'", rows, spread)
	case "high_scores":
		return fmt.Sprintf("among high scores, %s score %s", rows, score)
	case "low_scores":
		return fmt.Sprintf("among low scores, %s score %s", rows, score)
	}
	return fmt.Sprintf("%s score %s", rows, score)
}

// rowsOf says what a verdict lacks.
func rowsOf(t *result.Tests, v result.Importance) string {
	if v.EffectiveRows != nil && 2**v.EffectiveRows < t.SampleRows {
		return fmt.Sprintf("independent rows (about %d)", *v.EffectiveRows)
	}
	return "rows"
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
