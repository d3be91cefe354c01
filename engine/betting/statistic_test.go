package betting

import (
	"math"
	"math/rand/v2"
	"testing"

	"github.com/embaudit/embaudit/engine/internal/simd/simdtest"
)

// heavy draws values with tails well beyond the reach of the history's nodes.
func heavy(rng *rand.Rand, n int) []float64 {
	x := make([]float64, n)
	for i := range x {
		x[i] = rng.NormFloat64() * math.Exp(rng.NormFloat64())
	}
	return x
}

func mean(n int, f func(i int) float64) (m float64) {
	for i := range n {
		m += f(i) / float64(n)
	}
	return m
}

// The statistics as defined, in float64, against the running forms that the tests use.
func TestStatisticsMatchTheirDefinitions(t *testing.T) {
	const steps = 150
	rng := rand.New(rand.NewPCG(1, 1))
	y, z, null, o := heavy(rng, 2*steps), heavy(rng, 2*steps), heavy(rng, steps), heavy(rng, steps)
	s := newScale(0.5, 1.5)
	simdtest.EachPath(t, func(t *testing.T) {
		for name, c := range map[Kernel]struct {
			k              func(a, b float64) float64
			global         dependence
			alone, product relevance
			local          discrepancy
		}{
			RBF: {
				func(a, b float64) float64 { return math.Exp(-(a - b) * (a - b) / (2 * 1.5 * 1.5)) },
				rbfDependence(s, s), rbfRelevance(s, s, nil, 0), rbfRelevance(s, s, []scale{s}, 0), rbfDiscrepancy(s),
			},
			Linear: {
				func(a, b float64) float64 { return a * b },
				linearDependence(), linearRelevance(Sample{}), linearRelevance(Sample{Others: [][]float64{nil}}), linearDiscrepancy(),
			},
		} {
			k, constant := c.k, map[Kernel]float64{Linear: 1}[name]
			for n := range steps {
				check := func(test string, got, want float64) {
					if !(math.Abs(got-want) <= 1e-6*(1+math.Abs(want))) {
						t.Fatalf("%s, %s, step %d: %v, want %v", name, test, n, got, want)
					}
				}
				a, b := 2*n, 2*n+1
				joint := func(u, v float64) float64 {
					return mean(a, func(i int) float64 { return k(u, y[i]) * k(v, z[i]) }) -
						mean(a, func(i int) float64 { return k(u, y[i]) })*mean(a, func(i int) float64 { return k(v, z[i]) })
				}
				check("global", c.global(y[a], y[b], z[a], z[b]),
					joint(y[a], z[a])+joint(y[b], z[b])-joint(y[a], z[b])-joint(y[b], z[a]))

				contrast := func(i int) float64 { return k(z[n], z[i]) - k(z[n], null[i]) - k(null[n], z[i]) + k(null[n], null[i]) }
				check("local", c.local(z[n], null[n]), mean(n, contrast))
				check("conditional on nothing", c.alone(y[n], z[n], null[n], nil),
					mean(n, func(i int) float64 { return k(y[n], y[i]) * contrast(i) }))
				check("conditional", c.product(y[n], z[n], null[n], o[n:n+1]),
					mean(n, func(i int) float64 { return k(y[n], y[i]) * (constant + k(o[n], o[i])) * contrast(i) }))
			}
		}
	})
}

// The payoff divides by the spread of the statistics, so any rounding that is not
// symmetric could be blown up into a winning streak.
func TestSwappingAnObservationNegatesItsStatisticExactly(t *testing.T) {
	simdtest.EachPath(t, func(t *testing.T) {
		x := heavy(rand.New(rand.NewPCG(2, 1)), 400)
		last := func(u, v float64) [3]float64 {
			s := pilotScale(x)
			global, conditional, local := rbfDependence(s, s), rbfRelevance(s, s, nil, 0), rbfDiscrepancy(s)
			for i := 0; i < len(x); i += 4 {
				global(x[i], x[i+1], x[i+2], x[i+3])
				conditional(x[i], x[i+1], x[i+2], nil)
				local(x[i], x[i+1])
			}
			return [3]float64{global(1, 2, u, v), conditional(1, u, v, nil), local(u, v)}
		}
		forth, back := last(0.3, -0.9), last(-0.9, 0.3)
		for i, g := range forth {
			if g == 0 || back[i] != -g {
				t.Errorf("statistic %d is %v, and %v when swapped", i, g, back[i])
			}
		}
		if tied := last(0.3, 0.3); tied != [3]float64{} {
			t.Errorf("ties give %v, want 0", tied)
		}
	})
}
