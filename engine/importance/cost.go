package importance

import (
	"math"

	"github.com/embaudit/embaudit/engine/internal/residual"
)

// A Shape is what a study's cost depends on.
type Shape struct {
	Rows, Concepts int
	// Categories is how many of the concepts are categorical.
	Categories int
}

// columns counts an indicator for each level, if categories have so many.
func (s Shape) columns(levels int) int {
	return s.Concepts + s.Categories*(min(levels, keptLevels(s.Categories))-1)
}

// A Cost predicts the work of a test on one core of a recent server. It is rough:
// the time depends on how soon games end, and on how much there is to learn.
type Cost struct {
	// Setup is the time of [NewFrom] and of the work that a study does once for the test.
	Setup float64
	// Concept is the seconds for one concept of one question, and Placebo for one placebo.
	Concept, Placebo float64
	// Shared is the bytes that a study holds, and Thread those that each call in progress adds.
	Shared, Thread int64
}

// Cost predicts that of a test on a table of some shape.
func (s Settings) Cost(test Test, shape Shape) Cost {
	s, rules, _ := s.resolve(shape.Concepts)
	n, m, repeats := float64(shape.Rows), float64(shape.Concepts), float64(s.Repeats)
	if s.Sampler == KDE {
		game := s.drawSeconds(test, n, m, float64(rules.MaxSteps))
		return Cost{Setup: 20e-9 * n * m, Concept: repeats * game, Placebo: game, Shared: int64(12 * n * m), Thread: int64(n * (8*m + 96))}
	}
	drawn, columns := math.Min(n, float64(s.drawn())), shape.columns(mostLevels)
	sorting := 4e-9 * n * math.Log2(n+2)
	c := Cost{
		Setup:  m * sorting,
		Shared: int64(n*float64(8*shape.Concepts+4*columns+shape.Categories+24) + 8*drawn*m),
		Thread: int64(192*n + drawn*(4*m+96)),
	}
	// The global and local tests fit a few concepts too, to see whether the rows come in clumps.
	fitted := residual.ConditionalCost(shape.Rows, min(shape.Concepts, 12), min(shape.Concepts, 12), false)
	switch game := s.drawSeconds(test, drawn, m, float64(rules.MaxSteps)); test {
	case Conditional:
		// The time is that of usual categories, and the memory that of the largest.
		const usualLevels = 12
		usual := residual.ConditionalCost(shape.Rows, shape.columns(usualLevels), shape.Concepts, s.ManyScores)
		c.Setup, c.Concept, c.Placebo = c.Setup+usual.Setup, usual.Test, usual.Placebo+2*sorting
		fitted = residual.ConditionalCost(shape.Rows, columns, shape.Concepts, s.ManyScores)
	case Local:
		c.Setup, c.Concept, c.Placebo = c.Setup+fitted.Setup+4*fitted.Test, 70e-9*(n+drawn), 70e-9*n+2*sorting+1e-9*n*m
	default:
		c.Setup, c.Concept, c.Placebo = c.Setup+fitted.Setup+4*fitted.Test, repeats*game+40e-9*(n+drawn), game+2*sorting
	}
	c.Shared, c.Thread = c.Shared+fitted.Shared, c.Thread+fitted.Thread
	return c
}

// drawSeconds is the time of a game on draws that never rejects.
func (s Settings) drawSeconds(test Test, n, m, steps float64) float64 {
	if test != Local {
		steps = min(steps, n/2)
	}
	nanoseconds := 50e3 + 500*steps
	switch test {
	case Conditional:
		nanoseconds += steps * n * (2 + m/8)
	case Local:
		nanoseconds += steps * n * m / 8
	}
	return nanoseconds / 1e9
}
