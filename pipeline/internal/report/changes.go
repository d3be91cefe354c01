package report

import (
	"fmt"

	"github.com/embaudit/embaudit/pipeline/internal/audit"
	"github.com/embaudit/embaudit/pipeline/result"
)

// The most changes of one kind that are listed.
const (
	maxChangedPrototypes = 24
	maxChangedVerdicts   = 100
)

type comparison struct {
	Finding    finding
	Came, Went []row
	New, Gone  []row
	Verdicts   []verdictChange
	Unlisted   int // changed verdicts beyond those
}

type verdictChange struct {
	result.VerdictChange
	Gained bool
}

type driftGame struct {
	Alpha  float64     `json:"alpha"`
	Wealth audit.Curve `json:"wealth"`
}

func (p *page) addComparison(a *audit.Audit) {
	if p.Changes == nil {
		return
	}
	c := &comparison{Finding: p.changeFinding()}
	p.Comparison = c

	if d := p.Drift; d != nil && d.Detected {
		c.Came = p.driftRows(d.Came, a.Previews)
		c.Went = p.driftRows(d.Went, a.BaselinePreviews)
		if len(a.StandIns) > 0 {
			c.Went = p.driftRows(a.StandIns, a.BaselinePreviews)
		}
	}
	if p.Drift != nil && len(a.DriftWealth) > 0 {
		p.Script.Drift = &driftGame{p.Drift.Alpha, curveOf(a.DriftWealth)}
	}
	if q := p.Changes.Prototypes; q != nil {
		c.New, c.Gone = p.unmatched(q.New, a.Previews), p.unmatched(q.Gone, a.BaselinePreviews)
	}
	if q := p.Changes.Concepts; q != nil {
		for _, v := range head(q.Gained, maxChangedVerdicts) {
			c.Verdicts = append(c.Verdicts, verdictChange{v, true})
		}
		for _, v := range head(q.Lost, maxChangedVerdicts) {
			c.Verdicts = append(c.Verdicts, verdictChange{v, false})
		}
		c.Unlisted = len(q.Gained) + len(q.Lost) - len(c.Verdicts)
	}
}

func head[T any](list []T, n int) []T { return list[:min(n, len(list))] }

func (p *page) driftRows(list []result.DriftRow, previews map[int64]audit.Preview) (rows []row) {
	for _, r := range list {
		rows = append(rows, p.row(r.Row, r.ID, r.Label, previews[r.Row]))
	}
	return rows
}

func (p *page) unmatched(list []result.UnmatchedPrototype, previews map[int64]audit.Preview) (rows []row) {
	for _, r := range head(list, maxChangedPrototypes) {
		rows = append(rows, p.row(r.Row, r.ID, r.Label, previews[r.Row]))
	}
	return rows
}

func (p *page) changeFinding() finding {
	f := finding{Section: "changes", Words: "since the baseline"}
	switch {
	case p.Changes.Baseline == result.BaselineFirst:
		f.Figure, f.Words = "First audit", "so there is nothing to compare with yet"
	case p.Changes.Baseline == result.BaselineUnavailable:
		f.Figure, f.Words = "No baseline", "could be read, so nothing was compared"
	case p.Changes.EncoderChanged:
		f.Figure = "New encoder"
	case p.Drift == nil:
		f.Figure = "Drift not tested"
	case p.Drift.Detected:
		f.Figure = "Drift detected"
	default:
		f.Figure = "No drift found"
	}
	if c := p.Changes.Concepts; c != nil {
		f.Words += fmt.Sprintf("; %s changed", plural(len(c.Gained)+len(c.Lost), "concept verdict"))
	}
	return f
}
