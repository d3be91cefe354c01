package report

import (
	"cmp"
	"math"
	"slices"

	"github.com/embaudit/embaudit/engine/importance"
	"github.com/embaudit/embaudit/pipeline/internal/outputs/audit"
	"github.com/embaudit/embaudit/pipeline/result"
)

// These bound the page when there are very many classes or concepts.
const (
	maxVerdicts  = 20_000
	fewestRanked = 5
	mostRanked   = 200
)

// statuses is in the order of the verdicts in ranking.js.
var statuses = []string{"important", "not_shown", "untestable"}

type tests struct {
	Alpha    float64          `json:"alpha"`
	EBH      bool             `json:"ebh"` // decides what is important
	Families []*family        `json:"families"`
	Checks   map[string]check `json:"checks"` // by test
	Kinds    []string         `json:"-"`      // the tests that ran on classes, the strictest first
}

// A check is how a test did on the kind of placebo that fooled it most.
type check struct {
	Tests      int  `json:"tests"`
	Rejections int  `json:"rejections"`
	Excessive  bool `json:"excessive"`
}

// A family is the first of its ranked concepts, column by column.
type family struct {
	Test      string   `json:"test"`
	Class     int      `json:"class"` // a label
	Row       *int64   `json:"row,omitempty"`
	Size      *int     `json:"size,omitempty"`
	Score     *float64 `json:"score,omitempty"` // the explained row's own
	Total     int      `json:"total"`
	Important int      `json:"important"`

	Concept  []int             `json:"concept"` // a term
	Status   []int             `json:"status"`
	Effect   []float64         `json:"effect"`
	Rate     []float64         `json:"rate,omitempty"`
	Stop     []float64         `json:"stop,omitempty"`
	EValue   []float64         `json:"evalue"`
	Interval []*[2]float64     `json:"interval,omitempty"`
	Other    []float64         `json:"other,omitempty"`
	Level    []*name           `json:"level,omitempty"`
	Amount   []*float64        `json:"amount,omitempty"` // a percentile
	Bound    []*float64        `json:"bound,omitempty"`  // of a gate
	Wealth   [][]audit.Curve   `json:"wealth,omitempty"`
	Contrast []*audit.Contrast `json:"contrast,omitempty"`

	first    int   // the index of its first verdict in the result
	verdicts []int // and those of all that are shown
}

type placebo struct {
	result.Placebo
	Rate float64
	Tone string
}

func (p *page) addTests() {
	t := &tests{Alpha: p.Tests.Alpha, EBH: p.Tests.FDR == "ebh", Checks: map[string]check{}}
	for _, c := range p.Placebos {
		if c.Tests == 0 {
			continue
		}
		excessive := importance.Tally{Tests: c.Tests, Rejections: c.Rejections}.Excessive(t.Alpha)
		control := placebo{Placebo: c, Rate: float64(c.Rejections) / float64(c.Tests), Tone: "good"}
		if excessive {
			control.Tone = "warn"
		}
		p.Controls = append(p.Controls, control)
		if worst, ok := t.Checks[c.Test]; !ok || excessive || !worst.Excessive && c.Rejections*worst.Tests > worst.Rejections*c.Tests {
			t.Checks[c.Test] = check{c.Tests, c.Rejections, excessive}
		}
	}
	if len(p.Importance) == 0 {
		return
	}

	t.Families = p.families()
	ranked := min(max(maxVerdicts/len(t.Families), fewestRanked), mostRanked)
	for _, f := range t.Families {
		for i, v := range p.Importance[f.first:][:f.Total] {
			gated, bound := p.gateOn(v)
			if i >= ranked && !gated {
				continue
			}
			f.verdicts, f.Bound = append(f.verdicts, f.first+i), append(f.Bound, bound)
			f.Concept = append(f.Concept, p.terms.add(v.Concept).index)
			f.Status = append(f.Status, slices.Index(statuses, v.Status))
			f.Effect = append(f.Effect, precise(v.Effect))
			f.EValue = append(f.EValue, round(v.EValue, 3))
			f.addMeasures(v, &p.terms)
		}
		f.Interval, f.Other, f.Level, f.Amount = unlessBlank(f.Interval), unlessBlank(f.Other), unlessBlank(f.Level), unlessBlank(f.Amount)
		if f.Bound = unlessBlank(f.Bound); f.Interval != nil { // which the tables show in their place
			f.Rate, f.Stop = nil, nil
		}
	}
	for _, test := range []string{"conditional", "global"} {
		if slices.ContainsFunc(t.Families, func(f *family) bool { return f.Test == test }) {
			t.Kinds = append(t.Kinds, test)
		}
	}
	p.Script.Tests = t
	p.addEvidence(p.audit)
}

// gateOn reports whether a gate judges a verdict, and returns the tightest bound that one sets.
func (p *page) gateOn(v result.Importance) (gated bool, bound *float64) {
	for _, g := range p.Gates {
		if g.Test != v.Test || g.Class != v.Class || g.Concept != v.Concept && !slices.Contains(v.Members, g.Concept) {
			continue
		}
		if gated = true; g.MaxEffect != nil && (bound == nil || *g.MaxEffect < *bound) {
			bound = g.MaxEffect
		}
	}
	return gated, bound
}

// addMeasures adds what only some verdicts have.
func (f *family) addMeasures(v result.Importance, terms *nameSet) {
	var interval *[2]float64
	if v.EffectLow != nil && v.EffectHigh != nil {
		interval = &[2]float64{precise(*v.EffectLow), precise(*v.EffectHigh)}
	}
	var amount *float64
	if v.AmountPercentile != nil {
		amount = new(math.Round(100**v.AmountPercentile) / 100)
	}
	var level *name
	if v.Level != "" {
		level = terms.add(v.Level)
	}
	f.Rate, f.Stop = append(f.Rate, round(v.RejectionRate, 2)), append(f.Stop, round(v.MeanStop, 3))
	f.Interval, f.Amount = append(f.Interval, interval), append(f.Amount, amount)
	f.Other, f.Level = append(f.Other, round(*cmp.Or(v.OtherEffect, new(0.0)), 2)), append(f.Level, level)
}

// unlessBlank drops a column that has only zero values.
func unlessBlank[T comparable](column []T) []T {
	var zero T
	if slices.ContainsFunc(column, func(v T) bool { return v != zero }) {
		return column
	}
	return nil
}

// families divides the verdicts. Each family starts at rank 1.
func (p *page) families() []*family {
	var families []*family
	for i, v := range p.Importance {
		if i == 0 || v.Rank == 1 {
			families = append(families, &family{Test: v.Test, Class: p.labels.add(v.Class).index, Row: v.Row, Size: v.SubsetSize, first: i})
		}
		f := families[len(families)-1]
		f.Total++
		if v.Status == "important" {
			f.Important++
		}
	}
	return families
}

// strictest returns the test that says most about what the model relies on.
func (t *tests) strictest() string {
	if len(t.Kinds) == 0 {
		return "local"
	}
	return t.Kinds[0]
}

// strongest returns a test's important verdict with the largest effect, or nil, and counts its verdicts.
func (p *page) strongest(test string) (top *result.Importance, important, total int) {
	for i, v := range p.Importance {
		if v.Test != test {
			continue
		}
		if total++; v.Status == "important" {
			if important++; top == nil || math.Abs(v.Effect) > math.Abs(top.Effect) {
				top = &p.Importance[i]
			}
		}
	}
	return top, important, total
}
