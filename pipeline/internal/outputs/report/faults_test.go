package report_test

import (
	"slices"
	"strings"
	"testing"

	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"

	"github.com/embaudit/embaudit/pipeline/internal/outputs/audit"
	"github.com/embaudit/embaudit/pipeline/result"
)

func TestAGateLeadsToItsOwnVerdict(t *testing.T) {
	a := fixture{prototypes: 4, classes: 2, concepts: 300, residual: true}.audit()
	a.Result.Gates = []result.Gate{{Name: "must_not_matter", Status: result.GateFailed, Test: "conditional", Class: "class 0", Concept: "concept 290", MaxEffect: new(0.2)}}
	onEachScreen(t, render(t, a), func(b *tab) {
		b.click("#checks a")
		b.wantText("#chosen", "“concept 290” for “class 0”")
		b.wantAll("#class-ranking tr:has([aria-pressed=true]) .badge", "not shown|curved|bound ±0.2")
		b.want(`$$("#class-ranking line.bound").length`, 2)
		b.visit("#ranking?test=conditional&class=class+0&concept=concept+291")
		b.wantAll("#chosen, #reading p, #wealth", "“concept 291” for “class 0”|This page has no such verdict. If it was tested, it is in importance.csv.")
	})
}

func TestVerdictsSayOnlyWhatIsKnown(t *testing.T) {
	f := small
	f.residual = true
	a := f.audit()
	family := a.Result.Importance[f.classes*f.concepts:] // the conditional test's first
	family[0].Effect, family[0].EffectLow, family[0].EffectHigh = 0.19496, new(-0.1), new(0.3)
	family[2].EValue, family[3].Status = 24, "untestable"
	a.Wealth = []audit.Wealth{{Importance: f.classes*f.concepts + 2, Curves: a.Wealth[0].Curves}}
	onEachScreen(t, render(t, a), func(b *tab) {
		if b.screen == desktop {
			b.wantAll("#overview tbody tr:first-child td", "?|•|•|")
			b.want(`$("#overview tbody td:nth-of-type(3)").title.split(" for ")[0]`, "concept 2 = level 1")
		}
		b.want(`$("#class-ranking .effect").childNodes[1].textContent`, "+0.19")
		b.want(`$$("#class-ranking tbody tr").every(tr => tr.cells[0].getBoundingClientRect().top - tr.cells[2].getBoundingClientRect().top < 3)`, true)
		b.click("#class-ranking tbody tr:nth-child(3) button")
		b.wantOnScreen("#chosen")
		b.wantAll("#short, #wealth .dashes", "Its wealth of 24 would do for one test alone. With 4 tested together, some look good by luck, so it takes 26.7.|enough among 4: 26.7")
		b.photograph("verdicts", "#ranking")

		b.choose("#class", "class 1")
		b.wantText("#chosen", "“concept 3” for “class 1”")
		b.choose("#rank-by", "name")
		b.wantAll("#class-ranking tbody button", "concept 0|concept 1|concept 2|concept 3")
		b.press("#find-concept", "T 2")
		b.wantAll("#class-ranking tbody button", "concept 2")
	})
}

func TestRowsAreShownAsTheyAre(t *testing.T) {
	a := small.audit()
	f := a.Result.Findings
	f.Labels, f.DistinctLabels = slices.Insert(f.Labels, 0, result.LabelCount{Rows: 9000, Share: 0.4}), 4
	delete(a.Previews, 14)
	onEachScreen(t, render(t, a), func(b *tab) {
		b.wantText(".answers span", "12,345 rows with 3 labels of about equal size, such as “class 0”, “class 1” and “class 2”.")
		b.wantVisible("#typical q", 4)
		b.wantText("#composition h4", "3 labels")
		b.wantAll("#gallery .doubted", "doubtful label")
		b.wantAll("#criticism-3 i, #criticism-3 .reason", "(blank text)|over-represented Its text is blank. The prototypes give its kind too much weight.")
		b.press("#find", "row 177")
		b.wantAll("#found h4, #found small", "Other rows on this page: 1 of 1 found|id 177")
	})
}

func TestTheMapTellsLabelsApart(t *testing.T) {
	b := open(t, render(t, fixture{prototypes: 30, classes: 22, concepts: 2}.audit()))
	b.want(`new Set($$("#plane .dot").map(e => getComputedStyle(e).fill)).size`, 22)
	b.choose("#highlight", "class 21")
	b.press("#plane", kb.Home+kb.ArrowRight+kb.Enter)
	b.wantText("#opened-id", "id 43")
}

func TestBackDoesNotReopenAndTheHeaderDoesNotScroll(t *testing.T) {
	b := open(t, render(t, small.audit()))
	b.choose("#order", "share")
	b.click("#suspects a")
	b.click("#opened-near a")
	b.click("#close")
	for strings.Contains(b.eval("location.hash"), "order=") {
		b.back()
		b.want(`$("#opened").open`, false)
	}
	b.eval(`$("#theme").focus(), scrollTo(0, 1500)`)
	b.do(chromedp.KeyEvent(kb.Tab, chromedp.KeyModifiers(8))) // with Shift
	b.want(`[document.activeElement.textContent, scrollY]`, "Next,1500")
}
