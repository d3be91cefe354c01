package main

import (
	"cmp"
	"fmt"
	"io"
	"strconv"
	"strings"

	"github.com/dustin/go-humanize"

	"github.com/embaudit/embaudit/cmd/internal/cli"
	"github.com/embaudit/embaudit/pipeline"
	"github.com/embaudit/embaudit/pipeline/result"
	"github.com/embaudit/embaudit/storage"
)

// A listing prints lines under headings, with users' text made harmless.
type listing struct {
	w    io.Writer
	last string
}

func (l *listing) line(heading, format string, args ...any) {
	shown := heading
	if heading == l.last {
		shown = ""
	}
	l.last = heading
	fmt.Fprintf(l.w, "%-12s%s\n", shown, cli.Printable(fmt.Sprintf(format, args...)))
}

// printOutcome tells what an audit found, on w and as an event.
func printOutcome(w io.Writer, o *pipeline.Outcome) {
	l, r := &listing{w: w}, o.Result
	l.health(r.Health)
	l.data(r.Data.Rows, r.Data.Dims)
	l.columns(o.Run.Input)
	f := cmp.Or(r.Findings, new(result.Findings))
	l.composition(f, r.Data.Unlabelled)
	if r.Summary != nil {
		l.summary(r.Summary, f)
	}
	if f.Table != "" {
		l.faults(f, r.Health, r.Data.Rows)
	}
	if r.Errors != nil {
		l.errors(r.Errors)
	}
	l.concepts(r.Importance)
	if c := r.Changes; c != nil && c.Baseline == result.BaselineFound {
		l.changes(r.Drift, c)
	}
	for _, warning := range r.Warnings {
		l.line("Warnings", "%s: %s", warning.Code, warning.Message)
	}
	l.gates(r.Gates)
	if f.Table != "" {
		l.line("Rows", "%s", storage.Join(o.Run.Out, f.Table))
	}
	l.line("Report", "%s", storage.Join(o.Run.Out, "report.html"))
	cli.Events.Result("out", o.Run.Out, "passed", r.Passed())
}

func (l *listing) health(h *result.Health) {
	for _, f := range cmp.Or(h, new(result.Health)).Faults {
		l.line("BROKEN", "%s: %s", f.Code, f.Message)
	}
	if why := h.WhyNot("vectors"); why != "" {
		l.line("Health", "cannot tell. %s", why)
	}
}

func (l *listing) gates(gates []result.Gate) {
	for _, g := range gates {
		status := strings.ReplaceAll(g.Status, "_", " ")
		if g.Inconclusive {
			status += " (cannot tell)"
		}
		l.line("Gates", "%s %s: %s", g.Name, status, g.Message)
	}
}

func (l *listing) data(rows int64, dims int) {
	if dims == 0 {
		l.line("Data", "%s rows", humanize.Comma(rows))
	} else {
		l.line("Data", "%s rows of %d dimensions", humanize.Comma(rows), dims)
	}
}

func (l *listing) columns(in result.Input) {
	var used []string
	for _, c := range [][2]string{{"vector", in.Vector}, {"id", in.ID}, {"label", in.Label}, {"preview", in.Preview}} {
		if c[1] != "" {
			used = append(used, fmt.Sprintf("%s from %q", c[0], c[1]))
		}
	}
	if len(used) > 0 {
		l.line("Columns", "%s", strings.Join(used, ", "))
	}
}

func (l *listing) summary(s *result.Summary, f *result.Findings) {
	m, about := len(s.Prototypes), ""
	if s.Nystrom != nil {
		about = "about "
	}
	count := strconv.Itoa(m)
	if s.GivenRows > 0 {
		count += fmt.Sprintf(" beside the %d given", s.GivenRows)
	}
	l.line("Prototypes", "%s, with an MMD² of %s%.3g; as many random rows have %.3g (gamma %.3g)", count, about, s.MMD2, s.RandomMMD2Curve[m-1], s.Gamma)
	l.line("Prototypes", "%s", firstFew(s.Prototypes, func(p result.Prototype) string { return named(p.ID, p.Label) }))
	l.mixes(s, f)
	if len(s.Criticisms) > 0 {
		l.line("Criticisms", "%s", firstFew(s.Criticisms, func(c result.Criticism) string { return named(c.ID, c.Label) }))
	}
	if h := s.Holdout; h != nil && h.Rows > 0 {
		l.line("Hold-out", "the nearest prototype mislabels %d of %d rows (%.1f%%)", h.Errors[m-1], h.Rows, 100*float64(h.Errors[m-1])/float64(h.Rows))
	}
}

// concepts lists the leading classes' important concepts by the most telling test that ran.
func (l *listing) concepts(verdicts []result.Importance) {
	const mostClasses = 10
	for _, test := range []string{"conditional", "global", "local"} {
		var families []string
		important := map[string][]string{}
		for _, v := range verdicts {
			if v.Test != test {
				continue
			}
			family := v.Class
			if v.Row != nil {
				family = fmt.Sprintf("%s, row %s given %d", v.Class, v.ID, *v.SubsetSize)
			}
			if v.Rank == 1 {
				families = append(families, family)
			}
			if v.Status == "important" {
				important[family] = append(important[family], withEffect(v))
			}
		}
		if len(families) == 0 {
			continue
		}
		l.line("Concepts", "important by the %s test, in order of rank:", test)
		for _, family := range families[:min(len(families), mostClasses)] {
			l.line("Concepts", "%s: %s", family, cmp.Or(firstFew(important[family], strings.Clone), "none shown"))
		}
		if len(families) > mostClasses {
			l.line("Concepts", "and %d more in the report", len(families)-mostClasses)
		}
		return
	}
}

func withEffect(v result.Importance) string {
	switch {
	case v.Level != "":
		return fmt.Sprintf("%s (%s %+.2f)", v.Concept, v.Level, v.Effect)
	case v.AmountPercentile != nil:
		return fmt.Sprintf("%s (%+.2f at percentile %.1f)", v.Concept, v.Effect, *v.AmountPercentile)
	}
	return fmt.Sprintf("%s (%+.2f)", v.Concept, v.Effect)
}

func named(id, label string) string {
	if label == "" {
		return id
	}
	return fmt.Sprintf("%s (%s)", id, label)
}

// few is how many items a line names.
const few = 4

func firstFew[T any](items []T, name func(T) string) string { return fewOf(len(items), items, name) }

// fewOf names the first few of so many items, which the list may lack or exceed.
func fewOf[T any](total int, items []T, name func(T) string) string {
	var names []string
	for _, item := range items[:min(len(items), total, few)] {
		names = append(names, name(item))
	}
	text := strings.Join(names, ", ")
	if total > len(names) {
		text += " and " + humanize.Comma(int64(total-len(names))) + " more"
	}
	return text
}
