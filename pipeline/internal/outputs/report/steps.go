package report

import (
	"fmt"
	"net/url"
	"slices"
	"strconv"

	"github.com/embaudit/embaudit/pipeline/result"
)

// A step is something for the reader to do.
type step struct {
	Tone, Title, Link, Words string
	Code                     string // a line of Python on the per-row table, or of the spec
}

// linkTo returns the address of one verdict.
func linkTo(anchor, test, class, concept string) string {
	return "#" + anchor + "?" + url.Values{"test": {test}, "class": {class}, "concept": {concept}}.Encode()
}

// steps puts the most urgent first.
func (p *page) steps() (steps []step) {
	if len(p.Breaks) > 0 {
		steps = append(steps, step{"bad", "Find out why the table looks broken", "#health", "Until that is mended or explained, do not trust the rest of this page.", ""})
	}
	for _, g := range p.Gates {
		if !g.Passed && (g.Name != "fail_on_broken" || g.Status != result.GateFailed) {
			steps = append(steps, step{"bad", "See why " + g.Name + " did not pass", p.EvidenceFor(g), g.Message, ""})
		}
	}
	if n := len(p.Warnings); n > 0 {
		steps = append(steps, step{"warn", "Read " + some(n, "warning"), "#checks", "A warning says what to know before you trust the rest.", ""})
	}
	if p.Drift != nil && p.Drift.Detected {
		s := step{"warn", "Look at what changed", "#changes", "Decide whether it is a fault, or a change that is meant to stay.", ""}
		if p.Faults != nil && p.Comparison.NewRows > 0 {
			s.Code = "rows[rows.is_new]"
		}
		steps = append(steps, s)
	}
	if a := p.Alike; a != nil && a.Leaked > 0 {
		steps = append(steps, step{"warn", "Take " + some(a.Leaked, "leaked row") + " out of your scores", "#leaks", "The model has seen them, or rows very like them. This leaves the others.", "rows[~rows.leaked]"})
	}
	if e := p.Errors; e != nil && len(e.Slices) > 0 {
		s := step{"warn", "Look at " + some(len(e.Slices), "slice") + " where the model fails", "#errors", "Check their labels first. Then look for what they share, and train on more such rows.", ""}
		if p.Faults != nil {
			s.Code = "rows[rows.slice == 0]"
		}
		steps = append(steps, s)
	}
	if f := p.Faults; f != nil {
		keep := "rows[rows.keep]"
		if p.Alike == nil { // the table has no such column
			keep = "rows[rows.copy_of.isna()]"
		}
		for _, s := range []struct {
			shortlist
			verb, link, words, code string
		}{
			{f.Suspects, "Review", "#suspects", "Go from the most doubtful down, and stop when most are right.", fmt.Sprintf("rows[rows.label_doubt > %v]", result.WrongLabelDoubt)},
			{f.Outliers, "Inspect", "#outliers", "Look for broken inputs, and for kinds that do not belong.", "rows[rows.outlier_score > " + strconv.FormatFloat(p.Findings.OutlierFence, 'g', -1, 64) + "]"},
			{f.Piles, "Explain or drop", "#piles", "Many copies often mean blank inputs or a stuck encoder. This keeps one row of each.", keep},
		} {
			if s.Rows > 0 {
				steps = append(steps, step{"warn", s.verb + " " + some(s.Rows, s.Noun), s.link, s.words, s.code})
			}
		}
	}
	if p.Faults != nil && p.Faults.Overlaps != nil {
		steps = append(steps, step{"warn", "Look at " + some(len(p.Faults.Overlaps), "label overlap"), "#overlaps", "Merge such labels, define them apart, or choose an encoder that sees the difference.", ""})
	}
	if a := p.Alike; a != nil && a.NearCopies > 0 {
		steps = append(steps, step{"", "Look at " + some(a.NearCopies, "nearly repeated row"), "#near-copies", "They may be rewordings or augmentations. This keeps the first of each kind.", "rows[rows.near_copy_of.isna()]"})
	}
	if t := p.Script.Tests; t != nil {
		if top, _, _ := p.strongest(t.strictest()); top != nil {
			steps = append(steps, step{"", "Look for a concept that should not matter", "#concepts", "If there is one, a gate can make later audits fail on it.",
				"gates: {must_not_matter: [{class: CLASS, concept: CONCEPT, test: " + t.strictest() + "}]}"})
		}
	}
	if p.Changes == nil {
		steps = append(steps, step{"", "Compare the next audit with this one", "#changes", "Keep this folder, and name it in the next audit's spec.", "baseline: THIS_FOLDER"})
	}
	return steps
}

// some writes "the outlier" or "the 3 outliers".
func some(n int, noun string) string {
	if n == 1 {
		return "the " + noun
	}
	return "the " + plural(n, noun)
}

// EvidenceFor returns the address of what a gate was judged on.
func (p *page) EvidenceFor(g result.Gate) string {
	switch {
	case g.Name == "max_leak_share" && len(p.Findings.Splits) > 1:
		return "#leaks"
	case g.Name == "max_leak_share" || g.Name == "max_copy_share" || g.Name == "fail_on_broken":
		return "#faults"
	case g.Name == "max_slice_error":
		return "#errors"
	case g.Test == "":
		return "#changes"
	}
	i := slices.IndexFunc(p.Importance, func(v result.Importance) bool {
		return v.Test == g.Test && v.Class == g.Class && v.Concept == g.Concept
	})
	if i < 0 {
		return "#concepts"
	} else if row := p.Importance[i].Row; row != nil {
		return "#rows?" + url.Values{"row": {keyOf(*row)}, "why": {g.Concept}}.Encode()
	}
	return linkTo("ranking", g.Test, g.Class, g.Concept)
}
