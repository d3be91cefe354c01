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
	var statistic dependence = new(linearDependence)
	if game.rules.Kernel == RBF {
		// Each pilot is drawn on its own, so neither says which y goes with which z.
		yPilot, zPilot := pilotOf(y, rng), pilotOf(z, rng)
		if !game.check(yPilot...) || !game.check(zPilot...) {
			return game.Outcome()
		}
		statistic = newRBFDependence(pilotScale(yPilot), pilotScale(zPilot))
	}
	rows := newPermutation(len(y), rng)
	for step := range len(y) / 2 {
		a, b := rows.next(), rows.next()
		if !game.check(y[a], y[b], z[a], z[b]) {
			break
		}
		if g := statistic.observe(y[a], y[b], z[a], z[b]); step > 0 && !game.Bet(g) {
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

// A permutation yields the numbers below n in a random order, at a cost that hardly
// depends on n while few are taken.
type permutation struct {
	n     int
	taken []uint64 // a bit for each number
	rng   *rand.Rand
}

func newPermutation(n int, rng *rand.Rand) permutation {
	return permutation{n, make([]uint64, (n+63)/64), rng}
}

func (p permutation) next() int {
	for {
		if i := p.rng.IntN(p.n); p.taken[i/64]&(1<<(i%64)) == 0 {
			p.taken[i/64] |= 1 << (i % 64)
			return i
		}
	}
}

// A dependence scores two rows against the earlier ones, then adds them to those.
// The score is the covariance, over earlier rows i, of k(y1,yᵢ) - k(y2,yᵢ) and
// k(z1,zᵢ) - k(z2,zᵢ): the witness at the true pairs minus that at the swapped ones.
type dependence interface {
	observe(y1, y2, z1, z2 float64) float64
}

type rbfDependence struct {
	pairs
	n float64
}

func newRBFDependence(y, z scale) *rbfDependence {
	return &rbfDependence{pairs: pairs{y: newHistory(y, 0), z: newHistory(z, 0)}}
}

func (d *rbfDependence) observe(y1, y2, z1, z2 float64) float64 {
	u1, u2, v1, v2 := d.y.apply(y1), d.y.apply(y2), d.z.apply(z1), d.z.apply(z2)
	a, b, n := d.y.contrast(u1, u2), d.z.contrast(v1, v2), max(d.n, 1)
	apart := d.y.sum(a) * d.z.sum(b) / n
	g := (d.sum(a, b) - apart) / n
	d.add(u1, v1)
	d.add(u2, v2)
	d.n += 2
	return g
}

type linearDependence struct{ n, meanY, meanZ, comoment float64 }

func (d *linearDependence) observe(y1, y2, z1, z2 float64) float64 {
	g := (y1 - y2) * (z1 - z2) * d.comoment / max(d.n, 1)
	d.add(y1, z1)
	d.add(y2, z2)
	return g
}

func (d *linearDependence) add(y, z float64) {
	d.n++
	dy := y - d.meanY
	d.meanY += dy / d.n
	d.meanZ += (z - d.meanZ) / d.n
	d.comoment += dy * (z - d.meanZ)
}
