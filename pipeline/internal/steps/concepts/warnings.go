package concepts

import (
	"slices"

	"github.com/embaudit/embaudit/engine/betting"
	"github.com/embaudit/embaudit/engine/importance"
	"github.com/embaudit/embaudit/pipeline/result"
)

const (
	// reliableRows is the least from which the local test of kde can be trusted.
	reliableRows = 5000
	// With fewer independent rows, the residual test misses correlations of 0.2.
	ampleRows = 800
	// mergedShare of the rows may lie in levels that are tested as one, without a warning.
	mergedShare = 0.1
)

func (p *Plan) warnings(res Outcome, contents importance.Contents, explained int) (warnings []result.Warning) {
	warn := func(code, format string, args ...any) {
		warnings = append(warnings, result.Warningf(code, format, args...))
	}
	for _, placebo := range res.Placebos {
		if !(importance.Tally{Tests: placebo.Tests, Rejections: placebo.Rejections}).Excessive(p.Alpha) {
			continue
		}
		advice := "Use importance.sampler: residual."
		if p.residual() {
			advice = "More rows may help, and so may data.group if rows come in groups."
		}
		warn("placebo", "The %s test rejected %d of %d %s placebos, where α allows about %.3g. Do not trust its verdicts of important. %s",
			placebo.Test, placebo.Rejections, placebo.Tests, placebo.Kind, p.Alpha*float64(placebo.Tests), advice)
	}
	rows := res.Tests.SampleRows
	switch steps := max(rows/2-1, 0); {
	case !p.residual():
		if steps < p.MaxSteps && len(p.audited) > 0 {
			warn("few_rows", "With %d rows, a global or conditional test makes at most %d bets, not %d, so it may miss weak effects.", rows, steps, p.MaxSteps)
		}
		if explained > 0 && rows < reliableRows {
			warn("small_table", "The local test draws on %d rows. Below %d its sampler is rough, so read its verdicts beside its placebos.", rows, reliableRows)
		}
	case 2*res.Tests.EffectiveRows < contents.Groups && res.Tests.EffectiveRows < ampleRows:
		warn("few_rows", "The %d rows are worth only about %d independent ones: they come in clumps, as the rows of one user or video do. So the concept tests may miss all but strong effects. "+
			"If a column tells such sources apart, name it in data.group.", rows, res.Tests.EffectiveRows)
	case contents.Groups >= ampleRows || len(res.Importance) == 0:
	case contents.Groups < rows:
		warn("few_rows", "The %d rows are only %d independent ones, since groups and copies count once, so the concept tests may miss all but strong effects.", rows, contents.Groups)
	default:
		warn("few_rows", "With %d rows, the concept tests may miss all but strong effects.", rows)
	}
	for j, share := range contents.Merged {
		if share > mergedShare {
			warn("rare_levels", "In %.0f%% of the rows, %q has a level too rare to test. Those levels count as one, so differences among them go unseen. Use a coarser column.",
				100*share, p.concepts.Names[j])
		}
	}
	if explained == 0 && p.runs(importance.Local) {
		warn("nothing_explained", "The local test did not run: without a summary it needs ids in importance.explain.")
	}
	untestable := slices.DeleteFunc(slices.Clone(res.Importance), func(v result.Importance) bool { return v.Status != string(betting.Untestable) })
	if len(untestable) > 0 {
		v := untestable[0]
		warn("untestable", "%d of %d verdicts are untestable, beginning with %q for %q in the %s test. "+
			"A concept or a score is constant, the rows are too few (the conditional test needs 4 for each concept), or other concepts determine a concept.",
			len(untestable), len(res.Importance), v.Concept, v.Class, v.Test)
	}
	return warnings
}
