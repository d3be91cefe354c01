package importance

import (
	"context"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mathext"

	"github.com/embaudit/embaudit/engine/betting"
	"github.com/embaudit/embaudit/engine/sampler"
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
	if kind != Shuffled && kind != Bystander && kind != Proxy || first < 0 {
		return Tally{}, fmt.Errorf("importance: no placebo %q number %d, want %q, %q or %q from 0", kind, first, Shuffled, Bystander, Proxy)
	}
	var tally Tally
	series := placebos{Study: s, kind: kind, round: -1}
	for i, q := range questions {
		if err := ctx.Err(); err != nil {
			return Tally{}, err
		}
		score, err := s.admit(q)
		if err != nil {
			return Tally{}, err
		}
		if !series.applies(q, score) {
			continue
		}
		g, err := series.play(ctx, first+i, q, score.values)
		if err != nil {
			return Tally{}, err
		}
		tally.add(g)
	}
	return tally, nil
}

// placebos is a series of games. Those of one round share a split, as the
// concepts of a real repeat do.
type placebos struct {
	*Study
	kind        Placebo
	round       int
	turns       []int // the round's order of the concepts
	sharedSplit *sampler.Split
}

func (p *placebos) applies(q Question, score variable) bool {
	if p.kind == Shuffled {
		return len(p.columns) > 0 && !score.constant()
	}
	if p.kind == Proxy && len(p.columns) < 3 {
		return false
	}
	return len(p.columns) > 1 && p.kind.Applies(q.Test, q.SubsetSize)
}

func (p *placebos) play(ctx context.Context, number int, q Question, y []float64) (game, error) {
	m := len(p.columns)
	if round := number / m; round != p.round {
		p.round, p.turns, p.sharedSplit = round, p.stream("turns", p.kind, round).Perm(m), nil
	}
	j, rng := p.turns[number%m], p.stream(p.kind, q.Test, number)
	rules := p.rules
	rules.Family = 1 // nothing after the rejection counts
	if p.residual != nil {
		return p.playOnRows(ctx, rules, j, q, y, rng)
	}
	z, driver := p.columns[j], -1
	switch p.kind {
	case Shuffled:
		z = slices.Clone(z)
		rng.Shuffle(len(z), func(a, b int) { z[a], z[b] = z[b], z[a] })
	case Bystander:
		driver = p.mostCorrelated(j)
		y = madeUp(p.columns[driver], rng)
	case Proxy:
		a, b := p.factors(j, rng)
		z, y = proxy(p.columns[a], p.columns[b], rng)
	}

	switch p.effective(q.Test) {
	case Conditional:
		if p.sharedSplit == nil {
			p.sharedSplit = p.split(p.stream("placebo split", p.kind, p.round))
		}
		p.sharedSplit.SetScore(y)
		return p.conditional(rules, p.sharedSplit, j, z, rng)
	case Local:
		table, columns := p.table, p.columns
		given := p.given(q.SubsetSize, j, driver, rng)
		if p.kind == Shuffled {
			columns = slices.Clone(columns)
			columns[j] = z
			var err error
			if table, err = sampler.NewTable(columns); err != nil {
				return game{}, err
			}
		}
		return p.local(rules, point(table, columns, q.Row), j, given, y, rng)
	default:
		return global(rules, z, y, rng)
	}
}

// playOnRows is the same under [Residual].
func (p *placebos) playOnRows(ctx context.Context, rules betting.Rules, j int, q Question, y []float64, rng *rand.Rand) (game, error) {
	t := p.residual
	z, driver := t.concepts[j], -1
	var raw []float64
	switch p.kind {
	case Shuffled:
		z, raw, y = z.shuffled(rng), t.Arrange(q.Score), t.Arrange(y)
	case Bystander:
		driver = p.mostCorrelated(j)
		raw = madeUp(widen(t.concepts[driver].Columns[0]), rng)
		y = standardise(raw).values
	case Proxy:
		a, b := p.factors(j, rng)
		var amounts []float64
		amounts, raw = proxy(widen(t.concepts[a].Columns[0]), widen(t.concepts[b].Columns[0]), rng)
		z = newAmount(amounts)
	}
	switch p.effective(q.Test) {
	case Conditional:
		return t.conditional(ctx, rules, j, z, newAmount(raw), false)
	case Local:
		concepts := slices.Clone(t.concepts)
		concepts[j] = z
		at, err := p.newLocalTest(concepts, q.Row, y)
		if err != nil {
			return game{}, err
		}
		return at.play(rules, j, p.given(q.SubsetSize, j, driver, rng), rng)
	default:
		return t.newGlobalTest(rules, raw).play(z, 0, rng)
	}
}

// given draws the concepts that a local placebo holds fixed, which include its driver if it has one.
func (p *placebos) given(size, j, driver int, rng *rand.Rand) []int {
	if driver < 0 {
		return p.subset(size, rng, j)
	}
	return append(p.subset(size-1, rng, j, driver), driver)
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
