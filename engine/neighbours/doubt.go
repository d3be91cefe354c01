package neighbours

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/optimize"
)

// A candidate is a label that a row might have: its own, or a neighbour's.
type candidate struct {
	label int32
	// The evidence for it: the log of its share of the neighbours' votes, its
	// linear score, and the log of its rows in the table.
	votes, linear, rows float64
}

// voteFloor is added to each share of the votes, since none is no proof.
const voteFloor = 0.01

// candidates lists the labels that x might have, own first unless it is None.
// FittedAs is the label of the row self of the sample, if that was fitted.
func (m *Model) candidates(list []candidate, x []float32, own, self, fittedAs int32, nearest []neighbour) []candidate {
	if list = list[:0]; own != None {
		list = append(list, candidate{label: own})
		if !slices.ContainsFunc(nearest, func(n neighbour) bool { return m.labels[n.member] != own }) {
			return list
		}
	}
	least, total := leastOf(nearest), 0.0
	for _, n := range nearest {
		label := m.labels[n.member]
		if !m.linear.knows(label, fittedAs) {
			continue
		}
		i := slices.IndexFunc(list, func(c candidate) bool { return c.label == label })
		if i < 0 {
			i, list = len(list), append(list, candidate{label: label})
		}
		vote := math.Exp(float64(least-n.dist2) / m.voteScale)
		list[i].votes, total = list[i].votes+vote, total+vote
	}
	for i, c := range list {
		list[i].votes, list[i].rows = math.Log(c.votes/max(total, 1e-300)+voteFloor), m.logRows[c.label]
	}
	m.linear.score(list, x, self, fittedAs)
	return list
}

func leastOf(nearest []neighbour) float32 {
	least := float32(math.MaxFloat32)
	for _, n := range nearest {
		if n.dist2 < least {
			least = n.dist2
		}
	}
	return least
}

// A blend turns evidence into chances. The true label follows the softmax of the
// weighted evidence. With the chance Noise, any other label was written in its place.
type blend struct {
	Votes, Linear, Rows, Noise float64
}

func (b blend) logit(c candidate) float64 { return b.Votes*c.votes + b.Linear*c.linear + b.Rows*c.rows }

// chances returns those that the first candidate was written rightly, and wrongly, among so many labels.
func (b blend) chances(candidates []candidate, labels int) (right, wrong float64) {
	own, odds := b.logit(candidates[0]), 0.0
	for _, c := range candidates[1:] {
		odds += math.Exp(min(b.logit(c)-own, 100))
	}
	return (1 - b.Noise) / (1 + odds), b.Noise / float64(max(labels-1, 1)) * odds / (1 + odds)
}

// An example is a row of the sample that stands for so many rows of the table.
type example struct {
	candidates []candidate
	weight     float64
}

// The bounds of Noise. A sample cannot tell less than the lower one from none.
const leastNoise, mostNoise = 5e-4, 0.45

// fitBlend maximises the likelihood of the examples' labels. Their weights should average 1.
//
// Labels that overlap explain their own confusions, through small weights. Only
// labels that are wrong where the evidence is clear need noise to explain them, so
// that clean labels raise no doubt, however hard they are to predict.
func fitBlend(examples []example, labels int) blend {
	at := func(x []float64) blend {
		return blend{math.Exp(x[0]), math.Exp(x[1]), x[2], leastNoise + (mostNoise-leastNoise)/(1+math.Exp(-x[3]))}
	}
	usual := []float64{0, math.Log(0.1), 0.5, -4}
	loss := func(x []float64) (sum float64) {
		b := at(x)
		for _, e := range examples {
			right, wrong := b.chances(e.candidates, labels)
			sum -= e.weight * math.Log(right+wrong)
		}
		for i, spread := range [...]float64{1.5, 2, 1, 4} { // a weak prior, for tiny samples
			off := (x[i] - usual[i]) / spread
			sum += off * off / 2
		}
		return sum
	}
	settings := &optimize.Settings{FuncEvaluations: 400, Converger: &optimize.FunctionConverge{Absolute: 0.05, Iterations: 20}}
	best, _ := optimize.Minimize(optimize.Problem{Func: loss}, usual, settings, &optimize.NelderMead{SimplexSize: 1})
	if best == nil || !(best.F < math.Inf(1)) {
		return at(usual)
	}
	return at(best.X)
}
