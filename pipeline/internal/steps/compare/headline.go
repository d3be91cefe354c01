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

// headline says in one sentence what changed, and where to look.
func headline(d *result.Drift, c *result.Changes) string {
	var clauses []string
	if d != nil && *d.NewRows > 0 {
		clauses = append(clauses, fmt.Sprintf("%s of its rows (%s) are of a kind that the baseline lacks%s",
			humanize.Comma(*d.NewRows), percent(*d.NewShare), whereNew(*d.NewRows, c)))
	}
	if d != nil && len(d.Piles) > 0 {
		p := d.Piles[0]
		clauses = append(clauses, fmt.Sprintf("copies of the row %q grew from %s to %s of the rows", p.ID, percent(p.BaselineShare), percent(p.Share)))
	}
	if d != nil && d.Detected && clauses == nil {
		clauses = append(clauses, inGeneral(d))
	}
	for _, column := range columnsOf(c) {
		// One that only gained new rows has been named already.
		if i := slices.IndexFunc(column, func(n named) bool { return n.Moved && 2*n.NewRows <= abs(n.Rows-*n.BaselineRows) }); i >= 0 {
			n, about := column[i], ""
			if n.noun == "label" && c.LabelsEstimated {
				about = "about "
			}
			clauses = append(clauses, fmt.Sprintf("the %s %q went from %s%s rows to %s", n.noun, n.name, about, humanize.Comma(*n.BaselineRows), humanize.Comma(n.Rows)))
		}
	}
	opening, link := "The embeddings were not compared", ", but "
	if d != nil && d.Detected {
		opening, link = "The data has drifted", ": "
	} else if d != nil {
		opening = "No drift was found in the embeddings"
	}
	if clauses == nil {
		return opening + "."
	}
	return opening + link + strings.Join(clauses, "; ") + "."
}

// whereNew names the segment and the label with the most new rows, if they have more than their share of them.
func whereNew(fresh int64, c *result.Changes) (text string) {
	for _, column := range columnsOf(c) {
		if len(column) < 2 {
			continue
		}
		var rows int64
		for _, n := range column {
			rows += n.Rows
		}
		top := slices.MaxFunc(column, func(a, b named) int { return int(a.NewRows - b.NewRows) })
		share, due := float64(top.NewRows)/float64(fresh), float64(top.Rows)/float64(rows)
		if share*(1-due) > 3*due*(1-share) && share >= 0.25 { // at three times the odds
			text += fmt.Sprintf(", %s of them %s %q", humanize.Comma(top.NewRows), map[string]string{"segment": "in the segment", "label": "labelled"}[top.noun], top.name)
		}
	}
	return text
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
