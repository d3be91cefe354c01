package betting

import (
	"errors"
	"math"
	"slices"
	"sort"

	"github.com/embaudit/embaudit/engine/internal/order"
)

// An Outcome is the record of one game.
type Outcome struct {
	// Wealth is the wealth after each bet.
	Wealth []float64
	// Rejected tells whether the wealth ever reached 1/α.
	Rejected bool
	// Stop is the number of the bet at which it first did, or else the number of bets.
	Stop int
}

// EValue returns the final wealth, whose expectation under the null is at most 1.
func (o Outcome) EValue() float64 {
	if len(o.Wealth) == 0 {
		return 1
	}
	return o.Wealth[len(o.Wealth)-1]
}

// A Game bets on a stream of statistics that the caller computes. It is a valid
// test if under the null each statistic, given all earlier ones, is as likely to
// be g as -g. It wins when they tend to be positive.
type Game struct {
	rules    Rules
	strategy strategy
	earlier  []float64 // the statistics so far, ascending
	outcome  Outcome
	err      error
}

var errNotFinite = errors.New("betting: a value is NaN, infinite or too large")

// NewGame starts a game with a wealth of 1. It has no use for the rules' kernel.
func NewGame(rules Rules) (*Game, error) {
	rules, err := rules.Resolve()
	if err != nil {
		return nil, err
	}
	room := min(rules.MaxSteps, 1024) // longer games grow by doubling
	return &Game{
		rules:    rules,
		strategy: strategies[rules.Bettor](),
		earlier:  make([]float64, 0, room),
		outcome:  Outcome{Wealth: make([]float64, 0, room)},
	}, nil
}

// Bet plays one statistic and reports whether the game goes on. The payoff is
// tanh(statistic/σ), where σ is the 90th minus the 10th percentile of the earlier
// statistics. Once the game is over, Bet does nothing.
func (g *Game) Bet(statistic float64) bool {
	if g.over() || !g.check(statistic) {
		return false
	}
	payoff := g.payoff(statistic)
	g.earlier = slices.Insert(g.earlier, sort.SearchFloat64s(g.earlier, statistic), statistic)

	o, wealth := &g.outcome, g.strategy(payoff)
	o.Wealth = append(o.Wealth, wealth)
	if !o.Rejected {
		o.Rejected, o.Stop = wealth >= 1/g.rules.Alpha, len(o.Wealth)
	}
	return !g.over()
}

// Outcome returns the game so far, or an error if a statistic was not finite.
func (g *Game) Outcome() (Outcome, error) {
	if g.err != nil {
		return Outcome{}, g.err
	}
	return g.outcome, nil
}

func (g *Game) over() bool {
	goal := 2 * float64(g.rules.Family) / g.rules.Alpha
	return g.err != nil || len(g.outcome.Wealth) >= g.rules.MaxSteps || g.outcome.EValue() >= goal
}

func (g *Game) payoff(statistic float64) float64 {
	spread := 1.0
	if len(g.earlier) >= 2 {
		spread = max(order.Quantile(g.earlier, 0.9)-order.Quantile(g.earlier, 0.1), 1e-12)
	}
	return math.Tanh(statistic / spread)
}

// finite also refuses values so large that their differences would overflow.
func finite(x float64) bool { return math.Abs(x) <= 1e300 }

// check ends the game with an error unless the observed values are finite.
func (g *Game) check(values ...float64) bool {
	for _, x := range values {
		if !finite(x) {
			g.err = errNotFinite
		}
	}
	return g.err == nil
}
