package report_test

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"

	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"

	"github.com/embaudit/embaudit/internal/testenv"
	"github.com/embaudit/embaudit/pipeline/internal/outputs/audit"
	"github.com/embaudit/embaudit/pipeline/result"
)

func TestKeyboard(t *testing.T) {
	b := open(t, render(t, small.audit()))
	b.wantSound()
	b.wantAll("#verdict .badge", "failed|not evaluated|passed|warning")
	b.wantAll("#by-label tbody td, #bettors .badge", "fired|0|moved 50|40|unknown|0|")
	b.wantText("#grown li > small:last-child", "0% → 20%")
	b.wantText("#came q", "The words of row 1")
	b.wantText("#went q", "The baseline's row 1")

	b.press("#find", "CLASS 2")
	b.press("#order", kb.ArrowDown)
	b.want(`$$("#gallery > li:not([hidden])").map(e => e.id)`, "prototype-12,prototype-9,prototype-6,prototype-3")

	b.press("#plane", kb.Home+kb.ArrowRight)
	b.wantText("#spot h4", "Prototype 2")
	b.wantText("#spot q", "The words of row 1")
	b.press("#highlight", kb.ArrowDown)
	b.want(`$$("#plane .prototype:not(.dim)").length`, 4)

	b.press("#mmd2", kb.Home+kb.ArrowRight)
	b.wantAll("#mmd2 .legend > *", "With 2|prototypes: 0.125|random rows: 0.25")
	b.press("#holdout", kb.Home)
	b.wantText("#holdout .label", "wrong label: 60%")

	b.press("#class", kb.ArrowDown)
	b.press("#test", kb.ArrowDown)
	b.wantVisible(`[data-test="global"]`, 1)
	b.press("#class-ranking [aria-pressed=true]", kb.ArrowDown)
	b.wantAll("#class-ranking tr:has(:focus) > *", "concept 2|−0.40|importantsign differs|100%|12|1,000")
	b.wantText("#wealth .label", "concept 2")
	b.wantText("#wealth .dashes", "enough among 4: 40")

	b.press("#rows li:last-child a", kb.Enter)
	b.press("#size", kb.ArrowDown)
	b.wantText("#explanation h4", "Why it scores as class 1")
	b.wantAll("#contrast .label", "a usual amount|as this row")
	b.press("#row-ranking [aria-pressed=true]", kb.ArrowDown)
	b.wantSound()
	b.press("#row-ranking [aria-pressed=true]", kb.End)
	b.wantVisible("#contrast svg", 0)
	b.press("#close", kb.Escape)
	b.want(`new Promise(done => (function poll() { location.hash.includes("row=") ? setTimeout(poll) : done(document.activeElement.dataset.row) })())`, 1)

	const paper = "getComputedStyle(document.body).backgroundColor"
	light := b.eval(paper)
	b.emulate(1280, "", "dark")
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
	last := &a.Result.Importance[len(a.Result.Importance)-1-small.concepts]
	last.EffectLow, last.EffectHigh = new(-40.0), new(40.0)
	b := open(t, render(t, a))
	b.want(`$$("#verdict .badge.good, #verdict .panel.good").length`, 0)
	b.wantText("#verdict .badge", "cannot tell")
	b.wantAll("#class-ranking tbody tr:nth-child(1) > *", "concept 1<i>||+0.80+0.70 to +0.90|important|1,000")
	b.wantAll("#class-ranking tbody tr:nth-child(2) > *", "concept 2<i>|level 1<i>|−0.40−0.50 to −0.30|importantcurved|1,000")
	b.click("#rows li:last-child a")
	b.wantAll("#row-ranking tr > :nth-child(2)", "This row has|lowest 0.5%|level 1<i>|highest 34%|highest 0.5%")
	b.wantText("#row-ranking tbody tr:last-child small", "size unknown")
	b.wantSound()
}

func TestOnlyRowsThatLookWrongAreInView(t *testing.T) {
	a := small.audit()
	b := open(t, render(t, a))
	const inView = `$$("#faults li q").filter(e => e.checkVisibility()).map(e => e.textContent.at(-1))`
	b.want(`$$("#faults h4").map(e => e.textContent).join("|")`, "Your decisions|1 doubtful label|1 outlier|9 repeated rows, 0.073% of all")
	b.want(inView, "2,0,4")
	b.click("#outliers summary")
	b.want(inView, "2,0,1,4")
	b.want(`$$("#prototype-1 .mix li").map(e => e.textContent)`, "63% class 1,37% class 0")
	b.want(`$$("#composition tbody tr").slice(-2).map(e => e.innerText.trim().split(/\s*[\t\n]\s*/).join("|"))`, "segment 0|12,000|97%,(none)|345|3%")

	f := a.Result.Findings
	f.Piles, f.CopyShare, f.OutlierFence, f.OutlierRows, f.WrongLabelRows, f.LabelSuspects = nil, 0, 4, 0, new(int64(0)), f.LabelSuspects[1:]
	a.Shown.Review = new(audit.Review)
	b = open(t, render(t, a))
	b.want(`$$("#faults h4").map(e => e.textContent).join("|")`, "No label looks wrong|No row stands out|No row repeats another")
	b.want(inView, "")
}

