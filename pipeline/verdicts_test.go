package pipeline_test

import (
	"flag"
	"fmt"
	"math"
	"math/rand/v2"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/embaudit/embaudit/internal/testenv"
	"github.com/embaudit/embaudit/pipeline"
	"github.com/embaudit/embaudit/pipeline/result"
	"github.com/embaudit/embaudit/pipeline/spec"
)

// visits has 40 customers, who differ in luck and in their scores by chance. The score reads the
// first coordinate of a visit's vector, and its plan.
func visits(t *testing.T, rows int, settings ...string) *spec.Spec {
	const customers, dims = 40, 4
	rng := rand.New(rand.NewPCG(3, 3))
	var luck, offset [customers]float64
	for c := range customers {
		// They agree for 25 customers, as they often would by chance.
		if luck[c], offset[c] = float64(c%2*2-1), float64(c%2*2-1); c >= 25 {
			offset[c] *= -1
		}
	}
	var vectors []float64
	var csv strings.Builder
	csv.WriteString("id,customer,plan,luck,note,score\n")
	for i := range rows {
		v := []float64{rng.NormFloat64(), rng.NormFloat64(), rng.NormFloat64(), 3}
		plan, c := []string{"free", "<b>gold</b>", "", "free"}[i%4], rng.IntN(customers)
		score := 2*v[0] + offset[c] + map[string]float64{"<b>gold</b>": 3}[plan]
		vectors = append(vectors, v...)
		fmt.Fprintf(&csv, "v%d,c%d,%s,%g,note %d,%g\n", i, c, plan, luck[c]+0.3*rng.NormFloat64(), i, score)
	}
	dir := t.TempDir()
	s := specOver(t, vectors, dims, nil, "summary=false", "importance.repeats=2", "data.shard_rows=500",
		"data.metadata="+testenv.WriteFile(t, filepath.Join(dir, "visits.csv"), csv.String()),
		"importance.concepts.path="+testenv.WriteNPY(t, filepath.Join(dir, "c.npy"), []float64{1, 0, 0, 0, 0, 1, 0, 0}, dims),
		"importance.concepts.names="+testenv.WriteFile(t, filepath.Join(dir, "c.txt"), "first\nsecond\n"),
		"importance.concepts.columns=[plan, luck]", "importance.classes.columns=[score]")
	return with(t, s, settings...)
}

func TestVectorsAndColumnsOfTextInOneBank(t *testing.T) {
	t.Parallel()
	r := summarize(t, visits(t, 2000, "importance.explain=[v1, v2]", "gates.must_not_matter=[{class: score, concept: plan, test: conditional, max_effect: 0.2}, "+
		"{class: score, concept: second, test: conditional, max_effect: 0.2}, {class: score, concept: second, test: conditional}]"))
	for _, c := range [][3]string{{"global", "score", "<b>gold</b>"}, {"conditional", "score", "<b>gold</b>"}, {"local", "v1", "<b>gold</b>"}} {
		got, local := verdictsOn(r, c[0], c[1]), c[0] == "local"
		plan, first := got["plan"], got["first"]
		if len(got) != 4 || plan.Status != "important" || plan.Level != c[2] || plan.Effect < 0 || plan.AmountPercentile != nil {
			t.Errorf("%s: %d verdicts, with %+v", c[0], len(got), plan)
		}
		if first.Status != "important" || first.Level != "" || first.AmountPercentile != nil != local || got["second"].Status != "not_shown" {
			t.Errorf("%s: %+v and %+v", c[0], first, got["second"])
		}
		// A row that has more of the concept than most has a higher score for it.
		if local && (*first.AmountPercentile-50)*first.Effect <= 0 {
			t.Errorf("an effect of %v at the percentile %v", first.Effect, *first.AmountPercentile)
		}
	}
	if plan := verdictsOn(r, "local", "v2")["plan"]; plan.Level != "(missing)" || plan.Effect >= 0 {
		t.Errorf("a row without a plan has %+v", plan)
	}
	for _, v := range r.Importance {
		if !(*v.EffectLow < v.Effect && v.Effect < *v.EffectHigh) {
			t.Errorf("%+v lies outside %v to %v", v, *v.EffectLow, *v.EffectHigh)
		}
	}
	if g := r.Gates; g[0].Passed || !strings.Contains(g[0].Message, "too large") || !strings.Contains(g[0].Message, "gold") ||
		!g[1].Passed || g[2].Passed == g[2].Inconclusive || !strings.Contains(g[2].Message, "within 0.1:") {
		t.Errorf("gates %+v, warnings %v", g, r.Warnings)
	}
}

