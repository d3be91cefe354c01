package report_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/chromedp/chromedp"

	"github.com/embaudit/embaudit/internal/testenv"
	"github.com/embaudit/embaudit/pipeline/internal/outputs/audit"
)

func TestAnyRowOpensInOnePlace(t *testing.T) {
	onEachScreen(t, render(t, small.audit()), func(b *tab) {
		b.want(`$$("main a.row").filter(a => {
			a.click();
			return !$("#opened").open || $("#opened-id").textContent !== a.querySelector("small").textContent || $("#opened-preview").textContent !== a.querySelector("q").textContent
		}).map(a => a.outerHTML)`, "")
		b.click("#close")

		b.click("#suspects a")
		b.wantAll("#opened-facts > *", "Prototype 3|A typical row. It stands for 0.016% of the data."+
			"|Label|class 2 doubtful The chance that it is wrong is 90%. Its embedding suggests class 0."+
			"|Outlier|yes Its score is 3, and outliers score over 2.|Copy|yes It repeats row 1.|New|yes The baseline has no rows of its kind."+
			"|Nearest|Prototype 1|Row|2 of the input, counted from 0")
		b.wantAll("#opened-near q", "The words of row 3|The words of row 4")
		b.wantAll("#opened-amounts .badge", "concept 1: highest 0.5%|concept 0: lowest 3%")
		b.wantAll("#unexplained code, #explanation", "importance:\n  explain: [\"id 2\"]")

		b.click("#opened-facts dd a")
		b.wantAll("#opened-id, #unexplained, #explanation > h4:first-child", "id 1|Why it scores as class 1")
		b.back()
		b.wantAll("#opened-id", "id 2")
		b.back()
		b.wantVisible("#opened", 0)
		b.wantOnScreen("#suspects a")

		b.click("#went a")
		b.wantAll("#opened-preview, #opened-near p, #opened-concepts", "The baseline's row 1|The audit kept no neighbours of the baseline's rows.")
	})
}

func TestIdsAreCopiedWhole(t *testing.T) {
	f := longNames
	onEachScreen(t, render(t, f.audit()), func(b *tab) {
		b.eval(`navigator.clipboard.writeText = async (text) => { window.copied = text }`)
		b.press("#find", "class 1")
		for list, rows := range map[string][]int{"gallery": {1, 4, 7, 10}, "pairs": {13, 12, 14}, "suspects": {2}, "outliers": {0}, "piles": {20, 21}, "came": {1}, "went": {1}} {
			var ids []string
			for _, row := range rows {
				ids = append(ids, f.id(row))
			}
			button := fmt.Sprintf("[data-copy=%s]", list)
			b.click(button)
			b.want("copied", `["`+strings.Join(ids, `","`)+`"]`)
			b.wantText(button, fmt.Sprint("Copied ", len(rows)))
		}
	})
}

// wantTablesWhole checks that no table needs scrolling sideways, and that none breaks a word that would fit.
func (b *tab) wantTablesWhole() {
	b.Helper()
	b.want(`$$(".scroll").filter(e => e.scrollWidth > e.clientWidth).map(e => e.innerText.slice(0, 60))`, "")
	b.want(`$$("td, th").flatMap(cell => {
		const texts = document.createTreeWalker(cell, NodeFilter.SHOW_TEXT), range = new Range(), broken = [];
		while (texts.nextNode()) for (const word of texts.currentNode.data.matchAll(/(?<![\w\/])[\w%,.]{2,12}(?![\w\/])/g)) {
			range.setStart(texts.currentNode, word.index);
			range.setEnd(texts.currentNode, word.index + word[0].length);
			if (range.getClientRects().length > 1) broken.push(word[0]);
		}
		return broken
	})`, "")
}

func TestLongNamesStayApart(t *testing.T) {
	onEachScreen(t, render(t, longNames.audit()), func(b *tab) {
		b.wantAll("#gallery li:nth-child(-n+2) .row bdi", "…/class 0.jpg|…/id 0.jpg|…/class 1.jpg|…/id 1.jpg")
		b.wantAll("#class-ranking button", "…/concept 1.jpg|…/concept 2.jpg|…/concept 3.jpg|…/concept 0.jpg")
		b.want(`$$("main *").filter(e => getComputedStyle(e).textOverflow === "ellipsis").length`, 0)
		b.photograph("long", "#verdict", "#prototypes", "#concepts", "#changes", "#by-label", "#verdicts", "#next")
		b.want(`$$("main .row").filter(e => e.scrollWidth > e.clientWidth).length`, 0)
		b.wantSound()
	})
}

