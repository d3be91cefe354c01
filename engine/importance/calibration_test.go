package importance

import (
	"context"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/embaudit/embaudit/internal/testenv"
)

// These tests log the table in docs/performance.md. They hold the default sampler
// to a false rejection rate of 8% at a level of 5%.
const (
	alpha     = 0.05
	tolerated = 0.08
)

func (t Tally) rate() float64 { return float64(t.Rejections) / float64(t.Tests) }

func report(t *testing.T, sampler Sampler, what string, tally Tally) {
	t.Helper()
	t.Logf("%-8s %-46s %5.1f%% of %d", sampler, what, 100*tally.rate(), tally.Tests)
}

func holds(t *testing.T, what string, tally Tally) {
	t.Helper()
	report(t, Residual, what, tally)
	if !(tally.rate() <= tolerated) || tally.Excessive(alpha) {
		t.Errorf("%s: %d false rejections in %d tests", what, tally.Rejections, tally.Tests)
	}
}

// kdeGames is few, since KDE is slow and fails plainly.
const kdeGames = 100

func TestCalibrationOfKDEOnCLIP(t *testing.T) {
	testenv.Slow(t)
	for _, name := range []string{"pets", "caltech"} {
		t.Run(name, func(t *testing.T) {
			data := loadCLIP(t, name)
			rows, study := data.defaultRows(t), must(New(data.concepts, Settings{Sampler: KDE}))
			for _, test := range []Test{Conditional, Local} {
				questions := data.questions(test, rows, kdeGames)
				bystanders := must(study.Placebos(t.Context(), Bystander, 0, questions))
				report(t, KDE, fmt.Sprint(test, ", bystander"), bystanders)
				if name == "pets" && !bystanders.Excessive(alpha) {
					t.Errorf("%s: the placebo misses the errors of KDE", test)
				}
				report(t, KDE, fmt.Sprint(test, ", shuffled"), must(study.Placebos(t.Context(), Shuffled, 0, questions)))
				questions = data.softmax().questions(test, rows, kdeGames)
				report(t, KDE, fmt.Sprint(test, ", shuffled, softmax score"), must(study.Placebos(t.Context(), Shuffled, 0, questions)))

				found := drivers(study, test, rows)
				report(t, KDE, fmt.Sprint(test, ", the real driver"), found)
				if found.rate() < map[Test]float64{Conditional: 0.95, Local: 0.5}[test] {
					t.Errorf("%s: the driver is found in only %d of %d tests", test, found.Rejections, found.Tests)
				}
			}
		})
	}
}

// playOnce plays one repeat of a question on concept j.
func playOnce(s *Study, q Question, repeat, j int, rng *rand.Rand) game {
	return must(s.player(context.Background(), q, variable{values: q.Score})(j, noDriver, repeat, rng))
}

// drivers tests each concept against the placebo's score made from that same concept.
func drivers(s *Study, test Test, rows []int) (tally Tally) {
	rng := rand.New(rand.NewPCG(1, 2))
	for i := range kdeGames / 2 {
		j := i % len(s.columns)
		q := Question{Test: test, Score: madeUp(s.columns[j], rng), Row: rows[rng.IntN(len(rows))], SubsetSize: 2}
		tally.add(playOnce(s, q, i, j, rng))
	}
	return tally
}

func TestCalibrationOnNonlinearBystanders(t *testing.T) {
	testenv.Slow(t)
	shapes := []struct {
		name string
		of   func(driver, noise float64) float64
	}{
		{"binary", func(d, e float64) float64 { return max(math.Copysign(1, d+e/2), 0) }},
		{"rare binary", func(d, e float64) float64 { return max(math.Copysign(1, d+e/2-2.2), 0) }},
		{"saturating", func(d, e float64) float64 { return math.Tanh(2*d) + 0.3*e }},
		{"quadratic", func(d, e float64) float64 { return d*d + e/2 }},
		{"heteroscedastic", func(d, e float64) float64 { return d + math.Abs(d)*e }},
	}
	for _, name := range []string{"pets", "caltech"} {
		t.Run(name, func(t *testing.T) {
			var concepts [][]float64
			for _, column := range loadCLIP(t, name).concepts {
				concepts = append(concepts, standardise(column).values)
			}
			rng := rand.New(rand.NewPCG(3, 4))
			for _, shape := range shapes {
				play := func(sampler Sampler, games int) (tally Tally) {
					for i := range games {
						driver, j := concepts[i%len(concepts)], (i+1)%len(concepts)
						table := slices.Clone(concepts)
						table[j] = column(len(driver), func(i int) float64 { return shape.of(driver[i], rng.NormFloat64()) })
						s := must(New(table, Settings{Sampler: sampler, Seed: uint64(i)}))
						tally.add(playOnce(s, Question{Test: Conditional, Score: madeUp(driver, rng)}, i, j, rng))
					}
					return tally
				}
				what := "conditional, " + shape.name + " bystander"
				holds(t, what, play(Residual, 100))
				report(t, KDE, what, play(KDE, kdeGames/2))
			}
		})
	}
}

// Small tables are where a sampler's own error is largest.
func TestCalibrationOnSmallTables(t *testing.T) {
	testenv.Slow(t)
	data := loadCLIP(t, "pets")
	rng := rand.New(rand.NewPCG(5, 6))
	for _, n := range []int{60, 120, 500} {
		for _, test := range []Test{Conditional, Local} {
			for _, kind := range []Placebo{Bystander, Shuffled} {
				var total Tally
				for seed := range uint64(20) {
					rows := rng.Perm(len(data.images))[:n]
					take := func(columns [][]float64) (taken [][]float64) {
						for _, c := range columns {
							taken = append(taken, column(n, func(i int) float64 { return c[rows[i]] }))
						}
						return taken
					}
					small := clip{concepts: take(data.concepts), scores: take(data.scores)}
					if test == Conditional { // as many concepts as it accepts
						small.concepts = small.concepts[:min(len(small.concepts), n/4+1)]
					}
					study := must(New(small.concepts, Settings{Seed: seed}))
					tally := must(study.Placebos(t.Context(), kind, 0, small.questions(test, rng.Perm(n), 20)))
					total.Tests += tally.Tests
					total.Rejections += tally.Rejections
				}
				holds(t, fmt.Sprintf("%s, %s, %d rows", test, kind, n), total)
			}
		}
	}
}
