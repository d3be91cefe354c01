package doubt

import (
	"cmp"
	"maps"
	"math"
	"slices"
)

// An Agreement says how well the vectors predict the labels.
type Agreement struct {
	// Observed is the share of the rows whose label is the predicted one, and Chance what unrelated labels would give.
	Observed, Chance float64
	// Of so many Pairs of rows with different labels, Sorted is the share whose vectors say rightly which
	// has which, less the share that say it wrongly. Unlike Observed, it does not depend on the labels' sizes.
	Pairs  int
	Sorted float64
	// Wrong estimates the share of wrong labels: that which disagree where the prediction is clearest.
	Wrong float64
	// Spoilt says that a fifth or more disagree, under most labels and however clear the prediction. Overlap does not do that.
	Spoilt bool
}

// A Verdict says whether single labels can be judged.
type Verdict int

// The verdicts.
const (
	Fit       Verdict = iota
	TooFew            // rows to tell
	Unrelated         // the vectors hardly predict the labels
	MostWrong         // they predict another label for most rows, however clear the case
)

// Verdict concludes from the figures. Its bounds lie where the count of doubtful rows would start to fall as damage grows.
func (a Agreement) Verdict() Verdict {
	const leastPairs, mostWrong = 30, 0.5
	switch lift := (a.Observed - a.Chance) / max(1-a.Chance, 1e-9); {
	case a.Pairs >= leastPairs && a.Sorted < 0.35 && lift < 0.25:
		return Unrelated
	case a.Sorted*math.Sqrt(float64(a.Pairs)) < 2:
		return TooFew
	case a.Pairs >= leastPairs && a.Wrong > mostWrong:
		return MostWrong
	}
	return Fit
}

// A guess is the prediction for one row of the sample, which had no part in it.
type guess struct {
	row       int
	likeliest int32
	margin    float64 // over the next likeliest
	weight    float64 // the rows of the table that it stands for
}

// agree sums up guesses in random order. Has reports whether a row has a label. Lead is
// positive if two rows' vectors fit their own labels better than each other's, and NaN if those are the same.
func agree(guesses []guess, has func(row int, label int32) bool, lead func(i, j int) float64) (a Agreement) {
	var total float64
	byLabel := map[int32][]guess{}
	for i, g := range guesses {
		total, byLabel[g.likeliest] = total+g.weight, append(byLabel[g.likeliest], g)
		if has(g.row, g.likeliest) {
			a.Observed += g.weight
		}
		a.Chance += g.weight * chanceOf(g, guesses, i, has)
		if i > 0 {
			a.addPair(lead(guesses[i-1].row, g.row))
		}
	}
	// Each label counts by its own clearest rows, or the easy labels would speak for all.
	const few = 8
	kinds := [][]guess{nil} // the first has those of all rare labels
	for _, label := range slices.Sorted(maps.Keys(byLabel)) {
		if len(byLabel[label]) < few {
			kinds[0] = append(kinds[0], byLabel[label]...)
		} else {
			kinds = append(kinds, byLabel[label])
		}
	}
	// A larger part has more of the predictor's own errors, and so is lower only if the smaller was unlucky.
	var quarter, half, spoilt float64
	for _, kind := range kinds {
		slices.SortStableFunc(kind, func(a, b guess) int { return cmp.Compare(b.margin, a.margin) })
		clearest, rows := wrongAmong(kind, 4, has), wrongAmong(kind, 1, func(int, int32) bool { return false })
		if quarter, half = quarter+clearest, half+wrongAmong(kind, 2, has); clearest > 0.08*rows {
			spoilt += rows
		}
	}
	total = max(total, 1e-300)
	a.Observed, a.Chance, a.Wrong = a.Observed/total, a.Chance/total, min(quarter, half, total-a.Observed)/total
	a.Spoilt = a.Wrong > max(0.2, 0.7*(1-a.Observed)) && spoilt > 0.8*total
	return a
}

// chanceOf returns how often the ith guess fits the rows that follow it.
func chanceOf(g guess, guesses []guess, i int, has func(int, int32) bool) float64 {
	var fitting, all float64
	for k := 1; k <= min(32, len(guesses)); k++ {
		other := guesses[(i+k)%len(guesses)]
		if all += other.weight; has(other.row, g.likeliest) {
			fitting += other.weight
		}
	}
	return fitting / all
}

func (a *Agreement) addPair(lead float64) {
	if !math.IsNaN(lead) {
		a.Pairs++
		a.Sorted += (float64(cmp.Compare(lead, 0)) - a.Sorted) / float64(a.Pairs)
	}
}

// wrongAmong returns how many rows of the table the guesses show to be wrong, going by the first one in so many.
func wrongAmong(guesses []guess, part int, has func(int, int32) bool) float64 {
	var wrong, clearest, all float64
	for i, g := range guesses {
		if all += g.weight; part*i < len(guesses) {
			if clearest += g.weight; !has(g.row, g.likeliest) {
				wrong += g.weight
			}
		}
	}
	return all * wrong / max(clearest, 1e-300)
}
