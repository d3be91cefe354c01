package betting

import (
	"encoding/json"
	"math"
	"os"
	"testing"

	"github.com/embaudit/embaudit/engine/internal/simd/simdtest"
	"github.com/embaudit/embaudit/internal/testenv"
)

// A trace holds fixed observations and what the authors' code makes of them.
type trace struct {
	Y, Z     []float64
	ZNull    []float64 `json:"z_null"`
	Others   [][]float64
	YWith    []float64 `json:"y_with"`
	YWithout []float64 `json:"y_without"`
	Payoff   []float64
	Wealth   []float64 `json:"wealth_ons"`
}

func TestPayoffsAndWealthMatchTheAuthorsTraces(t *testing.T) {
	data, err := os.ReadFile(testenv.Shared(t, "betting-traces.json"))
	if err != nil {
		t.Fatal(err)
	}
	var traces struct {
		Gamma                      float64
		Global, Conditional, Local trace
	}
	if err := json.Unmarshal(data, &traces); err != nil {
		t.Fatal(err)
	}
	s := newScale(0, math.Sqrt(0.5/traces.Gamma))
	simdtest.EachPath(t, func(t *testing.T) {
		g, global := traces.Global, rbfDependence(s, s)
		g.replay(t, "global", func(i int) float64 { return global(g.Y[2*i], g.Y[2*i+1], g.Z[2*i], g.Z[2*i+1]) })
		c, conditional := traces.Conditional, rbfRelevance(s, s, []scale{s, s}, 0)
		c.replay(t, "conditional", func(i int) float64 { return conditional(c.Y[i], c.Z[i], c.ZNull[i], c.Others[i]) })
		l, local := traces.Local, rbfDiscrepancy(s)
		l.replay(t, "local", func(i int) float64 { return local(l.YWith[i], l.YWithout[i]) })
	})
}

func (tr trace) replay(t *testing.T, name string, observe func(i int) float64) {
	game, err := NewGame(Rules{Bettor: ONS, Alpha: 1e-50})
	if err != nil || len(tr.Payoff) == 0 {
		t.Fatalf("%s: %d payoffs, %v", name, len(tr.Payoff), err)
	}
	observe(0)
	var payoffError, wealthError float64
	for i, want := range tr.Payoff {
		g := observe(i + 1)
		payoffError = max(payoffError, math.Abs(game.payoff(g)-want))
		game.Bet(g)
		wealthError = max(wealthError, math.Abs(game.outcome.Wealth[i]/tr.Wealth[i]-1))
	}
	t.Logf("%s: payoffs within %.1e, wealth within %.1e", name, payoffError, wealthError)
	if !(payoffError <= 1e-4 && wealthError <= 1e-4) {
		t.Errorf("%s: want both within 1e-4", name)
	}
}
