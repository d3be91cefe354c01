package report

import (
	"math"
	"slices"
	"sort"

	"github.com/embaudit/embaudit/pipeline/internal/outputs/audit"
)

// addEvidence hands each curve and histogram to its verdict, if that is shown,
// and lists the explained rows.
func (p *page) addEvidence(a *audit.Audit) {
	families := p.Script.Tests.Families
	find := func(verdict int) (f *family, place int, shown bool) {
		f = families[sort.Search(len(families)-1, func(i int) bool { return families[i+1].first > verdict })]
		place, shown = slices.BinarySearch(f.verdicts, verdict)
		return f, place, shown
	}
	for _, w := range a.Wealth {
		if f, place, shown := find(w.Importance); shown && len(w.Curves) > 0 {
			if f.Wealth == nil {
				f.Wealth = make([][]audit.Curve, len(f.Concept))
			}
			for _, c := range w.Curves {
				f.Wealth[place] = append(f.Wealth[place], coarse(c))
			}
		}
	}
	for _, c := range a.Contrasts {
		if f, place, shown := find(c.Importance); shown {
			if f.Contrast == nil {
				f.Contrast = make([]*audit.Contrast, len(f.Concept))
			}
			c.Low, c.High = round(c.Low, 6), round(c.High, 6)
			f.Contrast[place] = &c
		}
	}

	explained := map[int64]audit.Explained{}
	for _, e := range a.Explained {
		explained[e.Row] = e
	}
	listed := map[int64]bool{}
	for _, f := range families {
		if f.Row == nil {
			continue
		}
		e, ok := explained[*f.Row]
		if ok {
			f.Score = &e.Score
		}
		if !listed[*f.Row] {
			listed[*f.Row] = true
			p.Explained = append(p.Explained, p.card(*f.Row, p.Importance[f.first].ID, e.Label))
		}
	}
}

// coarse drops the digits that are finer than a pixel.
func coarse(c audit.Curve) audit.Curve {
	logs := make([]float32, len(c.Log10))
	for i, w := range c.Log10 {
		logs[i] = float32(math.Round(100*float64(w)) / 100)
	}
	return audit.Curve{Bets: c.Bets, Log10: logs}
}

// curveOf returns the curve of a game from its wealth after each bet.
func curveOf(wealth []float64) audit.Curve {
	c := audit.Curve{Bets: []int{0}, Log10: []float32{0}}
	for i, w := range wealth {
		c.Bets = append(c.Bets, i+1)
		c.Log10 = append(c.Log10, float32(math.Log10(max(w, math.SmallestNonzeroFloat64))))
	}
	return coarse(c)
}
