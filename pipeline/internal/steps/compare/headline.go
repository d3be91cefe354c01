package compare

import (
	"fmt"
	"slices"
	"strings"

	"github.com/dustin/go-humanize"

	"github.com/embaudit/embaudit/pipeline/result"
)

// A named is a label or a segment.
type named struct {
	noun, name string
	result.CountChange
}

// columnsOf returns the segments, and then the labels.
func columnsOf(c *result.Changes) (columns [2][]named) {
	for _, s := range c.Segments {
		columns[0] = append(columns[0], named{"segment", s.Segment, s.CountChange})
	}
	for _, l := range c.Labels {
		columns[1] = append(columns[1], named{"label", l.Label, l.CountChange})
	}
	return columns
}

// headline says what came and went, and where to look.
func headline(r *result.Result) string {
	d, c := r.Drift, r.Changes
	var clauses []string
	if v := c.Vectors; v != nil && d != nil && *v.ChangedShare >= result.ManyChanged {
		clauses = append(clauses, fmt.Sprintf("%s of the rows that both audits have changed their vectors, so the encoder has changed or the vectors are out of step with their ids",
			percent(*v.ChangedShare)))
	}
	if d != nil && *d.NewRows > 0 {
		clauses = append(clauses, whatIsNew(d, c))
	}
	if d != nil && len(d.Piles) > 0 {
		p := d.Piles[0]
		clauses = append(clauses, fmt.Sprintf("rows like %q grew from %s to %s of all", p.ID, percent(p.BaselineShare), percent(p.Share)))
	}
	for _, column := range columnsOf(c) {
		// One that only gained new rows has been named already.
		if i := slices.IndexFunc(column, func(n named) bool { return n.Moved && 2*n.NewRows <= abs(n.Rows-*n.BaselineRows) }); i >= 0 {
			clauses = append(clauses, howItMoved(column[i], r))
		}
	}
	opening, link := "The embeddings were not compared", ", but "
	switch {
	case d != nil && d.Detected:
		if opening, link = "The data has drifted", ": "; d.Since != "" {
			opening += " since " + d.Since
		}
		if clauses == nil {
			clauses = []string{inGeneral(d)}
		}
	case d != nil:
		opening = "No drift was found in the embeddings"
	case c.Vectors != nil:
		opening, link = underNewEncoder(c.Vectors), "; "
	}
	if clauses != nil {
		opening += link + strings.Join(clauses, ", and ")
	}
	if d != nil && d.Bursts != nil {
		return opening + ". " + d.Bursts.Sentence()
	}
	return opening + "."
}

func underNewEncoder(v *result.VectorChanges) string {
	text := fmt.Sprintf("Under the new encoder, rows keep %s of their neighbours", percent(v.NeighbourOverlap))
	if v.Accuracy == nil {
		return text
	}
	how := "no clear change"
	if *v.GainLow > 0 {
		how = "better"
	} else if *v.GainHigh < 0 {
		how = "worse"
	}
	return text + fmt.Sprintf(", whose accuracy on the labels goes from %s to %s (%s)", percent(*v.BaselineAccuracy), percent(*v.Accuracy), how)
}

// whatIsNew names the new rows by a label that most of them have and the baseline all but lacks, or else by their words.
func whatIsNew(d *result.Drift, c *result.Changes) string {
	size := fmt.Sprintf("%s rows, %s", humanize.Comma(*d.NewRows), percent(*d.NewShare))
	columns := columnsOf(c)
	segment, label := holding(*d.NewRows, columns[0]), holding(*d.NewRows, columns[1])
	if segment != nil {
		size += fmt.Sprintf(", %s of them in the segment %q", humanize.Comma(segment.NewRows), segment.name)
	}
	switch {
	case label != nil && 2*label.NewRows > *d.NewRows && label.BaselineRows != nil && 10**label.BaselineRows < label.Rows:
		return fmt.Sprintf("%q is new (%s, %s of them with that label)", label.name, size, humanize.Comma(label.NewRows))
	case label != nil:
		size += fmt.Sprintf(", %s of them labelled %q", humanize.Comma(label.NewRows), label.name)
	}
	if d.Words != nil {
		return fmt.Sprintf("rows about %s are new (%s)", strings.Join(d.Words, ", "), size)
	}
	return fmt.Sprintf("a kind of row is new (%s)", size)
}

// holding returns the label or the segment with the most new rows, if it has more than its share of them.
func holding(fresh int64, column []named) *named {
	if len(column) < 2 {
		return nil
	}
	var rows int64
	for _, n := range column {
		rows += n.Rows
	}
	top := slices.MaxFunc(column, func(a, b named) int { return int(a.NewRows - b.NewRows) })
	if share, due := float64(top.NewRows)/float64(fresh), float64(top.Rows)/float64(rows); share*(1-due) > 3*due*(1-share) && share >= 0.25 { // at three times the odds
		return &top
	}
	return nil
}

// howItMoved gives shares where the nights differ in size, since a count may then fall while its share rises.
func howItMoved(n named, r *result.Result) string {
	now, before, about := float64(r.Data.Rows), float64(r.Changes.BaselineData.Rows), ""
	if n.noun == "label" && r.Changes.LabelsEstimated {
		about = "about "
	}
	switch {
	case n.Rows == 0:
		return fmt.Sprintf("the %s %q is gone", n.noun, n.name)
	case max(now, before) > 1.2*min(now, before):
		return fmt.Sprintf("the %s %q went from %s%s of the rows to %s", n.noun, n.name, about, percent(float64(*n.BaselineRows)/before), percent(float64(n.Rows)/now))
	}
	return fmt.Sprintf("the %s %q went from %s%s rows to %s", n.noun, n.name, about, humanize.Comma(*n.BaselineRows), humanize.Comma(n.Rows))
}

// inGeneral describes drift that shows in no new rows and no pile.
func inGeneral(d *result.Drift) string {
	switch {
	case len(d.Went) > 0 && len(d.Came) == 0:
		return "some kinds of row have become fewer"
	case slices.Contains(d.Fired(), "balance"):
		return "the balance between kinds of row has changed"
	default:
		return "its rows can be told from the baseline's"
	}
}

func percent(share float64) string { return fmt.Sprintf("%.3g%%", 100*share) }

func abs(n int64) int64 { return max(n, -n) }
