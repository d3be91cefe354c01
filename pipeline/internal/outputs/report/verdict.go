package report

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/embaudit/embaudit/pipeline/result"
)

// A verdict is the first screen, for those who read no further.
type verdict struct {
	Tone, Headline string
	Gates          []result.Gate // the failed ones first
	Answers        []answer
}

// An answer replies to one of the six questions in a line.
type answer struct{ Question, Link, Tone, Words string }

// answerWidth is the most characters of a name in an answer, which must fit a phone.
const answerWidth = 24

func quoted(text string) string { return "“" + clipTo(text, answerWidth) + "”" }

func (p *page) verdict() verdict {
	var failed, passed []result.Gate
	for _, gate := range p.Gates {
		if gate.Passed {
			passed = append(passed, gate)
		} else {
			failed = append(failed, gate)
		}
	}
	v := verdict{Tone: "good", Headline: "Audit complete", Gates: slices.Concat(failed, passed)}
	v.Answers = []answer{p.whatIsIn(), p.whatIsWrong(), p.whereItFails(), p.whatMatters(), p.whatChanged(), p.whatNext()}
	switch {
	case len(p.Breaks) > 0:
		if v.Tone, v.Headline = "bad", "The table looks broken"; len(failed) > 0 {
			v.Headline += ", and " + plural(len(failed), "gate") + " did not pass"
		}
		return v
	case len(failed) > 0:
		v.Tone, v.Headline = "bad", plural(len(failed), "gate")+" did not pass"
		return v
	case slices.ContainsFunc(passed, func(g result.Gate) bool { return g.Status == result.GateWaived || g.Inconclusive }):
		v.Headline = "No gate failed"
	case len(passed) > 0:
		v.Headline = "Every gate passed"
	}
	if len(p.Warnings) > 0 {
		v.Tone, v.Headline = "warn", v.Headline+", with "+plural(len(p.Warnings), "warning")
	}
	if p.Drift != nil && p.Drift.Detected {
		v.Tone, v.Headline = "warn", v.Headline+"; the data has drifted"
	}
	return v
}

func (p *page) whatIsIn() answer {
	words, f := plural(int(p.Data.Rows), "row"), cmp.Or(p.Findings, new(result.Findings))
	labels, distinct := f.NamedLabels()
	var kinds []string
	if distinct > 1 && f.LabelKind != "quantity" {
		words += " with " + plural(distinct, "label")
		even := len(labels) == distinct && 2*labels[0].Rows <= 3*labels[distinct-1].Rows
		for _, c := range labels[:min(len(labels), 3)] {
			if kinds = append(kinds, quoted(c.Label)); !even {
				kinds[len(kinds)-1] += " (" + percent(c.Share) + ")"
			}
		}
		words += map[bool]string{true: " of about equal size, such as ", false: ", most often "}[even]
	} else if kinds = p.largestKinds(); kinds != nil {
		words += ", most often about "
	}
	// A phone has room for about so many characters.
	for len(kinds) > 1 && utf8.RuneCountInString(words+inWords(kinds)) > 90 {
		kinds = kinds[:len(kinds)-1]
	}
	if words += inWords(kinds) + "."; kinds == nil && len(p.Gallery) > 1 {
		words += " " + plural(len(p.Gallery), "typical row") + " sum them up."
	}
	return answer{"What is in my data?", "#contents", "", words}
}

// largestKinds returns the first words of the largest prototypes.
func (p *page) largestKinds() (kinds []string) {
	for _, q := range p.largest() {
		if word, _, _ := strings.Cut(q.Words, ", "); word != "" && len(kinds) < 3 && !slices.Contains(kinds, quoted(word)) {
			kinds = append(kinds, quoted(word))
		}
	}
	return kinds
}

// inWords writes "a, b and c".
func inWords(items []string) string {
	if last := len(items) - 1; last > 0 {
		return strings.Join(items[:last], ", ") + " and " + items[last]
	}
	return strings.Join(items, "")
}

