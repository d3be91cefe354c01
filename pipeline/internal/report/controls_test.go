package report_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/chromedp/chromedp/kb"

	"github.com/embaudit/embaudit/internal/testenv"
	"github.com/embaudit/embaudit/pipeline/result"
)

func TestKeyboard(t *testing.T) {
	b := open(t, render(t, small.audit()))
	b.wantSound()
	b.want(`$$("#verdict .badge").map(e => e.textContent)`, "failed,not evaluated,passed,warning")
	b.wantText(`.findings [href="#placebos"] b`, "15% false alarms")
	b.want(`$$("#by-label tbody td, #bettors .badge").map(e => e.textContent)`, "fired,0,moved 50,40,not counted,0,")
	b.wantText("#grown li > small:last-child", "0% → 20%")
	b.wantText("#came q", "The words of row 1")
	b.wantText("#went q", "The baseline's row 1")
	b.want(`$$("#criticism-1 dd, #criticism-3 dd").map(e => e.textContent).join("|")`,
		"1.5|99.9% of rows|+0.02|1.5|98% of rows|−0.02")

	b.press("#find", "CLASS 2")
	b.press("#order", kb.ArrowDown)
	b.want(`$$("#gallery > li:not([hidden])").map(e => e.id)`, "prototype-12,prototype-9,prototype-6,prototype-3")

	b.press("#plane", kb.End+kb.ArrowLeft)
	b.wantText("#spot h3", "Criticism 2")
	b.wantText("#spot q", "The words of row 13")
	b.press("#highlight", kb.ArrowDown)
	b.want(`$$("#plane .prototype:not(.dim)").length`, 4)

	b.press("#mmd2", kb.Home+kb.ArrowRight)
	b.want(`[...$("#mmd2 .legend").children].map(e => e.textContent)`, "With 2,prototypes: 0.125,random rows: 0.25")
	b.press("#holdout", kb.Home)
	b.wantText("#holdout .label", "wrong label: 60%")

	b.press("#class", kb.ArrowDown)
	b.press("#test", kb.ArrowDown)
	b.wantVisible(`[data-test="conditional"]`, 1)
	b.press("#class-ranking [aria-pressed=true]", kb.ArrowDown)
	b.want(`[...document.activeElement.closest("tr").cells].map(e => e.textContent).join("|")`, "2|concept 3|important|−0.40|100%|12|1,000")
	b.wantText("#wealth .label", "concept 3")
	b.wantText("#wealth .dashes", "1/α = 20")

	b.press("#picker :checked", kb.ArrowRight)
	b.press("#size", kb.ArrowDown)
	b.wantText("#row-ranking h3", "Why id 1 scores as class 1")
	b.want(`$$("#contrast .label").map(e => e.textContent)`, "without,with concept 2")
	b.press("#row-ranking [aria-pressed=true]", kb.ArrowDown)
	b.wantSound()
	b.press("#row-ranking [aria-pressed=true]", kb.End)
	b.wantVisible("#contrast svg", 0)

	const paper = "getComputedStyle(document.body).backgroundColor"
	light := b.eval(paper)
	b.emulate(1280, "dark")
	b.want(fmt.Sprintf("%s === %q", paper, light), false)
	b.press("#theme", kb.Enter)
	b.want(paper, light)
}

func TestIntervalsLevelsAndAmounts(t *testing.T) {
	f := small
	f.residual, f.suffix = true, "<i>"
	a := f.audit()
	a.Result.Tests.Sampler = "residual"
	a.Result.Gates = []result.Gate{{Name: "must_not_matter", Status: result.GatePassed, Passed: true, Inconclusive: true}}
	b := open(t, render(t, a))
	b.want(`$$("#verdict .badge.good, #verdict .panel.good").length`, 0)
	b.wantText("#verdict .badge", "inconclusive")
	const cells = `[...$$("%s tr")[%d].cells].map(e => e.textContent).join("|")`
	b.want(fmt.Sprintf(cells, "#class-ranking", 1), "1|concept 0<i>|important||+0.80|+0.70 to +0.90|1,000")
	b.want(fmt.Sprintf(cells, "#class-ranking", 2), "2|concept 1<i>|important|level 1<i>|−0.40curved|−0.50 to −0.30|1,000")
	b.want(`$$("#row-ranking tr").map(e => e.cells[2].textContent)`, "This row has,lowest 0.5%,level 1<i>,highest 34%,highest 0.5%")
	b.wantSound()
}

