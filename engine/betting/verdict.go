package betting

import (
	"cmp"
	"fmt"
	"math"
	"slices"
)

// Evidence sums up the repeated games on one hypothesis.
type Evidence struct {
	// Untestable marks a hypothesis that no game could bear on, such as a constant's.
	Untestable bool
	// EValue is the mean final wealth, which is itself an e-value.
	EValue float64
	// RejectionRate is the share of games whose wealth reached 1/α.
	RejectionRate float64
	// MeanStop is the mean stopping time.
	MeanStop float64
	// Peaks holds, for each game, its record highs from the rejection on. Only
	// [Greedy] reads them.
	Peaks [][]Peak
	// Size is how large the effect is, and Bound how large it may be, where the test
	// measures that. [Pool] leaves both at 0.
	Size, Bound float64
}

// A Peak is a wealth above all earlier ones in its game.
type Peak struct {
	Step   int
	Wealth float64
}

// Pool sums up the repeats of one test. Without any, the hypothesis is untestable.
func Pool(repeats []Outcome) Evidence {
	if len(repeats) == 0 {
		return Evidence{Untestable: true, EValue: 1}
	}
	e := Evidence{Peaks: make([][]Peak, len(repeats))}
	for r, o := range repeats {
		e.EValue += o.EValue()
		e.MeanStop += float64(o.Stop)
		if !o.Rejected {
			continue
		}
		e.RejectionRate++
		record := 0.0
		for i, wealth := range o.Wealth[o.Stop-1:] {
			if wealth > record {
				record = wealth
				e.Peaks[r] = append(e.Peaks[r], Peak{o.Stop + i, wealth})
			}
		}
	}
	n := float64(len(repeats))
	e.EValue, e.RejectionRate, e.MeanStop = e.EValue/n, e.RejectionRate/n, e.MeanStop/n
	return e
}

// An FDR is a rule for choosing the discoveries in a family of m hypotheses.
type FDR string

// The rules.
const (
	// EBH finds the largest s such that s e-values are at least m/(αs), and chooses
	// those. Its false discovery rate is at most α under any dependence.
	EBH FDR = "ebh"
	// Greedy is the rule of Teneggi and Sulam. Within a repeat, round s rejects the
	// remaining hypothesis whose wealth first reached m/(αs). It chooses those
	// rejected in more than a share α of the repeats, and promises no control.
	Greedy FDR = "greedy"
)

// A Status is the verdict on one hypothesis.
type Status string

// The statuses, in the order of their ranks.
const (
	Important  Status = "important"
	NotShown   Status = "not_shown" // which is no evidence that the null holds
	Untestable Status = "untestable"
)

// A Verdict is a hypothesis's status, and its rank in the family from 1.
type Verdict struct {
	Status Status
	Rank   int
}

// Decide returns a verdict on each member of a family at the false discovery
// rate alpha, which should be the level of the games. Ranks go by status, then by
// the size of an important effect or the bound of another, then by mean stopping
// time, then by e-value, then by position.
func Decide(family []Evidence, alpha float64, rule FDR) ([]Verdict, error) {
	if !(alpha > 0 && alpha < 1) {
		return nil, fmt.Errorf("betting: alpha is %v, want more than 0 and less than 1", alpha)
	}
	var chosen []bool
	switch rule {
	case EBH:
		chosen = chooseEBH(family, alpha)
	case Greedy:
		chosen = chooseGreedy(family, alpha)
	default:
		return nil, fmt.Errorf("betting: unknown FDR rule %q, want %q or %q", rule, EBH, Greedy)
	}
	verdicts, ranked := make([]Verdict, len(family)), make([]int, len(family))
	for j, e := range family {
		ranked[j] = j
		switch {
		case e.Untestable:
			verdicts[j].Status = Untestable
		case chosen[j]:
			verdicts[j].Status = Important
		default:
			verdicts[j].Status = NotShown
		}
	}
	statuses := []Status{Important, NotShown, Untestable}
	weight := func(j int) float64 {
		if chosen[j] {
			return family[j].Size
		}
		return family[j].Bound
	}
	slices.SortStableFunc(ranked, func(a, b int) int {
		return cmp.Or(
			slices.Index(statuses, verdicts[a].Status)-slices.Index(statuses, verdicts[b].Status),
			cmp.Compare(weight(b), weight(a)),
			cmp.Compare(family[a].MeanStop, family[b].MeanStop),
			cmp.Compare(family[b].EValue, family[a].EValue))
	})
	for i, j := range ranked {
		verdicts[j].Rank = i + 1
	}
	return verdicts, nil
}

// threshold is the wealth that s discoveries among m hypotheses must each have.
func threshold(m, s int, alpha float64) float64 { return float64(m) / (alpha * float64(s)) }

func chooseEBH(family []Evidence, alpha float64) []bool {
	m := len(family)
	ascending := make([]float64, m)
	for j, e := range family {
		ascending[j] = e.EValue
	}
	slices.Sort(ascending)
	least := math.Inf(1)
	for i, e := range ascending {
		if e >= threshold(m, m-i, alpha) {
			least = e
			break
		}
	}
	chosen := make([]bool, m)
	for j, e := range family {
		chosen[j] = e.EValue >= least
	}
	return chosen
}

func chooseGreedy(family []Evidence, alpha float64) []bool {
	m, repeats := len(family), 0
	for _, e := range family {
		repeats = max(repeats, len(e.Peaks))
	}
	rejections := make([]int, m)
	for r := range repeats {
		rejected := make([]bool, m)
		for s := 1; s <= m; s++ {
			j := firstToReach(family, r, threshold(m, s, alpha), rejected)
			if j < 0 {
				break
			}
			rejected[j] = true
			rejections[j]++
		}
	}
	chosen := make([]bool, m)
	for j, n := range rejections {
		chosen[j] = float64(n)/float64(repeats) > alpha
	}
	return chosen
}

// firstToReach returns the hypothesis, other than those already rejected, whose
// game in one repeat reached a wealth soonest, or -1.
func firstToReach(family []Evidence, repeat int, wealth float64, rejected []bool) int {
	first, soonest := -1, math.MaxInt
	for j, e := range family {
		if rejected[j] || repeat >= len(e.Peaks) {
			continue
		}
		peaks := e.Peaks[repeat]
		if i := slices.IndexFunc(peaks, func(p Peak) bool { return p.Wealth >= wealth }); i >= 0 && peaks[i].Step < soonest {
			first, soonest = j, peaks[i].Step
		}
	}
	return first
}
