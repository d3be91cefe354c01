package importance

import (
	"math"
	"math/rand/v2"
	"slices"
	"testing"
)

func TestABreakdownSeesWhatACorrelationCannot(t *testing.T) {
	const rows = 5000
	rng := rand.New(rand.NewPCG(15, 15))
	z, noise := normals(rng, 3, rows), normals(rng, 1, rows)[0]
	flag := func(share float64) []float64 {
		return column(rows, func(int) float64 { return math.Floor(rng.Float64() + share) })
	}
	common, rare := flag(0.3), flag(0.004)
	for name, c := range map[string]struct {
		gated   []float64
		score   func(z, rest, noise float64) float64
		reading string // or "" if no effect may be shown
		unsure  bool
	}{
		"nothing":     {z[0], func(_, rest, e float64) float64 { return rest + e }, "", false},
		"a flag":      {common, func(_, rest, e float64) float64 { return rest + e }, "", false},
		"a wave":      {z[0], func(z, rest, e float64) float64 { return rest + math.Sin(5*z) + e }, "mean", false},
		"noise":       {common, func(z, rest, e float64) float64 { return rest + (1+z)*e }, "spread", false},
		"a cap":       {common, func(z, rest, e float64) float64 { return min(rest+e, 100-98*z) }, "high_scores", false},
		"a floor":     {common, func(z, rest, e float64) float64 { return max(rest+e, 98.5*z-100) }, "low_scores", false},
		"a rare flag": {rare, func(z, rest, e float64) float64 { return rest + 0.7*z + e }, "", true},
	} {
		y := column(rows, func(i int) float64 { return c.score(c.gated[i], z[1][i]+z[2][i], noise[i]) })
		f := askTable(t, Table{Concepts: [][]float64{c.gated, z[1], z[2]}}, Question{Test: Conditional, Score: y, Thorough: []int{0}})
		b := f[0].Breakdown
		if b.Least > 0.12 != (c.reading != "") || b.Least > 0.12 && b.Reading != c.reading || b.Most > 0.24 != c.unsure && c.reading == "" || b.GivenAway > 0 {
			t.Errorf("%s: %+v", name, b)
		}
		if f[1].Breakdown != nil {
			t.Errorf("%s: a concept that no gate names was broken down", name)
		}
	}

	wave := column(rows, func(i int) float64 { return math.Sin(5*z[0][i]) + noise[i] })
	synonym := column(rows, func(i int) float64 { return z[0][i] + 0.05*z[2][i] })
	for _, test := range []Test{Global, Conditional} {
		if b := askTable(t, Table{Concepts: [][]float64{z[0], z[1], synonym}}, Question{Test: test, Score: wave, Thorough: []int{0}})[0].Breakdown; b.Least < 0.12 {
			t.Errorf("%s: beside a synonym, a wave gives %+v", test, b)
		}
	}
}

func TestAStandInIsNamed(t *testing.T) {
	const rows = 4000
	rng := rand.New(rand.NewPCG(16, 16))
	sex := column(rows, func(int) float64 { return float64(rng.IntN(2)) })
	role := column(rows, func(i int) float64 {
		if i%4 == 0 {
			return sex[i]
		}
		return 2
	})
	z := normals(rng, 2, rows)
	table := Table{Concepts: [][]float64{make([]float64, rows), sex, z[0], role}, Levels: map[int][]string{1: {"man", "woman"}, 3: {"husband", "wife", "other"}}}
	f := askTable(t, table, Question{Test: Conditional, Score: z[1], Thorough: []int{1, 2}})
	if b := f[1].Breakdown; math.Abs(b.GivenAway-0.25) > 1e-9 || b.StandIn != 3 || f[2].Breakdown.GivenAway > 0 {
		t.Errorf("%+v, and %+v", b, f[2].Breakdown)
	}
}

func TestAnExplanationLeadsWithWhatTheScoreReads(t *testing.T) {
	const rows = 4000
	rng := rand.New(rand.NewPCG(17, 17))
	z, theme := normals(rng, 12, rows), normals(rng, 1, rows)[0]
	for j := range z {
		z[j] = column(rows, func(i int) float64 { return (z[j][i] + theme[i]) / math.Sqrt2 })
		z[j][0] = 1 // the explained row has as much of every concept
	}
	logits := column(rows, func(i int) float64 { return z[3][i] - 0.7*z[7][i] + 0.4*z[9][i] + 0.1*rng.NormFloat64() })
	sd := standardise(logits).sd
	f := askTable(t, Table{Concepts: z}, Question{Test: Local, Score: column(rows, func(i int) float64 { return 1 / (1 + math.Exp(-9*logits[i])) }), SubsetSize: 8})
	for j, each := range f {
		slope := map[int]float64{3: 1, 7: -0.7, 9: 0.4}[j]
		if wantCovered(t, j, each, slope/sd, 0.5); each.Status == important != (slope != 0) {
			t.Errorf("concept %d is %s", j, each.Status)
		}
	}
	if f[3].Rank != 1 || f[7].Rank != 2 || slices.Min(f[3].Without) < 0 || slices.Max(f[3].With) > 1 || standardise(f[3].With).mean < standardise(f[3].Without).mean+0.3 {
		t.Errorf("the ranks are %d and %d, and the draws %.2f and %.2f", f[3].Rank, f[7].Rank, f[3].With[:5], f[3].Without[:5])
	}
}
