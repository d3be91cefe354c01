package concepts

import (
	"math"
	"slices"
	"strings"

	"github.com/embaudit/embaudit/engine/betting"
	"github.com/embaudit/embaudit/engine/importance"
	"github.com/embaudit/embaudit/pipeline/internal/outputs/audit"
	"github.com/embaudit/embaudit/pipeline/result"
)

const (
	curvePoints   = 32
	histogramBins = 24
	// illustrated is the most verdicts that keep their curves, and the most that keep
	// their histograms. Beyond it, each family keeps those of its top ranks.
	illustrated = 2000
)

// A finding is an [importance.Finding] cut down to what the audit keeps.
type finding struct {
	importance.Finding
	Curves   []audit.Curve  // in place of the wealth
	Contrast audit.Contrast // in place of the draws
}

func condense(f importance.Finding, s importance.Settings) finding {
	c := finding{Finding: f}
	c.Wealth, c.With, c.Without, c.Set = nil, nil, nil, nil
	if s.FDR != betting.Greedy {
		c.Peaks = nil
	}
	if len(f.With) > 0 {
		c.Contrast = histograms(f.With, f.Without)
		return c
	}
	for _, wealth := range f.Wealth {
		if len(wealth) > 0 {
			c.Curves = append(c.Curves, thin(wealth, s.Alpha))
		}
	}
	return c
}

func thin(wealth []float64, alpha float64) audit.Curve {
	bets := []int{1 + slices.IndexFunc(wealth, func(w float64) bool { return w >= 1/alpha })}
	for i := range curvePoints {
		bets = append(bets, i*len(wealth)/(curvePoints-1))
	}
	slices.Sort(bets)
	curve := audit.Curve{Bets: slices.Compact(bets), Log10: []float32{0}}
	for _, bet := range curve.Bets[1:] {
		// Rounding up keeps the rejecting bet above the line.
		curve.Log10 = append(curve.Log10, float32(math.Ceil(100*max(math.Log10(wealth[bet-1]), -300))/100))
	}
	return curve
}

func histograms(with, without []float64) audit.Contrast {
	both := slices.Concat(with, without)
	c := audit.Contrast{Low: slices.Min(both), High: slices.Max(both)}
	count := func(draws []float64) []int {
		bins := make([]int, histogramBins)
		for _, y := range draws {
			share := 0.5
			if c.High > c.Low {
				share = (y - c.Low) / (c.High - c.Low)
			}
			bins[min(int(share*histogramBins), histogramBins-1)]++
		}
		return bins
	}
	c.With, c.Without = count(with), count(without)
	return c
}

// describe adds to a verdict what its test measured beside the effect.
func (p *Plan) describe(v *result.Importance, f finding) {
	local := v.Row != nil
	if v.Level = f.Level; local && f.Level == "" {
		v.AmountPercentile = new(f.Percentile)
	}
	if p.residual() {
		v.EffectLow, v.EffectHigh, v.EffectiveRows = new(f.Low), new(f.High), new(int(math.Ceil(f.Rows)))
	}
	if p.residual() && !local {
		v.OtherEffect = new(f.Other)
	}
}

// name returns that of a concept or a set, and a set's members with its lead first.
func (p *Plan) name(f finding) (name string, members []string) {
	lead := p.concepts.Names[f.Lead]
	if f.Members == nil {
		return lead, nil
	}
	for _, j := range f.Members {
		members = append(members, p.concepts.Names[j])
	}
	name = strings.Join(members, " + ")
	return name, slices.Insert(slices.DeleteFunc(members, func(member string) bool { return member == lead }), 0, lead)
}

func (p *Plan) breakdown(v result.Importance, b importance.Breakdown) result.Breakdown {
	described := result.Breakdown{
		Test: v.Test, Class: v.Class, Concept: v.Concept, LeastEffect: b.Least, Part: b.Part, Reading: b.Reading, Higher: b.Higher,
		DoubtfulLevel: b.Doubtful, MostShift: b.Most, GivenAwayShare: b.GivenAway,
	}
	if b.GivenAway > 0 {
		described.StandIn = p.concepts.Names[b.StandIn]
	}
	return described
}

// judge adds a family's verdicts to the outcome in order of rank, with the evidence for the top ones.
func (p *Plan) judge(out *Outcome, f family, findings []finding, top int) error {
	ranked := make([]*importance.Finding, len(findings))
	for j := range findings {
		ranked[j] = &findings[j].Finding
	}
	if err := importance.Judge(ranked, p.Alpha, p.settings.FDR); err != nil {
		return err
	}
	slices.SortFunc(findings, func(a, b finding) int { return a.Rank - b.Rank })
	for _, found := range findings {
		index := len(out.Importance)
		verdict := result.Importance{
			Test: string(f.Test), Class: f.Name, Rank: found.Rank, Status: string(found.Status), Effect: found.Effect,
			EValue: found.EValue, RejectionRate: found.RejectionRate, MeanStop: found.MeanStop,
		}
		if verdict.Concept, verdict.Members = p.name(found); found.Breakdown != nil {
			out.Breakdowns = append(out.Breakdowns, p.breakdown(verdict, *found.Breakdown))
		}
		if f.explained != nil {
			verdict.Row, verdict.ID, verdict.SubsetSize = new(f.explained.Row), f.explained.ID, new(f.SubsetSize)
		}
		if !found.Untestable {
			p.describe(&verdict, found)
		}
		out.Importance = append(out.Importance, verdict)
		switch {
		case verdict.Rank > top:
		case len(found.Curves) > 0 && len(out.Evidence.Wealth) < illustrated:
			out.Evidence.Wealth = append(out.Evidence.Wealth, audit.Wealth{Importance: index, Curves: found.Curves})
		case len(found.Contrast.With) > 0 && len(out.Evidence.Contrasts) < illustrated:
			found.Contrast.Importance = index
			out.Evidence.Contrasts = append(out.Evidence.Contrasts, found.Contrast)
		}
	}
	return nil
}
