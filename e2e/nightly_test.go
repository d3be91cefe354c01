package e2e

import (
	"bytes"
	"fmt"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/embaudit/embaudit/internal/testenv"
	"github.com/embaudit/embaudit/pipeline/result"
)

const nightlySpec = `
data: {path: table.csv, vector: "dim_*", model: v1}
out: audits/{date}
summary: {prototypes: 8, criticisms: 2}
importance:
  concepts: {columns: [fur, grass]}
  classes: {columns: [cat]}
  tests: [global]
  alpha: 0.01
baseline: last_passed
gates:
  fail_on_drift: true
  min_rank_agreement: 0.5
  must_not_matter: [{class: cat, concept: grass, test: global}]
`

// A nightlyTable has vectors of a width and scale, and a score that follows fur or grass.
type nightlyTable struct {
	dims    int
	scale   float64
	byGrass bool
}

func (n nightlyTable) csv(seed int) string {
	rng := rand.New(rand.NewPCG(uint64(seed), 0))
	var b strings.Builder
	b.WriteString("fur,grass,cat")
	for d := range n.dims {
		fmt.Fprintf(&b, ",dim_%d", d)
	}
	for range 3000 { // enough to show that an effect is small
		fur, grass := rng.NormFloat64(), rng.NormFloat64()
		score := fur
		if n.byGrass {
			score = grass
		}
		fmt.Fprintf(&b, "\n%.4f,%.4f,%.4f", fur, grass, score+0.3*rng.NormFloat64())
		for range n.dims {
			fmt.Fprintf(&b, ",%.4f", n.scale*rng.NormFloat64())
		}
	}
	return b.String()
}

func TestNightlyExitCodesAndOutputs(t *testing.T) {
	producer, dir := testenv.Binary(t, "producer"), t.TempDir()
	testenv.WriteFile(t, filepath.Join(dir, "nightly.yaml"), nightlySpec)
	contents := func(name ...string) []byte {
		data, err := os.ReadFile(filepath.Join(dir, filepath.Join(name...)))
		if err != nil || len(data) == 0 {
			t.Fatalf("%s is missing or empty: %v", name, err)
		}
		return data
	}

	var gamma float64 // of the first night
	for i, night := range []struct {
		name  string
		table nightlyTable
		set   string
		exit  int
		want  string
	}{
		{"first", nightlyTable{4, 1, false}, "", 0, "waived waived passed; same gamma"},
		{"like data", nightlyTable{4, 1, false}, "", 0, "passed passed passed; same gamma"},
		{"drift", nightlyTable{4, 2, false}, "", 3, "failed passed passed; same gamma"},
		{"a shortcut", nightlyTable{4, 1, true}, "", 3, "passed failed failed; same gamma; +grass; -fur"},
		{"a wider encoder", nightlyTable{6, 1, false}, "", 3, "not_evaluated passed passed; new encoder"},
		{"a renamed encoder", nightlyTable{4, 3, true}, "data.model=v2", 3, "not_evaluated failed failed; new encoder; +grass; -fur"},
		{"accepted", nightlyTable{6, 1, false}, "gates.fail_on_drift=false", 0, "passed passed; new encoder"},
		{"the night after", nightlyTable{6, 1, false}, "", 0, "passed passed passed"},
	} {
		testenv.WriteFile(t, filepath.Join(dir, "table.csv"), night.table.csv(i))
		cmd := exec.CommandContext(t.Context(), producer, "run", "nightly.yaml", "--metrics-file", "audit.prom")
		if cmd.Dir = dir; night.set != "" {
			cmd.Args = append(cmd.Args, "--set", night.set)
		}
		if output, _ := cmd.CombinedOutput(); cmd.ProcessState.ExitCode() != night.exit {
			t.Fatalf("%s: %v, want exit %d\n%s", night.name, cmd.ProcessState, night.exit, output)
		}

		// Tonight's folder sorts last. It moves into the past, to be the next night's baseline.
		folders, _ := filepath.Glob(filepath.Join(dir, "audits", "2*"))
		out := fmt.Sprintf("audits/2020-01-%02d", i+1)
		if err := os.Rename(folders[len(folders)-1], filepath.Join(dir, out)); err != nil {
			t.Fatal(err)
		}
		r, err := result.Parse(contents(out, "result.json"))
		if err != nil {
			t.Fatal(err)
		}
		for name := range strings.FieldsSeq(`run.json report.html prototypes.csv prototypes.parquet criticisms.csv
			criticisms.parquet importance.csv importance.parquet ` + r.Audit + "/sample.arrow") {
			contents(out, name)
		}
		if line := fmt.Sprintf("embaudit_passed %d\n", 1-night.exit/3); !bytes.Contains(contents("audit.prom"), []byte(line)) {
			t.Errorf("%s: the metrics lack %q", night.name, line)
		}

		if i == 0 {
			gamma = r.Summary.Gamma
		}
		if got := tellNight(r, gamma); got != night.want {
			t.Errorf("%s: got %q, want %q", night.name, got, night.want)
		}
	}
}

func tellNight(r *result.Result, firstGamma float64) string {
	var gates []string
	for _, g := range r.Gates {
		gates = append(gates, g.Status)
	}
	story := strings.Join(gates, " ")
	if r.Summary.Gamma == firstGamma {
		story += "; same gamma"
	}
	if r.Changes.EncoderChanged {
		story += "; new encoder"
	}
	if c := r.Changes.Concepts; c != nil {
		for _, v := range c.Gained {
			story += "; +" + v.Concept
		}
		for _, v := range c.Lost {
			story += "; -" + v.Concept
		}
	}
	return story
}
