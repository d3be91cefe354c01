package residual

import "math"

// Looks is the most times that a game's wealth is read: after every eighth cell.
const Looks = 32

// Rules say how a test is played.
type Rules struct {
	// Alpha is the chance that an interval may miss.
	Alpha float64
	// Goal is the wealth at which play stops.
	Goal float64
	// Thorough makes a conditional test search in full, however little it finds at first.
	Thorough bool
	// Independent spares it the search for shared sources, which a placebo has none of.
	Independent bool
}

// A Result is the outcome of one test.
type Result struct {
	// Wealth is the wealth at each look, and the last is an e-value. It is empty if there was nothing to test.
	Wealth []float64
	// Effect lies between Low and High. For a categorical concept it is that of the
	// column Level, and no level's effect is likely to be farther from 0 than both.
	Effect, Low, High float64
	Level             int
	// Other is the size that some other payoff's mean is shown to reach, or 0.
	Other float64
	// Inflation is how many of the table's groups are worth one independent group, for the effect.
	Inflation float64
}

// A game bets on the cells in turn. When x is a cell's payoff less its margin, a
// stake λ has the wealth exp(λ·Σx - λ²·V/2), where V is the larger of Σx² and the
// rows so far. That is a supermartingale if the cells are independent and each
// payoff is symmetric about 0, and nearly one otherwise.
type game struct {
	sizes  []float64 // the rows in each cell
	played payoff    // of those sizes
	rows   float64
	stakes []stake
}

type stake struct{ size, weight float64 }

// newGame chooses the stakes. Most weight goes to 3/√rows, which is the best stake
// for an effect at the edge of detection. Rows in groups may vary together, which
// calls for stakes up to √clustering times smaller.
func newGame(sizes []float64, clustering float64) *game {
	g := &game{sizes: sizes}
	g.played = g.payoff(sizes)
	g.rows = g.played.total().sum
	halvings := int(math.Round(math.Log2(max(clustering, 1)) / 2))
	const largest, smallest = 3, -8
	for k := smallest - halvings; k <= largest; k++ {
		s := stake{size: math.Ldexp(3, k) / math.Sqrt(g.rows)}
		for base := max(k, smallest); base <= min(k+halvings, largest); base++ {
			switch base {
			case 0:
				s.weight += 0.7
			case -1:
				s.weight += 0.1
			default:
				s.weight += 0.02
			}
		}
		s.weight /= float64(halvings + 1)
		g.stakes = append(g.stakes, s)
	}
	return g
}

// A deflation puts a payoff's sum and variance over some rows into the units of as
// many independent rows. The variance grows by the payoff's noise, and not by its mean.
type deflation struct{ added, shrink float64 }

func (g *game) deflation(p payoff) deflation {
	noise, inflation := p.total().around(g.mean(p), g.played.total()), max(p.inflation, 1)
	return deflation{(inflation - 1) * max(noise/g.rows, 1), 1 / math.Sqrt(inflation)}
}

func (d deflation) apply(sum, variance, rows float64) (float64, float64) {
	return sum * d.shrink, (max(variance, rows) + d.added*rows) * d.shrink * d.shrink
}

func (g *game) wealth(sum, variance float64) (wealth float64) {
	for _, s := range g.stakes {
		if exponent := s.size * (sum - s.size*variance/2); exponent > -30 {
			wealth += s.weight * math.Exp(exponent)
		}
	}
	return wealth
}

// smallShare marks the payoffs that are too many to follow while they are losing.
const smallShare = 0.01

// play returns the wealth at each look, until it reaches the goal.
func (g *game) play(payoffs []payoff, goal float64) []float64 {
	path := make([]float64, len(g.played.looks))
	for _, p := range payoffs {
		if p.share == 0 {
			continue
		}
		d := g.deflation(p)
		for _, sign := range [2]float64{1, -1} {
			for look, m := range p.looks {
				sizes := g.played.looks[look]
				// Leaving a part of the wealth out is always safe.
				if sum, variance := d.apply(sign*m.sum-p.margin*sizes.sum, m.around(sign*p.margin, sizes), sizes.sum); p.share > smallShare || sum > 0 && sum*sum > 2*variance {
					path[look] += p.share / 2 * g.wealth(sum, variance)
				}
			}
		}
	}
	for look, wealth := range path {
		if wealth >= goal {
			return path[:look+1]
		}
	}
	return path
}

func (g *game) mean(p payoff) float64 { return p.total().sum / g.rows }

// reach returns how far the true mean of a payoff may be above (1) or below (-1) the
// observed one. Against any mean beyond that, the game would multiply wealth by the odds.
func (g *game) reach(p payoff, side, odds, limit float64) float64 {
	d := g.deflation(p)
	refuted := func(t float64) bool {
		return g.wealth(d.apply(t*g.rows, p.total().around(g.mean(p)+side*t, g.played.total()), g.rows)) >= odds
	}
	// Far off, even the smallest stake is too bold and loses. So the search goes outwards.
	near, far := 0.0, min(1/math.Sqrt(g.rows), limit)
	for far < limit && !refuted(far) {
		near, far = far, min(2*far, limit)
	}
	for range 14 {
		if t := (near + far) / 2; refuted(t) {
			far = t
		} else {
			near = t
		}
	}
	return far + p.margin - max(side*p.lean, 0)
}

// measure sets the effect from a payoff for each level, and the size that any of
// the others is shown to reach. No mean is farther than limit from 0.
func (g *game) measure(r *Result, levels, others []payoff, alpha, limit float64) {
	odds, farthest := 2*float64(len(levels))/alpha, 0.0
	for level, p := range levels {
		if p.share == 0 {
			continue
		}
		mean := min(max(g.mean(p), -limit), limit)
		low, high := max(mean-g.reach(p, -1, odds, 2*limit), -limit), min(mean+g.reach(p, 1, odds, 2*limit), limit)
		if farthest == 0 || math.Abs(mean) > math.Abs(r.Effect) {
			r.Level, r.Effect, r.Low, r.High, r.Inflation = level, mean, low, high, max(p.inflation, 1)
		}
		farthest = max(farthest, -low, high)
	}
	if r.High >= -r.Low {
		r.High = farthest
	} else {
		r.Low = -farthest
	}
	var shares float64
	for _, p := range others {
		shares += p.share
	}
	for _, p := range others {
		// Below two standard errors nothing is shown, and the search for a bound can be spared.
		if mean := g.mean(p); math.Abs(mean) > r.Other+p.margin+2/math.Sqrt(g.rows) {
			size := math.Abs(mean)
			r.Other = max(r.Other, size-g.reach(p, -math.Copysign(1, mean), 2*shares/(p.share*alpha), size))
		}
	}
}
