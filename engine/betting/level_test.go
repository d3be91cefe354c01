package betting

import (
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/embaudit/embaudit/internal/testenv"
)

const alpha = 0.05

func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

// A design is the synthetic experiment of Teneggi and Sulam, with exact samplers:
//
//	Z₁ ~ N(1,1), Z₂ ~ N(-1,1), Z₃ ~ N(Z₁,1), Y = sigmoid(β₁Z₁ + β₂Z₂Z₃ + β₃Z₃) + N(0, 0.01²)
//
// Concepts are numbered from 0, and those after the third are noise.
type design struct {
	beta [3]float64
	z3   float64 // at the explained point, where z₂ = 1
	*rand.Rand
}

func (d design) score(z1, z2, z3 float64) float64 {
	return 1/(1+math.Exp(-d.beta[0]*z1-d.beta[1]*z2*z3-d.beta[2]*z3)) + 0.01*d.NormFloat64()
}

func (d design) z1Given(z3 float64) float64 { return (1+z3)/2 + d.NormFloat64()/math.Sqrt2 }

func (d design) rows(n, concepts int) (y []float64, z [][]float64) {
	y, z = make([]float64, n), make([][]float64, concepts)
	for j := range z {
		z[j] = make([]float64, n)
		for i := range n {
			z[j][i] = d.NormFloat64()
		}
	}
	for i := range n {
		z[0][i]++
		z[1][i]--
		z[2][i] += z[0][i]
		y[i] = d.score(z[0][i], z[1][i], z[2][i])
	}
	return y, z
}

// An experiment plays one test on some concepts of a fresh sample of the design.
type experiment func(d design, rules Rules, concepts int, tested ...int) []Outcome

func globalExperiment(d design, rules Rules, concepts int, tested ...int) (outcomes []Outcome) {
	y, z := d.rows(802, concepts)
	for _, j := range tested {
		outcomes = append(outcomes, must(Global(rules, y, z[j], d.Rand)))
	}
	return outcomes
}

func conditionalExperiment(d design, rules Rules, concepts int, tested ...int) (outcomes []Outcome) {
	y, z := d.rows(401, concepts)
	pilotY, pilotZ := d.rows(32, concepts)
	for _, j := range tested {
		sample := func(y []float64, z [][]float64) Sample {
			return Sample{Y: y, Z: z[j], Others: slices.Delete(slices.Clone(z), j, j+1)}
		}
		outcomes = append(outcomes, must(Conditional(rules, sample(y, z), sample(pilotY, pilotZ), func(i int) float64 {
			switch j {
			case 0:
				return d.z1Given(z[2][i])
			case 1:
				return d.NormFloat64() - 1
			case 2:
				return d.NormFloat64() + z[0][i]
			}
			return d.NormFloat64()
		})))
	}
	return outcomes
}

// localExperiment holds Z₃ fixed. Testing Z₁ holds it at 2; testing any later concept changes nothing.
func localExperiment(d design, rules Rules, _ int, tested ...int) (outcomes []Outcome) {
	without := func() float64 { return d.score(d.z1Given(d.z3), d.NormFloat64()-1, d.z3) }
	for _, j := range tested {
		with := without
		switch j {
		case 0:
			with = func() float64 { return d.score(2, d.NormFloat64()-1, d.z3) }
		case 1:
			with = func() float64 { return d.score(d.z1Given(d.z3), 1, d.z3) }
		}
		outcomes = append(outcomes, must(Local(rules, with, without)))
	}
	return outcomes
}

var experiments = []struct {
	name    string
	play    experiment
	concept int // which is null at a strength of 0
	at      func(strength float64) design
	drivers []int // the concepts that matter even then
}{
	{"global", globalExperiment, 1, func(s float64) design { return design{beta: [3]float64{0.3, s, 0.3}} }, []int{0, 2}},
	{"conditional", conditionalExperiment, 0, func(s float64) design { return design{beta: [3]float64{s, 0.3, 0.3}} }, []int{1, 2}},
	{"local", localExperiment, 1, func(s float64) design { return design{beta: [3]float64{0.3, 0.3, 0.3}, z3: s} }, []int{0}},
}

func TestLevelAndPowerWithExactSamplers(t *testing.T) {
	const nulls = 1000
	limit := alpha + 2*math.Sqrt(alpha*(1-alpha)/nulls)
	for _, rules := range []Rules{{Bettor: Mixture, Kernel: RBF}, {Bettor: ONS, Kernel: RBF}, {Bettor: Mixture, Kernel: Linear}, {Bettor: ONS, Kernel: Linear}} {
		for _, e := range experiments {
			t.Run(fmt.Sprint(e.name, "/", rules.Bettor, "/", rules.Kernel), func(t *testing.T) {
				if rules.Bettor == ONS && rules.Kernel == RBF {
					testenv.Slow(t)
				}
				pool := func(strength float64, games int) Evidence {
					d := e.at(strength)
					d.Rand = rand.New(rand.NewPCG(1, 2))
					var outcomes []Outcome
					for range games {
						outcomes = append(outcomes, e.play(d, rules, 3, e.concept)...)
					}
					return Pool(outcomes)
				}
				null, weak, strong := pool(0, nulls), pool(0.3, 100), pool(1, 100)
				t.Logf("rejections %.3f, %.2f, %.2f; mean stop %.0f, %.0f, %.0f",
					null.RejectionRate, weak.RejectionRate, strong.RejectionRate, null.MeanStop, weak.MeanStop, strong.MeanStop)
				if null.RejectionRate > limit {
					t.Errorf("rejected %v of the nulls, want at most %.3f", null.RejectionRate, limit)
				}
				if weak.RejectionRate < 0.3 || strong.RejectionRate < max(weak.RejectionRate, 0.95) {
					t.Error("a stronger effect should be found more often")
				}
				// A linear kernel sees only the correlation, which levels off in this design.
				if rules.Kernel == RBF && strong.MeanStop >= weak.MeanStop {
					t.Error("a stronger effect should be found sooner")
				}
			})
		}
	}
}

func TestFalseDiscoveryRateWithExactSamplers(t *testing.T) {
	testenv.Slow(t)
	const families, concepts = 100, 20
	all := make([]int, concepts)
	for j := range all {
		all[j] = j
	}
	for _, e := range experiments {
		d := e.at(0)
		d.Rand = rand.New(rand.NewPCG(3, 4))
		var fdr, power float64
		for range families {
			var family []Evidence
			for _, o := range e.play(d, Rules{Family: concepts}, concepts, all...) {
				family = append(family, Pool([]Outcome{o}))
			}
			var right, wrong float64
			for j, v := range must(Decide(family, alpha, EBH)) {
				if v.Status == Important && slices.Contains(e.drivers, j) {
					right++
				} else if v.Status == Important {
					wrong++
				}
			}
			fdr += wrong / max(right+wrong, 1) / families
			power += right / float64(len(e.drivers)) / families
		}
		t.Logf("%s: false discovery rate %.3f, power %.2f", e.name, fdr, power)
		if fdr > alpha || power < 0.25 {
			t.Errorf("%s: want a false discovery rate within %v, from a test that makes discoveries", e.name, alpha)
		}
	}
}
