package main

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/dustin/go-humanize"

	"github.com/embaudit/embaudit/pipeline/result"
)

// composition lists the largest labels and segments.
func (l *listing) composition(f *result.Findings) {
	if len(f.Labels) > 0 {
		l.line("Labels", "%s: %s", humanize.Comma(int64(f.DistinctLabels)),
			fewOf(f.DistinctLabels, f.Labels, func(c result.LabelCount) string { return counted(c.Label, c.Rows, c.Share) }))
	}
	if len(f.Segments) > 0 {
		l.line("Segments", "%s: %s", humanize.Comma(int64(f.DistinctSegments)),
			fewOf(f.DistinctSegments, f.Segments, func(c result.SegmentCount) string { return counted(c.Segment, c.Rows, c.Share) }))
	}
}

// mixes says what the rows of the largest prototypes are labelled.
func (l *listing) mixes(s *result.Summary, f *result.Findings) {
	const most = 3
	if len(f.Prototypes) == 0 {
		return
	}
	order := make([]int, len(s.Prototypes))
	for i := range order {
		order[i] = i
	}
	slices.SortStableFunc(order, func(a, b int) int { return cmp.Compare(s.Prototypes[b].Rows, s.Prototypes[a].Rows) })
	for _, i := range order[:min(len(order), most)] {
		p, mix := s.Prototypes[i], f.Prototypes[i].Labels
		l.line("Prototypes", "%s stands for %s of the rows: %s", named(p.ID, p.Label), percent(p.Share),
			firstFew(mix[:min(len(mix), most)], func(c result.LabelCount) string { return percent(c.Share) + " " + orNone(c.Label) }))
	}
}

// faults names only rows that look wrong, and not those that merely rank first.
func (l *listing) faults(f *result.Findings, rows int64) {
	share := func(n int64) string {
		return fmt.Sprintf("%s of %s rows (%s)", humanize.Comma(n), humanize.Comma(rows), percent(float64(n)/float64(rows)))
	}
	if n := f.OutlierRows; n == 0 {
		l.line("Outliers", "no row stands out")
	} else {
		l.line("Outliers", "%s far from all others: %s", share(n),
			fewOf(int(n), f.Outliers, func(o result.Outlier) string { return named(o.ID, o.Label) }))
	}
	switch n := f.WrongLabelRows; {
	case n == nil:
	case *n == 0:
		l.line("Mislabelled", "no label looks wrong")
	default:
		l.line("Mislabelled", "likely %s: %s", share(*n), fewOf(int(*n), f.LabelSuspects, func(s result.LabelSuspect) string {
			return fmt.Sprintf("%s (%s -> %s)", s.ID, s.Label, s.SuggestedLabel)
		}))
	}
	if len(f.Piles) == 0 {
		l.line("Copies", "no row repeats another")
	} else {
		l.line("Copies", "%s of the rows repeat another; the largest piles: %s", percent(f.CopyShare),
			firstFew(f.Piles[:min(len(f.Piles), few)], func(p result.Pile) string { return fmt.Sprintf("%s rows like %s", humanize.Comma(p.Rows), p.ID) }))
	}
}

func counted(name string, rows int64, share float64) string {
	return fmt.Sprintf("%s (%s, %s)", orNone(name), humanize.Comma(rows), percent(share))
}

func orNone(name string) string { return cmp.Or(name, "(none)") }

func percent(share float64) string {
	if 0 < share && share < 1e-4 {
		return "under 0.01%"
	}
	return fmt.Sprintf("%.3g%%", 100*share)
}
