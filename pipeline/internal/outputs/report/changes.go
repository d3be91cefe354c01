package report

import (
	"cmp"
	"slices"

	"github.com/embaudit/embaudit/pipeline/internal/outputs/audit"
	"github.com/embaudit/embaudit/pipeline/result"
)

// The most changes of one kind that are listed.
const (
	maxChangedPrototypes = 24
	maxChangedVerdicts   = 100
	maxChangedNames      = 200 // labels, segments or classes
)

type comparison struct {
	NewRows       int
	Bettors       []bettor
	Counts        []recount
	Scores        []scoreChange
	Piles, Bursts []fault
	Labels        []labelAccuracy
	Moved         []movedRow
	Came, Went    []card
	New, Gone     []card
	Verdicts      []verdictChange
	Unlisted      int // changed verdicts beyond those
}

type labelAccuracy struct {
	result.LabelAccuracy
	Name *name
}

type movedRow struct {
	Card        card
	Before, Now []card
}

func (p *page) addVectors(c *comparison, v *result.VectorChanges) {
	for _, l := range v.Labels {
		c.Labels = append(c.Labels, labelAccuracy{l, p.labels.add(l.Label)})
	}
	cards := func(rows []result.NamedRow) (all []card) {
		for _, r := range rows {
			all = append(all, p.card(r.Row, r.ID, r.Label))
		}
		return all
	}
	for _, r := range v.Rows {
		why := role{"Moved", "It keeps " + percent(r.NeighbourOverlap) + " of its neighbours in the baseline.", "vectors"}
		c.Moved = append(c.Moved, movedRow{p.card(r.Row, r.ID, r.Label, why), cards(r.BaselineNeighbours), cards(r.Neighbours)})
	}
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
	Name *name
	result.CountChange
}

func recountOf[T any](kind string, names *nameSet, changes []T, split func(T) (string, result.CountChange)) (all []recount) {
	if len(changes) == 0 {
		return nil
	}
	r := recount{Kind: kind, Unlisted: max(0, len(changes)-maxChangedNames)}
	for _, change := range head(changes, maxChangedNames) {
		text, counts := split(change)
		r.Names = append(r.Names, recounted{names.add(orNone(text)), counts})
	}
	return []recount{r}
}

type scoreChange struct {
	result.ScoreChange
	Name *name
}

type verdictChange struct {
	result.VerdictChange
	ConceptName, ClassName *name
	IDName                 *name // of the explained row, or nil
	Gained                 bool
}

func (p *page) verdictChange(v result.VerdictChange, gained bool) verdictChange {
	c := verdictChange{VerdictChange: v, ConceptName: p.terms.add(v.Concept), ClassName: p.labels.add(v.Class), Gained: gained}
	if v.ID != "" {
		c.IDName = p.ids.add(v.ID)
	}
	return c
}

type driftGame struct {
	Alpha  float64     `json:"alpha"`
	Wealth audit.Curve `json:"wealth"`
}

func (p *page) addComparison() {
	a := p.audit
	if p.Changes == nil {
		return
	}
	d := cmp.Or(p.Drift, new(result.Drift))
	c := &comparison{NewRows: int(*cmp.Or(d.NewRows, new(int64)))}
	p.Comparison = c

	for _, s := range head(p.Changes.Scores, maxChangedNames) {
		c.Scores = append(c.Scores, scoreChange{s, p.labels.add(s.Class)})
	}
	c.Counts = slices.Concat(
		recountOf("segment", &p.terms, p.Changes.Segments, func(s result.SegmentChange) (string, result.CountChange) { return s.Segment, s.CountChange }),
		recountOf("label", &p.labels, p.Changes.Labels, func(l result.LabelChange) (string, result.CountChange) { return l.Label, l.CountChange }))
	for _, b := range d.Bettors {
		c.Bettors = append(c.Bettors, bettor{b, looksFor[b.Name]})
	}
	if v := p.Changes.Vectors; v != nil {
		p.addVectors(c, v)
	}
	for _, b := range cmp.Or(d.Bursts, new(result.Bursts)).Largest {
		why := role{"In a burst", "About " + count(b.Rows) + " rows came with it.", "bursts"}
		c.Bursts = append(c.Bursts, fault{Card: p.card(b.Row, b.ID, b.Label, why), Figure: count(b.Rows) + " rows"})
	}
	if d.Detected {
		for _, pile := range d.Piles {
			why := role{"More copies", "The baseline had far fewer copies of this row.", "grown"}
			c.Piles = append(c.Piles, fault{Card: p.card(pile.Row, pile.ID, pile.Label, why), Figure: percent(pile.BaselineShare) + " → " + percent(pile.Share)})
		}
		went := d.Went
		if len(a.StandIns) > 0 {
			went = a.StandIns
		}
		c.Came = driftRows(d.Came, p.card, role{"More common now", "Such rows were rarer in the baseline.", "came"})
		c.Went = driftRows(went, p.baselineCard, role{"Less common now", "Such rows were commoner in the baseline.", "went"})
	}
	if p.Drift != nil && len(a.DriftWealth) > 0 {
		p.Script.Drift = &driftGame{p.Drift.Alpha, curveOf(a.DriftWealth)}
	}
	if q := p.Changes.Prototypes; q != nil {
		c.New = unmatched(q.New, p.card, role{"New prototype", "The baseline has nothing like it.", "new"})
		c.Gone = unmatched(q.Gone, p.baselineCard, role{"Prototype of the baseline", "This audit has nothing like it.", "gone"})
	}
	if q := p.Changes.Concepts; q != nil {
		for _, v := range head(q.Gained, maxChangedVerdicts) {
			c.Verdicts = append(c.Verdicts, p.verdictChange(v, true))
		}
		for _, v := range head(q.Lost, maxChangedVerdicts) {
			c.Verdicts = append(c.Verdicts, p.verdictChange(v, false))
		}
		c.Unlisted = len(q.Gained) + len(q.Lost) - len(c.Verdicts)
	}
}

func head[T any](list []T, n int) []T { return list[:min(n, len(list))] }

// A cardMaker makes the card of a row of this audit, or of the baseline.
type cardMaker func(number int64, id, label string, roles ...role) card

func driftRows(list []result.DriftRow, newCard cardMaker, why role) (cards []card) {
	for _, r := range list {
		cards = append(cards, newCard(r.Row, r.ID, r.Label, why))
	}
	return cards
}

func unmatched(list []result.UnmatchedPrototype, newCard cardMaker, why role) (cards []card) {
	for _, r := range head(list, maxChangedPrototypes) {
		cards = append(cards, newCard(r.Row, r.ID, r.Label, why))
	}
	return cards
}
