package doubt

import (
	"cmp"
	"math"
	"slices"

	"gonum.org/v1/gonum/stat"
)

// Quantity checks labels that are numbers, such as ages or prices.
type Quantity struct {
	Values []float64 // by label
	// Shift, unless it is NaN, is added to a value before its logarithm is taken, which evens out a long upper tail.
	Shift float64
	// Spread is the usual distance from a value to that which its neighbours predict, as a standard deviation.
	Spread    float64
	Agreement Agreement
}

const (
	// quantityVotes is how many neighbours predict a value, by their median.
	quantityVotes = 16
	// farSpreads is how far from that a value is as likely wrong as right.
	farSpreads = 5
	// deviations turns a median distance into a standard deviation.
	deviations = 1.4826
)

// FitQuantity learns from a sample in which no label has more than its share, given the value of each label.
func FitQuantity(s Sample, values []float64) (*Quantity, error) {
	if err := s.check(); err != nil {
		return nil, err
	}
	q := &Quantity{Values: values, Shift: math.NaN()}
	var written, predicted []float64
	for i, label := range s.Labels {
		if near := q.near(s.Votes[i]); label != None && near != nil && !math.IsNaN(values[label]) {
			written, predicted = append(written, values[label]), append(predicted, values[near[len(near)/2]])
		}
	}
	if written == nil {
		return q, nil
	}
	sorted := slices.Sorted(slices.Values(written))
	at := func(p float64) float64 { return stat.Quantile(p, stat.Empirical, sorted, nil) }
	if least, _ := slices.BinarySearch(sorted, math.SmallestNonzeroFloat64); at(0.01) >= 0 && at(0.99)-at(0.5) > 2*(at(0.5)-at(0.01)) {
		q.Shift = sorted[least]
	}
	residuals := make([]float64, len(written))
	for i := range written {
		if residuals[i] = math.Abs(q.scaled(written[i]) - q.scaled(predicted[i])); i > 0 && written[i] != written[i-1] {
			q.Agreement.addPair((written[i] - written[i-1]) * (predicted[i] - predicted[i-1]))
		}
	}
	slices.Sort(residuals)
	q.Spread = max(deviations*residuals[len(residuals)/2], (q.scaled(at(0.99))-q.scaled(at(0.01)))/50, math.SmallestNonzeroFloat64)
	q.Agreement.Observed, q.Agreement.Chance = (1+q.Agreement.Sorted)/2, 0.5
	return q, nil
}

func (q *Quantity) scaled(value float64) float64 {
	if math.IsNaN(q.Shift) {
		return value
	}
	return math.Log(max(value+q.Shift, q.Shift/1e6))
}

// near returns the labels of the nearest votes, by ascending value.
func (q *Quantity) near(votes []Vote) (labels []int32) {
	for _, v := range votes {
		if v.Label != None && !math.IsNaN(q.Values[v.Label]) && len(labels) < quantityVotes {
			labels = append(labels, v.Label)
		}
	}
	slices.SortFunc(labels, func(a, b int32) int { return cmp.Compare(q.Values[a], q.Values[b]) })
	return labels
}

// Judge returns the doubt in a row's value, and the label that its neighbours predict. Either may be unknown, as in [Model.Judge].
func (q *Quantity) Judge(value float64, votes []Vote) (doubt float32, likeliest int32) {
	near := q.near(votes)
	if near == nil {
		return float32(math.NaN()), None
	}
	at := func(eighth int) float64 { return q.scaled(q.Values[near[min(len(near)*eighth/8, len(near)-1)]]) }
	x, spread := q.scaled(value), max(q.Spread, deviations*(at(6)-at(2))/2)
	// Where two kinds of row meet, a value need only be like that of a few neighbours.
	far := min(math.Abs(x-at(4))/spread, max(at(1)-x, x-at(7), 0)/spread+1.5)
	return float32(1 - 1/(1+math.Pow(far/farSpreads, 6))), near[len(near)/2]
}

// Graded reports whether whole numbers are a quantity, and no classes: neighbours have like
// values, and the next value about as often as the same.
func (q *Quantity) Graded(s Sample) bool {
	sorted := slices.Compact(slices.Sorted(slices.Values(q.Values)))
	rank := func(label int32) int {
		at, _ := slices.BinarySearch(sorted, q.Values[label])
		return at
	}
	var same, next int
	for i, label := range s.Labels {
		for _, v := range s.Votes[i][:min(len(s.Votes[i]), 4)] {
			if label == None || v.Label == None {
				continue
			}
			switch rank(v.Label) - rank(label) {
			case 0:
				same++
			case -1, 1:
				next++
			}
		}
	}
	return same <= next && q.Agreement.Sorted*math.Sqrt(float64(q.Agreement.Pairs)) > 3
}
