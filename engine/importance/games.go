package importance

import (
	"context"
	"math/rand/v2"

	"gonum.org/v1/gonum/floats"

	"github.com/embaudit/embaudit/engine/betting"
	"github.com/embaudit/embaudit/engine/sampler"
)

// A game is one repeat of one test of one concept.
type game struct {
	betting.Outcome
	effect        float64
	determined    bool      // by the other concepts, so no bet was made
	with, without []float64 // the first draws of a local test

	low, high, other float64 // as in a [Finding]
	level            string
}

// A player plays the game on one of the study's columns.
type player func(j int, rng *rand.Rand) (game, error)

// prepare returns a function that builds one repeat of a test. The concepts of a
// repeat share that work, which leaves each game valid and suits the FDR rule.
func (s *Study) prepare(ctx context.Context, q Question, score variable) func(repeat int) player {
	if s.residual != nil {
		return s.prepareOnRows(ctx, q, score)
	}
	y := score.values
	switch s.effective(q.Test) {
	case Conditional:
		return func(repeat int) player {
			split := s.split(s.stream("split", q.Name, repeat))
			split.SetScore(y)
			return func(j int, rng *rand.Rand) (game, error) { return s.conditional(s.rules, split, j, nil, rng) }
		}
	case Local:
		at := point(s.table, s.columns, q.Row)
		return func(int) player {
			return func(j int, rng *rand.Rand) (game, error) {
				return s.local(s.rules, at, j, s.subset(q.SubsetSize, rng, j), y, rng)
			}
		}
	default:
		return func(int) player {
			return func(j int, rng *rand.Rand) (game, error) { return global(s.rules, s.columns[j], y, rng) }
		}
	}
}

// effective returns the test that is played when one is asked for.
func (s *Study) effective(test Test) Test {
	if test == Conditional && len(s.columns) == 1 {
		return Global
	}
	return test
}

func global(rules betting.Rules, z, y []float64, rng *rand.Rand) (game, error) {
	outcome, err := betting.Global(rules, y, z, rng)
	return game{Outcome: outcome, effect: min(max(floats.Dot(y, z)/float64(len(y)), -1), 1)}, err
}

func (s *Study) split(rng *rand.Rand) *sampler.Split {
	return s.table.Split(s.steps(Conditional)+1, rng)
}

func (s *Study) conditional(rules betting.Rules, split *sampler.Split, j int, standIn []float64, rng *rand.Rand) (game, error) {
	trial := split.KDE(j, standIn, s.settings.Neff, rng)
	outcome, err := betting.Conditional(rules, trial.Rows, trial.Pilot, trial.Draw)
	return game{Outcome: outcome, effect: trial.Effect}, err
}

// shownDraws of each law are kept from each game.
const shownDraws = 64

// [Residual] leaves small shifts to its game on rows, and guards the game on draws
// further. Where the given concepts all but determine the score, the two laws are
// spikes, and the bettor would win on the sampler's slightest error.
const (
	localBlur   = 0.25 // noise on both laws, in standard deviations of the score
	localMargin = 0.15
)

func (s *Study) local(rules betting.Rules, at *sampler.Point, j int, given []int, y []float64, rng *rand.Rand) (game, error) {
	sample := at.Retrieved
	if s.residual != nil {
		sample = at.Regressed
	}
	laws := sample(y, j, given, s.settings.Neff, rng)
	with, without := newRecorder(laws.With), newRecorder(laws.Without)
	drawWith, drawWithout := with.draw, without.draw
	if s.residual != nil {
		rules.Margin = max(laws.Margin, localMargin)
		drawWith = func() float64 { return with.draw() + localBlur*rng.NormFloat64() }
		drawWithout = func() float64 { return without.draw() + localBlur*rng.NormFloat64() }
	}
	outcome, err := betting.Local(rules, drawWith, drawWithout)
	for with.draws < shownDraws {
		with.draw()
		without.draw()
	}
	return game{
		Outcome: outcome, effect: (with.sum - without.sum) / float64(with.draws),
		with: with.first, without: without.first,
	}, err
}

// A recorder keeps the sum of the draws from a law, and the first few.
type recorder struct {
	law   func() float64
	draws int
	sum   float64
	first []float64
}

func newRecorder(law func() float64) *recorder {
	return &recorder{law: law, first: make([]float64, 0, shownDraws)}
}

func (r *recorder) draw() float64 {
	y := r.law()
	if r.draws < shownDraws {
		r.first = append(r.first, y)
	}
	r.draws++
	r.sum += y
	return y
}