func TestAGroupIsOnePieceOfEvidence(t *testing.T) {
	t.Parallel()
	s := visits(t, 2000, "importance.tests=[global]", "gates.must_not_matter=[{class: score, concept: luck, test: global}]")
	if r := summarize(t, s); r.Passed() || r.Tests.Groups < 1950 {
		t.Errorf("as independent rows: %+v, %+v", r.Tests, r.Gates)
	}
	r := summarize(t, with(t, s, "data.group=customer", "data.segment=customer"))
	if r.Passed() || !r.Gates[0].Inconclusive || verdictsOn(r, "global", "score")["luck"].Status != "not_shown" || r.Tests.Groups != 40 ||
		!strings.Contains(warningOf(r, "few_rows"), "only 40 independent") {
		t.Errorf("in groups: %+v, %+v, %v", r.Tests, r.Gates, r.Warnings)
	}
	// Here the plan is blank in a quarter of the rows, which belong to no group.
	if r := summarize(t, with(t, s, "data.group=plan")); r.Tests.Groups != 2+500 {
		t.Errorf("%d groups, want 502", r.Tests.Groups)
	}
}

func TestCopiesOfARowCountOnce(t *testing.T) {
	t.Parallel()
	for concepts, distinct := range map[int]int{1: 2000, 3: 100} { // one concept cannot show that rows are equal, but their vectors do
		s, vectors := banked(t, 100, concepts, 1, "summary=false", "findings=false", "importance.tests=[global]")
		s.Data.Path = testenv.WriteNPY(t, s.Data.Path, slices.Repeat(vectors[0], 20), 8)
		if got := summarize(t, s).Tests; got.SampleRows != 2000 || got.DistinctRows != distinct || got.Groups != 100 {
			t.Errorf("%d concepts: %+v", concepts, got)
		}
	}
}

func TestNearCopiesFormGroups(t *testing.T) {
	t.Parallel()
	const originals, copies, dims = 300, 5, 32
	rng := rand.New(rand.NewPCG(4, 4))
	vectors := make([]float64, originals*copies*dims)
	for i := range vectors {
		if vectors[i] = rng.NormFloat64(); i >= originals*dims {
			vectors[i] = vectors[i%(originals*dims)] + 0.1*vectors[i]
		}
	}
	dir := t.TempDir()
	bank := testenv.WriteNPY(t, filepath.Join(dir, "bank.npy"), vectors[:dims], dims)
	names := testenv.WriteFile(t, filepath.Join(dir, "names.txt"), "first\n")
	s := specOver(t, vectors, dims, nil, "summary=false", "data.shard_rows=400", "importance.tests=[global]",
		fmt.Sprintf("importance.concepts={path: %q, names: %q}", bank, names), fmt.Sprintf("importance.classes={path: %q, names: %q}", bank, names))
	if got := summarize(t, s).Tests; got.DistinctRows != originals*copies || got.Groups != originals || got.EffectiveRows > originals {
		t.Errorf("%+v", got)
	}
}

func TestASynonymNeitherHidesAConceptNorPassesItsGate(t *testing.T) {
	t.Parallel()
	rng := rand.New(rand.NewPCG(5, 5))
	var csv strings.Builder
	csv.WriteString("other,age,years,score\n")
	for range 3000 {
		age := rng.NormFloat64()
		fmt.Fprintf(&csv, "%g,%g,%g,%g\n", rng.NormFloat64(), age, age+0.05*rng.NormFloat64(), age+rng.NormFloat64())
	}
	s := spec.Default()
	s.Data.Path, s.Out = testenv.WriteFile(t, filepath.Join(t.TempDir(), "people.csv"), csv.String()), t.TempDir()
	r := summarize(t, with(t, s, "summary=false", "importance={concepts: {columns: [other, age, years]}, classes: {columns: [score]}, tests: [conditional]}",
		"gates={must_not_matter: [{class: score, concept: age, test: conditional, max_effect: 0.2}], must_matter: [{class: score, concept: age, test: conditional}]}"))
	if first := r.Importance[0]; len(r.Importance) != 4 || first.Concept != "age + years" || len(first.Members) != 2 || first.Status != "important" {
		t.Errorf("the verdicts are %+v", r.Importance)
	}
	for _, g := range r.Gates {
		if g.Passed || !strings.Contains(g.Message, `"years"`) {
			t.Errorf("%+v", g)
		}
	}
}

