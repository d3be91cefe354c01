package preview

import (
	"bytes"
	"fmt"
	"image"
	"image/color"
	"image/gif"
	"image/jpeg"
	"image/png"
	"io"
	"maps"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"testing"

	"github.com/parquet-go/parquet-go"
	"golang.org/x/image/bmp"
	"golang.org/x/image/draw"
	"golang.org/x/image/tiff"

	"github.com/embaudit/embaudit/pipeline/spec"
	"github.com/embaudit/embaudit/storage/table"
)

func must(tb testing.TB, err error) {
	tb.Helper()
	if err != nil {
		tb.Fatal(err)
	}
}

// flag is red on the left and blue on the right.
func flag(width, height int) *image.RGBA {
	m := image.NewRGBA(image.Rect(0, 0, width, height))
	draw.Draw(m, m.Rect, image.NewUniform(color.RGBA{B: 255, A: 255}), image.Point{}, draw.Src)
	draw.Draw(m, image.Rect(0, 0, width/2, height), image.NewUniform(color.RGBA{R: 255, A: 255}), image.Point{}, draw.Src)
	return m
}

func encodePNG(tb testing.TB, m image.Image) []byte {
	tb.Helper()
	var buf bytes.Buffer
	must(tb, png.Encode(&buf, m))
	return buf.Bytes()
}

func decode(t *testing.T, data []byte) image.Image {
	t.Helper()
	small := thumbnail(data, side)
	m, format, err := image.Decode(bytes.NewReader(small.Image))
	must(t, err)
	if small.MediaType != "image/"+format {
		t.Errorf("a %s is called %s", format, small.MediaType)
	}
	return m
}

func TestThumbnailOfEachFormat(t *testing.T) {
	for name, encode := range map[string]func(io.Writer, image.Image) error{
		"png":  png.Encode,
		"bmp":  bmp.Encode,
		"gif":  func(w io.Writer, m image.Image) error { return gif.Encode(w, m, nil) },
		"jpeg": func(w io.Writer, m image.Image) error { return jpeg.Encode(w, m, nil) },
		"tiff": func(w io.Writer, m image.Image) error { return tiff.Encode(w, m, nil) },
	} {
		var buf bytes.Buffer
		must(t, encode(&buf, flag(640, 40)))
		m := decode(t, buf.Bytes())
		red, _, _, _ := m.At(10, 4).RGBA()
		_, _, blue, _ := m.At(120, 4).RGBA()
		if m.Bounds().Size() != image.Pt(128, 8) || red < 0xf000 || blue < 0xf000 {
			t.Errorf("%s: size %v, red %#x, blue %#x", name, m.Bounds().Size(), red, blue)
		}
	}
}

func TestThumbnailSize(t *testing.T) {
	for from, want := range map[image.Point]image.Point{{28, 28}: {28, 28}, {100, 400}: {32, 128}, {5000, 1}: {128, 1}} {
		if got := decode(t, encodePNG(t, flag(from.X, from.Y))).Bounds().Size(); got != want {
			t.Errorf("%v became %v, want %v", from, got, want)
		}
	}
}

func TestTransparencyBecomesWhite(t *testing.T) {
	m := decode(t, encodePNG(t, image.NewNRGBA(image.Rect(0, 0, 9, 9))))
	if r, g, b, _ := m.At(4, 4).RGBA(); r&g&b != 0xffff {
		t.Errorf("got %v", m.At(4, 4))
	}
}

func TestNoiseStaysSmall(t *testing.T) {
	noise := image.NewRGBA(image.Rect(0, 0, side, side))
	_, _ = rand.NewChaCha8([32]byte{}).Read(noise.Pix)
	if n := len(thumbnail(encodePNG(t, noise), side).Image); n == 0 || n > 16<<10 {
		t.Errorf("the thumbnail has %d bytes", n)
	}
}

// blank is a one-bit image that takes no memory.
type blank struct{ image.Rectangle }

func (blank) ColorModel() color.Model     { return color.Palette{color.Black, color.White} }
func (blank) ColorIndexAt(_, _ int) uint8 { return 0 }

