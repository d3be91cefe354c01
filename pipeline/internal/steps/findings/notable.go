package findings

import (
	"cmp"
	"slices"
	"strconv"

	"github.com/embaudit/embaudit/pipeline/internal/outputs/audit"
	"github.com/embaudit/embaudit/pipeline/result"
)

const (
	listedRows, listedPiles, listedMix = 20, 10, 5
	// largePile is the share of the rows from which a pile raises a warning.
	largePile = 0.05
)

func isLarge(pile, rows int64) bool { return pile > 1 && float64(pile) >= largePile*float64(rows) }

// notable is what the result says of some lines of the table.
type notable struct {
	Copies, Outlying, Checked, Wrong int64

	Piles, Outliers, Suspects ranking
	Mixes                     map[int64]*counts // by the prototype's row: the labels
	New                       census            // of the rows that are new
	Wanted                    []ranked          // the lines that the legend asks for

	pairs map[pair]int64 // of the current shard
}

type pair struct {
	prototype int64
	label     string
}

// A ranking is the few rows with the highest scores, highest first, and the earlier row in a tie.
type ranking []ranked

// A ranked is a line of the table, with the score that it is ranked by.
type ranked struct {
	Score     float64
	Row       int64
	ID, Label string
	Position  int64 // in the dataset
	Findings  audit.RowFindings
}

func (list ranking) admits(score float64) bool {
	return len(list) < listedRows || score > list[listedRows-1].Score
}

// offer must be given the rows in their order.
func (list *ranking) offer(r ranked) {
	if !list.admits(r.Score) {
		return
	}
	at := len(*list)
	for at > 0 && (*list)[at-1].Score < r.Score {
		at--
	}
	*list = slices.Insert((*list)[:min(len(*list), listedRows-1)], at, r)
}

// note takes one line, whose vector so many rows have if they are several.
func (n *notable) note(l *line, position, pile int64, about *legend) {
	offer := func(list *ranking, score float64) {
		if list.admits(score) {
			list.offer(l.ranked(score, position))
		}
	}
	if l.CopyOf != nil {
		n.Copies++
	} else {
		offer(&n.Outliers, float64(l.OutlierScore))
		if pile > 1 {
			offer(&n.Piles, float64(pile))
		}
	}
	if l.OutlierScore > about.Fence {
		n.Outlying++
	}
	if l.LabelDoubt != nil {
		if n.Checked++; *l.LabelDoubt > result.WrongLabelDoubt {
			n.Wrong++
		}
		if l.SuggestedLabel != l.Label {
			offer(&n.Suspects, float64(*l.LabelDoubt))
		}
	}
	if l.IsNew != nil && *l.IsNew {
		n.New.Labels.add(l.Label, 1)
		n.New.Segments.add(l.Segment, 1)
	}
	if about.Mixes {
		n.pairs[pair{*l.Prototype, l.Label}]++
	}
}

// endShard counts the shard's pairs under labels that do not keep its text in memory.
func (n *notable) endShard() {
	for p, rows := range n.pairs {
		n.mixOf(p.prototype).add(p.label, rows)
	}
	clear(n.pairs)
}

func (n *notable) mixOf(prototype int64) *counts {
	mix := n.Mixes[prototype]
	if mix == nil {
		if n.Mixes == nil {
			n.Mixes = map[int64]*counts{}
		}
		mix = new(counts)
		n.Mixes[prototype] = mix
	}
	return mix
}

// merge takes the lines that come next.
func (n *notable) merge(next notable) {
	n.Copies, n.Outlying, n.Checked, n.Wrong = n.Copies+next.Copies, n.Outlying+next.Outlying, n.Checked+next.Checked, n.Wrong+next.Wrong
	for list, more := range map[*ranking]ranking{&n.Piles: next.Piles, &n.Outliers: next.Outliers, &n.Suspects: next.Suspects} {
		for _, r := range more {
			list.offer(r)
		}
	}
	n.New.merge(next.New)
	n.Wanted = append(n.Wanted, next.Wanted...)
	for prototype, mix := range next.Mixes {
		n.mixOf(prototype).merge(*mix)
	}
}

// describe adds what is notable in the whole table to the findings.
func (n *notable) describe(f *result.Findings, about *legend) (warnings []result.Warning) {
	rows := float64(about.Rows)
	f.CopyShare, f.OutlierRows, f.OutlierFence = float64(n.Copies)/rows, n.Outlying, shortest(float64(about.Fence))
	if n.Checked > 0 {
		f.WrongLabelRows = &n.Wrong
	}
	for _, r := range n.Outliers {
		f.Outliers = append(f.Outliers, result.Outlier{Row: r.Row, ID: r.ID, Label: r.Label, OutlierScore: shortest(r.Score)})
	}
	for _, r := range n.Suspects {
		f.LabelSuspects = append(f.LabelSuspects, result.LabelSuspect{Row: r.Row, ID: r.ID, Label: r.Label, SuggestedLabel: r.Findings.Suggested, LabelDoubt: shortest(r.Score)})
	}
	for _, r := range n.Piles[:min(len(n.Piles), listedPiles)] {
		f.Piles = append(f.Piles, result.Pile{Row: r.Row, ID: r.ID, Label: r.Label, Rows: int64(r.Score), Share: r.Score / rows})
	}
	if about.Mixes {
		for _, row := range about.Prototypes {
			f.Prototypes = append(f.Prototypes, result.LabelMix{Row: row, Labels: cmp.Or(n.Mixes[row], new(counts)).asLabels(listedMix)})
		}
	}
	if len(f.Piles) > 0 && isLarge(f.Piles[0].Rows, about.Rows) {
		p := f.Piles[0]
		warnings = append(warnings, result.Warningf("large_pile",
			"%d rows (%.3g%%) have the vector of row %d (id %q), or all but. Look for blank inputs or a stuck encoder; `copy_of` in the per-row table names the rows.",
			p.Rows, 100*p.Share, p.Row, p.ID))
	}
	return warnings
}

// shortest returns a float32's value with no more digits than it needs.
func shortest(x float64) float64 {
	short, _ := strconv.ParseFloat(strconv.FormatFloat(x, 'g', -1, 32), 64)
	return short
}
