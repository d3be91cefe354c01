package betting

// localPilot is the number of draws from each law that set the bandwidth.
const localPilot = 64

// Local tests the null that two functions draw from the same law (x-SKIT). To
// explain one prediction, with draws the score given some concepts and the one
// under test, and without draws it given the former alone.
//
// Each function is called 64 times for the pilot of an RBF kernel, once to start
// the history, and once for each bet. The level is exact if all draws are independent.
func Local(rules Rules, with, without func() float64) (Outcome, error) {
	game, err := NewGame(rules)
	if err != nil {
		return Outcome{}, err
	}
	observe := linearDiscrepancy()
	if game.rules.Kernel == RBF {
		pilot := make([]float64, 0, 2*localPilot)
		for range localPilot {
			pilot = append(pilot, with(), without())
		}
		if !game.check(pilot...) {
			return game.Outcome()
		}
		observe = rbfDiscrepancy(pilotScale(pilot))
	}
	for step := 0; ; step++ {
		y, null := with(), without()
		if !game.check(y, null) {
			break
		}
		if g := observe(y, null); step > 0 && !game.Bet(g) {
			break
		}
	}
	return game.Outcome()
}

// A discrepancy scores a draw from each law against the earlier ones, then adds
// them to those. The score is ρ(y) - ρ(ỹ), where ρ(u) = mean k(u,yᵢ) - mean k(u,ỹᵢ).
type discrepancy func(y, null float64) float64

func rbfDiscrepancy(s scale) discrepancy {
	past, n := newHistory(0), 0.0 // with the weight 1 on each y and -1 on each ỹ
	return func(y, null float64) float64 {
		u, v := s.apply(y), s.apply(null)
		g := past.sum(past.contrast(u, v)) / max(n, 1)
		past.add(u, 1)
		past.add(v, -1)
		n++
		return g
	}
}

func linearDiscrepancy() discrepancy {
	var n, sum float64
	return func(y, null float64) float64 {
		g := (y - null) * sum / max(n, 1)
		n++
		sum += y - null
		return g
	}
}
