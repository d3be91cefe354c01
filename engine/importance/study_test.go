package importance

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"
	"gonum.org/v1/gonum/floats"

	"github.com/embaudit/embaudit/engine/betting"
	"github.com/embaudit/embaudit/engine/internal/simd/simdtest"
)

var tests = []Test{Global, Conditional, Local}

const (
	important  = betting.Important
	notShown   = betting.NotShown
	untestable = betting.Untestable
	// unimportant stands for either of the last two.
	unimportant = betting.Status("not important")
)

// driven returns three concepts and a score that falls with the first. Row 0 has much of that one.
func driven(rows int) (concepts [][]float64, score []float64) {
	rng := rand.New(rand.NewPCG(1, 1))
	concepts = normals(rng, 3, rows)
	concepts[0][0], concepts[1][0], concepts[2][0] = 1.5, 0.2, -0.3
	return concepts, column(rows, func(i int) float64 { return 0.3*rng.NormFloat64() - concepts[0][i] })
}

// ask also checks that every number in the findings is finite, which JSON demands.
func ask(t *testing.T, concepts [][]float64, settings Settings, test Test, score []float64) []Finding {
	t.Helper()
	settings.Repeats = 2
	findings := must(must(New(concepts, settings)).Ask(t.Context(), Question{Test: test, Score: score, SubsetSize: 1}))
	if _, err := json.Marshal(findings); err != nil {
		t.Errorf("%s, %s: %v", settings.Sampler, test, err)
	}
	return findings
}

func wantStatuses(t *testing.T, what any, findings []Finding, want ...betting.Status) {
	t.Helper()
	for j, status := range want {
		if got := findings[j].Status; got != status && (status != unimportant || got == important) {
			t.Errorf("%v: concept %d is %s with an e-value of %.3g, want %s", what, j, findings[j].Status, findings[j].EValue, status)
		}
	}
}

func TestEverySettingFindsTheDriverAndItsDirection(t *testing.T) {
	concepts, score := driven(2000)
	for _, settings := range []Settings{{}, {Sampler: KDE}, {Bettor: betting.ONS}, {Kernel: betting.Linear}, {FDR: betting.Greedy}, {Neff: 100}} {
		for _, test := range tests {
			what := fmt.Sprintf("%s %+v", test, settings)
			settings.Alpha = 0.01
			findings := ask(t, concepts, settings, test, score)
			wantStatuses(t, what, findings, important)
			if settings.Sampler != KDE { // whose errors the calibration tests measure
				wantStatuses(t, what, findings, important, notShown, notShown)
			}
			want := map[Test]float64{Global: -0.96, Conditional: -0.96, Local: -1.44}[test]
			if f := findings[0]; f.Rank != 1 || math.Abs(f.Effect/want-1) > 0.25 {
				t.Errorf("%s: the driver has rank %d and effect %.2f, want 1 and about %v", what, f.Rank, f.Effect, want)
			}
		}
	}
}

func TestLocalDrawsAreInTheScoresUnits(t *testing.T) {
	concepts, score := driven(2000)
	floats.AddConst(100, score)
	floats.Scale(10, score)
	f := ask(t, concepts, Settings{}, Local, score)[0]
	with, without := floats.Sum(f.With)/float64(len(f.With)), floats.Sum(f.Without)/float64(len(f.Without))
	if !(math.Abs(with-985) < 2 && math.Abs(without-1000) < 3) {
		t.Errorf("the means are %.1f with and %.1f without, want about 985 and 1000", with, without)
	}
}

func TestConstantsAreUntestable(t *testing.T) {
	concepts, score := driven(600)
	constant := slices.Repeat([]float64{0.1}, len(score))
	for _, settings := range []Settings{{}, {Sampler: KDE, MaxSteps: 100}} {
		for _, test := range tests {
			findings := ask(t, [][]float64{constant, concepts[0]}, settings, test, score)
			wantStatuses(t, test, findings, untestable, important)
			if f := findings[0]; f.EValue != 1 || f.Rank != 2 {
				t.Errorf("%s: a constant has e-value %v and rank %d", test, f.EValue, f.Rank)
			}
			wantStatuses(t, test, ask(t, concepts, settings, test, constant), untestable, untestable, untestable)
			wantStatuses(t, test, ask(t, [][]float64{constant}, settings, test, score), untestable)
		}
	}
}

