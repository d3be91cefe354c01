package main

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/dustin/go-humanize"
	"github.com/dustin/go-humanize/english"

	"github.com/embaudit/embaudit/pipeline/result"
)

// composition lists the largest labels and segments.
func (l *listing) composition(f *result.Findings, unlabelled []string) {
	if f.LabelKind == "quantity" {
		l.line("Labels", "numbers, checked as a quantity")
	} else if len(f.Labels) > 0 {
		_, named := f.NamedLabels()
		l.line("Labels", "%s: %s", humanize.Comma(int64(named)),
			fewOf(f.DistinctLabels, f.Labels, func(c result.LabelCount) string { return counted(c.Label, c.Rows, c.Share) }))
	}
	if f.LabelKind == "set" {
		l.line("Labels", "sets, checked tag by tag")
	}
	if unlabelled != nil {
		l.line("Labels", "%s counts as none", firstFew(unlabelled, strings.Clone))
	}
	if len(f.Segments) > 0 {
		l.line("Segments", "%s: %s", humanize.Comma(int64(f.DistinctSegments)),
			fewOf(f.DistinctSegments, f.Segments, func(c result.SegmentCount) string { return counted(c.Segment, c.Rows, c.Share) }))
	}
}

// mixes says what the rows of the largest prototypes are labelled.
func (l *listing) mixes(s *result.Summary, f *result.Findings) {
	const most = 3
	if len(f.Prototypes) == 0 || f.LabelKind == "quantity" {
		return
	}
	order := make([]int, len(s.Prototypes))
	for i := range order {
		order[i] = i
	}
	slices.SortStableFunc(order, func(a, b int) int { return cmp.Compare(s.Prototypes[b].Rows, s.Prototypes[a].Rows) })
	for _, i := range order[:min(len(order), most)] {
		p, mix := s.Prototypes[i], f.Prototypes[i].Labels
		l.line("Prototypes", "%s stands for %s of the rows%s: %s", named(p.ID, p.Label), percent(p.Share), about(p.Words),
			firstFew(mix[:min(len(mix), most)], func(c result.LabelCount) string { return percent(c.Share) + " " + orNone(c.Label) }))
	}
}

// faults names only rows that look wrong, and not those that merely rank first.
func (l *listing) faults(f *result.Findings, h *result.Health, rows int64) {
	share := func(n int64) string {
		return fmt.Sprintf("%s of %s rows (%s)", humanize.Comma(n), humanize.Comma(rows), percent(float64(n)/float64(rows)))
	}
	none := func(words string) string {
		if h.Broken() {
			return "cannot tell, while the table is broken"
		}
		return words
	}
	if n := f.OutlierRows; n == 0 {
		l.line("Outliers", "%s", none("no row stands out"))
	} else {
		l.line("Outliers", "%s far from all others: %s", share(n),
			fewOf(int(n), f.Outliers, func(o result.Outlier) string { return named(o.ID, o.Label) }))
	}
	switch n := f.WrongLabelRows; {
	case h.WhyNot("labels") != "":
		l.line("Mislabelled", "cannot tell. %s", h.WhyNot("labels"))
	case n == nil:
	case *n == 0:
		l.line("Mislabelled", "%s", none("no label looks wrong"))
	default:
		l.line("Mislabelled", "likely %s: %s", share(*n), fewOf(int(*n), f.LabelSuspects, func(s result.LabelSuspect) string {
			return fmt.Sprintf("%s (%s -> %s)", s.ID, s.Label, s.SuggestedLabel)
		}))
	}
	if f.MoreAreWrong() {
		l.line("Mislabelled", "in all, perhaps %s; the vectors do not give the rest away", share(*f.EstimatedWrongLabels))
	}
	for _, o := range f.OverlappingLabels[:min(len(f.OverlappingLabels), few)] {
		if o.OneWay {
			l.line("Overlaps", "about %s rows labelled %s cannot be told from those labelled %s", humanize.Comma(o.Rows), o.Labels[1], o.Labels[0])
		} else {
			l.line("Overlaps", "the vectors cannot tell apart %s (%s rows), so those count as one", firstFew(o.Labels, strings.Clone), humanize.Comma(o.Rows))
		}
	}
	if len(f.Piles) == 0 {
		l.line("Copies", "no row repeats another")
	} else {
		l.line("Copies", "%s of the rows repeat another; the largest piles: %s", percent(f.CopyShare),
			firstFew(f.Piles[:min(len(f.Piles), few)], func(p result.Pile) string { return fmt.Sprintf("%s rows like %s", humanize.Comma(p.Rows), p.ID) }))
	}
	if f.ConflictSets > 0 {
		l.line("Conflicts", "the labels differ in %s of copies (%s rows): %s", english.Plural(int(f.ConflictSets), "set", ""), humanize.Comma(f.ConflictRows),
			fewOf(int(f.ConflictSets), f.Conflicts, func(p result.Pair) string { return named(p.ID, p.Label) + " = " + named(p.OtherID, p.OtherLabel) }))
	}
	if near := *cmp.Or(f.NearCopyShare, new(0.0)) - f.CopyShare; near > 0 {
		l.line("Near copies", "%s of the rows nearly repeat an earlier one", percent(near))
	}
	l.leaks(f)
	if f.NeighbourProbes > 0 {
		l.line("Neighbours", "the search found %s of the true ones", percent(*f.NeighbourRecall))
	}
}

func (l *listing) leaks(f *result.Findings) {
	for i := 1; i < len(f.Splits); i++ {
		s := f.Splits[i]
		from := slices.DeleteFunc(slices.Clone(f.Leaks), func(leak result.Leak) bool { return leak.Split != s.Split || leak.Rows == 0 })
		if len(from) == 0 {
			l.line("Leaks", "no row of %s repeats a larger split", s.Split)
			continue
		}
		var errors string
		if s.LeakedErrorRate != nil && s.OtherErrorRate != nil {
			errors = fmt.Sprintf("; the model is wrong on %s of those, and on %s of the rest", percent(*s.LeakedErrorRate), percent(*s.OtherErrorRate))
		}
		l.line("Leaks", "%s of %s (%s rows) repeats or nearly repeats %s%s", percent(s.LeakShare()), s.Split, humanize.Comma(s.LeakedRows),
			firstFew(from, func(leak result.Leak) string { return leak.From }), errors)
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
