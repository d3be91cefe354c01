package report

import (
	"cmp"
	"math"

	"github.com/embaudit/embaudit/pipeline/internal/audit"
	"github.com/embaudit/embaudit/pipeline/result"
)

// A breakdown is the rows of each label, or of each segment.
type breakdown struct {
	Kind     string
	Distinct int
	Groups   []group
}

// Unlisted returns the number of groups that only result.json, or nothing, lists.
func (b breakdown) Unlisted() int { return b.Distinct - len(b.Groups) }

type group struct {
	Name, Hue  string
	Rows       int64
	Share, Bar float64
}

// groups takes the first of some counts, which come largest first.
func (p *page) groups(counts []result.LabelCount, most int) (groups []group) {
	for _, c := range counts[:min(len(counts), most)] {
		groups = append(groups, group{cmp.Or(clip(c.Label), "(none)"), p.labels.hue(c.Label), c.Rows, c.Share, round(100*c.Share/counts[0].Share, 2)})
	}
	return groups
}

func (p *page) addBreakdowns(f *result.Findings) {
	const most = 200
	if len(f.Labels) > 0 {
		p.Breakdowns = append(p.Breakdowns, breakdown{"label", f.DistinctLabels, p.groups(f.Labels, most)})
	}
	if len(f.Segments) > 0 {
		var counts []result.LabelCount
		for _, c := range f.Segments {
			counts = append(counts, result.LabelCount{Label: c.Segment, Rows: c.Rows, Share: c.Share})
		}
		p.Breakdowns = append(p.Breakdowns, breakdown{"segment", f.DistinctSegments, p.groups(counts, most)})
	}
	for i, mix := range f.Prototypes[:min(len(f.Prototypes), len(p.Gallery))] {
		p.Gallery[i].Mix = p.groups(mix.Labels, 3)
	}
}

// faults are the rows that look wrong, by kind.
type faults struct {
	Outliers, Suspects, Piles shortlist
}

// A shortlist keeps the rows that look wrong apart from those that only rank next.
type shortlist struct {
	Rows          int // in the whole table
	Flagged, Next []fault
}

type fault struct {
	Card              row
	Figure, Suggested string
}

func (s *shortlist) add(f fault, flagged bool) {
	if flagged {
		s.Flagged = append(s.Flagged, f)
	} else {
		s.Next = append(s.Next, f)
	}
}

func (p *page) addFaults(f *result.Findings, previews map[int64]audit.Preview) {
	all := &faults{}
	all.Outliers.Rows = int(f.OutlierRows)
	all.Suspects.Rows = int(*cmp.Or(f.WrongLabelRows, new(int64)))
	all.Piles.Rows = int(math.Round(f.CopyShare * float64(p.Data.Rows)))
	for _, o := range f.Outliers {
		all.Outliers.add(fault{Card: p.row(o.Row, o.ID, o.Label, previews[o.Row]), Figure: "score " + number(o.OutlierScore)}, o.OutlierScore > f.OutlierFence)
	}
	for _, s := range f.LabelSuspects {
		card := p.row(s.Row, s.ID, s.Label, previews[s.Row])
		doubt := min(round(s.LabelDoubt, 2), 0.99) // never rounded up to certainty
		all.Suspects.add(fault{card, "doubt " + number(doubt), clip(s.SuggestedLabel)}, s.LabelDoubt > result.WrongLabelDoubt)
	}
	for _, pile := range f.Piles {
		all.Piles.add(fault{Card: p.row(pile.Row, pile.ID, pile.Label, previews[pile.Row]), Figure: count(pile.Rows) + " rows, " + percent(pile.Share)}, true)
	}
	p.Faults = all
}

func (p *page) faultsFinding() finding {
	outliers, copies := plural(p.Faults.Outliers.Rows, "outlier"), plural(p.Faults.Piles.Rows, "repeated row")
	if p.Findings.WrongLabelRows == nil {
		return finding{"faults", outliers, "and " + copies + "; no labels were checked"}
	}
	return finding{"faults", plural(p.Faults.Suspects.Rows, "doubtful label"), "beside " + outliers + " and " + copies}
}
