package doubt

import "math"

// confusions says how often one label was written where the vector suggests
// another. Real mistakes favour some pairs of labels, and are seldom spread evenly.
type confusions struct {
	suggested []int32   // by row of the sample; None for one that was not counted
	weights   []float64 // by label: the rows of the table that a counted one stands for

	// These follow from the above.
	pairs       map[[2]int32]float64 // by suggested and written label
	rows, other []float64            // by suggested label: all rows, and those written as another
}

// tally adds up the counted rows, given the sample's labels.
func (c *confusions) tally(written []int32) {
	c.pairs, c.rows, c.other = map[[2]int32]float64{}, make([]float64, len(c.weights)), make([]float64, len(c.weights))
	for i, suggested := range c.suggested {
		if suggested == None {
			continue
		}
		weight := c.weights[written[i]]
		if c.rows[suggested] += weight; suggested != written[i] {
			c.pairs[[2]int32{suggested, written[i]}] += weight
			c.other[suggested] += weight
		}
	}
}

// rate sets the chances of mistakes for each candidate, of which the first was written. If
// that row is the row self of the sample, it is no evidence for itself.
func (m *Model) rate(candidates []candidate, self int32) {
	c, own := &m.confusions, candidates[0].label
	candidates[0].confusion = c.other[own] / (c.rows[own] + c.weights[own])
	for i, other := range candidates[1:] {
		rows := c.pairs[[2]int32{other.label, own}]
		if self != None && c.suggested[self] == other.label {
			rows = max(0, rows-c.weights[own])
		}
		candidates[1+i].confusion = rows / (c.rows[other.label] + c.weights[own])
		// Half such mistakes take any label, and half any row's, as when the rows are out of step.
		candidates[1+i].instead = (1/float64(len(m.logRows)-1) + math.Exp(m.logRows[own])/(m.rows-math.Exp(other.rows))) / 2
	}
}
