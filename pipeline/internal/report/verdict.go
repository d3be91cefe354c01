package report

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/embaudit/embaudit/pipeline/result"
)

// A verdict is the top of the page, for those who read no further.
type verdict struct {
	Tone, Headline string
	Gates          []result.Gate // the failed ones first
	Findings       []finding
}

// A finding is a section in one figure and a few words.
type finding struct{ Section, Figure, Words string }

func (p *page) verdict() verdict {
	var failed, passed []result.Gate
	for _, gate := range p.Gates {
		if gate.Passed {
			passed = append(passed, gate)
		} else {
			failed = append(failed, gate)
		}
	}
	v := verdict{Tone: "good", Headline: "Audit complete", Gates: slices.Concat(failed, passed), Findings: p.findings()}
	switch {
	case len(failed) > 0:
		v.Tone, v.Headline = "bad", plural(len(failed), "gate")+" did not pass"
		return v
	case slices.ContainsFunc(passed, func(g result.Gate) bool { return g.Status == result.GateWaived || g.Inconclusive }):
		v.Headline = "No gate failed"
	case len(passed) > 0:
		v.Headline = "Every gate passed"
	}
	if len(p.Warnings) > 0 {
		v.Tone, v.Headline = "warn", v.Headline+", with "+plural(len(p.Warnings), "warning")
	}
	if p.Drift != nil && p.Drift.Detected {
		v.Tone, v.Headline = "warn", v.Headline+"; the data has drifted"
	}
	return v
}

func (p *page) findings() []finding {
	var all []finding
	if c := p.Comparison; c != nil {
		all = append(all, c.Finding)
	}
	if p.Faults != nil {
		all = append(all, p.faultsFinding())
	}
	if len(p.Gallery) > 0 {
		words := "show what is typical"
		if random := p.Summary.RandomMMD2Curve; len(random) > 0 && random[len(random)-1] > 0 {
			words += fmt.Sprintf("; their mismatch with the data is %s of a random pick's", percent(round(p.Summary.MMD2/random[len(random)-1], 2)))
		}
		all = append(all, finding{"prototypes", plural(len(p.Gallery), "prototype"), words})
	}
	if len(p.Pairs) > 0 {
		far := slices.MaxFunc(p.Pairs, func(a, b criticism) int { return cmp.Compare(a.Beyond, b.Beyond) })
		words := "show what the prototypes miss; one lies farther out than " + percent(far.Beyond) + " of rows"
		all = append(all, finding{"criticisms", plural(len(p.Pairs), "criticism"), words})
	}
	if t := p.Script.Tests; t != nil {
		all = append(all, t.finding())
	}
	if len(p.Controls) > 0 {
		worst := slices.MaxFunc(p.Controls, func(a, b placebo) int { return cmp.Compare(a.Rate, b.Rate) })
		words := "at worst, on concepts known not to matter; the tests allow " + percent(p.Tests.Alpha)
		all = append(all, finding{"placebos", percent(worst.Rate) + " false alarms", words})
	}
	return all
}
