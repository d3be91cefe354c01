package importance

import (
	"context"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mathext"
)

// A Placebo is a way to make a concept irrelevant, so that any rejection is false.
type Placebo string

// The placebos.
const (
	// Shuffled tests a shuffled copy of the concept against the real score.
	Shuffled Placebo = "shuffled"
	// Bystander tests the real concept against a made-up score: the tanh of the concept
	// most correlated with it, plus noise. That driver is among those held fixed, so it
	// does not apply to a global test or an empty subset. Only this kind catches a
	// sampler that conditions too loosely.
	Bystander Placebo = "bystander"
	// Proxy makes up a score from the product of two other concepts, and tests another
	// noisy reading of that product in the concept's place. It applies to the conditional
	// test, and catches a sampler that cannot learn an interaction.
	Proxy Placebo = "proxy"
)

// fewestColumns is how many concepts must vary for each placebo.
var fewestColumns = map[Placebo]int{Shuffled: 1, Bystander: 2, Proxy: 3}

// Applies reports whether the placebo can be played in a test, with a subset of that size if it is local.
func (p Placebo) Applies(test Test, subsetSize int) bool {
	return p == Shuffled || test == Conditional || p == Bystander && test == Local && subsetSize > 0
}

// bystanderNoise is the standard deviation of the noise in a made-up score.
const bystanderNoise = 0.3

// A Tally counts placebo games.
type Tally struct{ Tests, Rejections int }

func (t *Tally) add(g game) {
	if len(g.Wealth) > 0 {
		t.Tests++
	}
	if g.Rejected {
		t.Rejections++
	}
}

// Excessive reports whether a valid test at level alpha would reject this often
// with a probability below 0.001.
func (t Tally) Excessive(alpha float64) bool {
	return t.Rejections > 0 && mathext.RegIncBeta(float64(t.Rejections), float64(t.Tests-t.Rejections+1), alpha) < 0.001
}

// Placebos plays one placebo game for each question, going through the concepts
// in shuffled rounds. The games are numbered from first, so that a long series can
// be divided among workers. Questions that the placebo does not apply to, or with
// nothing to bet on, are left out of the tally.
func (s *Study) Placebos(ctx context.Context, kind Placebo, first int, questions []Question) (Tally, error) {
	if fewestColumns[kind] == 0 || first < 0 {
		return Tally{}, fmt.Errorf("importance: no placebo %q number %d, want %q, %q or %q from 0", kind, first, Shuffled, Bystander, Proxy)
	}
	var tally Tally
	rules, m := s.rules, len(s.columns)
	rules.Family = 1 // nothing after the rejection counts
	// The games of one round share a split, as the concepts of a real repeat do.
	splitOf := s.splits("placebo split", kind)
	for i, q := range questions {
		if err := ctx.Err(); err != nil {
			return Tally{}, err
		}
		score, err := s.admit(q)
		if err != nil {
			return Tally{}, err
		}
		if m < fewestColumns[kind] || !kind.Applies(q.Test, q.SubsetSize) || kind == Shuffled && score.constant() {
			continue
		}
		number := first + i
		j, driver := s.stream("turns", kind, number/m).Perm(m)[number%m], noDriver
		if kind == Bystander {
			driver = s.mostCorrelated(j)
		}
		var g game
		if rng := s.stream(kind, q.Test, number); s.residual != nil {
			concepts, y := s.residualPlacebo(kind, j, driver, q.Score, rng)
			q.Thorough, q.placebo = nil, true // it needs no interval
			g, err = s.residualPlayer(ctx, rules, q, concepts, y)(j, driver, 0, rng)
		} else {
			columns, y := s.kdePlacebo(kind, j, driver, score.values, rng)
			g, err = s.kdePlayer(rules, q, columns, variable{values: y}, splitOf)(j, driver, number/m, rng)
		}
		if err != nil {
			return Tally{}, err
		}
		tally.add(g)
	}
	return tally, nil
}

// kdePlacebo returns columns and a score to which column j is irrelevant.
func (s *Study) kdePlacebo(kind Placebo, j, driver int, y []float64, rng *rand.Rand) ([][]float64, []float64) {
	columns := slices.Clone(s.columns)
	switch kind {
	case Shuffled:
		columns[j] = reorder(columns[j], rng.Perm(s.rows))
	case Bystander:
		y = madeUp(columns[driver], rng)
	case Proxy:
		a, b := s.factors(j, rng)
		columns[j], y = proxy(columns[a], columns[b], rng)
	}
	return columns, y
}

// residualPlacebo is the same under [Residual]. It returns the score in the table's order.
func (s *Study) residualPlacebo(kind Placebo, j, driver int, raw []float64, rng *rand.Rand) ([]*concept, []float64) {
	t, concepts := s.residual, slices.Clone(s.residual.concepts)
	switch kind {
	case Shuffled:
		concepts[j] = concepts[j].shuffled(rng)
		raw = t.arrange(raw)
	case Bystander:
		raw = madeUp(widen(concepts[driver].Columns[0]), rng)
	case Proxy:
		a, b := s.factors(j, rng)
		var amounts []float64
		amounts, raw = proxy(widen(concepts[a].Columns[0]), widen(concepts[b].Columns[0]), rng)
		concepts[j] = newAmount(amounts)
	}
	return concepts, raw
}

// factors draws a column other than j, and pairs it with the one least correlated
// with it, since the product of two that are alike is a mere square.
func (s *Study) factors(j int, rng *rand.Rand) (a, b int) {
	a, weakest := s.subset(1, rng, j)[0], math.Inf(1)
	for k, column := range s.columns {
		if r := math.Abs(floats.Dot(column, s.columns[a])); k != j && k != a && r < weakest {
			b, weakest = k, r
		}
	}
	return a, b
}

// proxy returns a concept and a score that have only the product of a and b in common.
func proxy(a, b []float64, rng *rand.Rand) (z, y []float64) {
	product := make([]float64, len(a))
	for i := range product {
		product[i] = math.Tanh(3 * a[i] * b[i]) // bounded, so that most rows and not a few carry it
	}
	product = standardise(product).values
	return madeUp(product, rng), madeUp(product, rng)
}

// mostCorrelated returns the column with the strongest correlation, of either sign, with column j.
func (s *Study) mostCorrelated(j int) int {
	best, strongest := 0, -1.0
	for k, column := range s.columns {
		if r := math.Abs(floats.Dot(column, s.columns[j])); k != j && r > strongest {
			best, strongest = k, r
		}
	}
	return best
}

func madeUp(driver []float64, rng *rand.Rand) []float64 {
	y := make([]float64, len(driver))
	for i, z := range driver {
		y[i] = math.Tanh(z) + bystanderNoise*rng.NormFloat64()
	}
	return y
}
