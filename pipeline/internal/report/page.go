package report

import (
	"cmp"
	"encoding/base64"
	"html/template"
	"maps"
	"slices"
	"strconv"

	"github.com/embaudit/embaudit/pipeline/internal/audit"
	"github.com/embaudit/embaudit/pipeline/internal/preview"
	"github.com/embaudit/embaudit/pipeline/result"
)

// A page is what the templates see.
type page struct {
	*result.Result
	Verdict    verdict
	Breakdowns []breakdown
	Faults     *faults
	Gallery    []prototype
	Pairs      []criticism
	Explained  []explainedRow
	Controls   []placebo
	Comparison *comparison
	Previews   int
	Unread     int  // previews that are the path of an image, and not the image
	Wordy      bool // previews are texts, which need wider cards
	Script     struct {
		Curves *curves    `json:"curves,omitempty"`
		Map    *atlas     `json:"map,omitempty"`
		Tests  *tests     `json:"tests,omitempty"`
		Drift  *driftGame `json:"drift,omitempty"`
	}

	labels palette
}

func newPage(a *audit.Audit) *page {
	p := &page{Result: a.Result, labels: newPalette(a)}
	if s := a.Result.Summary; s != nil {
		p.addSummary(s, a.Previews)
	}
	if f := a.Result.Findings; f != nil {
		if p.addBreakdowns(f); f.Table != "" {
			p.addFaults(f, a.Previews)
		}
	}
	p.Script.Map = newAtlas(a, p.labels, p.Pairs)
	if a.Result.Tests != nil {
		p.addTests(a)
	}
	p.addComparison(a)
	p.Verdict = p.verdict()
	p.Previews = len(a.Previews)
	for _, shown := range a.Previews {
		if preview.IsPath(shown.Text) {
			p.Unread++
		} else if shown.Text != "" {
			p.Wordy = true
		}
	}
	return p
}

// A row is one row of the data as a person sees it.
type row struct {
	Row       int64
	ID, Label string
	Hue       string
	Text      string
	Image     template.URL
}

func (p *page) row(number int64, id, label string, shown audit.Preview) row {
	r := row{Row: number, ID: clip(id), Label: clip(label), Hue: p.labels.hue(label), Text: shown.Text}
	if shown.Image != nil {
		// Safe as a data URL that is only ever the source of an <img>.
		r.Image = template.URL("data:" + shown.MediaType + ";base64," + base64.StdEncoding.EncodeToString(shown.Image))
	}
	return r
}

// hues is how many labels style.css has colours for.
const hues = 10

// A palette numbers the labels, the most common first.
type palette struct {
	names []string
	index map[string]int
}

func newPalette(a *audit.Audit) palette {
	rows := map[string]int{}
	for _, labels := range [][]string{a.Sample.Labels, a.Prototypes.Labels, a.Criticisms.Labels} {
		for _, label := range labels {
			rows[label]++
		}
	}
	delete(rows, "")
	names := slices.SortedFunc(maps.Keys(rows), func(a, b string) int {
		return cmp.Or(rows[b]-rows[a], cmp.Compare(a, b))
	})
	// By name within each tier, so that a label keeps its colour from night to night.
	slices.Sort(names[:min(hues, len(names))])
	slices.Sort(names[min(hues, len(names)):])
	p := palette{names: names, index: map[string]int{}}
	for i, name := range names {
		p.index[name] = i
	}
	return p
}

func (p palette) number(label string) int {
	if i, ok := p.index[label]; ok {
		return i
	}
	return -1
}

func (p palette) hue(label string) string {
	if i := p.number(label); 0 <= i && i < hues {
		return "hue" + strconv.Itoa(i)
	}
	return ""
}
