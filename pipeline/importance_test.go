package pipeline_test

import (
	"cmp"
	"encoding/json"
	"fmt"
	"math"
	"math/rand/v2"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"testing"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/stat"

	"github.com/embaudit/embaudit/internal/testenv"
	"github.com/embaudit/embaudit/pipeline"
	"github.com/embaudit/embaudit/pipeline/internal/outputs/audit"
	"github.com/embaudit/embaudit/pipeline/internal/tasks/task"
	"github.com/embaudit/embaudit/pipeline/result"
	"github.com/embaudit/embaudit/pipeline/spec"
	"github.com/embaudit/embaudit/storage"
)

// verdictsOn returns a test's verdicts for one class, by concept. For the local test, it takes a row's id instead.
func verdictsOn(r *result.Result, test, subject string) map[string]result.Importance {
	verdicts := map[string]result.Importance{}
	for _, v := range r.Importance {
		if v.Test == test && cmp.Or(v.ID, v.Class) == subject {
			verdicts[v.Concept] = v
		}
	}
	return verdicts
}

func evidenceOf(t *testing.T, s *spec.Spec) audit.Evidence {
	t.Helper()
	out, err := storage.New(s.Out)
	if err != nil {
		t.Fatal(err)
	}
	a, err := audit.Load(t.Context(), out)
	if err != nil {
		t.Fatal(err)
	}
	return a.Evidence
}

func petsWithConcepts(t *testing.T, settings ...string) *spec.Spec {
	s, dir := spec.Default(), testenv.Shared(t, "pets")
	s.Data.Path, s.Data.Metadata, s.Out = filepath.Join(dir, "images.npy"), filepath.Join(dir, "images.csv"), t.TempDir()
	s.Importance.Concepts = spec.Bank{Path: filepath.Join(dir, "concepts.npy"), Names: filepath.Join(dir, "concepts.txt")}
	s.Importance.Classes = spec.Bank{Path: filepath.Join(dir, "classes.npy"), Names: filepath.Join(dir, "classes.txt")}
	return with(t, s, settings...)
}

// leader returns the first verdict on a single concept.
func leader(r *result.Result, test, class string) result.Importance {
	return r.Importance[slices.IndexFunc(r.Importance, func(v result.Importance) bool { return v.Test == test && v.Class == class && v.Members == nil })]
}

func TestConceptsOfPets(t *testing.T) {
	t.Parallel()
	s := petsWithConcepts(t, "seed=1", "importance.explain=[pets-0007]")
	r := summarize(t, s)

	var expected struct {
		Cat map[string]struct {
			MeanStop float64 `json:"mean_stop"`
		} `json:"global_test_of_cat"`
	}
	data, err := os.ReadFile(testenv.Shared(t, "pets/expected.json"))
	if err := cmp.Or(err, json.Unmarshal(data, &expected)); err != nil {
		t.Fatal(err)
	}
	global := verdictsOn(r, "global", "cat")
	var ours, theirs []float64
	for concept, e := range expected.Cat {
		rank := 1.0
		for _, other := range expected.Cat {
			if other.MeanStop < e.MeanStop {
				rank++
			}
		}
		ours, theirs = append(ours, float64(global[concept].Rank)), append(theirs, rank)
	}
	spearman := stat.Correlation(ours, theirs, nil)
	t.Logf("Spearman correlation with the authors' ranking: %.3f; placebos: %v", spearman, r.Placebos)
	if global["kitten"].Rank != 1 || !(spearman >= 0.85) {
		t.Errorf("kitten has rank %d and the rankings correlate at %.2f, want 1 and at least 0.85", global["kitten"].Rank, spearman)
	}

	// Every cosine shares a little with the class's, which the residual test is keen enough to see.
	conditional := verdictsOn(r, "conditional", "cat")
	if kitten, puppy := conditional["kitten"], conditional["puppy"]; leader(r, "conditional", "cat").Concept != "kitten" || puppy.Status != "important" || kitten.Effect <= 0 || puppy.Effect >= 0 ||
		max(math.Abs(conditional["pizza"].Effect), math.Abs(conditional["bicycle"].Effect)) > -puppy.Effect {
		t.Errorf("kitten should count most for cat, and puppy against it more than pizza or bicycle: %+v", conditional)
	}

	prototypes, criticisms := picksOf(r.Summary)
	var explained []int
	for _, e := range evidenceOf(t, s).Explained {
		explained = append(explained, int(e.Row))
	}
	singles := slices.DeleteFunc(slices.Clone(r.Importance), func(v result.Importance) bool { return v.Members != nil })
	if want := slices.Concat([]int{7}, prototypes[:30], criticisms); !slices.Equal(slices.Sorted(slices.Values(explained)), slices.Sorted(slices.Values(want))) || len(singles) != 20*(2+2+51) {
		t.Errorf("%d verdicts, on the rows %v; want 1,100, on %v", len(singles), explained, want)
	}
	if warning := warningOf(r, "placebo"); warning != "" || len(r.Placebos) != 6 {
		t.Errorf("placebos %v: %s", r.Placebos, warning)
	}
}