func TestUnitsChangeNothing(t *testing.T) {
	concepts, score := driven(1000)
	for _, settings := range []Settings{{}, {Sampler: KDE, MaxSteps: 100}} {
		for _, test := range tests {
			want := ask(t, concepts, settings, test, score)
			for _, unit := range []float64{1e-4, 1e-200, 1e15} {
				scaled := func(x []float64) []float64 { return floats.ScaleTo(make([]float64, len(x)), unit, x) }
				got := ask(t, [][]float64{scaled(concepts[0]), concepts[1], concepts[2]}, settings, test, scaled(score))
				if diff := cmp.Diff(want, got, cmpopts.EquateApprox(1e-4, 0), cmpopts.IgnoreFields(Finding{}, "With", "Without")); diff != "" {
					t.Errorf("%s in units of %v:\n%s", test, unit, diff)
				}
			}
		}
	}
}

func TestFewRowsPlayFewerSteps(t *testing.T) {
	for rows, want := range map[int]int{1: 0, 2: 0, 3: 0, 4: 1, 9: 3, 60: 29} {
		concepts, _ := driven(rows)
		noise := normals(rand.New(rand.NewPCG(2, 2)), 1, rows)[0]
		ask(t, concepts, Settings{Sampler: KDE}, Local, noise)
		for _, test := range []Test{Global, Conditional} {
			f := ask(t, concepts, Settings{Sampler: KDE, Alpha: 1e-6}, test, noise)[0]
			if f.MeanStop != float64(want) || want == 0 && f.Status != untestable || rows == 60 && len(f.Wealth[0]) != want {
				t.Errorf("%s, %d rows: %s after %v bets, want %d", test, rows, f.Status, f.MeanStop, want)
			}
		}
	}
}

func TestAwkwardTables(t *testing.T) {
	const rows = 3000
	z, score := driven(rows)
	of := func(f func(i int) float64) []float64 { return column(rows, f) }
	indicator := func(x []float64, above float64) []float64 {
		return of(func(i int) float64 { return max(math.Copysign(1, x[i]-above), 0) })
	}
	far := func(x []float64, row int) []float64 { x = slices.Clone(x); x[row] = 300; return x }
	type verdicts map[Test][]betting.Status
	everywhere := func(s ...betting.Status) verdicts { return verdicts{Global: s, Conditional: s, Local: s} }
	for _, c := range []struct {
		name     string
		concepts [][]float64
		score    []float64
		want     verdicts // of the default sampler
	}{
		{"one concept", z[:1], score, everywhere(important)},
		{"one null concept", z[1:2], score, everywhere(notShown)},
		{"duplicates", [][]float64{z[0], z[0], z[1]}, score,
			verdicts{Global: {important, important, notShown}, Conditional: {untestable, untestable, notShown}}},
		{"null duplicates", [][]float64{z[0], z[1], z[1]}, score,
			verdicts{Conditional: {important, untestable, untestable}, Local: {important, notShown, notShown}}},
		{"collinear", [][]float64{z[0], z[1], z[2], of(func(i int) float64 { return z[1][i] - 2*z[2][i] })}, score,
			verdicts{Conditional: {important, unimportant, unimportant, unimportant}, Local: {important, notShown, notShown, notShown}}},
		{"a rare binary concept", [][]float64{z[0], indicator(z[1], 2.6)}, score, everywhere(important, notShown)},
		// Under KDE, a split that holds that row out leaves the concept constant.
		{"a concept of the explained row alone", [][]float64{z[0], far(make([]float64, rows), 0)}, score,
			verdicts{Global: {important, notShown}, Conditional: {important, unimportant}, Local: {important, notShown}}},
		{"all binary", [][]float64{indicator(z[0], 0), indicator(z[1], 0), indicator(z[2], 0)}, indicator(score, 0),
			everywhere(important, notShown, notShown)},
		{"a score without noise", z, z[0], everywhere(important, notShown, notShown)},
		{"saturated probabilities", z, of(func(i int) float64 { return 1 / (1 + math.Exp(-100*score[i])) }),
			everywhere(important, notShown, notShown)},
		{"a far row", [][]float64{far(z[0], 1), far(z[1], 1), far(z[2], 1)}, far(score, 1),
			verdicts{Global: {important, notShown, notShown}, Local: {important, notShown, notShown}}},
		{"a far row explained", [][]float64{far(z[0], 0), far(z[1], 0), far(z[2], 0)}, far(score, 0), nil},
		{"a row at the limit", [][]float64{slices.Concat([]float64{1e15}, z[0][1:]), z[1]}, score, verdicts{Global: {important, notShown}}},
	} {
		t.Run(c.name, func(t *testing.T) {
			for _, test := range tests {
				wantStatuses(t, test, ask(t, c.concepts, Settings{}, test, c.score), c.want[test]...)
				ask(t, c.concepts, Settings{Sampler: KDE, MaxSteps: 30}, test, c.score)
				ask(t, c.concepts, Settings{Kernel: betting.Linear, MaxSteps: 30}, test, c.score)
			}
		})
	}
}

