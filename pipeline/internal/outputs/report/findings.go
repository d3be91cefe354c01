package report

import (
	"cmp"
	"math"
	"slices"

	"github.com/embaudit/embaudit/pipeline/result"
)

// A breakdown is the rows of each label, or of each segment.
type breakdown struct {
	Kind     string
	Distinct int
	Named    int // without the rows that have none
	Groups   []group
}

// Unlisted returns the number of groups that only result.json, or nothing, lists.
func (b breakdown) Unlisted() int { return b.Distinct - len(b.Groups) }

type group struct {
	Name       *name
	Rows       int64
	Share, Bar float64
}

// WholePercent returns the share as a percentage without decimals.
func (g group) WholePercent() float64 { return math.Round(100 * g.Share) }

// groups takes the first of some counts, which come largest first.
func groups(names *nameSet, counts []result.LabelCount, most int) (groups []group) {
	for _, c := range counts[:min(len(counts), most)] {
		groups = append(groups, group{names.add(orNone(c.Label)), c.Rows, c.Share, round(100*c.Share/counts[0].Share, 2)})
	}
	return groups
}

func (p *page) addBreakdowns(f *result.Findings) {
	const most = 200
	if len(f.Labels) > 0 {
		_, named := f.NamedLabels()
		p.Breakdowns = append(p.Breakdowns, breakdown{"label", f.DistinctLabels, named, groups(&p.labels, f.Labels, most)})
	}
	if len(f.Segments) > 0 {
		var counts []result.LabelCount
		named := f.DistinctSegments
		for _, c := range f.Segments {
			if c.Segment == "" {
				named--
			}
			counts = append(counts, result.LabelCount{Label: c.Segment, Rows: c.Rows, Share: c.Share})
		}
		p.Breakdowns = append(p.Breakdowns, breakdown{"segment", f.DistinctSegments, named, groups(&p.terms, counts, most)})
	}
	for i, mix := range f.Prototypes[:min(len(f.Prototypes), len(p.Gallery))] {
		common := slices.DeleteFunc(slices.Clone(mix.Labels), func(c result.LabelCount) bool { return c.Share < 0.05 })
		p.Gallery[i].Mix = groups(&p.labels, common, 3)
	}
}

// faults are the rows that look wrong, by kind.
type faults struct {
	Outliers, Suspects, Piles shortlist
	Overlaps                  []overlap
}

type overlap struct {
	result.Overlap
	Names []*name
}

// A shortlist keeps the rows that look wrong apart from those that only rank next.
type shortlist struct {
	ID, Noun      string
	Rows          int // in the whole table
	Flagged, Next []fault
	List          *list // or nil
}

type fault struct {
	Card      card
	Figure    string
	Suggested *name
}

func (s *shortlist) add(f fault, flagged bool) {
	if flagged {
		s.Flagged = append(s.Flagged, f)
	} else {
		s.Next = append(s.Next, f)
	}
}

func (p *page) addFaults(f *result.Findings) {
	all := &faults{
		Outliers: shortlist{ID: "outliers", Noun: "outlier", Rows: int(f.OutlierRows)},
		Suspects: shortlist{ID: "suspects", Noun: "doubtful label", Rows: int(*cmp.Or(f.WrongLabelRows, new(int64)))},
		Piles:    shortlist{ID: "piles", Noun: "repeated row", Rows: int(math.Round(f.CopyShare * float64(p.Data.Rows)))},
	}
	for _, s := range f.LabelSuspects {
		suspect := fault{p.card(s.Row, s.ID, s.Label), percent(doubtOf(s.LabelDoubt)) + " doubt", nil}
		if s.SuggestedLabel != "" {
			suspect.Suggested = p.labels.add(s.SuggestedLabel)
		}
		all.Suspects.add(suspect, s.LabelDoubt > result.WrongLabelDoubt)
	}
	for _, o := range f.OverlappingLabels {
		each := overlap{Overlap: o}
		for _, label := range o.Labels {
			each.Names = append(each.Names, p.labels.add(label))
		}
		all.Overlaps = append(all.Overlaps, each)
	}
	for _, o := range f.Outliers {
		all.Outliers.add(fault{Card: p.card(o.Row, o.ID, o.Label), Figure: "score " + number(o.OutlierScore)}, o.OutlierScore > f.OutlierFence)
	}
	for _, pile := range f.Piles {
		why := role{"Repeated", count(pile.Rows) + " rows have this vector, or nearly so.", "piles"}
		all.Piles.add(fault{Card: p.card(pile.Row, pile.ID, pile.Label, why), Figure: count(pile.Rows) + " rows, " + percent(pile.Share)}, true)
	}
	all.Suspects.List, all.Outliers.List, all.Piles.List = p.List("suspects"), p.List("outliers"), p.List("piles")
	p.Faults, p.Script.Fence = all, precise(f.OutlierFence)
}