func TestPlacebosCatchThePublishedSampler(t *testing.T) {
	testenv.Slow(t)
	t.Parallel()
	r := summarize(t, petsWithConcepts(t, "summary=false", "importance.sampler=kde", "importance.tests=[conditional]", "importance.repeats=1"))
	if warning := warningOf(r, "placebo"); !strings.Contains(warning, "bystander") {
		t.Errorf("placebos %v: the warning is %q", r.Placebos, warning)
	}
}

// loans is a table without embeddings. Approval rises with income and with a
// guarantor. Savings merely go with income, so closely that the two form
// a set. All live in one country.
func loans(t *testing.T, rows int, settings ...string) *spec.Spec {
	rng := rand.New(rand.NewPCG(1, 1))
	var csv strings.Builder
	csv.WriteString("id,income,savings,guarantor,country,approve,refuse\nrich,2,2,true,1,0.99,0.01\npoor,-2,-2,false,1,0.02,0.98\n")
	for i := 2; i < rows; i++ {
		income, guarantor := rng.NormFloat64(), rng.IntN(2)
		p := 1 / (1 + math.Exp(1-income-2*float64(guarantor)-0.3*rng.NormFloat64()))
		fmt.Fprintf(&csv, "r%d,%g,%g,%t,1,%g,%g\n", i, income, income+0.7*rng.NormFloat64(), guarantor == 1, p, 1-p)
	}
	s, dir := spec.Default(), t.TempDir()
	s.Data.Path, s.Out = testenv.WriteFile(t, filepath.Join(dir, "loans.csv"), csv.String()), filepath.Join(dir, "out")
	s = with(t, s, "summary=false", "importance.repeats=3",
		"importance.concepts.columns=[income, savings, guarantor, country]", "importance.classes.columns=[approve, refuse]")
	return with(t, s, settings...)
}

func TestConceptsAsColumns(t *testing.T) {
	t.Parallel()
	s := loans(t, 6000, "importance.sample_rows=5000", "importance.only=[approve]", "importance.explain=[poor, rich]", "importance.subset_sizes=[0, 3]")
	r := summarize(t, s)
	for _, c := range []struct{ test, subject, savings string }{
		{"global", "approve", "important"}, {"conditional", "approve", "not_shown"}, {"local", "poor", "not_shown"}, // the last size
	} {
		got := verdictsOn(r, c.test, c.subject)
		for concept, want := range map[string]string{"income": "important", "guarantor": "important", "savings": c.savings, "country": "untestable"} {
			if got[concept].Status != want {
				t.Errorf("%s: %+v, want %s", c.test, got[concept], want)
			}
		}
		if got["income"].Effect <= 0 || got["country"].Rank != len(got) {
			t.Errorf("%s: %+v should raise the score, and %+v come last", c.test, got["income"], got["country"])
		}
	}
	if poor, rich := verdictsOn(r, "local", "poor")["income"], verdictsOn(r, "local", "rich")["income"]; poor.Class != "refuse" || *poor.Row != 1 || rich.Class != "approve" {
		t.Errorf("each row should be explained for its own class: %+v, %+v", poor, rich)
	}
	if n := r.Tests.SampleRows; n < 5000 || n > 5002 || len(r.Importance) != 4*(2+2*2)+1 || len(r.Warnings) != 1 || warningOf(r, "untestable") == "" {
		t.Errorf("%d rows, %d verdicts and the warnings %v", n, len(r.Importance), r.Warnings)
	}

	evidence := evidenceOf(t, s)
	if len(evidence.Wealth) != 3*2+1 || len(evidence.Contrasts) != 3*4 {
		t.Fatalf("%d verdicts have curves and %d histograms, want all that are testable", len(evidence.Wealth), len(evidence.Contrasts))
	}
	for _, w := range evidence.Wealth {
		mean := 0.0
		for _, curve := range w.Curves {
			mean += math.Pow(10, float64(curve.Log10[len(curve.Bets)-1])) / float64(len(w.Curves))
		}
		near(t, "the curves' final wealth over the e-value", mean/r.Importance[w.Importance].EValue, 1, 0.03)
	}
	for _, c := range evidence.Contrasts {
		shift := 0
		for bin := range c.With {
			shift += bin * (c.With[bin] - c.Without[bin])
		}
		if v := r.Importance[c.Importance]; v.Status == "important" && float64(shift)*v.Effect <= 0 {
			t.Errorf("the histograms %+v disagree with %+v", c, v)
		}
	}
}

