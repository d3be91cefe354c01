package report_test

import (
	"bytes"
	"errors"
	"fmt"
	"image"
	"image/png"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/embaudit/embaudit/internal/testenv"
	"github.com/embaudit/embaudit/pipeline/internal/outputs/audit"
	"github.com/embaudit/embaudit/pipeline/result"
	"github.com/embaudit/embaudit/storage"
)

// produce runs an audit as a user would, and returns its report and its result.
func produce(t testing.TB, args ...string) ([]byte, *result.Result) {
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
	wantSmall(t, html)
	onEachScreen(t, html, func(b *tab) {
		b.wantSound()
		b.wantOnScreen(".answers")
		b.wantVisible("#criticisms img", 2*len(r.Summary.Criticisms))
		b.wantText("#criticism-1 .badge", "over-represented")
		b.want(`$$("#plane .faint").length`, 0)
		b.wantTablesWhole()
		b.photograph("demo", "#verdict", "#prototypes", "#criticisms", "#map", "#fit", "#faults", "#near-copies", "#errors", "#rates", "#concepts", "#ranking", "#rows", "#next")

		b.press("#find", r.Summary.Prototypes[7].ID)
		b.want(`$$("#gallery > li:not([hidden])").map(e => e.id)`, "prototype-8")

		b.choose("#class", "ankle boot")
		var concepts []string
		for _, v := range r.Importance {
			if v.Test == "conditional" && v.Class == "ankle boot" {
				concepts = append(concepts, v.Concept)
			}
		}
		b.wantAll("#class-ranking button", strings.Join(concepts, "|"))

		last := r.Importance[len(r.Importance)-1]
		b.click(fmt.Sprintf("#pairs [data-row='%d']", *last.Row))
		b.wantText("#opened-id", last.ID)
		b.wantText("#explanation h4", "Why it scores as "+last.Class)
		b.photograph("demo", "#opened")
		b.click("#row-ranking tbody tr:nth-child(2)")
		b.wantVisible("#contrast path.area", 2)
		b.wantVisible("#opened-near img", 4)
		b.wantTablesWhole()
		b.photograph("demo", "#explanation")
		b.click("#close")

		b.want(`/raises|lowers/.test($("#because").textContent)`, true)
		b.click("#slice-0 a")
		b.wantVisible("#unexplained", 1)
		amounts := int(b.number(`JSON.parse($("#audit").textContent).rows[$("#slice-0 a").dataset.row].amounts.length`)) // an empty list is left out
		b.wantVisible("#opened-amounts .badge", amounts)
		b.click("#close")
		b.click("#suspects [data-review]")
		b.wantVisible("#opened-preview img, #opened-near img", 5)
		b.photograph("demo-review", "#opened")
		b.click("#close")
		b.wantEveryDotChoosable()
		b.want(`(({rows, map}) => map.row.filter(row => !rows[row].image && !$('[data-row="' + row + '"] img[src]')))(JSON.parse($("#audit").textContent))`, "")
		b.wantSound()
	})
}

func TestPhotographsAreUpright(t *testing.T) {
	testenv.Slow(t)
	const turnRight = "\xff\xe1\x00\x22Exif\x00\x00MM\x00\x2a\x00\x00\x00\x08\x00\x01\x01\x12\x00\x03\x00\x00\x00\x01\x00\x06\x00\x00\x00\x00\x00\x00"
	dir, wide := t.TempDir(), photograph(t, rand.New(rand.NewPCG(1, 2)))
	testenv.WriteFile(t, filepath.Join(dir, "tall.jpg"), wide[:2]+turnRight+wide[2:])
	html, _ := produce(t, "--data", testenv.WriteFile(t, filepath.Join(dir, "rows.csv"), "x0,x1,preview\n0,1,tall.jpg\n2,3,tall.jpg\n5,1,tall.jpg\n"), "--set", "data.vector=x*")
	onEachScreen(t, html, func(b *tab) {
		b.want(`(e => [e.naturalWidth, e.naturalHeight])($("#gallery img"))`, "96,128")
	})
}

func TestStoredAuditsRender(t *testing.T) {
	testenv.Slow(t)
	folders, _ := filepath.Glob(filepath.Join(testenv.Root(), "pipeline", "testdata", "format-*"))
	if len(folders) < 3 {
		t.Fatalf("found only %q", folders)
	}
	for _, folder := range folders {
		store, err := storage.New(folder)
		if err != nil {
			t.Fatal(err)
		}
		a, err := audit.Load(t.Context(), store)
		if err != nil {
			t.Fatal(err)
		}
		b := open(t, render(t, a))
		b.wantEveryDotChoosable()
		b.click("#prototype-1 a")
		b.wantText("#opened-id", a.Result.Summary.Prototypes[0].ID)
		b.wantSound()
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
		b.want(fmt.Sprintf(`$$("%s .row bdi").map(e => e.title || e.textContent)`, card), cell+","+cell)
		if cell != "inside.png" {
			b.wantText(card+" q", cell)
		}
	}
}
