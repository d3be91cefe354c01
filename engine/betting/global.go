package betting

import (
	"fmt"
	"math/rand/v2"
)

// Global tests the null that y and z are independent (SKIT). It takes the rows
// in a random order, two for each bet after the first two, and none twice.
//
// The level is exact if the rows are independent draws from one population.
func Global(rules Rules, y, z []float64, rng *rand.Rand) (Outcome, error) {
	if len(y) != len(z) {
		return Outcome{}, fmt.Errorf("betting: %d values of y but %d of z", len(y), len(z))
	}
	game, err := NewGame(rules)
	if err != nil {
		return Outcome{}, err
	}
	observe := linearDependence()
	if game.rules.Kernel == RBF {
		// Each pilot is drawn on its own, so neither says which y goes with which z.
		yPilot, zPilot := pilotOf(y, rng), pilotOf(z, rng)
		if !game.check(yPilot...) || !game.check(zPilot...) {
			return game.Outcome()
		}
		observe = rbfDependence(pilotScale(yPilot), pilotScale(zPilot))
	}
	next := permutation(len(y), rng)
	for step := range len(y) / 2 {
		a, b := next(), next()
		if !game.check(y[a], y[b], z[a], z[b]) {
			break
		}
		if g := observe(y[a], y[b], z[a], z[b]); step > 0 && !game.Bet(g) {
			break
		}
	}
	return game.Outcome()
}

func pilotOf(x []float64, rng *rand.Rand) []float64 {
	if len(x) <= pilotSize {
		return x
	}
	pilot := make([]float64, pilotSize)
	for i := range pilot {
		pilot[i] = x[rng.IntN(len(x))]
	}
	return pilot
}

// permutation returns a function that gives the numbers below n in a random order, at
// a cost that hardly depends on n while few are taken.
func permutation(n int, rng *rand.Rand) func() int {
	taken := make([]uint64, (n+63)/64) // a bit for each number
	return func() int {
		for {
			if i := rng.IntN(n); taken[i/64]&(1<<(i%64)) == 0 {
				taken[i/64] |= 1 << (i % 64)
				return i
			}
		}
	}
}

// A dependence scores two rows against the earlier ones, then adds them to those.
// The score is the covariance, over earlier rows i, of k(y1,yᵢ) - k(y2,yᵢ) and
// k(z1,zᵢ) - k(z2,zᵢ): the witness at the true pairs minus that at the swapped ones.
type dependence func(y1, y2, z1, z2 float64) float64

func rbfDependence(y, z scale) dependence {
	past, rows := pairs{y: newHistory(0), z: newHistory(0)}, 0.0
	return func(y1, y2, z1, z2 float64) float64 {
		u1, u2, v1, v2 := y.apply(y1), y.apply(y2), z.apply(z1), z.apply(z2)
		a, b, n := past.y.contrast(u1, u2), past.z.contrast(v1, v2), max(rows, 1)
		apart := past.y.sum(a) * past.z.sum(b) / n
		g := (past.sum(a, b) - apart) / n
		past.add(u1, v1)
		past.add(u2, v2)
		rows += 2
		return g
	}
}

func linearDependence() dependence {
	var n, meanY, meanZ, comoment float64
	add := func(y, z float64) {
		n++
		dy := y - meanY
		meanY += dy / n
		meanZ += (z - meanZ) / n
		comoment += dy * (z - meanZ)
	}
	return func(y1, y2, z1, z2 float64) float64 {
		g := (y1 - y2) * (z1 - z2) * comoment / max(n, 1)
		add(y1, z1)
		add(y2, z2)
		return g
	}
}
