package findings

import (
	"cmp"
	"math"
	"slices"

	"github.com/embaudit/embaudit/pipeline/internal/outputs/audit"
	"github.com/embaudit/embaudit/pipeline/internal/tasks/dataset"
	"github.com/embaudit/embaudit/pipeline/internal/tasks/sample"
	"github.com/embaudit/embaudit/pipeline/result"
)

// ReviewRows returns the most in a list for review. Very long ids and labels make it fewer.
func ReviewRows(size dataset.Size) int { return int(min(max(200_000/max(size.Text, 1), 100), 1000)) }

// A picker draws the rows to review.
type picker struct {
	lists [audit.Kinds]*sample.Sample[audit.Entry]
	rows  [audit.Kinds]int64
}

// picked is what a picker has drawn.
type picked [audit.Kinds]struct {
	Items []sample.Item[audit.Entry]
	Rows  int64
}

func newPicker(most int) *picker {
	p := new(picker)
	for kind := range p.lists {
		p.lists[kind] = sample.New[audit.Entry](most)
	}
	return p
}

// note takes the row that this one leaked from, or -1.
func (p *picker) note(f finding, row, leakOf int64, fence float32) {
	offer := func(kind int, order uint32, e audit.Entry) {
		p.rows[kind]++
		p.lists[kind].Offer(sample.Item[audit.Entry]{Priority: uint64(order)<<32 | uint64(uint32(row)), Position: row, Value: e})
	}
	alone, inSet := audit.Entry{Row: row, Other: -1}, audit.Entry{Row: row, Other: f.kept, First: row, Copies: f.copies}
	if f.copyOf >= 0 {
		inSet.First = f.copyOf
	}
	if f.doubt > result.WrongLabelDoubt {
		offer(audit.Suspects, ^math.Float32bits(f.doubt), alone)
	}
	if f.outlier > fence {
		offer(audit.Outliers, ^math.Float32bits(f.outlier), alone)
	}
	if f.kept != row {
		// Large sets come first, but a huge one leaves room for the others.
		capped := float32(min(f.copies, 100))
		offer(audit.Copies, math.Float32bits(float32(sample.Evenly(row+1)>>32)*float32(f.copies)/(capped*capped*capped)), inSet)
	}
	if f.conflict {
		offer(audit.Conflicts, uint32(inSet.First), inSet)
	}
	if leakOf >= 0 {
		offer(audit.Leaks, 0, audit.Entry{Row: row, Other: leakOf})
	}
}

func (p *picker) picked() (all picked) {
	for kind, list := range p.lists {
		all[kind].Items, all[kind].Rows = list.Items(), p.rows[kind]
	}
	return all
}

func (p *picker) merge(more picked) {
	for kind, list := range more {
		p.rows[kind] += list.Rows
		for _, item := range list.Items {
			p.lists[kind].Offer(item)
		}
	}
}

func (p *picker) review() *audit.Review {
	r := new(audit.Review)
	for kind, list := range p.picked() {
		r[kind].Rows = list.Rows
		for _, item := range list.Items {
			r[kind].Entries = append(r[kind].Entries, item.Value)
		}
	}
	slices.SortFunc(r[audit.Copies].Entries, func(a, b audit.Entry) int {
		return cmp.Or(cmp.Compare(b.Copies, a.Copies), cmp.Compare(a.First, b.First), cmp.Compare(a.Row, b.Row))
	})
	return r
}
