package importance

import (
	"math"
	"math/rand/v2"
	"slices"
	"testing"
)

func TestCloseConceptsAreTestedAsOneSet(t *testing.T) {
	const rows = 3000
	rng := rand.New(rand.NewPCG(14, 14))
	z := normals(rng, 6, rows)
	z[0] = make([]float64, rows) // a constant takes no part, and shifts the others' places
	z[4] = column(rows, func(i int) float64 { return -z[2][i] + 0.05*z[4][i] })
	y := column(rows, func(i int) float64 { return z[2][i] + 0.3*z[5][i] + rng.NormFloat64() })
	f := askTable(t, Table{Concepts: z}, Question{Test: Conditional, Score: y})
	wantStatuses(t, "alone", f, untestable, notShown, notShown, notShown, notShown, important)
	family := Family(f)
	if len(family) != 7 || f[2].Set == nil {
		t.Fatalf("the family has %d findings", len(family))
	}
	set := *f[2].Set
	if !slices.Equal(set.Members, []int{2, 4}) || set.Status != important || set.Rank != 1 || f[5].Rank != 2 {
		t.Errorf("the set is %+v", set)
	}
	wantCovered(t, "the set", set, map[int]float64{2: 1, 4: -1}[set.Lead]/math.Sqrt2, 0.2)
	if got := Family(askTable(t, Table{Concepts: z}, Question{Test: Global, Score: y})); len(got) != 6 {
		t.Errorf("the global test, in which nothing hides, has %d findings", len(got))
	}
}
