package report_test

import (
	"bytes"
	"errors"
	"fmt"
	"image"
	"image/png"
	"os"
	"os/exec"
	"path/filepath"
	"testing"

	"github.com/embaudit/embaudit/internal/testenv"
	"github.com/embaudit/embaudit/pipeline/result"
)

// produce runs an audit as a user would, and returns its report and its result.
func produce(t *testing.T, args ...string) ([]byte, *result.Result) {
	t.Helper()
	out := t.TempDir()
	cmd := exec.CommandContext(t.Context(), testenv.Binary(t, "producer"), append([]string{"run", "--out", out}, args...)...)
	if output, err := cmd.CombinedOutput(); err != nil {
		t.Fatalf("%v\n%s", err, output)
	}
	read := func(name string) []byte {
		data, err := os.ReadFile(filepath.Join(out, name))
		if err != nil {
			t.Fatal(err)
		}
		return data
	}
	r, err := result.Parse(read("result.json"))
	if err != nil {
		t.Fatal(err)
	}
	return read("report.html"), r
}

func TestDemo(t *testing.T) {
	testenv.Slow(t)
	html, r := produce(t, filepath.Join(testenv.Root(), "examples", "fashion", "audit.yaml"))
	t.Logf("the report has %d bytes", len(html))
	if len(html) >= 2e6 {
		t.Error("that is 2 MB or more")
	}
	b := open(t, html)
	b.wantSound()
	b.wantVisible("#gallery img", len(r.Summary.Prototypes))
	b.wantVisible("#criticisms img", 2*len(r.Summary.Criticisms))

	b.press("#find", r.Summary.Prototypes[7].ID)
	b.want(`$$("#gallery > li:not([hidden])").map(e => e.id)`, "prototype-8")

	b.click("#plane path:last-of-type")
	b.wantText("#spot h3", fmt.Sprint("Criticism ", len(r.Summary.Criticisms)))

	// The last class's last concept, chosen in the grid.
	b.click("#matrix tr:last-child td:last-child")
	b.want(`$("#class").value`, "ankle boot")
	b.wantText("#wealth .label", b.eval(`$("#matrix thead th:last-child").textContent`))
	for _, v := range r.Importance {
		if v.Test == "global" && v.Class == "ankle boot" {
			b.wantText(fmt.Sprintf("#class-ranking tr:nth-child(%d) button", v.Rank), v.Concept)
		}
	}

	b.click("#picker label:last-child")
	last := r.Importance[len(r.Importance)-1]
	b.wantText("#row-ranking h3", fmt.Sprintf("Why %s scores as %s", last.ID, last.Class))
	b.click("#row-ranking tbody tr:nth-child(2)")
	b.wantVisible("#contrast path.area", 2)
	b.wantSound()
}

func TestSizeDoesNotGrowWithRows(t *testing.T) {
	testenv.Slow(t)
	size := func(rows int) int {
		values, _ := testenv.Blobs(1, rows, 4, 10)
		file := testenv.WriteNPY(t, filepath.Join(t.TempDir(), "rows.npy"), values, 4)
		html, _ := produce(t, "--data", file, "--set", "summary.landmarks=128")
		t.Logf("%d rows: %d bytes", rows, len(html))
		return len(html)
	}
	if few, many := size(5000), size(1_000_000); many > few+few/10 {
		t.Error("the report grew by more than a tenth")
	}
}

func TestHostileTable(t *testing.T) {
	testenv.Slow(t)
	top := t.TempDir()
	folder := filepath.Join(top, "data")
	var picture bytes.Buffer
	if err := errors.Join(os.Mkdir(folder, 0o700), png.Encode(&picture, image.NewGray(image.Rect(0, 0, 2, 2))),
		os.Symlink("../outside.png", filepath.Join(folder, "link.png"))); err != nil {
		t.Fatal(err)
	}
	testenv.WriteFile(t, filepath.Join(folder, "inside.png"), picture.String())
	outside := testenv.WriteFile(t, filepath.Join(top, "outside.png"), picture.String())

	cells := []string{"inside.png", "../outside.png", outside, "link.png", "<script>alert(1)</script>", "javascript:alert(2)", "=1+1"}
	lines := []byte("id,label,preview\n")
	for _, cell := range cells {
		lines = fmt.Appendf(lines, "%[1]s,%[1]s,%[1]s\n", cell)
	}
	values, _ := testenv.Blobs(1, len(cells), 4, 2)
	html, r := produce(t, "--data", testenv.WriteNPY(t, filepath.Join(folder, "rows.npy"), values, 4),
		"--set", "data.metadata="+testenv.WriteFile(t, filepath.Join(folder, "rows.csv"), string(lines)),
		"--set", fmt.Sprint("summary.prototypes=", len(cells)), "--set", "summary.criticisms=0")

	b := open(t, html)
	b.wantSound()
	b.wantVisible("#gallery > li", len(cells))
	b.wantVisible("#gallery img", 1)
	for i, p := range r.Summary.Prototypes {
		cell, card := cells[p.Row], fmt.Sprint("#prototype-", i+1)
		b.wantText(card+" small", cell)
		b.wantText(card+" .label", cell)
		if cell != "inside.png" {
			b.wantText(card+" q", cell)
		}
	}
}
