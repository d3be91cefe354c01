package drift

import "math"

// logWealth is the log of what 1 becomes, when staked on k rows being tonight's at
// so many times the fair odds, and c of them are. If the k are drawn blindly from
// rows of which that share is tonight's, the wealth's mean is at most 1: with
// replacement it is exactly 1, and drawing without does not raise it (Hoeffding, 1963).
func logWealth(c, k, share, odds float64) float64 {
	return c*math.Log(odds) - k*math.Log1p(share*(odds-1))
}

// A mixture is the mean of several wealths, kept as a log because they overflow.
type mixture struct{ largest, sum, bets float64 }

func (m *mixture) add(logWealth float64) {
	if m.bets == 0 || logWealth > m.largest {
		m.sum, m.largest = m.sum*math.Exp(min(m.largest-logWealth, 0)), logWealth
	}
	m.sum += math.Exp(logWealth - m.largest)
	m.bets++
}

// log is 0 if no bet was placed.
func (m *mixture) log() float64 {
	if m.bets == 0 {
		return 0
	}
	return m.largest + math.Log(m.sum/m.bets)
}

// logSum is log(eᵃ + eᵇ).
func logSum(a, b float64) float64 { return max(a, b) + math.Log1p(math.Exp(-math.Abs(a-b))) }
