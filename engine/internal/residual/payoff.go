package residual

// A payoff is a quantity whose mean is within its margin of 0 under the null.
type payoff struct {
	looks  []moments // over the cells up to each look
	margin float64
	// lean is the part of the margin that covers a bias of known sign, with that sign.
	// The true mean cannot be off by that part in the bias's own direction.
	lean  float64
	share float64 // of the bettor's wealth, for both signs together
	// inflation is how many times more its sum varies than the cells show, since sources span cells. 0 stands for 1.
	inflation float64
}

// moments are all that a game needs of a payoff's sums x over some cells: Σx, Σx² and Σx·size.
type moments struct{ sum, squares, sized float64 }

// around returns Σ(x - mean·size)², given the moments of the cells' sizes.
func (m moments) around(mean float64, sizes moments) float64 {
	return max(m.squares-2*mean*m.sized+mean*mean*sizes.squares, 0)
}

func (p payoff) total() moments { return p.looks[len(p.looks)-1] }

func (p payoff) scale(by float64) {
	for look, m := range p.looks {
		p.looks[look] = moments{by * m.sum, by * by * m.squares, by * m.sized}
	}
}

// payoffs returns one for each of the sums that every cell has.
func (g *game) payoffs(cells [][]float64, spare *buffer[moments]) []payoff {
	half, width := len(cells)/2, len(cells[0])
	looks := min(Looks, half)
	all, sofar, memory := make([]payoff, width), make([]moments, width), spare.zeros(width*looks)
	for look := range looks {
		// A look takes as many cells from each half.
		for c := look * half / looks; c < (look+1)*half/looks; c++ {
			first, second, a, b := cells[c][:width], cells[c+half][:width], g.sizes[c], g.sizes[c+half]
			for i := range sofar {
				m, x, y := &sofar[i], first[i], second[i]
				m.sum, m.squares, m.sized = m.sum+(x+y), m.squares+(x*x+y*y), m.sized+(x*a+y*b)
			}
		}
		for i, m := range sofar {
			memory[i*looks+look] = m
		}
	}
	for i := range all {
		all[i].looks = memory[i*looks:][:looks]
	}
	return all
}

// payoff returns the one with these sums over the cells, and all of the wealth.
func (g *game) payoff(sums []float64) payoff {
	p := g.payoffs(rowsOf(sums, len(sums)), new(buffer[moments]))[0]
	p.share = 1
	return p
}
