package importance

import (
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/google/go-cmp/cmp"
)

// Concept 0 is a noisy reading of what drives the first score, and concept 4 has a small effect on the second.
func TestManyScoresShareTheirSearchesAndKeepTheirVerdicts(t *testing.T) {
	const rows, concepts = 3000, 36
	rng := rand.New(rand.NewPCG(5, 5))
	z := normals(rng, concepts, rows)
	z[0] = column(rows, func(i int) float64 { return math.Tanh(z[1][i]*z[2][i]) + 0.3*rng.NormFloat64() })
	scores := [][]float64{
		column(rows, func(i int) float64 { return math.Tanh(z[1][i]*z[2][i]) + z[3][i] + 0.3*rng.NormFloat64() }),
		column(rows, func(i int) float64 { return 2*math.Abs(z[3][i]) + 0.16*z[4][i] + rng.NormFloat64() }),
	}
	shared, alone := must(New(z, Settings{ManyScores: true})), must(New(z, Settings{}))
	for k, real := range [][]int{{1, 2, 3}, {3, 4}} {
		q := Question{Test: Conditional, Score: scores[k]}
		got, want := must(shared.Ask(t.Context(), q)), must(alone.Ask(t.Context(), q))
		for j, f := range got {
			if f.Status != want[j].Status || !slices.Contains(real, j) && (f.Status == important || f.Low > 0 || f.High < 0) {
				t.Errorf("score %d, concept %d: %s with an effect of %.3f, and alone %s with %.3f", k, j, f.Status, f.Effect, want[j].Status, want[j].Effect)
			}
		}
		if got[3].Effect != want[3].Effect || got[20].Effect == want[20].Effect {
			t.Errorf("score %d: a strong concept must have a search of its own, and a weak one must share", k)
		}
		if diff := cmp.Diff(must(must(New(z, Settings{ManyScores: true})).Ask(t.Context(), q)), got); diff != "" || k == 1 && got[4].Status != important {
			t.Errorf("concept 4 is %s, or an earlier score changed the findings: %s", got[4].Status, diff)
		}
	}
}

// With about two rows for each concept, nearly every such audit had a false verdict.
func TestTooManyConceptsForTheRowsAreUntestable(t *testing.T) {
	rng := rand.New(rand.NewPCG(6, 6))
	for concepts, untestable := range map[int]bool{26: false, 27: true, 50: true} {
		z := normals(rng, concepts, 100)
		y := column(100, func(i int) float64 { return math.Tanh(z[1][i]) + 0.1*rng.NormFloat64() })
		for j, f := range askTable(t, Table{Concepts: z}, Question{Test: Conditional, Score: y}) {
			if f.Untestable != untestable || f.Status == important && j != 1 {
				t.Errorf("among %d concepts, number %d is %s", concepts, j, f.Status)
			}
		}
	}
}
