package report

import (
	"cmp"
	"strconv"

	"github.com/embaudit/embaudit/pipeline/internal/outputs/audit"
	"github.com/embaudit/embaudit/pipeline/internal/outputs/preview"
	"github.com/embaudit/embaudit/pipeline/result"
)

// The most characters that are shown of an id, and of any other name.
const idWidth, nameWidth = 22, 40

// A page is what the templates see.
type page struct {
	*result.Result
	Origin     origin
	Verdict    verdict
	Breaks     []result.Fault // of health
	Breakdowns []breakdown
	Faults     *faults
	Alike      *pairs
	Failures   *failures
	Gallery    []prototype
	Pairs      []criticism
	Explained  []card
	Controls   []placebo
	Comparison *comparison
	Steps      []step
	Previews   int
	Unread     int  // previews that are the path of an image, and not the image
	Wordy      bool // previews are texts, which need wider cards
	Script     script

	// ids, labels (with classes) and terms (concepts, levels and segments) are each shortened as a set.
	ids, labels, terms nameSet
	audit              *audit.Audit
	extra              []*row // sampled rows without a card, the most needed first
	reviewBytes        int    // of the rows that only the review shows
}

// script is the JSON that the scripts read.
type script struct {
	Rows       map[string]*row `json:"rows"`
	Labels     []*name         `json:"labels"`
	Hues       map[int]string  `json:"hues"` // by the index of a label
	Terms      []*name         `json:"terms"`
	Candidates int             `json:"candidates"`      // the rows among which neighbours were sought
	Fence      float64         `json:"fence,omitempty"` // of the outlier score
	Review     *review         `json:"review,omitempty"`
	Curves     *curves         `json:"curves,omitempty"`
	Map        *atlas          `json:"map,omitempty"`
	Tests      *tests          `json:"tests,omitempty"`
	Drift      *driftGame      `json:"drift,omitempty"`
}

func newPage(a *audit.Audit, run *result.Run) *page {
	p := &page{Result: a.Result, Origin: originOf(a.Result, run), audit: a, Script: script{Rows: map[string]*row{}, Hues: map[int]string{}}}
	p.Previews = len(a.Previews)
	for _, shown := range a.Previews {
		if preview.IsPath(shown.Text) {
			p.Unread++
		} else if shown.Text != "" {
			p.Wordy = true
		}
	}
	if h := a.Result.Health; h != nil {
		p.Breaks = h.Faults
	}
	if s := a.Result.Summary; s != nil {
		p.addSummary(s)
	}
	if f := a.Result.Findings; f != nil {
		if p.addBreakdowns(f); f.Table != "" {
			p.addReview(f)
			p.addFaults(f)
			p.addPairs(f)
		}
	}
	if e := a.Result.Errors; e != nil {
		p.addErrors(e)
	}
	if a.Result.Tests != nil {
		p.addTests()
	}
	p.addComparison()
	p.addShown(a.Shown)
	p.addAtlas()

	p.ids.shorten(idWidth)
	p.labels.shorten(nameWidth)
	p.terms.shorten(nameWidth)
	p.Script.Labels, p.Script.Terms = append([]*name{}, p.labels.list...), p.terms.list // null would break the scripts
	for label, hue := range a.Colours() {
		if n := p.labels.byText[label]; n != nil {
			n.Hue = "hue" + strconv.Itoa(hue)
			p.Script.Hues[n.index] = n.Hue
		}
	}
	p.addSpareHues()
	p.Steps = p.steps()
	p.Verdict = p.verdict()
	return p
}

// orNone names the rows that have no label, or no segment.
func orNone(text string) string { return cmp.Or(text, "(none)") }