func TestUnusableImages(t *testing.T) {
	whole := encodePNG(t, flag(50, 50))
	for name, data := range map[string][]byte{
		"empty":     nil,
		"truncated": whole[:len(whole)/2],
		"svg":       []byte(`<svg xmlns="http://www.w3.org/2000/svg"><script>alert(1)</script></svg>`),
		"huge":      encodePNG(t, blank{image.Rect(0, 0, 8000, maxPixels/8000+1)}),
	} {
		if thumbnail(data, side).Image != nil {
			t.Errorf("%s: got a thumbnail", name)
		}
	}
}

func FuzzThumbnail(f *testing.F) {
	f.Add(encodePNG(f, flag(3, 3)))
	f.Add([]byte("GIF89a\x01\x00\x01\x00\x80\x00\x00\x00\x00\x00\xff\xff\xff,\x00\x00\x00\x00\x01\x00\x01\x00\x00\x02\x02D\x01\x00;"))
	f.Fuzz(func(t *testing.T, data []byte) {
		if thumbnail(data, side).Image != nil && !decode(t, data).Bounds().In(image.Rect(0, 0, side, side)) {
			t.Error("the thumbnail is too large")
		}
	})
}

func TestPathsStayInsideRoot(t *testing.T) {
	top := t.TempDir()
	root := filepath.Join(top, "data")
	for _, name := range []string{"data/a.png", "data/sub/b.PNG", "secret.png", "data-private/c.png"} {
		must(t, os.MkdirAll(filepath.Dir(filepath.Join(top, name)), 0o700))
		must(t, os.WriteFile(filepath.Join(top, name), encodePNG(t, flag(4, 4)), 0o600))
	}
	for link, target := range map[string]string{"in.png": "sub/b.PNG", "out.png": "../secret.png", "abs.png": top + "/secret.png", "up": ".."} {
		must(t, os.Symlink(target, filepath.Join(root, link)))
	}
	must(t, syscall.Mkfifo(filepath.Join(root, "pipe.png"), 0o600))

	for name, want := range map[string]bool{
		"a.png": true, "./sub/b.PNG": true, "sub/../a.png": true, "in.png": true, root + "/a.png": true,
		"missing.png": false, "pipe.png": false, "a\x00.png": false,
		"../secret.png": false, "sub/../../secret.png": false, top + "/secret.png": false, root + "/../secret.png": false,
		root + "-private/c.png": false, "out.png": false, "abs.png": false, "up/secret.png": false,
		"file://" + top + "/secret.png": false, "s3://bucket/a.png": false,
	} {
		got, err := newDecoder(root, plenty).convert(t.Context(), table.Preview{Text: name}, side)
		must(t, err)
		if (got.Image != nil) != want || !want && got.Text != name {
			t.Errorf("%q: got text %q and %d bytes of image; want an image: %v", name, got.Text, len(got.Image), want)
		}
	}
}

func TestObjectKey(t *testing.T) {
	for name, want := range map[string]string{
		"a.png": "a.png", "./sub/a.png": "sub/a.png", "s3://bucket/data/sub/a.png": "sub/a.png",
		"../a.png": "", "sub/../../a.png": "", "/etc/a.png": "", `..\a.png`: "",
		"s3://bucket/data/../a.png": "", "s3://bucket/data-private/a.png": "", "s3://other/data/a.png": "", "https://example.com/a.png": "",
	} {
		for _, root := range []string{"s3://bucket/data", "s3://bucket/data/"} {
			if got, ok := objectKey(root, name); ok != (want != "") || ok && got != want {
				t.Errorf("objectKey(%q, %q) = %q, %v; want %q", root, name, got, ok, want)
			}
		}
	}
}

func TestShorten(t *testing.T) {
	for text, want := range map[string]string{
		"\t<b>=1+1</b>\n":             "<b>=1+1</b>",
		"a\xffb":                      "a\uFFFDb",
		strings.Repeat("𝛂", maxRunes): strings.Repeat("𝛂", maxRunes),
		strings.Repeat("𝛂", 9999):     strings.Repeat("𝛂", maxRunes-1) + "…",
	} {
		if got := shorten(text); got != want {
			t.Errorf("shorten(%.20q) = %q, want %q", text, got, want)
		}
	}
}