func TestFaultsOfCategoriesAndGroups(t *testing.T) {
	t.Parallel()
	s := visits(t, 10_100, "importance.tests=[global]")
	for want, settings := range map[string][]string{
		"more than 10000 different texts":              {"importance.concepts.columns=[note]"},
		"a class needs a numeric score":                {"importance.classes.columns=[plan]"},
		"categorical concept needs importance.sampler": {"importance.sampler=kde"},
		"data.group: needs importance.sampler":         {"importance.sampler=kde", "data.group=customer"},
		"adjusted was removed":                         {"importance.sampler=adjusted"},
		"custmer":                                      {"data.group=custmer"},
		`the name "luck" twice`:                        {"importance.concepts.names=" + testenv.WriteFile(t, filepath.Join(t.TempDir(), "c.txt"), "a\nluck\n")},
		"takes no max_effect":                          {"gates.must_matter=[{class: score, concept: luck, test: global, max_effect: 0.1}]"},
		"it must be above 0":                           {"gates.must_not_matter=[{class: score, concept: luck, test: global, max_effect: 0}]"},
		"which any effect meets":                       {"gates.must_not_matter=[{class: score, concept: luck, test: global, max_effect: 10}]"},
		"only that gives intervals":                    {"importance.sampler=kde", "gates.must_not_matter=[{class: score, concept: luck, test: global}]"},
	} {
		if _, err := pipeline.Run(t.Context(), with(t, s, settings...), pipeline.Options{}); !pipeline.IsInvalid(err) || !strings.Contains(err.Error(), want) {
			t.Errorf("%v: %v, want a refusal with %q", settings, err, want)
		}
	}
	r := summarize(t, with(t, s, "importance.concepts.columns=[note]", "importance.sample_rows=900"))
	if !strings.Contains(warningOf(r, "rare_levels"), `100% of the rows, "note"`) || verdictsOn(r, "global", "score")["note"].Status != "untestable" {
		t.Errorf("warnings = %v", r.Warnings)
	}
}

func TestTheProxyPlaceboWarnsOfKDE(t *testing.T) {
	t.Parallel()
	s, _ := banked(t, 1000, 5, 1, "summary=false", "importance.max_steps=100", "importance.sampler=kde", "importance.tests=[conditional]")
	r := summarize(t, s)
	if !slices.ContainsFunc(r.Warnings, func(w result.Warning) bool {
		return w.Code == "placebo" && strings.Contains(w.Message, "of 200 proxy") && strings.Contains(w.Message, "sampler: residual")
	}) {
		t.Errorf("placebos %v: the warnings are %v", r.Placebos, r.Warnings)
	}
}

// The tests below run on public data, and log the effects that they find.

// seeds returns a setting for each seed of a measurement.
func seeds(t *testing.T) (settings []string) {
	testenv.Slow(t)
	t.Parallel()
	for seed := range *seedCount {
		settings = append(settings, fmt.Sprint("seed=", 1000+seed))
	}
	return settings
}

var seedCount = flag.Int("seeds", 1, "how many seeds the tests on Adult, the tickets and the pets take")

func describe(v result.Importance) string {
	return fmt.Sprintf("%s %s %s %+.2f (%+.2f to %+.2f)", v.Concept, v.Status, v.Level, v.Effect, *v.EffectLow, *v.EffectHigh)
}

