package surface

import (
	"errors"
	"flag"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/embaudit/embaudit/internal/testenv"
)

var (
	update = flag.Bool("update", false, "rewrite the generated files, and add new names to api/")
	reset  = flag.Bool("reset", false, "as -update, and also drop from api/ the names that are gone")
)

const howToUpdate = "run `go test ./internal/surface -update`"

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func inRepo(name string) string { return filepath.Join(testenv.Root(), name) }

// read returns a file of the repository, or "" if there is none.
func read(t *testing.T, name string) string {
	t.Helper()
	data, err := os.ReadFile(inRepo(name))
	if !errors.Is(err, fs.ErrNotExist) {
		must(t, err)
	}
	return string(data)
}

// generated checks that a file has the given contents.
func generated(t *testing.T, name, want string) {
	t.Helper()
	switch got := read(t, name); {
	case got == want:
	case *update || *reset:
		testenv.WriteFile(t, inRepo(name), want)
	default:
		t.Errorf("%s is out of date; %s (-file +source):\n%s", name, howToUpdate, cmp.Diff(got, want))
	}
}

// section checks the part of a page that lies between two markers.
func section(t *testing.T, page, name, want string) {
	t.Helper()
	begin, end := fmt.Sprintf("<!-- generated: %s -->\n", name), "<!-- end generated -->\n"
	head, rest, _ := strings.Cut(read(t, page), begin)
	_, tail, ok := strings.Cut(rest, end)
	if !ok {
		t.Fatalf("%s lacks the markers %q and %q", page, begin, end)
	}
	generated(t, page, head+begin+"\n"+strings.TrimSpace(want)+"\n\n"+end+tail)
}

// promised checks the names that exist now against those recorded in a file of api/.
func promised(t *testing.T, name string, now []string) {
	t.Helper()
	recorded := strings.FieldsFunc(read(t, name), func(r rune) bool { return r == '\n' })
	if *reset {
		recorded = nil
	}
	broken, all := reconcile(recorded, now)
	if len(broken) > 0 {
		t.Errorf("%s records what is now removed or changed, which breaks its users:\n%s", name, strings.Join(broken, "\n"))
	}
	generated(t, name, strings.Join(all, "\n")+"\n")
}

// reconcile returns the recorded lines that no longer hold, and the record with the new lines added.
func reconcile(recorded, now []string) (broken, all []string) {
	broken = slices.DeleteFunc(slices.Clone(recorded), func(line string) bool { return slices.Contains(now, line) })
	return broken, slices.Compact(slices.Sorted(slices.Values(slices.Concat(recorded, now))))
}

func TestUpdatingNeverForgetsAName(t *testing.T) {
	broken, all := reconcile([]string{"changed int", "gone", "kept"}, []string{"new", "kept", "changed string"})
	if got, want := fmt.Sprintf("%q %q", broken, all), `["changed int" "gone"] ["changed int" "changed string" "gone" "kept" "new"]`; got != want {
		t.Errorf("got %s, want %s", got, want)
	}
}

// table lays out a Markdown table, whose first row is the heading.
func table(rows ...[]string) string {
	var b strings.Builder
	for i, row := range rows {
		for _, cell := range row {
			b.WriteString("| " + strings.ReplaceAll(cell, "|", `\|`) + " ")
		}
		b.WriteString("|\n")
		if i == 0 {
			b.WriteString(strings.Repeat("| --- ", len(row)) + "|\n")
		}
	}
	return b.String()
}

func code(text string) string {
	if text == "" {
		return ""
	}
	return "`" + text + "`"
}
