package table

import (
	"fmt"
	"os"
	"path/filepath"
	"testing"

	"github.com/embaudit/embaudit/internal/testenv"
)

func TestAGlobLooksOnlyAtWhatBeginsLikeIt(t *testing.T) {
	dir := t.TempDir()
	for _, name := range []string{
		"day=1/a.csv", "day=2/a.csv", "daily/a.csv", "d*y/a.csv", "[x]/other.csv", "x/part.csv",
		"mixed/part.csv", "mixed/prototypes.csv", "mixed/result.json", "mixed/run.json", "plain/part.csv", "plain/prototypes.csv",
	} {
		if err := os.MkdirAll(filepath.Dir(filepath.Join(dir, name)), 0o700); err != nil {
			t.Fatal(err)
		}
		testenv.WriteFile(t, filepath.Join(dir, name), "x\n1\n")
	}
	keys := func(parts []*part, _ error) string {
		var keys []string
		for _, p := range parts {
			keys = append(keys, p.Key)
		}
		return fmt.Sprint(keys)
	}
	if got := keys(listCandidates(t.Context(), dir, "day=*/b.csv")); got != "[day=1/a.csv day=2/a.csv]" {
		t.Errorf("listed %s", got)
	}
	for pattern, want := range map[string]string{
		"day=*/a.csv":    "[day=1/a.csv day=2/a.csv]",
		"da{ily,y=2}/*":  "[daily/a.csv day=2/a.csv]",
		`d\*?/a.csv`:     "[d*y/a.csv]",
		"[x]/p*.csv":     "[]",
		"mixed/p*.csv":   "[part.csv]",
		"plain/p*.csv":   "[part.csv prototypes.csv]",
		"nothing/p*.csv": "[]",
	} {
		if got := keys(listParts(t.Context(), filepath.Join(dir, pattern))); got != want {
			t.Errorf("%s: got %s, want %s", pattern, got, want)
		}
	}
}
