package report_test

import (
	"html"
	"strings"
	"testing"

	"github.com/chromedp/chromedp"

	"github.com/embaudit/embaudit/internal/testenv"
)

// allChosen describes every control, and what the page shows because of it.
const allChosen = `JSON.stringify([
	$$("select, input").map(e => e.value), $$("details").map(e => e.open), document.documentElement.dataset.theme, $("#opened").open,
	$$("#gallery > li, #pairs > li").filter(e => e.checkVisibility()).map(e => e.id), $$("#plane .dim").length,
	$$("#spot, #class-ranking tbody, #chosen, [data-test], #opened-id, #row-ranking [aria-pressed=true]").filter(e => e.checkVisibility()).map(e => e.textContent),
])`

func TestEveryChoiceIsInTheAddress(t *testing.T) {
	onEachScreen(t, render(t, fixture{prototypes: 100, classes: 3, concepts: 4}.audit()), func(b *tab) {
		views := []string{b.eval(allChosen)}
		for i, choose := range []func(){
			func() { b.click("#more") },
			func() { b.choose("#order", "share") },
			func() { b.press("#find", "class 1") },
			func() { b.choose("#sort", "picked") },
			func() { b.click("#plane path") },
			func() { b.choose("#highlight", "class 1") },
			func() { b.click("#outliers summary") },
			func() { b.choose("#test", "global") },
			func() { b.choose("#class", "class 2") },
			func() { b.click("#class-ranking tbody tr:nth-child(2) button") },
			func() { b.click("#theme") },
			func() { b.click("#rows a") },
			func() { b.choose("#size", "1") },
			func() { b.click("#row-ranking tbody tr:nth-child(2) button") },
		} {
			choose()
			if views = append(views, b.eval(allChosen)); views[i] == views[i+1] {
				b.Errorf("choice %d changed nothing", i)
			}
		}
		last, address := views[len(views)-1], b.eval("location.hash")
		b.wantText("#chosen", "“concept 3” for “class 2”")

		b.leaveAndReturn()
		b.want(allChosen, last)
		b.do(chromedp.Reload())
		b.want(allChosen, last)
		for i := len(views) - 2; i >= 0; i-- {
			b.back()
			b.want(allChosen, views[i])
		}
		b.visit(address)
		b.want(allChosen, last)
	})
}

func TestAnAddressRevealsACard(t *testing.T) {
	onEachScreen(t, render(t, fixture{prototypes: 100, classes: 3, concepts: 4}.audit()), func(b *tab) {
		b.wantVisible("#prototype-81", 0)
		b.visit("#prototype-81")
		b.wantOnScreen("#prototype-81.target")
		b.eval(`new Promise(done => { onhashchange = done; location.hash = "prototype-90?find=nothing" })`) // as when it is typed
		b.wantOnScreen("#prototype-90.target")

		b.visit("#ranking?class=class+1")
		b.wantOnScreen("#class")
		b.visit("#none?test=x&class=y&concept=z&row=constructor&point=-1&show=many&order=%zz&label=w&theme=pink&size=9")
		b.wantText("#chosen", "“z” for “y”")
		b.wantVisible("#gallery > li, dialog", 12)
	})
}

// A notebook shows the report in a sandboxed frame, which has no address of its own and no clipboard.
func TestInANotebook(t *testing.T) {
	testenv.Slow(t)
	page := strings.Replace(string(render(t, small.audit())), "<head>", `<head><base href="about:srcdoc">`, 1)
	// The frame cannot be reached from outside, so a script from before the page's policy acts for the user.
	const user = `<script>onload = async () => {
		const $ = (s) => document.querySelector(s), settle = () => new Promise(done => setTimeout(done, 20));
		$("#suspects a").click();
		const opened = $("#opened-id").textContent;
		$("#copy-id").click();
		while (!$("#by-hand").open) await settle();
		parent.postMessage([opened, $("#opened").open, $("textarea").value].join(), "*");
	}</script>`
	b := open(t, []byte(`<link rel="icon" href="data:,"><script>seen = new Promise(done => onmessage = e => done(e.data))</script>`+
		`<iframe sandbox="allow-scripts" srcdoc="`+html.EscapeString(strings.Replace(page, "<head>", "<head>"+user, 1))+`"></iframe>`))
	b.want("seen", "id 2,true,id 2")
	b.takeFaults() // the browser logs that it refused the clipboard
}
