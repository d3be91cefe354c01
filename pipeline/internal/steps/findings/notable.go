package findings

import (
	"math"
	"slices"
	"strings"

	"github.com/embaudit/embaudit/engine/doubt"
	"github.com/embaudit/embaudit/pipeline/internal/tasks/dataset"
	"github.com/embaudit/embaudit/pipeline/result"
	"github.com/embaudit/embaudit/storage/shard"
)

const (
	listedRows, listedPiles, listedConflicts, listedMix = 20, 10, 10, 5
	// largePile is the share of the rows from which a pile raises a warning.
	largePile = 0.05
)

func isLarge(pile, rows int64) bool { return pile > 1 && float64(pile) >= largePile*float64(rows) }

// notable is what the result says of some rows.
type notable struct {
	Copies, Outlying, Checked, Wrong int64
	// SameVector counts the rows that repeat an earlier vector, and no earlier input.
	SameVector, ConflictRows, ConflictSets int64
	Conflicts                              []result.Pair

	Piles, Outliers, Suspects ranking
	Mixes                     map[int64]*dataset.Counts // by the prototype's row: the labels
}

// A ranking is the few rows with the highest scores, highest first, and the earlier row in a tie.
type ranking []ranked

type ranked struct {
	Score                float64
	Row                  int64
	ID, Label, Suggested string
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

// note takes the finding on row i. The labels are those that it may suggest.
func (n *notable) note(f finding, rows *shard.Rows, i int, labels []string, fence float32) {
	var suggested string
	if f.suggested != doubt.None {
		suggested = labels[f.suggested]
	}
	offer := func(list *ranking, score float64) {
		if list.admits(score) { // the copies keep no shard's text in memory
			list.offer(ranked{score, rows.Numbers[i], strings.Clone(rows.ID(i)), strings.Clone(rows.Label(i)), suggested})
		}
	}
	if f.firstOfVector {
		offer(&n.Outliers, float64(f.outlier))
	}
	if !f.firstOfVector && f.copyOf < 0 {
		n.SameVector++
	}
	if f.conflict {
		n.noteConflict(f, rows.Numbers[i])
	}
	if f.copyOf >= 0 {
		n.Copies++
	} else if f.copies > 1 {
		offer(&n.Piles, float64(f.copies))
	}
	if f.outlier > fence {
		n.Outlying++
	}
	if !math.IsNaN(float64(f.doubt)) {
		if n.Checked++; f.doubt > result.WrongLabelDoubt {
			n.Wrong++
		}
		if suggested != rows.Label(i) {
			offer(&n.Suspects, float64(f.doubt))
		}
	}
}

func (n *notable) noteConflict(f finding, row int64) {
	if n.ConflictRows++; f.kept == row {
		n.ConflictSets++
	} else if f.disputed {
		n.listConflict(result.Pair{Row: row, OtherRow: f.kept, Similarity: 1})
	}
}

// listConflict keeps the first few, each of another set.
func (n *notable) listConflict(p result.Pair) {
	if len(n.Conflicts) < listedConflicts && !slices.ContainsFunc(n.Conflicts, func(listed result.Pair) bool { return listed.OtherRow == p.OtherRow }) {
		n.Conflicts = append(n.Conflicts, p)
	}
}

// countMixes counts a shard's labels by their rows' prototypes.
func (n *notable) countMixes(prototypes []int64, labels []string) {
	type pair struct {
		prototype int64
		label     string
	}
	pairs := map[pair]int64{}
	for i, label := range labels {
		pairs[pair{prototypes[i], label}]++
	}
	for p, rows := range pairs {
		n.mixOf(p.prototype).Add(p.label, rows)
	}
}

func (n *notable) mixOf(prototype int64) *dataset.Counts {
	if n.Mixes == nil {
		n.Mixes = map[int64]*dataset.Counts{}
	}
	if n.Mixes[prototype] == nil {
		n.Mixes[prototype] = new(dataset.Counts)
	}
	return n.Mixes[prototype]
}

// merge takes the rows that come next.
func (n *notable) merge(next notable) {
	n.Copies, n.Outlying, n.Checked, n.Wrong = n.Copies+next.Copies, n.Outlying+next.Outlying, n.Checked+next.Checked, n.Wrong+next.Wrong
	n.SameVector, n.ConflictRows, n.ConflictSets = n.SameVector+next.SameVector, n.ConflictRows+next.ConflictRows, n.ConflictSets+next.ConflictSets
	for _, p := range next.Conflicts {
		n.listConflict(p)
	}
	for list, more := range map[*ranking]ranking{&n.Piles: next.Piles, &n.Outliers: next.Outliers, &n.Suspects: next.Suspects} {
		for _, r := range more {
			list.offer(r)
		}
	}
	for prototype, mix := range next.Mixes {
		n.mixOf(prototype).Merge(*mix)
	}
}

// describe adds what is notable in the whole table to the findings.
func (n *notable) describe(f *result.Findings, all int64, fence float32) (warnings []result.Warning) {
	rows := float64(all)
	f.CopyShare, f.OutlierRows, f.OutlierFence = float64(n.Copies)/rows, n.Outlying, result.Shortest(float64(fence))
	f.ConflictRows, f.ConflictSets, f.Conflicts = n.ConflictRows, n.ConflictSets, n.Conflicts
	if n.Checked > 0 {
		f.WrongLabelRows = &n.Wrong
	}
	for _, r := range n.Outliers {
		f.Outliers = append(f.Outliers, result.Outlier{Row: r.Row, ID: r.ID, Label: r.Label, OutlierScore: result.Shortest(r.Score)})
	}
	for _, r := range n.Suspects {
		f.LabelSuspects = append(f.LabelSuspects, result.LabelSuspect{Row: r.Row, ID: r.ID, Label: r.Label, SuggestedLabel: r.Suggested, LabelDoubt: result.Shortest(r.Score)})
	}
	for _, r := range n.Piles[:min(len(n.Piles), listedPiles)] {
		f.Piles = append(f.Piles, result.Pile{Row: r.Row, ID: r.ID, Label: r.Label, Rows: int64(r.Score), Share: r.Score / rows})
	}
	if n.SameVector > 0 {
		warnings = append(warnings, result.Warningf("same_vector",
			"The encoder cannot tell some inputs apart: rows that have an earlier row's vector, but an input of their own, number %d (%.3g%%). They count as near copies, and not as copies.",
			n.SameVector, 100*float64(n.SameVector)/rows))
	}
	if len(f.Piles) > 0 && isLarge(f.Piles[0].Rows, all) {
		p := f.Piles[0]
		warnings = append(warnings, result.Warningf("large_pile",
			"%d rows (%.3g%%) have the vector of row %d (id %q), or all but. Look for blank inputs or a stuck encoder; `copy_of` in the per-row table names the rows.",
			p.Rows, 100*p.Share, p.Row, p.ID))
	}
	return warnings
}
