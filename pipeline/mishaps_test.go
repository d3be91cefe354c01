package pipeline_test

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"sync"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/embaudit/embaudit/internal/testenv"
	"github.com/embaudit/embaudit/pipeline"
	"github.com/embaudit/embaudit/pipeline/result"
	"github.com/embaudit/embaudit/pipeline/spec"
)

// mishap returns the path of an input that is easy to misread.
func mishap(name string) string { return filepath.Join("../storage/table/testdata/mishaps", name) }

// specFor returns a spec for a short audit of the file.
func specFor(t *testing.T, path string, settings ...string) *spec.Spec {
	s := spec.Default()
	s.Data.Path, s.Out = path, t.TempDir()
	return with(t, s, append([]string{"summary={prototypes: 2, criticisms: 1}"}, settings...)...)
}

func saved(t *testing.T, name, text string) string {
	return testenv.WriteFile(t, filepath.Join(t.TempDir(), name), text)
}

func TestDoubtfulReadingsGiveAWarning(t *testing.T) {
	t.Parallel()
	const segments = "x0,x1,city\n1,2,S\u00e3o Paulo\n2,3,sa\u0303o paulo\n3,5,S\u00e3o Paulo\n"
	for _, c := range []struct {
		spec       *spec.Spec
		code, want string
	}{
		{specFor(t, mishap("three-axes.npy")), "flattened", "(8, 32, 16), and all 512 numbers"},
		{specFor(t, mishap("array-per-item.npz")), "arrays_as_rows", "one row of 16 numbers"},
		{specFor(t, saved(t, "a.csv", "x0,x1,label\n1,2,big cat\n2,3,big  cat\n3,5,dog\n")), "similar_labels", `"big  cat"`},
		{specFor(t, saved(t, "a.csv", "x0,x1,label\n1,2,cat\n2,3,cat.\n3,5,\uff43at\n")), "similar_labels", "among 2 such pairs"},
		{specFor(t, saved(t, "a.csv", segments), "data.segment=city"), "similar_segments", "\"S\u00e3o Paulo\" (2 rows)"},
		{specFor(t, mishap("iceberg/data")), "table_log", "Iceberg"},
	} {
		if r := summarize(t, c.spec); !strings.Contains(warningOf(r, c.code), c.want) {
			t.Errorf("%s: the warnings are %+v", c.code, r.Warnings)
		}
	}
}

func TestSpacesRoundALabelInTextDoNotCount(t *testing.T) {
	t.Parallel()
	if r := summarize(t, specFor(t, mishap("label-spaces.csv"))); r.Findings.DistinctLabels != 2 || warningOf(r, "similar_labels") != "" {
		t.Errorf("the labels are %+v, with the warnings %+v", r.Findings.Labels, r.Warnings)
	}
}

func TestReorderedColumnsAreNamed(t *testing.T) {
	t.Parallel()
	base, today := mishap("column-order/base.csv"), mishap("column-order/today.csv")
	first := specFor(t, base, "data.vector=*")
	summarize(t, first)
	for path, want := range map[string]bool{base: false, today: true} {
		r := summarize(t, specFor(t, path, "data.vector=*", "baseline="+first.Out))
		if got := warningOf(r, "columns_changed"); strings.Contains(got, `"h" stands in the place of "a"`) != want {
			t.Errorf("%s: the warning is %q", path, got)
		}
	}

	s := specFor(t, saved(t, "a.csv", "a,b,label\n1,2,x\n3,4,y\n5,7,x\n"), "data.vector=*", "summary.holdout.path="+saved(t, "b.csv", "b,a,label\n2,1,x\n"))
	if _, err := pipeline.Run(t.Context(), s, pipeline.Options{}); !pipeline.IsInvalid(err) || !strings.Contains(err.Error(), "in another order") {
		t.Errorf("a hold-out set in another order gave %v", err)
	}
}

// Each message's first --set goes through a shell, and must then settle the matter.
func TestAdviceWorksAsPrinted(t *testing.T) {
	t.Parallel()
	shell, flag := testenv.Program(t, "sh"), regexp.MustCompile(`--set ((?:'[^']*'|\\'|[\w.=])+)`)
	rows := func(format string) (text string) {
		for i := range 4 {
			text += fmt.Sprintf(format+"\n", i+5)
		}
		return text
	}
	for _, c := range []struct {
		path string
		dims int
	}{
		{mishap("column-order/base.csv"), 8},
		{mishap("array-per-item.npz"), 16},
		{saved(t, "run.csv", "0,1,2,e0,e1\n"+rows("0.%d,1,2,3,4")), 3},
		{saved(t, "odd name.jsonl", rows(`{"it's #1: $HOME": [%d, 1], "other": [1, 2, 3]}`)), 2},
		{saved(t, "two.jsonl", rows(`{"input_ids": [1, 2, 3, 4, 5], "embedding": [%d, 1]}`)), 2},
		{saved(t, "header.csv", "0,1,2\n"+rows("%d,1,7")), 3},
		{saved(t, "decimal.tsv", "x0\tx1\n"+rows("%d\t1,250")+rows("%d\t1")+"1\t2\n"), 2},
	} {
		s := specFor(t, c.path)
		outcome, err := pipeline.Run(t.Context(), s, pipeline.Options{})
		message := fmt.Sprint(err)
		if err == nil {
			message = warningOf(outcome.Result, "vector_choice") + warningOf(outcome.Result, "arrays_as_rows")
		}
		advice := flag.FindStringSubmatch(message)
		if advice == nil {
			t.Fatalf("%s: no advice in %q", c.path, message)
		}
		setting, err := exec.Command(shell, "-c", "printf %s "+advice[1]).Output()
		if err != nil {
			t.Fatalf("%s: %v", advice[0], err)
		}
		r := summarize(t, with(t, s, string(setting)))
		if r.Data.Dims != c.dims || warningOf(r, "vector_choice")+warningOf(r, "arrays_as_rows") != "" {
			t.Errorf("%s gives %d dimensions, and %+v", advice[0], r.Data.Dims, r.Warnings)
		}
	}
}

func TestAReplacedInputCostsOnlyItsPreviews(t *testing.T) {
	t.Parallel()
	text := "x0,x1,preview\n"
	for i := range 30 {
		text += fmt.Sprintf("%d,%d,row %d\n", i, i*i%7, i)
	}
	want := summarize(t, specFor(t, saved(t, "a.csv", text)))
	for name, meddle := range map[string]func(path string) error{
		"replaced": func(path string) error {
			return os.WriteFile(path, []byte(strings.ReplaceAll(text, "row", "stranger")), 0o600)
		},
		"removed": os.Remove,
	} {
		s := specFor(t, saved(t, "a.csv", text))
		once := sync.OnceValue(func() error { return meddle(s.Data.Path) })
		got := mustRun(t, s, pipeline.Options{Progress: func(stage string, _, _ int64) {
			if stage == "prototypes" && once() != nil {
				t.Error(once())
			}
		}}).Result
		page, err := os.ReadFile(filepath.Join(s.Out, "report.html"))
		if err != nil || strings.Contains(string(page), "stranger") || warningOf(got, "no_previews") == "" {
			t.Errorf("%s: %v, with the warnings %+v", name, err, got.Warnings)
		}
		if diff := cmp.Diff(result.Result{Data: want.Data, Summary: want.Summary, Findings: want.Findings}, result.Result{Data: got.Data, Summary: got.Summary, Findings: got.Findings}); diff != "" {
			t.Errorf("%s: -want +got:\n%s", name, diff)
		}
	}
}
