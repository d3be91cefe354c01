package drift_test

import (
	"context"
	"errors"
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/embaudit/embaudit/engine/betting"
	"github.com/embaudit/embaudit/engine/drift"
	"github.com/embaudit/embaudit/engine/gram"
)

func seeded(seed int) *rand.Rand { return rand.New(rand.NewPCG(uint64(seed), 0)) }

func normal(rng *rand.Rand, rows, dims int, mean float64) gram.Matrix {
	m := gram.Matrix{Data: make([]float32, rows*dims), Dims: dims}
	for i := range m.Data {
		m.Data[i] = float32(mean + rng.NormFloat64())
	}
	return m
}

func kernel(gamma float64, a, b []float32) float64 {
	var dist2 float64
	for d := range a {
		diff := float64(a[d]) - float64(b[d])
		dist2 += diff * diff
	}
	return math.Exp(-gamma * dist2)
}

func TestMeasureMatchesTheDefinition(t *testing.T) {
	const gamma = 0.04
	for _, offset := range []float64{0, 1e4} { // far from the origin, uncentred float32 would fail
		rng := seeded(1)
		x, y := normal(rng, 53, 13, offset), normal(rng, 37, 13, offset+0.5)
		got, err := drift.Measure(t.Context(), gram.Kernel{Gamma: gamma}, x, y)
		if err != nil {
			t.Fatal(err)
		}
		var mmd2 float64
		for _, side := range []struct {
			own, other gram.Matrix
			witness    []float64
		}{{x, y, got.WitnessX}, {y, x, got.WitnessY}} {
			n, m := float64(side.own.Len()), float64(side.other.Len())
			for i := range side.own.Len() {
				var within, across float64
				for j := range side.own.Len() {
					if j != i {
						within += kernel(gamma, side.own.Row(i), side.own.Row(j))
					}
				}
				for j := range side.other.Len() {
					across += kernel(gamma, side.own.Row(i), side.other.Row(j))
				}
				if want := within/(n-1) - across/m; math.Abs(side.witness[i]-want) > 1e-6 {
					t.Errorf("offset %v: witness %d is %v, want %v", offset, i, side.witness[i], want)
				}
				mmd2 += within/(n*(n-1)) - across/(n*m)
			}
		}
		if math.Abs(got.MMD2-mmd2) > 1e-6 {
			t.Errorf("offset %v: MMD² is %v, want %v", offset, got.MMD2, mmd2)
		}
	}
}

func TestWealthMatchesTheDefinition(t *testing.T) {
	const gamma, alpha = 0.05, 1e-9
	rng := seeded(2)
	x, y := normal(rng, 170, 9, 1000), normal(rng, 131, 9, 1000.2)
	got, err := drift.Test(t.Context(), gram.Kernel{Gamma: gamma}, x, y, alpha, seeded(3))
	if err != nil {
		t.Fatal(err)
	}

	rng = seeded(3)
	xs, ys := rng.Perm(x.Len()), rng.Perm(y.Len())
	game, _ := betting.NewGame(betting.Rules{Alpha: alpha, MaxSteps: 1000})
	for step := 1; step < y.Len(); step++ {
		rho := func(u []float32) (f float64) {
			for i := range step {
				f += kernel(gamma, u, x.Row(xs[i])) - kernel(gamma, u, y.Row(ys[i]))
			}
			return f / float64(step)
		}
		game.Bet(rho(x.Row(xs[step])) - rho(y.Row(ys[step])))
	}
	want, _ := game.Outcome()
	if len(want.Wealth) != 130 || !slices.EqualFunc(got.Wealth, want.Wealth, func(a, b float64) bool { return math.Abs(a/b-1) < 1e-3 }) {
		t.Errorf("wealth\n%v\nwant\n%v", got.Wealth, want.Wealth)
	}
}

func TestLevelAndPower(t *testing.T) {
	const trials = 200
	for name, c := range map[string]struct {
		gamma, shift float64
		least, most  int
	}{
		"no shift":                      {0.1, 0, 0, 19}, // 5% and three standard errors
		"a kernel that is all rounding": {1e-8, 0, 0, 19},
		"a kernel that is all zero":     {1e6, 0, 0, 0},
		"a shift":                       {0.1, 0.6, 195, trials},
	} {
		rejected := 0
		for seed := range trials {
			rng := seeded(seed)
			o, err := drift.Test(t.Context(), gram.Kernel{Gamma: c.gamma}, normal(rng, 150, 5, c.shift), normal(rng, 200, 5, 0), 0.05, rng)
			if err != nil {
				t.Fatal(err)
			}
			if o.Rejected {
				rejected++
			}
		}
		if rejected < c.least || rejected > c.most {
			t.Errorf("%s: %d of %d rejected, want %d to %d", name, rejected, trials, c.least, c.most)
		}
	}
}

