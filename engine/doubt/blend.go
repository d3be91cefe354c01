package doubt

import (
	"cmp"
	"math"
	"slices"
)

// A candidate is a label that a row might have: its own, or a neighbour's.
type candidate struct {
	label int32
	// The evidence for it: the log of its share of the neighbours' votes, its
	// linear score, and the log of its rows in the table.
	votes, linear, rows float64
	// confusion is the share of its rows that got the row's label instead. For the
	// row's own label, it is the share that got any other.
	confusion float64
	// instead is the chance that a random mistake gives one of its rows the row's label.
	instead float64
	// others is the log of the number of labels that it stands for.
	others float64
}

// voteFloor is added to each share of the votes, since none is no proof.
const voteFloor = 0.015

// candidates lists the labels that x might have, own first unless it is None.
// FittedAs is the label of the row self of the sample, if that was fitted.
func (m *Model) candidates(list []candidate, x []float32, own, self, fittedAs int32, nearest []Vote) []candidate {
	if own != None && !slices.ContainsFunc(nearest, func(n Vote) bool { return n.Label != own }) {
		return append(list[:0], candidate{label: own})
	}
	list = m.vote(list, own, fittedAs, nearest)
	m.linear.score(list, x, self, fittedAs)
	return list
}

// vote is candidates without the linear scores.
func (m *Model) vote(list []candidate, own, fittedAs int32, nearest []Vote) []candidate {
	if list = list[:0]; own != None {
		list = append(list, candidate{label: own})
	}
	least, total := leastOf(nearest), 0.0
	for _, n := range nearest {
		label := n.Label
		if !m.linear.knows(label, fittedAs) {
			continue
		}
		i := slices.IndexFunc(list, func(c candidate) bool { return c.label == label })
		if i < 0 {
			i, list = len(list), append(list, candidate{label: label})
		}
		vote := math.Exp(float64(least-n.Dist2) / m.voteScale)
		list[i].votes, total = list[i].votes+vote, total+vote
	}
	for i, c := range list {
		list[i].votes, list[i].rows = math.Log(c.votes/max(total, 1e-300)+voteFloor), m.logRows[c.label]
	}
	return list
}

func leastOf(nearest []Vote) float32 {
	least := float32(math.MaxFloat32)
	for _, n := range nearest {
		if n.Dist2 < least {
			least = n.Dist2
		}
	}
	return least
}

// A blend turns evidence into chances. The true label follows the softmax of the
// weighted evidence. With the chance Noise, any other label was written in its place.
// Of the confusions that the sample shows, the share Systematic are mistakes too.
type blend struct {
	Votes, Linear, Rows, Noise, Systematic float64
	Spoilt                                 bool // as in [Agreement]
}

// usualWeights is where the fit starts, in the scales of [blendAt].
var usualWeights = []float64{0, math.Log(0.2), 0.5, -4, -2}

func blendAt(x []float64) blend {
	return blend{math.Exp(x[0]), math.Exp(x[1]), x[2], leastNoise + (mostNoise-leastNoise)/(1+math.Exp(-x[3])), 1 / (1 + math.Exp(-x[4])), false}
}

// likeliest returns the best of some candidates.
func (b blend) likeliest(candidates []candidate) int32 {
	return slices.MaxFunc(candidates, func(x, y candidate) int { return cmp.Compare(b.logit(x), b.logit(y)) }).label
}

func (b blend) logit(c candidate) float64 {
	return b.Votes*c.votes + b.Linear*c.linear + b.Rows*c.rows + c.others
}

// chances returns those that the first candidate was written rightly, and wrongly.
func (b blend) chances(candidates []candidate) (right, wrong float64) {
	own, total := b.logit(candidates[0]), 1.0
	for _, c := range candidates[1:] {
		odds := math.Exp(min(b.logit(c)-own, 100))
		total, wrong = total+odds, wrong+odds*(b.Noise*c.instead+(1-b.Noise)*b.Systematic*c.confusion)
	}
	return (1 - b.Noise) * (1 - b.Systematic*candidates[0].confusion) / total, wrong / total
}
