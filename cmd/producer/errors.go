package main

import (
	"fmt"
	"strings"

	"github.com/dustin/go-humanize"

	"github.com/embaudit/embaudit/pipeline/result"
)

// errors says how often the model is wrong, and where.
func (l *listing) errors(e *result.Errors) {
	switch rate, rows := percent(e.Rate), humanize.Comma(e.Rows); e.Source {
	case "loss":
		l.line("Errors", "%s of %s rows have a loss of at least %.3g, and count as errors", rate, rows, *e.LeastLoss)
	case "probability":
		l.line("Errors", "%s of %s rows, taking a prediction over 0.5 for %s", rate, rows, strings.Join(e.PositiveLabels, " or "))
	default:
		l.line("Errors", "%s of %s rows", rate, rows)
	}
	if len(e.Labels) > 1 && e.Rate > 0 {
		l.line("Errors", "by label: %s", firstFew(e.Labels, func(r result.LabelRate) string { return fmt.Sprintf("%s (%s)", r.Label, percent(r.Rate)) }))
	}
	for _, s := range e.Slices[:min(len(e.Slices), few)] {
		text := fmt.Sprintf("%s: %s rows, %.0f%% wrong (%.0f to %.0f%%)", s.Name(), humanize.Comma(s.Rows), 100*s.Rate, 100*s.Low, 100*s.High)
		if s.Confusions != nil {
			text += fmt.Sprintf(", most often %s taken for %s", s.Confusions[0].Label, s.Confusions[0].Predicted)
		}
		if s.BlamesLabels() {
			text += "; the labels look wrong, and not the model"
		}
		l.line("Slices", "%s", text)
	}
	switch more := len(e.Slices) - few; {
	case more > 0:
		l.line("Slices", "and %d more in the report", more)
	case e.CannotTell != "":
		l.line("Slices", "cannot tell. %s", e.CannotTell)
	case len(e.Slices) == 0:
		l.line("Slices", "no kind of row was shown to fail more often than the rest")
	}
}

// about spells the words that name a kind of row, if any do.
func about(words []string) string {
	if words == nil {
		return ""
	}
	return ", about " + strings.Join(words, ", ")
}
