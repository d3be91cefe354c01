package report_test

import (
	"fmt"
	"image"
	"image/color"
	"image/draw"
	"image/jpeg"
	"math/rand/v2"
	"path/filepath"
	"strings"
	"testing"

	"github.com/embaudit/embaudit/internal/testenv"
	"github.com/embaudit/embaudit/pipeline/internal/outputs/audit"
)

const sizeLimit = 3_000_000

func wantSmall(tb testing.TB, html []byte) {
	tb.Helper()
	if tb.Logf("the report has %d bytes", len(html)); len(html) >= sizeLimit {
		tb.Error("that is 3 MB or more")
	}
}

func TestSampledRowsGiveWayToTheSizeLimit(t *testing.T) {
	a := small.audit()
	for i := range a.Shown.Rows {
		a.Shown.Rows[i].Preview = audit.Preview{Image: make([]byte, 15_000), MediaType: "image/png"}
	}
	html := render(t, a)
	wantSmall(t, html)
	if kept := strings.Count(string(html), "data:image/"); kept < 130 {
		t.Errorf("the report has only %d images", kept)
	}
}

// photograph returns a JPEG with detail at every scale, whose thumbnail is about as large as a real one's.
func photograph(tb testing.TB, rng *rand.Rand) string {
	picture := image.NewRGBA(image.Rect(0, 0, 256, 192))
	for size := 256; size >= 4; size /= 2 {
		for range 200_000 / size / size {
			at, shade := image.Pt(rng.IntN(256), rng.IntN(192)), color.NRGBA{uint8(rng.Int()), uint8(rng.Int()), uint8(rng.Int()), 90}
			draw.Draw(picture, image.Rectangle{at, at}.Inset(-size/2), image.NewUniform(shade), image.Point{}, draw.Over)
		}
	}
	var file strings.Builder
	if err := jpeg.Encode(&file, picture, nil); err != nil {
		tb.Fatal(err)
	}
	return file.String()
}

// BenchmarkSize audits a million photographs with 1,000 labels, long ids and 20 concepts.
// It gives the figures of docs/performance.md.
func BenchmarkSize(b *testing.B) {
	const rows, dims, labels, concepts, photographs = 1_000_000, 32, 1000, 20, 20
	dir, rng := b.TempDir(), rand.New(rand.NewPCG(1, 2))
	for i := range photographs {
		testenv.WriteFile(b, filepath.Join(dir, fmt.Sprint(i, ".jpg")), photograph(b, rng))
	}
	values, blobs := testenv.Blobs(1, rows, dims, labels)
	lines := []byte("id,label,preview\n")
	for i, blob := range blobs {
		lines = fmt.Appendf(lines, "images/train/2024-06/batch_08/IMG_%07d.jpg,kind %d,%d.jpg\n", i, blob, i%photographs)
	}
	vectors := func(name string, from, n int) string {
		return testenv.WriteNPY(b, filepath.Join(dir, name), values[from*dims:][:n*dims], dims)
	}
	args := []string{
		"--data", vectors("rows.npy", 0, rows), "--set", "data.metadata=" + testenv.WriteFile(b, filepath.Join(dir, "rows.csv"), string(lines)),
		"--set", "importance.sample_rows=1000", "--set", "importance.concepts.path=" + vectors("concepts.npy", 0, concepts),
	}
	for _, classes := range []int{10, 200} {
		b.Run(fmt.Sprint("classes=", classes), func(b *testing.B) {
			var html []byte
			for b.Loop() {
				html, _ = produce(b, append(args, "--set", "importance.classes.path="+vectors("classes.npy", concepts, classes))...)
			}
			wantSmall(b, html)
			b.ReportMetric(float64(len(html))/1e6, "MB")

			tab := open(b, html)
			b.ReportMetric(tab.number("performance.getEntriesByType('navigation')[0].duration"), "ms-to-open")
			b.ReportMetric(tab.number(`$$("#plane .dot").length`), "dots")
			tab.wantSound()
			tab.click("#outliers a")
			tab.wantVisible("#opened-preview img, #opened-near img", 5)
			tab.click("#close")
			tab.choose("#class", fmt.Sprint(classes-1))
			tab.want(fmt.Sprintf(`$("#chosen").textContent.endsWith("for “%d”")`, classes-1), true)
			tab.photograph(fmt.Sprint("million-", classes), "#verdict", "#prototypes", "#map", "#faults", "#concepts")
		})
	}
}

// BenchmarkFullReview opens the report of 30,000 photographs with thousands of wrong labels, copies, conflicts and leaks.
func BenchmarkFullReview(b *testing.B) {
	const rows, dims, copies, photographs = 30_000, 32, 3000, 20
	dir, rng := b.TempDir(), rand.New(rand.NewPCG(1, 2))
	for i := range photographs {
		testenv.WriteFile(b, filepath.Join(dir, fmt.Sprint(i, ".jpg")), photograph(b, rng))
	}
	values, blobs := testenv.Blobs(1, rows, dims, 10)
	copy(values[(rows-copies)*dims:], values)
	lines := []byte("id,label,split,preview\n")
	for i, blob := range blobs {
		lines = fmt.Appendf(lines, "images/train/2024-06/batch_08/IMG_%07d.jpg,kind %d,%d,%d.jpg\n", i, blob, i/(rows-copies), i%photographs)
	}
	html, _ := produce(b, "--data", testenv.WriteNPY(b, filepath.Join(dir, "rows.npy"), values, dims),
		"--set", "data.metadata="+testenv.WriteFile(b, filepath.Join(dir, "rows.csv"), string(lines)))
	var tab *tab
	for b.Loop() {
		tab = open(b, html)
	}
	b.ReportMetric(float64(len(html))/1e6, "MB")
	b.ReportMetric(tab.number("performance.getEntriesByType('navigation')[0].duration"), "ms-to-open")
	b.ReportMetric(tab.number(`Object.values(JSON.parse($("#audit").textContent).review.lists).flatMap(l => l.entries).length`), "listed")
}
