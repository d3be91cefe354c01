package sampler

import (
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"
	"gonum.org/v1/gonum/stat"

	"github.com/embaudit/embaudit/engine/betting"
	"github.com/embaudit/embaudit/engine/internal/simd/simdtest"
)

func repeat(n int, draw func() float64) []float64 {
	x := make([]float64, n)
	for i := range x {
		x[i] = draw()
	}
	return x
}

// chain returns three standard normal concepts, each correlated 0.8 with the one before.
func chain(t *testing.T, rows int, rng *rand.Rand) *Table {
	columns := matrix[float64](3, rows)
	for i := range rows {
		z := rng.NormFloat64()
		for _, column := range columns {
			z = 0.8*z + 0.6*rng.NormFloat64()
			column[i] = z
		}
	}
	table, err := NewTable(columns)
	if err != nil {
		t.Fatal(err)
	}
	return table
}

func near(t *testing.T, what string, got, want, tolerance float64) {
	t.Helper()
	if !(math.Abs(got-want) <= tolerance) {
		t.Errorf("%s = %v, want %v ± %v", what, got, want, tolerance)
	}
}

func TestWeightsReachTheEffectiveSize(t *testing.T) {
	rng := rand.New(rand.NewPCG(1, 1))
	for name, c := range map[string]struct {
		square func(i int) float64
		want   float64
	}{
		"plain":          {func(int) float64 { return rng.ExpFloat64() }, 100},
		"tiny distances": {func(int) float64 { return 1e-12 * rng.ExpFloat64() }, 100},
		"a far point":    {func(i int) float64 { return float64(min(i, 1)) * (1e4 + rng.ExpFloat64()) }, 100},
		"a few ties":     {func(i int) float64 { return float64(min(i/20, 1)) }, 100},
		"many ties":      {func(i int) float64 { return float64(i / 300) }, 300},
		"all tied":       {func(int) float64 { return 0 }, 1001},
	} {
		n := newNeighbourhood(1001)
		for i := range n.Squares {
			n.Squares[i] = float32(c.square(i))
		}
		n.Solve(100, 1)
		w := widen(n.Weights)
		near(t, name, math.Pow(floats.Sum(w), 2)/floats.Dot(w, w), c.want, 0.006*c.want)
	}
}

func TestRowsAreDrawnByWeight(t *testing.T) {
	rng := rand.New(rand.NewPCG(1, 1))
	n := newNeighbourhood(1200)
	shares := map[int]float32{0: 0.1, 511: 0.2, 512: 0.3, 1199: 0.4}
	for i, share := range shares {
		n.Weights[i] = 5 * share
	}
	n.Total = 5
	for name, draw := range map[string]func() int{"many": n.draws(rng), "one": func() int { return n.drawOne(rng) }} {
		seen := make([]float64, 1200)
		for range 10000 {
			seen[draw()] += 1e-4
		}
		for i, share := range seen {
			near(t, name, share, float64(shares[i]), 0.1*float64(shares[i]))
		}
	}
}

// The oracle solves the regressions in float64 by QR.
func TestTheEffectIsThePartialCorrelation(t *testing.T) {
	simdtest.EachPath(t, func(t *testing.T) {
		const rows, held = 1203, 101
		rng := rand.New(rand.NewPCG(2, 1))
		table := chain(t, rows, rng)
		score := repeat(rows, rng.NormFloat64)
		for i := range score {
			score[i] += math.Abs(table.columns[0][i]) + table.columns[1][i] - 2*table.columns[2][i]
		}
		s := table.Split(held, rng)
		s.SetScore(score)
		fitting := func(column []float64) (values []float64) {
			for _, i := range s.rows[held:] {
				values = append(values, column[i])
			}
			return values
		}
		x := mat.NewDense(3, rows-held, slices.Concat(slices.Repeat([]float64{1}, rows-held), fitting(table.columns[0]), fitting(table.columns[2])))
		residuals := func(column []float64) []float64 {
			var beta, r mat.VecDense
			target := mat.NewVecDense(rows-held, fitting(column))
			if err := beta.SolveVec(x.T(), target); err != nil {
				t.Fatal(err)
			}
			r.MulVec(x.T(), &beta)
			r.SubVec(target, &r)
			return r.RawVector().Data
		}
		standIn := repeat(rows, rng.NormFloat64)
		near(t, "a stand-in's effect", s.KDE(1, standIn, 0, rng).Effect, stat.Correlation(residuals(standIn), residuals(score), nil), 1e-4)
		near(t, "the effect", s.KDE(1, nil, 0, rng).Effect, stat.Correlation(residuals(table.columns[1]), residuals(score), nil), 1e-4)
		floats.SubTo(standIn, table.columns[0], table.columns[2])
		near(t, "the effect of what the others determine", s.KDE(1, standIn, 0, rng).Effect, 0, 0)
	})
}