func TestTablesFitAPhone(t *testing.T) {
	f := small
	f.residual, f.suffix = true, " recognised"
	for i, a := range []*audit.Audit{small.audit(), f.audit()} {
		onEachScreen(t, render(t, a), func(b *tab) {
			b.wantTablesWhole()
			b.photograph(fmt.Sprint("tables-", i), "#ranking", "#verdicts")
			b.click("#rows a")
			b.wantTablesWhole()
			b.photograph(fmt.Sprint("tables-", i), "#row-ranking")
		})
	}
}

// wantEveryDotChoosable presses on the centre of each point of the map. Only another at the very same place may take it.
func (b *tab) wantEveryDotChoosable() {
	b.Helper()
	b.want(`(plane => {
		const centre = (e) => (r => [r.x + r.width / 2, r.y + r.height / 2])(e.getBoundingClientRect());
		const points = new Map($$("#plane [data-point]:not(.faint)").map(e => [e.dataset.point, centre(e)]));
		return [...points].filter(([key, [clientX, clientY]]) => {
			plane.dispatchEvent(new PointerEvent("pointermove", {clientX, clientY}));
			const [x, y] = points.get($("#tip a").dataset.row);
			return Math.hypot(x - clientX, y - clientY) > 0.1
		}).length
	})($("#plane"))`, 0)
}

func TestTheMapKeepsWhatWasClicked(t *testing.T) {
	onEachScreen(t, render(t, small.audit()), func(b *tab) {
		b.wantEveryDotChoosable()
		b.want(`$$("#plane .faint").length`, 10)
		b.want(`$("#map .lead").textContent.includes("The 10 faint dots cannot be chosen")`, true)

		at := func(row int) (x, y float64) {
			centre := b.eval(fmt.Sprintf(`($("#plane").scrollIntoView(), (r => [r.x + r.width / 2, r.y + r.height / 2].join(" "))($("[data-point='%d']").getBoundingClientRect()))`, row))
			if _, err := fmt.Sscan(centre, &x, &y); err != nil {
				b.Fatal(err)
			}
			return x, y
		}
		b.do(chromedp.MouseClickXY(at(100)))
		x, y := at(101)
		b.do(chromedp.MouseEvent("mouseMoved", x, y))
		b.wantAll("#tip q, #spot h4, #spot q", "The words of row 101|Sampled row|The words of row 100")
		b.click("#spot p a")
		b.wantAll("#opened-id, #opened-near small", "id 100|id 101|id 102")
	})
}

func TestPrintingHasEveryPrototype(t *testing.T) {
	onEachScreen(t, render(t, fixture{prototypes: 100, classes: 3, concepts: 4}.audit()), func(b *tab) {
		b.wantAll("#prototypes .controls .note", "Showing 12 of 100")
		b.emulate(b.screen.width, "print", "dark")
		b.wantVisible("#gallery > li", 100)
		b.wantAll("#prototypes .controls .note", "All 100")
		b.want("getComputedStyle(document.body).color", "rgb(28, 32, 38)")
		b.press("#find", "class 1")
		b.wantAll("#prototypes .controls .note", "All 33 found, among 100")
	})
}

func TestALabelKeepsItsColour(t *testing.T) {
	testenv.Slow(t)
	const colours = `$$("#hues .label").filter(e => /^class [0-2]$/.test(e.textContent)).map(e => getComputedStyle(e, "::before").backgroundColor).join()`
	before, after := small.audit(), fixture{prototypes: 12, classes: 30, concepts: 4}.audit()
	after.BaselineColours = before.Colours()
	want := open(t, render(t, before)).eval(colours)
	if strings.Count(want, "rgb") != 3 {
		t.Fatalf("the first night has the colours %q", want)
	}
	onEachScreen(t, render(t, after), func(b *tab) { b.want(colours, want) })
}
