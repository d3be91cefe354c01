package slicing

import (
	"math"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mathext"
	"gonum.org/v1/gonum/stat/combin"

	"github.com/embaudit/embaudit/engine/betting"
)

// A Count is some independent rows, and the errors among them.
type Count struct{ Rows, Errors int }

// Rate returns the share of errors, or 0 of no rows.
func (c Count) Rate() float64 { return float64(c.Errors) / float64(max(c.Rows, 1)) }

// Interval returns Clopper and Pearson's for the rate, which misses with a chance of at most alpha.
func (c Count) Interval(alpha float64) (low, high float64) {
	errors, others := float64(c.Errors), float64(c.Rows-c.Errors)
	if high = 1; others > 0 {
		high = mathext.InvRegIncBeta(errors+1, others, 1-alpha/2)
	}
	if errors > 0 {
		low = mathext.InvRegIncBeta(errors, others+1, alpha/2)
	}
	return low, high
}

// A Verdict is what the rows that the search never saw say of one slice.
type Verdict struct {
	Confirmed bool
	// LogEValue is the logarithm of the wealth that was won against "its rows err no more often than the rest".
	LogEValue float64
	// Low and High bound the error rate of a slice that is confirmed. They allow for its being chosen by the same rows.
	Low, High float64
}

// Confirm tests each slice's rows against the rest, which are in none, at the false discovery rate alpha.
// A slice must also be worse than the overall rate.
func Confirm(slices []Count, rest Count, overall, alpha float64) ([]Verdict, error) {
	verdicts, family := make([]Verdict, len(slices)), make([]betting.Evidence, len(slices))
	for k, c := range slices {
		if verdicts[k].LogEValue = logWealth(c, rest); c.Rate() > overall {
			family[k].EValue = math.Exp(verdicts[k].LogEValue)
		}
	}
	decided, err := betting.Decide(family, alpha, betting.EBH)
	var confirmed float64
	for k, v := range decided {
		verdicts[k].Confirmed = v.Status == betting.Important
		confirmed += count(verdicts[k].Confirmed)
	}
	for k, c := range slices {
		if v := &verdicts[k]; v.Confirmed {
			v.Low, v.High = c.Interval(alpha * confirmed / float64(len(slices)))
		}
	}
	return verdicts, err
}

// odds are the ratios that the bettor spreads its wealth over: those of an error inside to one outside.
var odds = []float64{1.3, 2, 4, 10, 50}

// logWealth bets on how many of the errors are inside. If they fall evenly, that is hypergeometric, and the bet is fair.
func logWealth(inside, outside Count) float64 {
	errors := inside.Errors + outside.Errors
	least := max(errors-outside.Rows, 0)
	ways := make([]float64, min(errors, inside.Rows)-least+1)
	for k := range ways {
		ways[k] = combin.LogGeneralizedBinomial(float64(inside.Rows), float64(least+k)) + combin.LogGeneralizedBinomial(float64(outside.Rows), float64(errors-least-k))
	}
	tilted, wealths := make([]float64, len(ways)), make([]float64, len(odds))
	for b, ratio := range odds {
		for k := range ways {
			tilted[k] = ways[k] + math.Log(ratio)*float64(least+k-inside.Errors)
		}
		wealths[b] = floats.LogSumExp(ways) - floats.LogSumExp(tilted)
	}
	return floats.LogSumExp(wealths) - math.Log(float64(len(odds)))
}
