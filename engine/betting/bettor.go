package betting

import "math"

// A strategy stakes on each payoff in (-1, 1) and returns its wealth afterwards.
type strategy interface {
	settle(payoff float64) float64
}

func (b Bettor) strategy() strategy {
	if b == ONS {
		return &newton{wealth: 1, curvature: 1}
	}
	var m mixture
	for i := range m {
		m[i] = 1.0 / float64(len(m))
	}
	return &m
}

type newton struct{ wealth, stake, curvature float64 }

var newtonRate = 2 / (2 - math.Log(3))

func (n *newton) settle(payoff float64) float64 {
	growth := 1 + n.stake*payoff
	n.wealth *= growth
	gradient := payoff / growth
	n.curvature += gradient * gradient
	n.stake = min(max(n.stake+newtonRate*gradient/n.curvature, 0), 0.5)
	return n.wealth
}

// A mixture holds the wealths of bettors whose stakes are 1/20, 2/20, ..., 19/20.
type mixture [19]float64

func (m *mixture) settle(payoff float64) (wealth float64) {
	unit := payoff / float64(len(m)+1)
	for i := range m {
		m[i] *= 1 + float64(i+1)*unit
		wealth += m[i]
	}
	return wealth
}
