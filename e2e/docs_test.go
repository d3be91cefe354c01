package e2e

import (
	"cmp"
	"fmt"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/bmatcuk/doublestar/v4"
	"github.com/parquet-go/parquet-go"

	"github.com/embaudit/embaudit/internal/testenv"
)

// blocks returns a page's code blocks in one language.
func blocks(t *testing.T, page, language string) (list []string) {
	text, err := os.ReadFile(page)
	if err != nil {
		t.Fatal(err)
	}
	for _, match := range regexp.MustCompile("(?s)```"+language+"\n(.*?)```").FindAllSubmatch(text, -1) {
		list = append(list, string(match[1]))
	}
	return list
}

// furnish makes the files that the examples speak of. Kittens make a cat; sofas do not make a dog.
func furnish(s shell) {
	type record struct {
		ID        string    `parquet:"id"`
		Label     string    `parquet:"label"`
		Embedding []float32 `parquet:"embedding,list"`
		Income    float32   `parquet:"income"`
		Savings   float32   `parquet:"savings"`
		Guarantor bool      `parquet:"has_guarantor"`
		Approve   float32   `parquet:"p_approve"`
		Refuse    float32   `parquet:"p_refuse"`
	}
	const rows, dims = 300, 32
	values, _ := testenv.Blobs(1, rows, dims, 1)
	records, labels := make([]record, rows), "label\n"
	for i := range records {
		x := values[i*dims:][:dims]
		records[i] = record{fmt.Sprint("applicant-", i), map[bool]string{true: "cat", false: "dog"}[x[4] > values[4]], x, x[0], x[1], i%3 == 0, x[0] + x[2], -x[0] - x[2]}
		labels += records[i].Label + "\n"
	}
	for _, name := range []string{"embeddings.parquet", "embeddings/latest/0.parquet", "embeddings/day=2026-03-05/0.parquet", "my-bucket/embeddings/0.parquet"} {
		path := filepath.Join(s.dir, name)
		if os.MkdirAll(filepath.Dir(path), 0o750) != nil || parquet.WriteFile(path, records) != nil {
			s.t.Fatal("cannot write ", path)
		}
	}
	concepts, classes := make([]float32, 2*dims), make([]float32, 2*dims)
	concepts[0], concepts[dims+1], classes[0], classes[2], classes[dims+3] = 1, 1, 1, 1, 1
	for name, vectors := range map[string][]float32{"images.npy": values, "concepts.npy": concepts, "classes.npy": classes} {
		testenv.WriteNPY(s.t, filepath.Join(s.dir, name), vectors, dims)
	}
	for name, text := range map[string]string{"images.csv": labels, "concepts.txt": "kitten\nsofa\n", "classes.txt": "cat\ndog\n"} {
		testenv.WriteFile(s.t, filepath.Join(s.dir, name), text)
	}
}

func TestTheDocsSpecsRun(t *testing.T) {
	t.Parallel()
	pages, _ := filepath.Glob(filepath.Join(testenv.Root(), "docs", "*.md"))
	isSpec, ran := regexp.MustCompile(`(?m)^(data|summary|importance):`), 0
	for _, page := range append(pages, filepath.Join(testenv.Root(), "README.md")) {
		for _, text := range blocks(t, page, "yaml") {
			if !isSpec.MatchString(text) {
				continue
			}
			ran++
			t.Run(filepath.Base(page), func(t *testing.T) {
				s := newShell(t)
				furnish(s)
				if !strings.Contains(text, "data:") { // a fragment
					text += "data: {path: embeddings.parquet}\nout: audit\n"
				}
				testenv.WriteFile(t, filepath.Join(s.dir, "audit.yaml"), strings.ReplaceAll(text, "s3://", ""))
				args := []string{"run", "audit.yaml", "--set", "importance.repeats=2"}
				if strings.Contains(text, "{date}") {
					args = append(args, "--date", "2026-03-05")
				}
				s.producer(0, args...)
			})
		}
	}
	if ran < 5 {
		t.Errorf("found only %d specs", ran)
	}
}

func TestTheManualsLinksLeadSomewhere(t *testing.T) {
	root := os.DirFS(testenv.Root())
	pages, _ := doublestar.Glob(root, "{*.md,{docs,examples}/**/*.md}")
	links, headings, dropped := regexp.MustCompile(`\]\(([^:)#]*)#?([^:)]*)\)`), regexp.MustCompile(`(?m)^#+ (.*)`), regexp.MustCompile(`[^\pL\d _-]`)
	checked := 0
	for _, page := range pages {
		text, _ := fs.ReadFile(root, page)
		for _, link := range links.FindAllStringSubmatch(string(text), -1) {
			checked++
			file := path.Join(path.Dir(page), cmp.Or(link[1], path.Base(page)))
			target, _ := fs.ReadFile(root, file)
			anchors := []string{""}
			for _, heading := range headings.FindAllSubmatch(target, -1) {
				anchors = append(anchors, strings.ReplaceAll(dropped.ReplaceAllString(strings.ToLower(string(heading[1])), ""), " ", "-"))
			}
			if _, err := fs.Stat(root, file); err != nil || !slices.Contains(anchors, link[2]) {
				t.Errorf("%s links to %s#%s", page, file, link[2])
			}
		}
	}
	if checked < 50 {
		t.Errorf("found only %d links", checked)
	}
}

func TestTheReadmesCommandsRun(t *testing.T) {
	testenv.Slow(t)
	readme, user := filepath.Join(testenv.Root(), "README.md"), newShell(t)
	furnish(user)
	testenv.WriteFile(t, filepath.Join(user.dir, "audit.yaml"), blocks(t, readme, "yaml")[0])
	user.env = []string{"GOBIN=" + user.dir, "PATH=" + user.dir + ":" + os.Getenv("PATH")}
	checkout := shell{t, testenv.Root(), user.env}
	for line := range strings.Lines(strings.Join(blocks(t, readme, "sh"), "")) {
		switch {
		case strings.HasPrefix(line, "make test"): // is what runs this
		case strings.HasPrefix(line, "producer"):
			user.run(0, "sh", "-c", line)
		default:
			checkout.run(0, "sh", "-c", line)
		}
	}
	user.read("audit/report.html")
	checkout.read("examples/fashion/out/report.html")
}
