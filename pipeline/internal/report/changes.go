package report

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/embaudit/embaudit/pipeline/internal/audit"
	"github.com/embaudit/embaudit/pipeline/result"
)

// The most changes of one kind that are listed.
const (
	maxChangedPrototypes = 24
	maxChangedVerdicts   = 100
	maxChangedNames      = 200 // labels, segments or classes
)

type comparison struct {
	Finding    finding
	NewRows    int
	Bettors    []bettor
	Counts     []recount
	Scores     []result.ScoreChange
	Piles      []fault
	Came, Went []row
	New, Gone  []row
	Verdicts   []verdictChange
	Unlisted   int // changed verdicts beyond those
}

type bettor struct {
	result.Bettor
	LooksFor string
}

var looksFor = map[string]string{
	"new_kinds": "kinds of row that the baseline lacks",
	"balance":   "a change of balance between kinds",
	"pile":      "a pile of copies that has grown",
	"overall":   "a shift of all rows",
}

// A recount sets the rows of each label, or of each segment, beside the baseline's.
type recount struct {
	Kind     string
	Names    []recounted
	Unlisted int
}

type recounted struct {
	Name string
	result.CountChange
}

func recountOf[T any](kind string, changes []T, split func(T) (string, result.CountChange)) (all []recount) {
	if len(changes) == 0 {
		return nil
	}
	r := recount{Kind: kind, Unlisted: max(0, len(changes)-maxChangedNames)}
	for _, change := range head(changes, maxChangedNames) {
		name, counts := split(change)
		r.Names = append(r.Names, recounted{cmp.Or(clip(name), "(none)"), counts})
	}
	return []recount{r}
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
	d := cmp.Or(p.Drift, new(result.Drift))
	c := &comparison{NewRows: int(*cmp.Or(d.NewRows, new(int64)))}
	p.Comparison, c.Finding = c, p.changeFinding(c.NewRows)

	c.Scores = head(p.Changes.Scores, maxChangedNames)
	c.Counts = slices.Concat(
		recountOf("segment", p.Changes.Segments, func(s result.SegmentChange) (string, result.CountChange) { return s.Segment, s.CountChange }),
		recountOf("label", p.Changes.Labels, func(l result.LabelChange) (string, result.CountChange) { return l.Label, l.CountChange }))
	for _, b := range d.Bettors {
		c.Bettors = append(c.Bettors, bettor{b, looksFor[b.Name]})
	}
	if d.Detected {
		for _, pile := range d.Piles {
			c.Piles = append(c.Piles, fault{Card: p.row(pile.Row, pile.ID, pile.Label, a.Previews[pile.Row]), Figure: percent(pile.BaselineShare) + " → " + percent(pile.Share)})
		}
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

func (p *page) changeFinding(newRows int) finding {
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
	if newRows > 0 {
		f.Words += "; " + plural(newRows, "row") + " of a new kind"
	}
	if c := p.Changes.Concepts; c != nil {
		f.Words += fmt.Sprintf("; %s changed", plural(len(c.Gained)+len(c.Lost), "concept verdict"))
	}
	return f
}
