package report

import (
	"cmp"
	"fmt"
	"math"
	"slices"

	"github.com/embaudit/embaudit/pipeline/internal/audit"
	"github.com/embaudit/embaudit/pipeline/result"
)

// These bound the page when there are very many classes or concepts.
const (
	maxVerdicts  = 40_000
	fewestRanked = 5
	mostRanked   = 200
)

// statuses is in the order of the verdicts in concepts.js.
var statuses = []string{"important", "not_shown", "untestable"}

type tests struct {
	Alpha    float64   `json:"alpha"`
	Classes  []string  `json:"classes"` // those with a global or a conditional family
	Concepts []string  `json:"concepts"`
	Families []*family `json:"families"`
	Kinds    []string  `json:"-"` // the tests that ran on classes
	Sizes    []int     `json:"-"` // of the local tests' subsets
}

// A family is the first of its ranked concepts, column by column.
type family struct {
	Test      string   `json:"test"`
	Class     string   `json:"class"`
	Row       *int64   `json:"row,omitempty"`
	ID        string   `json:"id,omitempty"`
	Size      *int     `json:"size,omitempty"`
	Score     *float64 `json:"score,omitempty"` // the explained row's own
	Total     int      `json:"total"`
	Important int      `json:"important"`

	Concept  []int             `json:"concept"`
	Status   []int             `json:"status"`
	Effect   []float64         `json:"effect"`
	Rate     []float64         `json:"rate"`
	Stop     []float64         `json:"stop"`
	EValue   []float64         `json:"evalue"`
	Interval []*[2]float64     `json:"interval,omitempty"`
	Other    []float64         `json:"other,omitempty"`
	Level    []string          `json:"level,omitempty"`
	Amount   []*float64        `json:"amount,omitempty"` // a percentile
	Wealth   [][]audit.Curve   `json:"wealth,omitempty"`
	Contrast []*audit.Contrast `json:"contrast,omitempty"`

	first int // the index of its first verdict in the result
}

type placebo struct {
	result.Placebo
	Rate float64
	Tone string
}

func (p *page) addTests(a *audit.Audit) {
	for _, c := range p.Placebos {
		if c.Tests == 0 {
			continue
		}
		control := placebo{Placebo: c, Rate: float64(c.Rejections) / float64(c.Tests), Tone: "good"}
		if control.Rate > p.Tests.Alpha {
			control.Tone = "warn"
		}
		p.Controls = append(p.Controls, control)
	}
	if len(p.Importance) == 0 {
		return
	}

	t := &tests{Alpha: p.Tests.Alpha, Families: split(p.Importance)}
	ranked := min(max(maxVerdicts/len(t.Families), fewestRanked), mostRanked)
	concepts, classes := map[string]int{}, map[string]int{}
	for _, f := range t.Families {
		for _, v := range p.Importance[f.first:][:min(ranked, f.Total)] {
			f.Concept = append(f.Concept, intern(&t.Concepts, concepts, v.Concept))
			f.Status = append(f.Status, slices.Index(statuses, v.Status))
			f.Effect = append(f.Effect, round(v.Effect, 3))
			f.Rate = append(f.Rate, round(v.RejectionRate, 2))
			f.Stop = append(f.Stop, round(v.MeanStop, 3))
			f.EValue = append(f.EValue, round(v.EValue, 2))
			f.addMeasures(v)
		}
		f.Interval, f.Other, f.Level, f.Amount = unlessBlank(f.Interval), unlessBlank(f.Other), unlessBlank(f.Level), unlessBlank(f.Amount)
		if f.Size != nil {
			t.Sizes = addNew(t.Sizes, *f.Size)
		} else {
			t.Kinds = addNew(t.Kinds, f.Test)
			intern(&t.Classes, classes, f.Class)
		}
	}
	p.Script.Tests = t
	p.addEvidence(a)
}

// addMeasures adds what only some verdicts have.
func (f *family) addMeasures(v result.Importance) {
	var interval *[2]float64
	if v.EffectLow != nil && v.EffectHigh != nil {
		interval = &[2]float64{round(*v.EffectLow, 3), round(*v.EffectHigh, 3)}
	}
	var amount *float64
	if v.AmountPercentile != nil {
		amount = new(math.Round(100**v.AmountPercentile) / 100)
	}
	f.Interval, f.Amount = append(f.Interval, interval), append(f.Amount, amount)
	f.Other, f.Level = append(f.Other, round(*cmp.Or(v.OtherEffect, new(0.0)), 2)), append(f.Level, clip(v.Level))
}

// unlessBlank drops a column that has only zero values.
func unlessBlank[T comparable](column []T) []T {
	var zero T
	if slices.ContainsFunc(column, func(v T) bool { return v != zero }) {
		return column
	}
	return nil
}

// split finds the families, each of which starts at rank 1.
func split(verdicts []result.Importance) []*family {
	var families []*family
	for i, v := range verdicts {
		if i == 0 || v.Rank == 1 {
			families = append(families, &family{Test: v.Test, Class: v.Class, Row: v.Row, ID: clip(v.ID), Size: v.SubsetSize, first: i})
		}
		f := families[len(families)-1]
		f.Total++
		if v.Status == "important" {
			f.Important++
		}
	}
	return families
}

// intern returns the index of name in names, which it joins if it is new.
func intern(names *[]string, index map[string]int, name string) int {
	if _, ok := index[name]; !ok {
		index[name] = len(*names)
		*names = append(*names, name)
	}
	return index[name]
}

func addNew[T comparable](set []T, v T) []T {
	if slices.Contains(set, v) {
		return set
	}
	return append(set, v)
}

// finding counts the verdicts of the strictest test that ran on classes.
func (t *tests) finding() finding {
	test, section, words := "local", "rows", "pairs of concept and explained row are important"
	switch {
	case slices.Contains(t.Kinds, "conditional"):
		test, section, words = "conditional", "concepts", "pairs of concept and class matter even with the other concepts held fixed"
	case slices.Contains(t.Kinds, "global"):
		test, section, words = "global", "concepts", "pairs of concept and class move together"
	}
	var important, total int64
	for _, f := range t.Families {
		if f.Test == test {
			important, total = important+int64(f.Important), total+int64(f.Total)
		}
	}
	return finding{section, fmt.Sprintf("%s of %s", count(important), count(total)), words}
}
