package pipeline_test

import (
	"fmt"
	"math"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/embaudit/embaudit/internal/testenv"
	"github.com/embaudit/embaudit/pipeline"
	"github.com/embaudit/embaudit/pipeline/result"
	"github.com/embaudit/embaudit/pipeline/spec"
)

// The rates at which incidents are caught are measured by bench/drift.py. These tests follow one of each through an audit.

// shopNight audits rows around some of six points. Kind 5 comes from one shop, and the class score is the kind.
func shopNight(t *testing.T, seed uint64, rowsOfKind []int, settings ...string) (s *spec.Spec, kinds []int) {
	const dims = 12
	rng := rand.New(rand.NewPCG(seed, 0))
	for kind, n := range rowsOfKind {
		kinds = append(kinds, slices.Repeat([]int{kind}, n)...)
	}
	rng.Shuffle(len(kinds), func(i, j int) { kinds[i], kinds[j] = kinds[j], kinds[i] })
	var values []float32
	var metadata strings.Builder
	metadata.WriteString("id,label,shop,score,noise\n")
	for row, kind := range kinds {
		for d := range dims {
			values = append(values, float32(20+rng.NormFloat64()))
			if d == kind {
				values[len(values)-1] += 9
			}
		}
		shop := []string{"north", "north", "south", "<east>"}[max(rng.IntN(4), 3*(kind/5))]
		fmt.Fprintf(&metadata, "r%d,kind %d,%s,%d,%g\n", row, kind, shop, kind, rng.Float64())
	}
	s = specOver(t, values, dims, nil, "data.shard_rows=700", "summary={prototypes: 6, criticisms: 2}", "data.segment=shop")
	s.Data.Metadata = testenv.WriteFile(t, filepath.Join(t.TempDir(), "meta.csv"), metadata.String())
	return with(t, s, settings...), kinds
}

func statuses(r *result.Result) string {
	var all []string
	for _, g := range r.Gates {
		all = append(all, g.Status)
	}
	return strings.Join(all, " ")
}

const sizeGates = "gates={fail_on_drift: true, max_new_share: 0.005, max_label_shift: 0.05}"

func TestANewKindOfRowCanBeActedOn(t *testing.T) {
	t.Parallel()
	const concepts = "importance={concepts: {columns: [noise]}, classes: {columns: [score]}, tests: [global], repeats: 1}"
	// The larger nights have sketches, and the new rows are too few for their samples alone.
	for _, each := range []int{300, 3000} {
		usual := slices.Repeat([]int{each}, 5)
		before, _ := shopNight(t, 1, usual, concepts)
		summarize(t, before)
		s, kinds := shopNight(t, 2, append(usual, 80), concepts, sizeGates, "gates.max_new_share=0.004", "gates.max_label_shift=0.1",
			"baseline="+before.Out, fmt.Sprint("summary.per_label=", each == 300))
		r, lines := auditRows(t, s)

		var marked, right int64
		for row, l := range lines {
			if *l.IsNew {
				marked, right = marked+1, right+int64(kinds[row]/5)
			}
		}
		d, c := r.Drift, r.Changes
		if right < 70 || marked > right+5 || *d.NewRows != marked || *d.NewShare != float64(marked)/float64(len(lines)) || statuses(r) != "failed failed passed" {
			t.Fatalf("%d each: %d rows are marked, %d rightly; the gates are %+v", each, marked, right, r.Gates)
		}
		if !slices.Contains(d.Fired(), "new_kinds") || d.SampleRows != len(lines) || d.Went != nil || d.Came[0].Label != "kind 5" {
			t.Errorf("%d each: the drift is %+v", each, d)
		}
		if l := c.Labels[0]; c.Segments[0].Segment != "<east>" || c.Segments[0].NewRows < right || l.Label != "kind 5" || l.Rows != 80 || *l.BaselineRows != 0 || l.NewRows != right {
			t.Errorf("%d each: the labels are %+v, and the segments %+v", each, c.Labels, c.Segments)
		}
		share := 80 / float64(len(lines))
		if score := c.Scores[0]; math.Abs(*c.LabelShift-share) > 1e-12 || math.Abs(score.BaselineMean-2) > 1e-9 || math.Abs(score.Mean-2-3*share) > 1e-9 {
			t.Errorf("%d each: the labels shifted by %v, and the scores are %+v", each, *c.LabelShift, c.Scores)
		}
		page, err := os.ReadFile(filepath.Join(s.Out, "report.html"))
		if err != nil || !strings.Contains(string(page), "of them in the segment &#34;&lt;east&gt;&#34;") || strings.Contains(string(page), "fewer rows") {
			t.Errorf("%d each: the report is wrong, or %v; the headline is %s", each, err, c.Headline)
		}
	}
}

