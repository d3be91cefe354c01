package doubt

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/optimize"
)

// An example is a row of the sample that stands for so many rows of the table.
type example struct {
	candidates []candidate
	weight     float64
}

// The blend is fitted on at most about so many rows whose label is the likeliest, and so many others.
const maxAgreeing, maxDisagreeing = 600, 900

// examples counts the confusions in the sample, and chooses the rows that the blend is fitted on.
func (m *Model) examples(s Sample) (examples []example) {
	c, usual := &m.confusions, blendAt(usualWeights)
	c.suggested, c.weights = slices.Repeat([]int32{None}, len(m.labels)), make([]float64, len(s.LabelRows))
	var agreeing, disagreeing []int32
	var list []candidate
	counted := make([]float64, len(s.LabelRows))
	for i := range int32(len(s.Labels)) {
		label := s.Labels[i]
		if !m.linear.knows(label, label) {
			continue
		}
		list = m.candidates(list, s.Vectors.Row(int(i)), label, i, label, s.Votes[i])
		if c.suggested[i] = usual.likeliest(list); c.suggested[i] == label {
			agreeing = append(agreeing, i)
		} else {
			disagreeing = append(disagreeing, i)
		}
		counted[label]++
	}
	var total float64
	for label, rows := range counted {
		c.weights[label] = float64(max(s.LabelRows[label], 1)) / max(rows, 1)
		total += rows * c.weights[label]
	}
	c.tally(m.labels)

	scale := float64(len(agreeing)+len(disagreeing)) / total
	take := func(rows []int32, most int) {
		for some := range slices.Chunk(rows, 1+len(rows)/most) {
			i, label := some[0], m.labels[some[0]]
			list := m.withAbsent(m.vote(nil, label, label, s.Votes[i]), i)
			m.linear.score(list, s.Vectors.Row(int(i)), i, label)
			m.rate(list, i)
			examples = append(examples, example{list, float64(len(some)) * scale * c.weights[label]})
		}
	}
	take(agreeing, maxAgreeing)
	take(disagreeing, maxDisagreeing)
	return examples
}

// withAbsent adds a few of the labels that no neighbour of a row of the sample has,
// to stand for them all. Without them, weak evidence would explain a wrong label at
// no cost to the right ones.
func (m *Model) withAbsent(list []candidate, row int32) []candidate {
	const few = 6
	present, labels, own := len(list), len(m.logRows), list[0].label
	for k := 0; k < labels && len(list) < present+few; k++ {
		label := int32((int64(row) + int64(k)*stepPrime) % int64(labels))
		if m.linear.knows(label, own) && !slices.ContainsFunc(list, func(c candidate) bool { return c.label == label }) {
			list = append(list, candidate{label: label, votes: math.Log(voteFloor), rows: m.logRows[label]})
		}
	}
	for i := present; i < len(list); i++ {
		list[i].others = math.Log(float64(labels-present) / float64(len(list)-present))
	}
	return list
}

// stepPrime visits every label in a scattered order.
const stepPrime = 1_000_000_007

// The bounds of Noise. A sample cannot tell less than the lower one from none.
const leastNoise, mostNoise = 5e-4, 0.7

// fitBlend maximises the likelihood of the examples' labels. Their weights should add up to the sample's rows.
//
// Labels that overlap explain their own confusions, through small weights. Only
// labels that are wrong where the evidence is clear need noise to explain them, so
// that clean labels raise no doubt, however hard they are to predict.
//
// Where many are wrong, little evidence is clear, and overlap would explain them as well.
// So the estimate of their share is then taken for the noise.
func fitBlend(examples []example, a Agreement, rows int) blend {
	loss := func(x []float64) (sum float64) {
		b := blendAt(x)
		for _, e := range examples {
			right, wrong := b.chances(e.candidates)
			sum -= e.weight * math.Log(right+wrong)
		}
		return sum
	}
	best := minimize(usualWeights, []float64{1, 0.75, 1, 4, 3}, loss)
	if wrong := min(a.Wrong, 0.9*mostNoise); a.Spoilt {
		usual := slices.Clone(usualWeights)
		usual[3] = math.Log(wrong / (mostNoise - wrong))
		// Labels that truly shade into each other fit that far worse.
		if noisy := minimize(usual, []float64{0.2, 0.2, 1, 0.05, 3}, loss); loss(noisy)-loss(best) < 0.04*float64(rows) {
			b := blendAt(noisy)
			b.Spoilt = true
			return b
		}
	}
	// The fit sees only the mistakes that the evidence gives away, so its rate is too low.
	b := blendAt(best)
	b.Noise = min(1.5*b.Noise, b.Noise+0.02)
	return b
}

// minimize returns where a negative log likelihood is least, under a weak prior about the usual values.
func minimize(usual, spreads []float64, loss func([]float64) float64) []float64 {
	problem := optimize.Problem{Func: func(x []float64) float64 {
		sum := loss(x)
		for i, spread := range spreads {
			sum += (x[i] - usual[i]) * (x[i] - usual[i]) / (2 * spread * spread)
		}
		return sum
	}}
	settings := &optimize.Settings{FuncEvaluations: 500, Converger: &optimize.FunctionConverge{Absolute: 0.05, Iterations: 20}}
	best, _ := optimize.Minimize(problem, usual, settings, &optimize.NelderMead{SimplexSize: 1})
	if best == nil || !(best.F < math.Inf(1)) {
		return usual
	}
	return best.X
}
