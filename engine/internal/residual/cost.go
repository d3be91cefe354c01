package residual

// A Cost is in seconds on one core with AVX-512, and in bytes.
type Cost struct {
	Setup, Test, Placebo float64
	Shared, Thread       int64
}

// ConditionalCost predicts that of conditional tests on a table, beyond its columns.
// It supposes that half of the concepts go on after the first round.
func ConditionalCost(rows, columns, concepts int, manyScores bool) Cost {
	n, c := float64(rows), float64(columns)
	searched, inputs := min(n, 2*searchRows), min(c, mostInputs)
	spaces := min(float64(concepts), spaceColumns) + 1
	const rated = 2 * folds // the spaces that it usually takes to choose their columns
	targets := 2 + c/float64(concepts)
	// A search holds its features and their basis, the atoms, and a round's candidates.
	mostColumns := 2*(2*(inputs+mostFeatures)+3*inputs) + 200
	test, rating := ((searched+500)*(600+140*inputs+20*targets)+n*(160+1.5*c)+20*c*c)/1e9, 0.0
	if c > mostInputs {
		rating = 0.04e-9 * searched * c * c // of the columns, for one variable's shortlist
	}
	cost := Cost{
		Setup:   (0.05*n*c*c+60*searched*c+3000*searched*spaces+rated*searched*(400+40*min(c, firstColumns)))/1e9 + rating*float64(concepts),
		Test:    test + rating/8,
		Placebo: 0.7*test + 2*rating,
		Shared:  int64(5*searched*c + 12*searched*min(c, firstColumns) + 40*c*c + 200*spaceAnchors*(spaces+float64(concepts)/2)),
		Thread:  int64(2*searched*(mostColumns+10*targets+5*inputs) + 4*blockRows*(2*mostColumns+2*c) + 8*c*c + 4*8*mostCells*c*min(targets, crossedLevels)),
	}
	if manyScores && c > mostInputs+1 { // most concepts are then searched for once, and their features kept
		cost.Setup, cost.Test, cost.Shared = cost.Setup+0.4*test*float64(concepts), 0.16*test, cost.Shared+int64(concepts)*(96<<10+64*int64(columns))
	}
	return cost
}