func TestFewRowsPlayFewerStepsAndSaySo(t *testing.T) {
	t.Parallel()
	if r := summarize(t, loans(t, 42)); !strings.Contains(warningOf(r, "few_rows"), "With 42 rows") {
		t.Errorf("warnings = %v", r.Warnings)
	}
	r := summarize(t, loans(t, 42, "importance.sampler=kde"))
	if warning := warningOf(r, "few_rows"); !strings.Contains(warning, "at most 20 bets") || warningOf(r, "nothing_explained") == "" {
		t.Errorf("warnings = %v", r.Warnings)
	}
	if v := verdictsOn(r, "conditional", "approve")["savings"]; v.MeanStop != 20 {
		t.Errorf("%+v, want a stop at 20", v)
	}
	if r := summarize(t, loans(t, 2, "importance.explain=[rich]", "importance.sampler=kde")); warningOf(r, "small_table") == "" ||
		slices.ContainsFunc(r.Importance, func(v result.Importance) bool { return v.Status == "important" }) {
		t.Errorf("two rows gave %+v and the warnings %v", r.Importance, r.Warnings)
	}
}

// banked is an audit of random vectors, with banks of random vectors.
func banked(t *testing.T, rows, concepts, classes int, settings ...string) (s *spec.Spec, vectors [3][]float64) {
	const dims = 8
	rng := rand.New(rand.NewPCG(2, 2))
	for k, n := range []int{rows, concepts, classes} {
		for range n * dims {
			vectors[k] = append(vectors[k], rng.NormFloat64())
		}
	}
	s = specOver(t, vectors[0], dims, nil, "importance.repeats=1", "importance.max_steps=10")
	s.Importance.Concepts.Path = testenv.WriteNPY(t, filepath.Join(t.TempDir(), "concepts.npy"), vectors[1], dims)
	s.Importance.Classes.Path = testenv.WriteNPY(t, filepath.Join(t.TempDir(), "classes.npy"), vectors[2], dims)
	return with(t, s, settings...), vectors
}

// So many classes put the narrow table in several chunks and groups. The global
// effect is a correlation over all of it, which checks every value's place.
func TestAThousandClassesInTheLeastMemory(t *testing.T) {
	t.Parallel()
	const rows, dims, classes = 1500, 8, 1000
	s, vectors := banked(t, rows, 3, classes, "summary=false", "importance.tests=[global]", "importance.score=softmax")
	r := mustRun(t, s, pipeline.Options{Resources: pipeline.Resources{Memory: task.MinMemory}}).Result

	cosine := func(bank []float64, j, i int) float64 {
		v, x := bank[j*dims:][:dims], vectors[0][i*dims:][:dims]
		return floats.Dot(v, x) / math.Sqrt(floats.Dot(v, v)*floats.Dot(x, x))
	}
	for _, class := range []int{0, 33, 999} {
		var y, z []float64
		for i := range rows {
			total, own := 0.0, cosine(vectors[2], class, i)
			for k := range classes {
				total += math.Exp(100 * (cosine(vectors[2], k, i) - own))
			}
			y, z = append(y, 1/total), append(z, cosine(vectors[1], 2, i))
		}
		near(t, "the effect", verdictsOn(r, "global", fmt.Sprint(class))["2"].Effect, stat.Correlation(y, z, nil), 1e-9)
	}
	if curves := len(evidenceOf(t, s).Wealth); len(r.Importance) != 3*classes || curves != 2*classes {
		t.Errorf("%d verdicts, %d with curves; want 3 and 2 for each class", len(r.Importance), curves)
	}
}

