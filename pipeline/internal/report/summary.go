package report

import (
	"github.com/embaudit/embaudit/pipeline/internal/audit"
	"github.com/embaudit/embaudit/pipeline/result"
)

type prototype struct {
	Card   row
	Number int // from 1
	Rows   int64
	Share  float64
	Bar    float64 // the share, in percent of the largest
	Mix    []group // the commonest labels among its rows
}

type criticism struct {
	Card              row
	Number            int
	Nearest           *prototype
	Witness, Distance float64
	Beyond            float64 // the share of rows that lie closer to a prototype
}

type curves struct {
	MMD2    []float64 `json:"mmd2"`
	Random  []float64 `json:"random"`
	Holdout []float64 `json:"holdout,omitempty"`
}

func (p *page) addSummary(s *result.Summary, previews map[int64]audit.Preview) {
	largest := 0.0
	for _, q := range s.Prototypes {
		largest = max(largest, q.Share)
	}
	p.Gallery = make([]prototype, len(s.Prototypes))
	byRow := map[int64]*prototype{}
	for i, q := range s.Prototypes {
		p.Gallery[i] = prototype{Card: p.row(q.Row, q.ID, q.Label, previews[q.Row]), Number: i + 1, Rows: q.Rows, Share: q.Share}
		if largest > 0 {
			p.Gallery[i].Bar = round(100*q.Share/largest, 2)
		}
		byRow[q.Row] = &p.Gallery[i]
	}
	for i, c := range s.Criticisms {
		p.Pairs = append(p.Pairs, criticism{
			Card: p.row(c.Row, c.ID, c.Label, previews[c.Row]), Number: i + 1, Nearest: byRow[c.NearestPrototype],
			Witness: round(c.Witness, 2), Distance: c.Distance,
			Beyond: min(c.DistancePercentile/100, 0.999), // never rounded up to all of them
		})
	}

	if len(s.MMD2Curve) == 0 {
		return
	}
	p.Script.Curves = &curves{MMD2: roundAll(s.MMD2Curve), Random: roundAll(s.RandomMMD2Curve)}
	if h := s.Holdout; h != nil && h.Rows > 0 {
		for _, errors := range h.Errors {
			p.Script.Curves.Holdout = append(p.Script.Curves.Holdout, round(float64(errors)/float64(h.Rows), 3))
		}
	}
}
