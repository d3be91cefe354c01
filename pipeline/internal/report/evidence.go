package report

import (
	"fmt"
	"math"
	"sort"

	"github.com/embaudit/embaudit/pipeline/internal/audit"
	"github.com/embaudit/embaudit/pipeline/result"
)

// addEvidence hands each curve and histogram to its verdict, if that is shown,
// and lists the explained rows.
func (p *page) addEvidence(a *audit.Audit) {
	families := p.Script.Tests.Families
	find := func(verdict int) (f *family, place int, shown bool) {
		f = families[sort.Search(len(families)-1, func(i int) bool { return families[i+1].first > verdict })]
		place = verdict - f.first
		return f, place, 0 <= place && place < len(f.Concept)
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
	roles := roles(p.Summary)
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
			p.Explained = append(p.Explained, explainedRow{p.row(*f.Row, f.ID, e.Label, a.Previews[*f.Row]), roles[*f.Row]})
		}
	}
}

type explainedRow struct {
	Card row
	Role string
}

// roles names the rows that the summary picked.
func roles(s *result.Summary) map[int64]string {
	names := map[int64]string{}
	if s != nil {
		for i, q := range s.Prototypes {
			names[q.Row] = fmt.Sprint("Prototype ", i+1)
		}
		for i, c := range s.Criticisms {
			names[c.Row] = fmt.Sprint("Criticism ", i+1)
		}
	}
	return names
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
