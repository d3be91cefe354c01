package betting

import (
	"math"
	"slices"
)

// A strategy stakes on each payoff in (-1, 1) and returns its wealth afterwards.
type strategy func(payoff float64) float64

var strategies = map[Bettor]func() strategy{Mixture: mixture, ONS: newton}

func newton() strategy {
	rate := 2 / (2 - math.Log(3))
	wealth, stake, curvature := 1.0, 0.0, 1.0
	return func(payoff float64) float64 {
		growth := 1 + stake*payoff
		wealth *= growth
		gradient := payoff / growth
		curvature += gradient * gradient
		stake = min(max(stake+rate*gradient/curvature, 0), 0.5)
		return wealth
	}
}

// mixture divides its wealth among bettors whose stakes are 1/20, 2/20, ..., 19/20.
func mixture() strategy {
	const bettors = 19
	wealths := slices.Repeat([]float64{1.0 / bettors}, bettors)
	return func(payoff float64) (wealth float64) {
		unit := payoff / (bettors + 1)
		for i := range wealths {
			wealths[i] *= 1 + float64(i+1)*unit
			wealth += wealths[i]
		}
		return wealth
	}
}
