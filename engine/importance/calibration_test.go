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

// These tests log the table in docs/importance.md. They hold the default sampler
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

func holds(t *testing.T, sampler Sampler, what string, tally Tally) {
	t.Helper()
	report(t, sampler, what, tally)
	if sampler == Adjusted && (!(tally.rate() <= tolerated) || tally.Excessive(alpha)) {
		t.Errorf("%s: %d false rejections in %d tests", what, tally.Rejections, tally.Tests)
	}
}

// games is the number to play with each sampler. KDE is slower, and fails plainly.
var games = map[Sampler]int{Adjusted: 1000, KDE: 100}

func TestCalibrationOnCLIP(t *testing.T) {
	testenv.Slow(t)
	for _, name := range []string{"pets", "caltech"} {
		t.Run(name, func(t *testing.T) {
			data := loadCLIP(t, name)
			rows := data.defaultRows(t)
			for _, sampler := range []Sampler{Adjusted, KDE} {
				study := must(New(data.concepts, Settings{Sampler: sampler}))
				for _, test := range []Test{Conditional, Local} {
					questions := data.questions(test, rows, games[sampler])
					bystanders := must(study.Placebos(t.Context(), Bystander, 0, questions))
					holds(t, sampler, fmt.Sprint(test, ", bystander"), bystanders)
					if sampler == KDE && name == "pets" && !bystanders.Excessive(alpha) {
						t.Errorf("%s: the placebo misses the errors of KDE", test)
					}
					holds(t, sampler, fmt.Sprint(test, ", shuffled"), must(study.Placebos(t.Context(), Shuffled, 0, questions)))
					questions = data.softmax().questions(test, rows, games[sampler])
					holds(t, sampler, fmt.Sprint(test, ", shuffled, softmax score"), must(study.Placebos(t.Context(), Shuffled, 0, questions)))

					found := drivers(study, test, rows)
					report(t, sampler, fmt.Sprint(test, ", the real driver"), found)
					if found.rate() < map[Test]float64{Conditional: 0.95, Local: 0.5}[test] {
						t.Errorf("%s, %s: the driver is found in only %d of %d tests", sampler, test, found.Rejections, found.Tests)
					}
				}
			}
		})
	}
}

// drivers tests each concept against the placebo's score made from that same concept.
func drivers(s *Study, test Test, rows []int) (tally Tally) {
	rng := rand.New(rand.NewPCG(1, 2))
	for i := range min(games[s.settings.Sampler]/2, 200) {
		j := i % len(s.columns)
		y := variable{values: madeUp(s.columns[j], rng)}
		q := Question{Test: test, Row: rows[rng.IntN(len(rows))], SubsetSize: 2}
		tally.add(must(s.prepare(context.Background(), q, y)(i)(j, rng)))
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
			concepts := must(New(loadCLIP(t, name).concepts, Settings{})).columns
			rng := rand.New(rand.NewPCG(3, 4))
			for _, shape := range shapes {
				for _, sampler := range []Sampler{Adjusted, KDE} {
					var tally Tally
					for i := range games[sampler] / 2 {
						driver, j := concepts[i%len(concepts)], (i+1)%len(concepts)
						table := slices.Clone(concepts)
						table[j] = column(len(driver), func(i int) float64 { return shape.of(driver[i], rng.NormFloat64()) })
						s := must(New(table, Settings{Sampler: sampler}))
						tally.add(must(s.prepare(t.Context(), Question{Test: Conditional}, variable{values: madeUp(driver, rng)})(i)(j, rng)))
					}
					holds(t, sampler, "conditional, "+shape.name+" bystander", tally)
				}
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
					study := must(New(small.concepts, Settings{Seed: seed}))
					tally := must(study.Placebos(t.Context(), kind, 0, small.questions(test, rng.Perm(n), 20)))
					total.Tests += tally.Tests
					total.Rejections += tally.Rejections
				}
				holds(t, Adjusted, fmt.Sprintf("%s, %s, %d rows", test, kind, n), total)
			}
		}
	}
}