func TestLostTrafficAndUnchangedNights(t *testing.T) {
	t.Parallel()
	before, _ := shopNight(t, 3, []int{200, 200, 200, 200})
	summarize(t, before)
	for headline, c := range map[string]struct {
		rows  []int
		gates string
	}{
		`The data has drifted: the label "kind 1" went from 25% of the rows to 7.69%.`: {[]int{200, 50, 200, 200}, "failed passed failed"},
		"No drift was found in the embeddings.":                                        {[]int{390, 400, 410, 400}, "passed passed passed"},
	} {
		s, _ := shopNight(t, 4, c.rows, sizeGates, "baseline="+before.Out)
		r, lines := auditRows(t, s)
		if r.Changes.Headline != headline || statuses(r) != c.gates || r.Drift.Came != nil || *lines[0].IsNew {
			t.Errorf("%v: %s The gates are %+v, and the drift %+v", c.rows, r.Changes.Headline, r.Gates, r.Drift)
		}
	}
}

func TestLabelsAloneAreNoDrift(t *testing.T) {
	t.Parallel()
	before, _ := shopNight(t, 5, []int{100, 100})
	summarize(t, before)
	s, _ := shopNight(t, 6, []int{100, 100}, sizeGates, "baseline="+before.Out, "data.label=shop", "gates.fail_on_broken=false") // no vector tells the shop
	if r := summarize(t, s); statuses(r) != "passed passed failed" || *r.Changes.LabelShift != 1 {
		t.Errorf("other labels: %+v", r.Gates)
	}
	if r := summarize(t, with(t, s, "data={metadata: null, label: null, segment: null}")); statuses(r) != "passed passed not_evaluated" {
		t.Errorf("no labels: %+v", r.Gates)
	}
	r, lines := auditRows(t, with(t, s, "data.label=label", "data.model=another"))
	if statuses(r) != "not_evaluated not_evaluated passed" || lines[0].IsNew != nil {
		t.Errorf("another encoder: %+v", r.Gates)
	}
}

func TestAStuckEncoderIsDrift(t *testing.T) {
	t.Parallel()
	s := spec.Default()
	s.Data.Path, s.Out = mishap("stuck-encoder/base.npy"), t.TempDir()
	summarize(t, s)
	s.Data.Path, s.Baseline, s.Out = mishap("stuck-encoder/today.npy"), s.Out, t.TempDir()
	s = with(t, s, "summary=false", "gates={fail_on_drift: true, max_new_share: 0.005}")
	metrics := filepath.Join(t.TempDir(), "embaudit.prom")
	for s.Seed = range 20 {
		r := mustRun(t, s, pipeline.Options{MetricsFile: metrics}).Result
		if d := r.Drift; statuses(r) != "failed failed" || *d.NewShare != 0.9 || d.Piles[0].Share != 0.9 || warningOf(r, "large_pile") == "" {
			t.Fatalf("seed %d: the gates are %+v, and the drift %+v", s.Seed, r.Gates, d)
		}
	}
	text, _ := os.ReadFile(metrics)
	for _, want := range []string{"embaudit_new_share 0.9\n", "embaudit_drift_fired{bettor=\"pile\"} 1\n", "embaudit_drift_fired{bettor=\"balance\"} 0\n"} {
		if !strings.Contains(string(text), want) {
			t.Errorf("the metrics lack %s", want)
		}
	}
}