func TestKDEAddsScottsNoiseToTheFreeConcepts(t *testing.T) {
	rng := rand.New(rand.NewPCG(4, 1))
	table := chain(t, 100, rng)
	draw := table.At([]float64{1, 2, 3}).KDE(nil, 0, rng)
	var first, second []float64
	for range 50000 {
		z := draw()
		first, second = append(first, z[0]), append(second, z[1])
	}
	// With nothing given, every row has the same weight.
	want := stat.Covariance(table.columns[0], table.columns[1], nil) * 0.99 * (1 + math.Pow(100, -2.0/7))
	near(t, "the covariance", stat.Covariance(first, second, nil), want, 0.03)
	near(t, "a given concept", table.At([]float64{1, 2, 3}).KDE([]int{1}, 0, rng)()[1], 2, 0)
}

func TestRetrievalScoresTheNearestRow(t *testing.T) {
	rng := rand.New(rand.NewPCG(5, 1))
	table, score := chain(t, 300, rng), repeat(300, rng.Float64)
	i := -1
	retrieve := table.retrieve(score, func() []float64 {
		i++
		return []float64{table.columns[0][i] + 1e-3, table.columns[1][i], table.columns[2][i] - 1e-3}
	})
	if got := repeat(100, retrieve); !slices.Equal(got, score[:100]) {
		t.Errorf("retrieved %v, want %v", got, score[:100])
	}
}

func TestConditionalKDEFollowsTheOtherConcepts(t *testing.T) {
	rng := rand.New(rand.NewPCG(6, 1))
	table := chain(t, 5000, rng)
	s := table.Split(1000, rng)
	s.SetScore(table.columns[0])
	trial := s.KDE(2, nil, 50, rng)
	draws := make([]float64, 1000)
	for i := range draws {
		draws[i] = trial.Draw(i)
	}
	_, slope := stat.LinearRegression(trial.Rows.Others[1], draws, nil, false)
	near(t, "the slope on the neighbouring concept", slope, 0.8, 0.08)
}

func TestEveryRowIsHeldOutEquallyOften(t *testing.T) {
	rng := rand.New(rand.NewPCG(7, 1))
	table, held := chain(t, 500, rng), make([]float64, 500)
	for range 2000 {
		s := table.Split(100, rng)
		for _, row := range s.rows[:s.held] {
			held[row] += 1.0 / 2000
		}
	}
	for _, share := range held {
		near(t, "a row's share of splits", share, 0.2, 0.04)
	}
}

func TestAScoreThatIsNotFiniteFailsTheTest(t *testing.T) {
	rng := rand.New(rand.NewPCG(8, 1))
	table, score := chain(t, 300, rng), repeat(300, rng.Float64)
	score[7] = math.NaN()
	s := table.Split(50, rng)
	s.SetScore(score)
	trial := s.KDE(0, nil, 0, rng)
	if _, err := betting.Conditional(betting.Rules{}, trial.Rows, trial.Pilot, trial.Draw); err == nil {
		t.Error("conditional: no error")
	}
	laws := table.At(make([]float64, 3)).Retrieved(score, 0, nil, 0, rng)
	if _, err := betting.Local(betting.Rules{}, laws.With, laws.Without); err == nil {
		t.Error("local: no error")
	}
}