func TestProtectedAttributesOfAdult(t *testing.T) {
	runs, s := seeds(t), spec.Default()
	s.Data.Path, s.Out = testenv.Shared(t, "adult/scores.parquet"), t.TempDir()
	s.Summary.Skip, s.Importance.Tests = true, []string{"conditional"}
	s.Importance.Concepts.Columns = strings.Fields("age workclass education_num marital occupation relationship race sex capital_gain capital_loss hours country")
	s.Importance.Classes.Columns = []string{"p_all", "p_blind", "p_race_biased"}
	protected := []string{"sex", "race", "age"}
	for _, concept := range protected {
		s.Gates.MustNotMatter = append(s.Gates.MustNotMatter, spec.Claim{Class: "p_blind", Concept: concept, Test: "conditional", MaxEffect: new(0.12)})
	}
	s.Gates.MustNotMatter = append(s.Gates.MustNotMatter, spec.Claim{Class: "p_race_biased", Concept: "race", Test: "conditional", MaxEffect: new(0.12)})
	for _, seed := range runs {
		r := summarize(t, with(t, s, seed))
		for _, class := range s.Importance.Classes.Columns {
			for _, concept := range protected {
				v := verdictsOn(r, "conditional", class)[concept]
				if t.Log(seed, class, describe(v)); v.Status == "important" == (class == "p_blind") {
					t.Errorf("%s: %s is %s for %s", seed, concept, v.Status, class)
				}
			}
		}
		if g := r.Gates; !g[0].Inconclusive || !strings.Contains(g[0].Message, `"relationship"`) || !g[1].Passed || !g[2].Passed ||
			!strings.Contains(g[3].Message, "too large") || !strings.Contains(g[3].Message, "Black") || len(r.Warnings) > 0 {
			t.Errorf("%s: gates %+v, warnings %v", seed, g, r.Warnings)
		}
	}
}

func TestTheShortcutInTheTickets(t *testing.T) {
	runs, s, dir := seeds(t), spec.Default(), testenv.Shared(t, "tickets")
	s.Data.Path, s.Out = filepath.Join(dir, "shortcut.parquet"), t.TempDir()
	s.Importance.Concepts = spec.Bank{Path: filepath.Join(dir, "concepts.npy"), Names: filepath.Join(dir, "concepts.txt")}
	found := 0
	for _, seed := range runs {
		r := summarize(t, with(t, s, seed, "summary=false", "importance.tests=[conditional]", "importance.classes.columns=[p_shortcut]",
			"gates.must_not_matter=[{class: p_shortcut, concept: iPhone, test: conditional, max_effect: 0.3}]"))
		v := verdictsOn(r, "conditional", "p_shortcut")["iPhone"]
		if t.Log(seed, describe(v)); v.Status == "important" {
			found++
		}
		if r.Passed() {
			t.Errorf("%s: %+v", seed, r.Gates)
		}
	}
	if 10*found < 8*len(runs) {
		t.Errorf("the shortcut is found with %d of %d seeds", found, len(runs))
	}
}

// Each night draws its own half of the rows.
func TestNightsOfUnchangedPetsAgree(t *testing.T) {
	runs, first := seeds(t), 0
	for _, seed := range runs {
		s := petsWithConcepts(t, seed, "summary=false", "importance.tests=[conditional]")
		v := leader(summarize(t, s), "conditional", "cat")
		if v.Status == "important" && v.Concept == "kitten" {
			first++
		}
		before := with(t, s, "importance.tests=[global, conditional]", "importance.sample_rows=2200")
		summarize(t, before)
		after := with(t, before, fmt.Sprint("seed=", s.Seed+100), "baseline="+before.Out, "out="+t.TempDir(), "gates.min_rank_agreement=0.5")
		r := summarize(t, after)
		least := math.Inf(1)
		for _, f := range r.Changes.Concepts.Families {
			least = min(least, f.RankAgreement)
		}
		if t.Logf("%s %s, rank %d; the nights agree at %.2f, and at least %.2f", seed, describe(v), v.Rank, *r.Changes.Concepts.RankAgreement, least); !r.Passed() {
			t.Errorf("%s: %+v", seed, r.Gates)
		}
	}
	if 10*first < 9*len(runs) {
		t.Errorf("kitten is important and first with %d of %d seeds", first, len(runs))
	}
}