func TestLoad(t *testing.T) {
	type record struct {
		Embedding []float32 `parquet:"embedding,list"`
		Preview   []byte    `parquet:"preview"`
	}
	v := []float32{1, 2}
	file := filepath.Join(t.TempDir(), "rows.parquet")
	must(t, parquet.WriteFile(file, []record{
		{v, encodePNG(t, flag(2, 2))}, {v, encodePNG(t, flag(3, 3))}, {v, []byte("\x89damaged")}, {v, encodePNG(t, flag(5, 5))},
	}))
	rows, err := table.Open(t.Context(), file, table.Options{})
	must(t, err)
	previews, _, err := Load(t.Context(), rows, filepath.Dir(file), []int64{3, 0, 2}, nil, 0, plenty)
	must(t, err)
	if got := slices.Sorted(maps.Keys(previews)); !slices.Equal(got, []int64{0, 3}) {
		t.Fatalf("got previews of rows %v", got)
	}
	if width := decode(t, previews[3].Image).Bounds().Dx(); width != 5 {
		t.Errorf("row 3 shows an image of width %d", width)
	}
}

func TestRoot(t *testing.T) {
	top := t.TempDir()
	for _, folder := range []string{"data", "odd[1]"} {
		must(t, os.Mkdir(filepath.Join(top, folder), 0o700))
		must(t, os.WriteFile(filepath.Join(top, folder, "a.npy"), nil, 0o600))
	}
	for path, want := range map[string]string{
		"data/a.npy": "data", "data": "data", "data/*.npy": "data", "data/day=*/a.npy": "data", "odd[1]": "odd[1]", "odd[1]/a.npy": "odd[1]",
	} {
		if got, err := Root(t.Context(), spec.Data{Path: filepath.Join(top, path)}); err != nil || got != filepath.Join(top, want) {
			t.Errorf("%s: got %q, %v; want %s", path, got, err, want)
		}
	}
	if got, err := Root(t.Context(), spec.Data{Path: top, PreviewRoot: "images"}); err != nil || got != "images" {
		t.Errorf("got %q, %v; want the spec's own root", got, err)
	}
}

func TestExtraRowsTakeTheRoomThatIsLeft(t *testing.T) {
	type record struct {
		Embedding []float32 `parquet:"embedding,list"`
		Preview   string    `parquet:"preview"`
	}
	const listed, rows = 2, 1600
	dir, records, numbers := t.TempDir(), make([]record, rows), make([]int64, rows)
	must(t, os.WriteFile(filepath.Join(dir, "a.png"), encodePNG(t, flag(200, 200)), 0o600))
	for i := range records {
		records[i], numbers[i] = record{[]float32{1, 2}, strings.Repeat("𝛂", maxRunes)}, int64(i)
	}
	records[listed-1].Preview, records[listed].Preview = "a.png", "a.png"
	must(t, parquet.WriteFile(filepath.Join(dir, "rows.parquet"), records))
	data, err := table.Open(t.Context(), filepath.Join(dir, "rows.parquet"), table.Options{})
	must(t, err)

	const fit = keptBytes / (4 * maxRunes)
	for least, want := range map[int]int{10: fit, 1500: 1500, 2000: rows - listed} {
		previews, taken, err := Load(t.Context(), data, dir, numbers[:listed], numbers[listed:], least, plenty)
		must(t, err)
		if taken < want-listed || taken > want+batchRows || len(previews) != listed+taken {
			t.Errorf("at least %d: took %d extra rows and has %d previews, want about %d", least, taken, len(previews), want)
		}
		if a, b := decode(t, previews[listed-1].Image).Bounds().Dx(), decode(t, previews[listed].Image).Bounds().Dx(); a != side || b != extraSide {
			t.Errorf("the thumbnails are %d and %d wide", a, b)
		}
	}
}

type spare int64

const plenty spare = 1 << 30

func (s spare) Spare() int64                    { return int64(s) }
func (spare) Lacks(bytes int64, _ string) error { return fmt.Errorf("%d", bytes) }

func TestAnImageBeyondTheMemoryNamesWhatItLacks(t *testing.T) {
	cell := table.Preview{Bytes: encodePNG(t, blank{image.Rect(0, 0, 3000, 2000)})}
	_, err := newDecoder("", spare(0)).convert(t.Context(), cell, side)
	lacking, _ := strconv.ParseInt(fmt.Sprint(err), 10, 64)
	if got, again := newDecoder("", spare(lacking)).convert(t.Context(), cell, side); lacking == 0 || again != nil || got.Image == nil {
		t.Errorf("%v, and then %v", err, again)
	}
}
