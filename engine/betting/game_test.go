package betting

import (
	"math"
	"math/rand/v2"
	"slices"
	"testing"
)

func TestMixtureIsTheMeanOfFixedStakes(t *testing.T) {
	game := must(NewGame(Rules{}))
	game.Bet(0.5)
	game.Bet(-2)
	game.Bet(1) // the first with a spread: 0.8 of the distance from -2 to 0.5
	want := mean(19, func(i int) float64 {
		wealth := 1.0
		for _, g := range []float64{0.5, -2, 1.0 / 2} {
			wealth *= 1 + 0.05*float64(i+1)*math.Tanh(g)
		}
		return wealth
	})
	if got := must(game.Outcome()).EValue(); math.Abs(got-want) > 1e-14 {
		t.Errorf("wealth = %v, want %v", got, want)
	}
}

func TestAGameRejectsAtTheLevelAndPlaysOnForItsFamily(t *testing.T) {
	game := must(NewGame(Rules{Alpha: 0.1, Family: 5}))
	for game.Bet(1) {
	}
	game.Bet(-1)
	o := must(game.Outcome())
	reached := func(wealth float64) int {
		return 1 + slices.IndexFunc(o.Wealth, func(w float64) bool { return w >= wealth })
	}
	if !o.Rejected || o.Stop != reached(10) || len(o.Wealth) != reached(100) {
		t.Errorf("outcome = %+v, want a rejection at a wealth of 10 and the end at 100", o)
	}
}

func TestGamesEndWithTheirRowsOrSteps(t *testing.T) {
	rng := rand.New(rand.NewPCG(1, 1))
	for rows, want := range map[int]int{0: 0, 1: 0, 3: 0, 4: 1, 41: 19, 5000: 2000} {
		o := must(Global(Rules{MaxSteps: 2000, Alpha: 1e-9}, heavy(rng, rows), heavy(rng, rows), rng))
		if len(o.Wealth) != want || o.Stop != want {
			t.Errorf("%d rows: %d bets and a stop of %d, want %d", rows, len(o.Wealth), o.Stop, want)
		}
	}
}

func TestADeckDealsEachRowOnce(t *testing.T) {
	next, seen := permutation(131, rand.New(rand.NewPCG(1, 1))), map[int]bool{}
	for range 131 {
		seen[next()] = true
	}
	if len(seen) != 131 {
		t.Errorf("took %d distinct rows of 131", len(seen))
	}
}

func TestStepsDoNotAllocate(t *testing.T) {
	rng := rand.New(rand.NewPCG(1, 1))
	var y, z []float64
	for range 2002 {
		y, z = append(y, rng.Float64()), append(z, rng.Float64())
	}
	allocations := func(steps int) float64 {
		rules := Rules{MaxSteps: steps, Alpha: 1e-9}
		return testing.AllocsPerRun(3, func() {
			must(Global(rules, y, z, rng))
			must(Conditional(rules, Sample{Y: y, Z: z}, Sample{Y: z, Z: y}, func(int) float64 { return rng.Float64() }))
			must(Local(rules, rng.Float64, rng.Float64))
		})
	}
	if short, long := allocations(10), allocations(1000); long > short+5 {
		t.Errorf("%v allocations for 10 steps, but %v for 1,000", short, long)
	}
}

func TestBadInputIsAnError(t *testing.T) {
	rng := rand.New(rand.NewPCG(1, 1))
	good, bad := []float64{1, 2, 3, 4}, []float64{1, 2, math.NaN(), 4}
	one, inf := func() float64 { return 1 }, func() float64 { return math.Inf(1) }
	draw := func(int) float64 { return 1 }
	for name, play := range map[string]func() (Outcome, error){
		"alpha":        func() (Outcome, error) { return Local(Rules{Alpha: 1}, one, one) },
		"steps":        func() (Outcome, error) { return Local(Rules{MaxSteps: -1}, one, one) },
		"bettor":       func() (Outcome, error) { return Local(Rules{Bettor: "kelly"}, one, one) },
		"kernel":       func() (Outcome, error) { return Local(Rules{Kernel: "cubic"}, one, one) },
		"infinite law": func() (Outcome, error) { return Local(Rules{}, one, inf) },
		"lengths":      func() (Outcome, error) { return Global(Rules{}, good, good[1:], rng) },
		"NaN":          func() (Outcome, error) { return Global(Rules{}, good, bad, rng) },
		"NaN, linear":  func() (Outcome, error) { return Global(Rules{Kernel: Linear}, good, bad, rng) },
		"NaN row":      func() (Outcome, error) { return Conditional(Rules{}, Sample{Y: good, Z: bad}, Sample{}, draw) },
		"NaN draw": func() (Outcome, error) {
			return Conditional(Rules{}, Sample{Y: good, Z: good}, Sample{}, func(i int) float64 { return bad[i] })
		},
		"pilot's columns": func() (Outcome, error) {
			return Conditional(Rules{}, Sample{good, good, [][]float64{good}}, Sample{}, draw)
		},
	} {
		if _, err := play(); err == nil {
			t.Errorf("%s: no error", name)
		}
	}
}