// Each column of a full one-hot set follows from the many others, whose errors add up.
func TestOneHotConceptsAreDetermined(t *testing.T) {
	const rows, categories = 5000, 30
	rng := rand.New(rand.NewPCG(3, 3))
	category := column(rows, func(int) float64 { return math.Floor(categories * math.Pow(rng.Float64(), 2)) })
	concepts := make([][]float64, categories)
	for j := range concepts {
		concepts[j] = column(rows, func(i int) float64 { return max(1-math.Abs(category[i]-float64(j)), 0) })
	}
	score := column(rows, func(i int) float64 { return category[i] * rng.Float64() })
	simdtest.EachPath(t, func(t *testing.T) {
		study := must(New(concepts, Settings{Repeats: 1}))
		findings := must(study.Ask(t.Context(), Question{Test: Conditional, Score: score}))
		wantStatuses(t, Conditional, findings, slices.Repeat([]betting.Status{untestable}, categories)...)
	})
}

func TestDividingTheWorkChangesNothing(t *testing.T) {
	concepts, score := driven(500)
	for _, sampler := range []Sampler{Residual, KDE} {
		s := must(New(concepts, Settings{Sampler: sampler, Repeats: 2, MaxSteps: 40, Alpha: 0.4}))
		for _, test := range tests {
			q := Question{Test: test, Score: score, SubsetSize: 1}
			last, first := must(s.Play(t.Context(), q, 1, 3)), must(s.Play(t.Context(), q, 0, 1))
			if diff := cmp.Diff(must(s.Play(t.Context(), q, 0, 3)), append(first, last...)); diff != "" {
				t.Errorf("%s, %s:\n%s", sampler, test, diff)
			}
			var parts Tally
			for number := range 20 {
				part := must(s.Placebos(t.Context(), Shuffled, number, []Question{q}))
				parts = Tally{parts.Tests + part.Tests, parts.Rejections + part.Rejections}
			}
			if whole := must(s.Placebos(t.Context(), Shuffled, 0, slices.Repeat([]Question{q}, 20))); whole != parts || whole.Tests != 20 {
				t.Errorf("%s, %s: placebos tally %v at once and %v one by one", sampler, test, whole, parts)
			}
		}
	}
}

func TestPlacebosWarnFrom22In200(t *testing.T) {
	for rejections, want := range map[int]bool{0: false, 21: false, 22: true, 200: true} {
		if got := (Tally{200, rejections}).Excessive(0.05); got != want {
			t.Errorf("%d of 200 is excessive: %v, want %v", rejections, got, want)
		}
	}
}

func TestBadInputIsAnError(t *testing.T) {
	concepts, score := driven(20)
	for _, settings := range []Settings{{Alpha: 2}, {Repeats: -1}, {Sampler: "adjusted"}, {FDR: "bh"}, {Neff: math.NaN()}} {
		if _, err := New(concepts, settings); err == nil {
			t.Errorf("%+v: no error", settings)
		}
	}
	for _, bad := range [][][]float64{nil, {{}}, {{1, 2}, {1}}, {{1, math.NaN()}}} {
		if _, err := New(bad, Settings{}); err == nil {
			t.Errorf("concepts %v: no error", bad)
		}
	}
	s := must(New(concepts, Settings{}))
	for i, q := range []Question{{Score: score}, {Test: Global}, {Test: Local, Score: score, Row: 20}, {Test: Local, Score: score, SubsetSize: -1}} {
		if _, err := s.Ask(t.Context(), q); err == nil {
			t.Errorf("question %d: no error", i)
		}
	}
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	if _, err := s.Ask(ctx, Question{Test: Global, Score: score}); !errors.Is(err, context.Canceled) {
		t.Errorf("after a cancellation: %v", err)
	}
}
