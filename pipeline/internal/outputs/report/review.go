package report

import (
	"fmt"

	"github.com/embaudit/embaudit/pipeline/internal/outputs/audit"
	"github.com/embaudit/embaudit/pipeline/result"
)

// listIDs are those of the panels, by kind.
var listIDs = [audit.Kinds]string{"suspects", "outliers", "piles", "conflicts", "leaks"}

// review is what the scripts need to go through the lists, and to save decisions.
type review struct {
	// Data tells this table from others: see [dataMark].
	Data   string           `json:"data"`
	Lists  map[string]*list `json:"lists"`
	Labels []int            `json:"labels"` // to choose from
}

type list struct {
	ID      string        `json:"-"`
	Rows    int64         `json:"rows"`
	Entries []audit.Entry `json:"entries"`
}

// List returns that of a panel, or nil if it is empty.
func (p *page) List(id string) *list { return p.Script.Review.Lists[id] }

// addReview must come after the breakdowns and before the cards of the faults.
func (p *page) addReview(f *result.Findings) {
	r := &review{Data: dataMark(p.audit), Lists: map[string]*list{}, Labels: []int{}}
	lists := listedIn(f)
	if s := p.audit.Shown; s != nil && s.Review != nil {
		lists = s.Review
	}
	for kind, l := range lists {
		if len(l.Entries) > 0 {
			r.Lists[listIDs[kind]] = &list{listIDs[kind], l.Rows, l.Entries}
		}
	}
	if named, _ := f.NamedLabels(); f.LabelKind != "quantity" {
		for _, c := range named {
			r.Labels = append(r.Labels, p.labels.add(c.Label).index)
		}
	}
	p.Script.Review = r
}

// listedIn makes the short lists of an audit that stored no others. It does not know the members of a set of copies.
func listedIn(f *result.Findings) *audit.Review {
	r := &audit.Review{audit.Outliers: {Rows: f.OutlierRows}, audit.Conflicts: {Rows: f.ConflictRows}}
	add := func(kind int, row, other int64) {
		r[kind].Entries = append(r[kind].Entries, audit.Entry{Row: row, Other: other})
	}
	for _, s := range f.LabelSuspects {
		if f.WrongLabelRows != nil && s.LabelDoubt > result.WrongLabelDoubt {
			add(audit.Suspects, s.Row, -1)
			r[audit.Suspects].Rows = *f.WrongLabelRows
		}
	}
	for _, o := range f.Outliers {
		if o.OutlierScore > f.OutlierFence {
			add(audit.Outliers, o.Row, -1)
		}
	}
	for _, pair := range f.Conflicts {
		add(audit.Conflicts, pair.Row, pair.OtherRow)
	}
	for _, leak := range f.Leaks {
		r[audit.Leaks].Rows += leak.Rows
		for _, pair := range leak.Pairs {
			add(audit.Leaks, pair.Row, pair.OtherRow)
		}
	}
	return r
}

// dataMark is ROWS-DIMS-ROW-STEPS: the input's shape, the first sampled row, and a bit for each of up to 32 steps
// along that row's vector, set where it rises. Those outlast rounding and scaling. Python's apply reads it.
func dataMark(a *audit.Audit) string {
	var row int64
	var steps uint32
	if a.Sample.Len() > 0 {
		x := a.Sample.Vector(0)
		for d := range min(len(x)-1, 32) {
			if at := d * max((len(x)-1)/32, 1); x[at+1] > x[at] {
				steps |= 1 << d
			}
		}
		row = a.Sample.Numbers[0]
	}
	return fmt.Sprintf("n%d-d%d-r%d-%08x", a.Result.Data.Rows+a.Result.Data.SkippedRows, a.Result.Data.Dims, row, steps)
}

// reviewedKeys returns the rows that a list names, which the page must keep.
func (p *page) reviewedKeys() map[string]bool {
	keys := map[string]bool{}
	if p.Script.Review == nil {
		return keys
	}
	for _, l := range p.Script.Review.Lists {
		for _, e := range l.Entries {
			keys[keyOf(e.Row)], keys[keyOf(e.Other)] = true, true
			if r := p.Script.Rows[keyOf(e.Row)]; r != nil {
				for _, near := range r.Near {
					keys[keyOf(near)] = true
				}
			}
		}
	}
	return keys
}
