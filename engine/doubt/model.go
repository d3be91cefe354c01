package doubt

import (
	"fmt"
	"iter"
	"math"
	"slices"

	"github.com/embaudit/embaudit/engine/gram"
)

// None stands in for the index of a label, or of a row of the sample.
const None = -1

// A Vote is a neighbour: its label or None, and its squared distance.
type Vote struct {
	Label int32
	Dist2 float32
}

// A Sample is rows of a table, none a copy of another, in random order. Rare labels may have
// more than their share, if those rows come after the others.
type Sample struct {
	Vectors gram.Matrix
	// Labels has an index into LabelRows for each vector, or None.
	Labels []int32
	// Votes has each vector's neighbours in the whole table.
	Votes [][]Vote
	// LabelRows has the number of the table's rows with each label.
	LabelRows []int64
}

// A Model judges classes by the neighbours' votes and a linear discriminant.
type Model struct {
	labels     []int32   // by row of the sample
	logRows    []float64 // by label
	rows       float64   // of all labels
	linear     linear
	voteScale  float64 // a neighbour whose squared distance is so much more has 1/e of the vote
	confusions confusions
	blend      blend
}

func (s Sample) check() error {
	if n := s.Vectors.Len(); n == 0 || len(s.Labels) != n || len(s.Votes) != n {
		return fmt.Errorf("doubt: a sample of %d vectors, %d labels and %d lists of votes", n, len(s.Labels), len(s.Votes))
	}
	if i := slices.IndexFunc(s.Labels, func(label int32) bool { return label < None || int(label) >= len(s.LabelRows) }); i >= 0 {
		return fmt.Errorf("doubt: label %d is %d, and there are only %d", i, s.Labels[i], len(s.LabelRows))
	}
	return nil
}

// weights returns, by label, the rows of the table that one of the sample stands for.
func (s Sample) weights() []float64 {
	weights := make([]float64, len(s.LabelRows))
	for _, label := range s.Labels {
		if label != None {
			weights[label]++
		}
	}
	for label, rows := range weights {
		weights[label] = float64(max(s.LabelRows[label], 1)) / max(rows, 1)
	}
	return weights
}

// newModel returns one whose blend is yet to be fitted.
func newModel(s Sample) *Model {
	m := &Model{labels: s.Labels, linear: fitLinear(s), voteScale: voteScale(s.Votes)}
	for _, rows := range s.LabelRows {
		m.logRows, m.rows = append(m.logRows, math.Log(float64(max(rows, 1)))), m.rows+float64(max(rows, 1))
	}
	return m
}

// shares yields the label of each vote that has one, with its share of those. Nearer rows weigh more.
func shares(votes []Vote, scale float64) iter.Seq2[int32, float64] {
	return func(yield func(int32, float64) bool) {
		least, total := leastOf(votes), 1e-300
		for _, v := range votes {
			if v.Label != None {
				total += math.Exp(float64(least-v.Dist2) / scale)
			}
		}
		for _, v := range votes {
			if v.Label != None && !yield(v.Label, math.Exp(float64(least-v.Dist2)/scale)/total) {
				return
			}
		}
	}
}

// voteScale is the usual step in squared distance from a row's nearest neighbour to its ninth.
func voteScale(all [][]Vote) float64 {
	gaps := []float32{0}
	for _, votes := range all {
		if len(votes) > 0 {
			gaps = append(gaps, votes[min(len(votes), 9)-1].Dist2-leastOf(votes))
		}
	}
	return max(float64(quantile(gaps, 0.5)), math.SmallestNonzeroFloat32)
}

// Judge returns the chance that a row's label is wrong, and the likeliest label or None. The chance
// is NaN if its own is None, or the sample has no other row with it. Member is the row of the
// sample that is this one, or a near copy of it, or else None: no row is evidence for its own label.
func (m *Model) Judge(x []float32, own, member int32, votes []Vote) (doubt float32, likeliest int32) {
	var fittedAs int32 = None
	if member != None && m.linear.leverages[member] >= 0 {
		fittedAs = m.labels[member]
	}
	if !m.linear.knows(own, fittedAs) {
		own = None
	}
	var room [8]candidate
	candidates := m.candidates(room[:0], x, own, member, fittedAs, votes)
	if doubt, likeliest = float32(math.NaN()), None; len(candidates) > 0 {
		likeliest = m.blend.likeliest(candidates)
	}
	if own != None {
		m.rate(candidates, member)
		right, wrong := m.blend.chances(candidates)
		if m.blend.Spoilt { // the votes are so noisy that the blend understates its case
			wrong *= 2
		}
		doubt = float32(wrong / (right + wrong))
	}
	return doubt, likeliest
}
