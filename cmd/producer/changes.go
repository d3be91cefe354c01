package main

import (
	"fmt"

	"github.com/dustin/go-humanize"
	"github.com/dustin/go-humanize/english"

	"github.com/embaudit/embaudit/pipeline/result"
)

// changes says what differs from a baseline that was found. A stored audit may
// lack the headline, the bettors and the new rows.
func (l *listing) changes(d *result.Drift, c *result.Changes) {
	if c.Headline != "" {
		l.line("Changes", "%s", c.Headline)
	}
	if d != nil {
		verdict := "not detected"
		if fired := d.Fired(); len(fired) > 0 {
			verdict = "detected by " + english.WordSeries(fired, "and")
		} else if d.Detected {
			verdict = "detected"
		}
		l.line("Drift", "%s (e-value %.3g, MMD² %.3g)", verdict, d.EValue, d.MMD2)
	}
	if v := c.Vectors; v != nil {
		text := fmt.Sprintf("%s keep %s of their neighbours", humanize.Comma(int64(v.PairedRows)), percent(v.NeighbourOverlap))
		if v.Accuracy != nil {
			text += fmt.Sprintf("; accuracy %s -> %s (%+.1f to %+.1f points)", percent(*v.BaselineAccuracy), percent(*v.Accuracy), 100**v.GainLow, 100**v.GainHigh)
		}
		l.line("Paired rows", "%s", text)
	}
	if d != nil && d.NewRows != nil && d.NewShare != nil {
		l.line("New rows", "%s, a share of %.3g", humanize.Comma(*d.NewRows), *d.NewShare)
	}
	if c.LabelShift != nil {
		l.line("Label shift", "%.3g: %s", *c.LabelShift, firstFew(c.Labels, func(n result.LabelChange) string { return recounted(n.Label, n.CountChange) }))
	}
	if c.Segments != nil {
		l.line("By segment", "%s", firstFew(c.Segments, func(n result.SegmentChange) string { return recounted(n.Segment, n.CountChange) }))
	}
	if c.Scores != nil {
		l.line("Mean scores", "%s", firstFew(c.Scores, func(s result.ScoreChange) string {
			return fmt.Sprintf("%s %.3g -> %.3g", s.Class, s.BaselineMean, s.Mean)
		}))
	}
}

func recounted(name string, c result.CountChange) string {
	text := humanize.Comma(c.Rows)
	if c.BaselineRows != nil {
		text = humanize.Comma(*c.BaselineRows) + " -> " + text
	}
	if c.NewRows > 0 {
		text += fmt.Sprintf(" (%s new)", humanize.Comma(c.NewRows))
	}
	return orNone(name) + " " + text
}
