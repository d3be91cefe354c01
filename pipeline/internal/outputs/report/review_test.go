package report_test

import (
	"fmt"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"testing"

	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"

	"github.com/embaudit/embaudit/internal/testenv"
)

// dirtyTable has 30 wrong labels, in every 20th row from 0, a set of three copies and another of two, whose
// labels differ, and the last of which leaks. Its ids would run as formulas.
func dirtyTable(t *testing.T) string {
	values, kinds := testenv.Blobs(1, 600, 8, 3)
	for row, original := range map[int]int{101: 51, 102: 51, 599: 53} {
		copy(values[8*row:], values[8*original:][:8])
		kinds[row] = kinds[original]
	}
	lines := []string{"id,label,split,preview,x0,x1,x2,x3,x4,x5,x6,x7"}
	for row, kind := range kinds {
		if row%20 == 0 || row == 599 {
			kind++
		}
		vector := strings.ReplaceAll(strings.Trim(fmt.Sprint(values[8*row:][:8]), "[]"), " ", ",")
		lines = append(lines, fmt.Sprintf(`=r%d,kind %d,%d,"'Row ""%[1]d"", é",%[4]s`, row, kind%3, row/500, vector))
	}
	return testenv.WriteFile(t, filepath.Join(t.TempDir(), "rows.csv"), strings.Join(lines, "\n"))
}

// download returns the file that a click saves.
func (b *tab) download(selector string) string {
	b.Helper()
	b.eval(`HTMLAnchorElement.prototype.click = () => {}, URL.createObjectURL = (blob) => (window.saved = blob, "")`)
	b.click(selector)
	return b.eval("saved.text()")
}

func (b *tab) upload(text string) string {
	b.Helper()
	return b.eval(fmt.Sprintf(`new Promise(done => {
		const files = new DataTransfer(), note = $("#loaded");
		files.items.add(new File([%q], "d.csv"));
		new MutationObserver(() => done(note.textContent)).observe(note, {childList: true});
		Object.assign($("#decisions-file"), {files: files.files}).dispatchEvent(new Event("change"));
	})`, text))
}

func TestAReviewCleansTheFrame(t *testing.T) {
	testenv.Slow(t)
	table := dirtyTable(t)
	html, r := produce(t, "--data", table, "--set", "data.vector=x*", "--set", "summary.prototypes=6")
	onEachScreen(t, html, func(b *tab) {
		b.eval("localStorage.clear()")
		b.do(chromedp.Reload())
		wrong, suspects := *r.Findings.WrongLabelRows, r.Findings.LabelSuspects
		b.wantText("#suspects .tools .note", fmt.Sprintf("The list has %d of %[1]d.", wrong))
		if lines := strings.Split(b.download("#suspects [data-download]"), "\r\n"); wrong < 30 || len(lines) != int(wrong)+2 ||
			!strings.HasPrefix(lines[1], fmt.Sprintf(`%d,"'%s","%s","%s",0.9`, suspects[0].Row, suspects[0].ID, suspects[0].Label, suspects[0].SuggestedLabel)) {
			b.Errorf("of %d doubtful labels, the list is %q", wrong, lines)
		}
		b.eval(`navigator.clipboard.writeText = async (text) => { window.copied = text }`)
		b.click("[data-copy=piles]")
		b.want("copied", `["=r101","=r102","=r599"]`)
		b.click("#piles a")
		b.wantAll("#opened-mates h3, #opened-mates small", "Its copies: 2 of 2|=r101|=r102")
		b.click("#close")

		b.click("#suspects [data-review]")
		b.wantVisible("#opened-near li", 4)
		b.photograph("review", "#opened")
		b.press("#opened-id", "rk")
		b.click("#keep")
		b.press("#opened-id", kb.ArrowLeft+"k"+kb.ArrowRight+"l") // a second choice withdraws the first
		b.want(`(document.activeElement.select(), document.activeElement.id)`, "new-label")
		b.press("#new-label", "=new"+kb.Enter)
		b.wantText("#place", fmt.Sprint("Doubtful label 5 of ", wrong))
		b.click("#close")
		b.visit("#leaks?row=599&review=leaks")
		b.wantAll("#opened-id, #opened-mates small", "=r599|=r53")
		b.click("#drop")
		b.click("#close")

		const decided = "Decided so far: 1 to keep, 2 to relabel, 1 to drop. This browser keeps your decisions."
		b.do(chromedp.Reload())
		b.wantText("#decided", decided)
		b.wantSound()
		b.photograph("review", "#faults")
		saved := b.download("#save")
		b.eval("localStorage.clear()")
		b.do(chromedp.Reload())
		if said := b.upload(strings.Replace(saved, "=r599", "=r598", 1)); !strings.Contains(said, "other data") {
			b.Errorf("with another id: %s", said)
		}
		b.want(`$("#save").disabled`, true)
		b.upload(saved)
		if again := b.download("#save"); again != saved {
			b.Errorf("loaded and saved, %q became %q", saved, again)
		}

		const script = `import sys, embaudit, pandas
frame, (first, label, second) = pandas.read_csv(sys.argv[1]), sys.argv[3:]
want = frame.drop(index=599)
want.loc[[int(first), int(second)], "label"] = [label, "=new"]
pandas.testing.assert_frame_equal(embaudit.apply(frame, sys.argv[2]), want)`
		file := testenv.WriteFile(b, filepath.Join(b.TempDir(), "decisions.csv"), saved)
		if output, err := exec.CommandContext(b.Context(), testenv.Program(b, "python3"), "-c", script, table, file,
			strconv.FormatInt(suspects[0].Row, 10), suspects[0].SuggestedLabel, strconv.FormatInt(suspects[3].Row, 10)).CombinedOutput(); err != nil {
			b.Errorf("apply, which needs the Python package: %v\n%s\n%s", err, output, saved)
		}
	})
}