func TestTheSoftmaxTakesTheModelsScale(t *testing.T) {
	t.Parallel()
	const rows, dims = 300, 8
	s, vectors := banked(t, rows, 3, 2, "summary=false", "importance={tests: [global], score: softmax, softmax_scale: 3}")
	var want float64
	for x := range slices.Chunk(vectors[0], dims) {
		cosine := func(v []float64) float64 { return floats.Dot(v, x) / math.Sqrt(floats.Dot(v, v)*floats.Dot(x, x)) }
		want += 1 / (1 + math.Exp(3*(cosine(vectors[2][dims:])-cosine(vectors[2][:dims])))) / rows
	}
	near(t, "the mean score", summarize(t, s).Scores[0].Mean, want, 1e-6)
}

func TestVerdictsDependOnTheSeedAlone(t *testing.T) {
	t.Parallel()
	s, _ := banked(t, 300, 5, 3, "importance.fdr=greedy", "importance.max_steps=30")
	whole := mustRun(t, s, pipeline.Options{Resources: pipeline.Resources{Threads: 2}}).Result
	want := resultBytes(t, s)
	mustRun(t, s, pipeline.Options{Resources: pipeline.Resources{Threads: 1, Memory: task.MinMemory}})
	if resultBytes(t, s) != want {
		t.Error("the threads or the memory changed the result")
	}
	alone := with(t, s, "importance.tests=[conditional]", "importance.only=['1']")
	verdict := verdictsOn(whole, "conditional", "1")["3"]
	if got := verdictsOn(summarize(t, alone), "conditional", "1")["3"]; !reflect.DeepEqual(got, verdict) {
		t.Errorf("%+v alone, but %+v beside other tests", got, verdict)
	}
	if got := verdictsOn(summarize(t, with(t, alone, "seed=1")), "conditional", "1")["3"]; got.EValue == verdict.EValue {
		t.Error("the seed changed nothing")
	}
}

func TestFaultsOfTheConceptTestsAreNamedEarly(t *testing.T) {
	t.Parallel()
	s, _ := banked(t, 50, 2, 2)
	dir := t.TempDir()
	npy := func(name string, dims int, values ...float64) string {
		return testenv.WriteNPY(t, filepath.Join(dir, name), values, dims)
	}
	text := func(name, text string) string { return testenv.WriteFile(t, filepath.Join(dir, name), text) }
	s = with(t, s, "importance.classes.names="+text("classes.txt", "cat\ndog\n"))
	for want, settings := range map[string][]string{
		"width 3, but the data's have width 8":  {"importance.concepts.path=" + npy("narrow.npy", 3, 1, 2, 3)},
		"zero.npy":                              {"importance.concepts.path=" + npy("zero.npy", 8, make([]float64, 8)...)},
		"missing.npy":                           {"importance.classes.path=" + filepath.Join(dir, "missing.npy")},
		"has 3 names":                           {"importance.concepts.names=" + text("three.txt", "a\nb\nc\n")},
		`the name "a" twice`:                    {"importance.concepts.names=" + text("twice.txt", "a\na\n")},
		`no class "cats"; the nearest is "cat"`: {"importance.only=[cats]"},
		`no row has the id "50"`:                {"importance.explain=['49', '50']"},
		`no concept "fur"`:                      {"gates.must_matter=[{class: cat, concept: fur, test: global}]"},
		"importance.only leaves out":            {"importance.only=[dog]", "gates.must_not_matter=[{class: cat, concept: '0', test: global}]"},
		"the largest is 1":                      {"importance.subset_sizes=[2]"},
		"is for the local test":                 {"importance.explain=['1']", "importance.tests=[global]"},
		"required for the local test":           {"summary=false", "importance.tests=[local]"},
		"takes at most 256":                     {"importance.concepts.path=" + npy("many.npy", 8, slices.Repeat([]float64{1}, 8*257)...)},
		"more than 4096 vectors":                {"importance.concepts.path=" + npy("more.npy", 8, slices.Repeat([]float64{1}, 8*4097)...)},
	} {
		_, err := pipeline.Run(t.Context(), with(t, s, settings...), pipeline.Options{Progress: func(stage string, _, _ int64) {
			if stage != "ingest" {
				t.Errorf("%v: reached the stage %s", settings, stage)
			}
		}})
		if !pipeline.IsInvalid(err) || !strings.Contains(err.Error(), want) {
			t.Errorf("%v: %v, want a refusal with %q", settings, err, want)
		}
	}
}