func TestHostileTextStaysText(t *testing.T) {
	for _, suffix := range []string{
		`</script><img src=x onerror=alert(1)><script>alert(2)</script><!--`,
		`"' onmouseover="alert(3)" javascript:alert(4) =1+1 {{.}} &amp; #?&row=1 %zz ` + "\u2028\u202e" + strings.Repeat("W", 40),
	} {
		f := small
		f.suffix = suffix
		b := open(t, f.render(t, f.audit()))
		wantWhole := func(texts map[string]string) {
			t.Helper()
			for selector, want := range texts { // a name that was shortened has the whole in its title
				b.want(fmt.Sprintf("(e => e.title || e.value || e.textContent)($(%q))", selector), want)
			}
		}
		b.click(".answers [href^='#concepts']")
		b.press("#plane", kb.Home)
		wantWhole(map[string]string{
			"#origin b bdi":                 f.text("name", 0),
			"#origin > bdi":                 "s3://data/2026-03-05/" + f.text("input", 0),
			"#origin > bdi:last-child":      "s3://audits/" + f.text("baseline", 0),
			"#encoder":                      f.text("model", 1),
			"#prototype-2 q":                f.text("The words of row", 1),
			"#prototype-2 .label bdi":       f.label(1),
			"#prototype-2 small bdi":        f.id(1),
			"#prototype-2 .mix bdi":         f.label(2),
			"#composition bdi":              f.label(0),
			"#suspects .suggested bdi":      f.label(0),
			"#piles small bdi":              f.id(4),
			"#spot .label bdi":              f.label(0),
			"#hues bdi":                     f.label(0),
			"#class":                        f.label(0),
			"#overview thead bdi":           f.text("concept", 0),
			"#class-ranking button bdi":     f.text("concept", 1),
			"#chosen bdi":                   f.text("concept", 1),
			"#verdicts tbody th bdi":        f.text("concept", 0),
			"#verdicts td:nth-child(4) bdi": f.id(0),
			"#headline":                     f.text("The data has drifted", 0),
			"#by-segment tbody th bdi":      f.text("segment", 0),
			"#scores tbody th bdi":          f.label(0),
			"#checks li > :last-child":      "fail_on_drift " + f.text("Gate", 2),
			"#steps p":                      f.text("Gate", 2),
		})
		b.choose("#class", f.label(2))
		b.do(chromedp.Reload())
		b.click("#suspects a")
		id, _ := json.Marshal([]string{f.id(2)})
		b.want(fmt.Sprintf(`JSON.parse($("#unexplained code").textContent.split("explain: ")[1])[0] === %s[0]`, id), true)
		wantWhole(map[string]string{
			"#class":                 f.label(2),
			"#opened-id":             f.id(2),
			"#opened-preview q":      f.text("The words of row", 2),
			"#opened-facts .label":   f.label(2),
			"#opened-facts b":        f.label(0),
			"#opened-near small bdi": f.id(3),
			"#opened-amounts bdi":    f.text("concept", 1),
		})
		b.want(`[document.scripts.length, document.images.length, $$("[onerror], [onmouseover]").length]`, "2,0,0")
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
			b := open(t, render(t, a))
			b.eval(`$("a.row")?.click()`)
			b.wantSound()
		})
	}
}

func TestThousandPrototypesAndClasses(t *testing.T) {
	testenv.Slow(t)
	html := render(t, fixture{prototypes: 1000, classes: 1000, concepts: 30}.audit())
	wantSmall(t, html)
	onEachScreen(t, html, func(b *tab) {
		b.wantVisible("#gallery > li", 12)
		b.click("#more")
		b.wantVisible("#gallery > li", 36)
		b.want("document.activeElement.parentNode.id", "prototype-13")
		b.click("#criticism-1 a:last-of-type")
		b.click("#opened-facts dt a")
		b.want("document.activeElement.id", "prototype-1000")

		b.wantAll("#overview tbody tr:last-child a", "concept 10 +0.80|concept 11 −0.40")
		b.click("#overview tbody tr:last-child a:last-child")
		b.wantOnScreen("#class")
		b.wantText("#chosen", "“concept 11” for “class 999”")
		b.wantText("#class-ranking [role=status]", "Important: 2 of 30. 9 of them are here, and all are in importance.csv.")
		b.wantSound()
	})
}