func (p *page) whatIsWrong() answer {
	a := answer{Question: "What is wrong with it?", Link: "#faults", Tone: "warn"}
	if len(p.Breaks) > 0 {
		seen, _, _ := strings.Cut(p.Breaks[0].Message, ". ")
		return answer{a.Question, "#health", "bad", seen + "."}
	}
	if p.Faults == nil {
		a.Tone, a.Words = "quiet", "The rows were not checked."
		return a
	}
	var found []string
	alike := cmp.Or(p.Alike, new(pairs))
	for _, list := range []shortlist{
		{Rows: alike.Leaked, Noun: "leaked row"}, p.Faults.Suspects, {Rows: alike.ConflictSets, Noun: "label conflict"}, {Rows: len(p.Faults.Overlaps), Noun: "label overlap"},
		p.Faults.Outliers, p.Faults.Piles, {Rows: alike.NearCopies, Noun: "nearly repeated row"},
	} {
		if list.Rows > 0 {
			found = append(found, plural(list.Rows, list.Noun))
		}
	}
	checked := p.Findings.WrongLabelRows != nil
	switch {
	case found != nil:
		a.Words = inWords(found) + "."
	case checked:
		a.Tone, a.Words = "good", "No doubtful label, outlier or repeated row was found."
	default:
		a.Tone, a.Words = "good", "No outlier or repeated row was found."
	}
	switch {
	case !checked:
		a.Words += " No labels were checked."
	case p.Findings.MoreAreWrong():
		a.Tone, a.Words = "warn", a.Words+" Perhaps "+count(*p.Findings.EstimatedWrongLabels)+" labels are wrong in all."
	}
	if a.Tone == "good" && p.Health != nil && p.Health.CannotTell != nil {
		a.Tone = "quiet"
	}
	return a
}

// whatMatters goes by the strictest test that ran on classes.
func (p *page) whatMatters() answer {
	a := answer{Question: "What does the model rely on?", Link: "#concepts"}
	t := p.Script.Tests
	if t == nil {
		a.Tone, a.Words = "quiet", "Not tested: that takes concepts and classes."
		return a
	}
	test := t.strictest()
	top, important, total := p.strongest(test)
	switch {
	case t.Checks[test].Excessive:
		a.Tone, a.Words = "warn", "Unclear: the test raised too many false alarms on this data."
	case top == nil:
		a.Words = "No concept was shown to matter, in " + plural(total, "test") + "."
	case test == "local":
		a.Words = fmt.Sprintf("In the explained rows, most on %s. %s of %s tests found an effect.", quoted(top.Concept), count(int64(important)), count(int64(total)))
	case test == "global":
		a.Words = fmt.Sprintf("%s moves most with %s. Only the conditional test can tell more.", quoted(top.Class), quoted(top.Concept))
	default:
		a.Words = fmt.Sprintf("Most on %s, for %s. %s of %s concept–class pairs matter.", quoted(top.Concept), quoted(top.Class), count(int64(important)), count(int64(total)))
	}
	if top != nil && test != "local" {
		a.Link = linkTo("concepts", test, top.Class, top.Concept)
	}
	return a
}

func (p *page) whatChanged() answer {
	a := answer{Question: "What changed?", Link: "#changes", Tone: "quiet"}
	switch c := p.Changes; {
	case c == nil:
		a.Words = "Not compared: no baseline was given."
	case c.Baseline == result.BaselineFirst:
		a.Words = "This is the first audit, so there is nothing to compare with."
	case c.Baseline == result.BaselineUnavailable:
		a.Tone, a.Words = "warn", "Not compared: the baseline could not be read."
	case c.EncoderChanged && c.Vectors != nil:
		a.Tone, a.Words = "warn", "The encoder. Rows keep "+whole(c.Vectors.NeighbourOverlap)+" of their neighbours."
	case c.EncoderChanged:
		a.Tone, a.Words = "warn", "The encoder, so the rows cannot be compared."
	case p.Drift == nil:
		a.Words = "The rows were not compared."
	case p.Drift.Detected:
		first, _, _ := strings.Cut(cmp.Or(c.Headline, "The data has drifted."), ". ")
		first, _, _ = strings.Cut(first, " (") // the figures are below
		a.Tone, a.Words = "warn", clipTo(strings.TrimSuffix(first, "."), 2*answerWidth)+"."
	case p.Drift.Bursts != nil:
		a.Tone, a.Words = "", "No drift was found. "+p.Drift.Bursts.Sentence()
	case p.Health.Broken():
		a.Words = "No drift was found, but the table looks broken."
	default:
		a.Tone, a.Words = "good", "No drift was found."
	}
	if c := p.Changes; c != nil && c.Concepts != nil {
		a.Words += " " + plural(len(c.Concepts.Gained)+len(c.Concepts.Lost), "concept verdict") + " changed."
	}
	return a
}

func (p *page) whatNext() answer {
	a := answer{Question: "What do I do next?", Link: "#next", Tone: "good", Words: "Nothing needs your attention."}
	if len(p.Steps) > 0 {
		a.Tone, a.Words = p.Steps[0].Tone, p.Steps[0].Title+"."
	}
	if more := len(p.Steps) - 1; more > 0 {
		a.Words += " Then " + plural(more, "more step") + "."
	}
	return a
}