func TestOnlyRowsThatLookWrongAreInView(t *testing.T) {
	a := small.audit()
	b := open(t, render(t, a))
	const inView = `$$("#faults li q").filter(e => e.checkVisibility()).map(e => e.textContent.at(-1))`
	b.want(`$$("#faults h3").map(e => e.textContent).join("|")`, "1 doubtful label|1 outlier|9 repeated rows, 0.073% of all")
	b.want(inView, "2,0,4")
	b.click("#outliers summary")
	b.want(inView, "2,0,1,4")
	b.want(`$$("#prototype-1 .mix li").map(e => e.textContent)`, "63% class 1,37% class 0")
	b.want(`$$("#composition tbody tr").slice(-2).map(e => e.innerText.trim().split(/\s*[\t\n]\s*/).join("|"))`, "segment 0|12,000|97%,(none)|345|3%")

	f := a.Result.Findings
	f.Piles, f.CopyShare, f.OutlierFence, f.OutlierRows, f.WrongLabelRows, f.LabelSuspects = nil, 0, 4, 0, new(int64(0)), f.LabelSuspects[1:]
	b = open(t, render(t, a))
	b.want(`$$("#faults h3").map(e => e.textContent).join("|")`, "No label looks wrong|No row stands out|No row repeats another")
	b.want(inView, "")
}

func TestHostileTextStaysText(t *testing.T) {
	for _, suffix := range []string{
		`</script><img src=x onerror=alert(1)><script>alert(2)</script><!--`,
		`"' onmouseover="alert(3)" javascript:alert(4) =1+1 {{.}} &amp; ` + "\u2028\u202e" + strings.Repeat("W", 40),
	} {
		f := small
		f.suffix = suffix
		b := open(t, render(t, f.audit()))
		b.want(`[document.scripts.length, document.images.length, $$("[onerror], [onmouseover]").length]`, "2,0,0")
		for selector, want := range map[string]string{
			"#verdict bdi":              f.text("model", 1),
			"#prototype-2 q":            f.text("The words of row", 1),
			"#prototype-2 .label":       f.label(1),
			"#prototype-2 small":        f.id(1),
			"#prototype-2 .mix bdi":     f.label(2),
			"#composition bdi":          f.label(0),
			"#suspects .suggested":      f.label(0),
			"#piles small":              f.id(4),
			"#spot .label":              f.label(0),
			"#class option":             f.label(0),
			"#matrix thead bdi":         f.text("concept", 0),
			"#class-ranking button":     f.text("concept", 0),
			"#row-ranking h3 bdi":       f.id(0),
			"#wealth .label":            f.text("concept", 0),
			"#verdicts tbody th":        f.text("concept", 0),
			"#headline":                 f.text("The data has drifted", 0),
			"#by-segment tbody th":      f.text("segment", 0),
			"#scores tbody th":          f.label(0),
			"#verdict li > :last-child": "fail_on_drift " + f.text("Gate", 2),
		} {
			b.wantText(selector, want)
		}
		b.wantSound()
	}
}

// This also shows that a tab notices what it is there to notice.
func TestPolicyStopsWhatEscapingMissed(t *testing.T) {
	html := strings.Replace(string(render(t, small.audit())), "<main>", `<main><script>document.title = "ran"</script><img src="other.png">`, 1)
	b := open(t, []byte(html))
	b.want(`document.title === "ran"`, false)
	if faults := b.takeFaults(); !strings.Contains(faults, "script-src") || !strings.Contains(faults, "img-src") {
		t.Errorf("the browser reported only:\n%s", faults)
	}
}

func TestPartialAuditsOpen(t *testing.T) {
	testenv.Slow(t)
	for _, c := range partial[1:] {
		t.Run(c.name, func(t *testing.T) {
			a := small.audit()
			c.strip(a)
			open(t, render(t, a)).wantSound()
		})
	}
}

func TestThousandPrototypesAndClasses(t *testing.T) {
	testenv.Slow(t)
	b := open(t, render(t, fixture{prototypes: 1000, classes: 1000, concepts: 30}.audit()))
	b.wantVisible("#gallery > li", 24)
	b.click("#more")
	b.wantVisible("#gallery > li", 72)
	b.want("document.activeElement.id", "prototype-25")
	b.click("#criticism-1 a")
	b.want("document.activeElement.id", "prototype-1000")

	b.press("#class", kb.End)
	b.wantText("#class-ranking button", "concept 9")
	b.wantText("#class-ranking .note", "Important: 2 of 30 concepts. The first 19 are here, and all are in importance.csv.")
	b.wantSound()
}