func TestAtMostAThousandBets(t *testing.T) {
	rng := seeded(4)
	o, err := drift.Test(t.Context(), gram.Kernel{Gamma: 1}, normal(rng, 1500, 2, 0), normal(rng, 1500, 2, 0), 1e-9, rng)
	if err != nil || len(o.Wealth) != 1000 {
		t.Errorf("%d bets, error %v", len(o.Wealth), err)
	}
}

func TestSamplesThatCanShowNothing(t *testing.T) {
	x, k := normal(seeded(5), 30, 4, 0), gram.Kernel{Gamma: 1}
	for name, y := range map[string]gram.Matrix{"equal": x, "one row": normal(seeded(6), 1, 4, 9), "empty": {}} {
		o, err1 := drift.Test(t.Context(), k, x, y, 0.05, seeded(0))
		d, err2 := drift.Measure(t.Context(), k, y, x)
		if err1 != nil || err2 != nil || o.Rejected || o.EValue() != 1 || d.MMD2 != 0 || d.WitnessX != nil {
			t.Errorf("%s: %+v, %+v, errors %v and %v", name, o, d, err1, err2)
		}
	}
}

func TestBadArguments(t *testing.T) {
	x, y := normal(seeded(7), 4, 2, 0), normal(seeded(8), 4, 2, 0)
	for name, c := range map[string]struct {
		gamma float64
		y     gram.Matrix
	}{
		"zero gamma":  {0, y},
		"NaN gamma":   {math.NaN(), y},
		"other width": {1, gram.Matrix{Data: y.Data, Dims: 4}},
		"a part row":  {1, gram.Matrix{Data: y.Data[:7], Dims: 2}},
		"a NaN":       {1, gram.Matrix{Data: []float32{0, 1, float32(math.NaN()), 2}, Dims: 2}},
	} {
		_, err1 := drift.Test(t.Context(), gram.Kernel{Gamma: c.gamma}, x, c.y, 0.05, seeded(0))
		_, err2 := drift.Measure(t.Context(), gram.Kernel{Gamma: c.gamma}, x, c.y)
		if err1 == nil || err2 == nil {
			t.Errorf("%s: errors %v and %v", name, err1, err2)
		}
	}
	if _, err := drift.Test(t.Context(), gram.Kernel{Gamma: 1}, x, y, 1, seeded(0)); err == nil {
		t.Error("an alpha of 1 was accepted")
	}
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	if _, err := drift.Test(ctx, gram.Kernel{Gamma: 1}, x, y, 0.05, seeded(0)); !errors.Is(err, context.Canceled) {
		t.Errorf("after a cancel: %v", err)
	}
}

// BenchmarkFullSamples is one night's comparison when nothing changed, its slowest case.
func BenchmarkFullSamples(b *testing.B) {
	rng, k := seeded(9), gram.Kernel{Gamma: 1e-3}
	x, y := normal(rng, 4096, 512, 0), normal(rng, 4096, 512, 0)
	for b.Loop() {
		_, err1 := drift.Test(b.Context(), k, x, y, 1e-9, rng)
		_, err2 := drift.Measure(b.Context(), k, x, y)
		if err := errors.Join(err1, err2); err != nil {
			b.Fatal(err)
		}
	}
}

func TestAMassCountsAsItsRowsWould(t *testing.T) {
	rng, k := rand.New(rand.NewPCG(7, 0)), gram.Kernel{Gamma: 0.1}
	x, y, stuck := gram.Matrix{Dims: 4}, gram.Matrix{Dims: 4}, []float32{3, 3, 0, 0}
	for range 4 * 400 {
		x.Data, y.Data = append(x.Data, float32(rng.NormFloat64())), append(y.Data, float32(rng.NormFloat64()))
	}
	got, err := drift.Measure(t.Context(), k, x, y, drift.Mass{Vector: stuck, Shares: [2]float64{0.6, 0}})
	x.Data = append(x.Data, slices.Repeat(stuck, 600)...)
	want, wantErr := drift.Measure(t.Context(), k, x, y)
	if err != nil || wantErr != nil || want.MMD2 < 0.3 || math.Abs(got.MMD2-want.MMD2) > 0.002 {
		t.Errorf("got %g and %v, want %g and %v", got.MMD2, err, want.MMD2, wantErr)
	}
}
