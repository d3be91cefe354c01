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
	with, without []float64 // some draws of a local test, in the score's own units

	low, high, other float64 // as in a [Finding]
	level            string
	column           int // of the level
	inflation        float64
}

// A player plays one repeat of one test of one score, on column j. Unless driver is
// noDriver, a local test of [KDE] has that column among those that it holds fixed.
type player func(j, driver, repeat int, rng *rand.Rand) (game, error)

const noDriver = -1

// player returns that of a question. Its games share some work, which leaves each
// game valid and suits the FDR rule.
func (s *Study) player(ctx context.Context, q Question, score variable) player {
	if t := s.residual; t != nil {
		rules := s.rules
		rules.Family += len(s.sets(q.Test))
		return s.residualPlayer(ctx, rules, q, t.concepts, t.arrange(q.Score))
	}
	return s.kdePlayer(s.rules, q, s.columns, score, s.splits("split", q.Name))
}

// kdePlayer plays on the study's columns, of which a placebo may have replaced one.
func (s *Study) kdePlayer(rules betting.Rules, q Question, columns [][]float64, score variable, splitOf func(repeat int) *sampler.Split) player {
	y := score.values
	switch s.effective(q.Test) {
	case Conditional:
		return func(j, _, repeat int, rng *rand.Rand) (game, error) {
			split := splitOf(repeat)
			split.SetScore(y)
			trial := split.KDE(j, columns[j], s.settings.Neff, rng)
			outcome, err := betting.Conditional(rules, trial.Rows, trial.Pilot, trial.Draw)
			return game{Outcome: outcome, effect: trial.Effect}, err
		}
	case Local:
		values := make([]float64, len(columns))
		for j, column := range columns {
			values[j] = column[q.Row]
		}
		at := tableOf(columns).At(values)
		return func(j, driver, _ int, rng *rand.Rand) (game, error) {
			laws := at.Retrieved(y, j, s.given(q.SubsetSize, j, driver, rng), s.settings.Neff, rng)
			return playLaws(rules, laws, score)
		}
	default:
		return func(j, _, _ int, rng *rand.Rand) (game, error) {
			outcome, err := betting.Global(rules, y, columns[j], rng)
			return game{Outcome: outcome, effect: min(max(floats.Dot(y, columns[j])/float64(len(y)), -1), 1)}, err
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

func tableOf(columns [][]float64) *sampler.Table {
	table, _ := sampler.NewTable(columns) // standardised columns of one length are never refused
	return table
}

// splits returns a function that gives each repeat its split of the rows. It keeps only the latest.
func (s *Study) splits(purpose string, of any) func(repeat int) *sampler.Split {
	var split *sampler.Split
	latest := -1
	return func(repeat int) *sampler.Split {
		if repeat != latest {
			split, latest = tableOf(s.columns).Split(s.steps(Conditional)+1, s.stream(purpose, of, repeat)), repeat
		}
		return split
	}
}

// given draws the columns that a local test of column j holds fixed.
func (s *Study) given(size, j, driver int, rng *rand.Rand) []int {
	if driver == noDriver {
		return s.subset(size, rng, j)
	}
	return append(s.subset(size-1, rng, j, driver), driver)
}

// shownDraws of each law are kept from each game.
const shownDraws = 64

// playLaws plays a local game on draws of the standardised score.
func playLaws(rules betting.Rules, laws sampler.Laws, score variable) (game, error) {
	with, without := recorder{law: laws.With, score: score}, recorder{law: laws.Without, score: score}
	outcome, err := betting.Local(rules, with.draw, without.draw)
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
	score variable
	draws int
	sum   float64
	first []float64
}

func (r *recorder) draw() float64 {
	y := r.law()
	if r.draws < shownDraws {
		r.first = append(r.first, r.score.mean+r.score.sd*y)
	}
	r.draws++
	r.sum += y
	return y
}
