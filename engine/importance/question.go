package importance

import (
	"cmp"
	"context"
	"fmt"
	"math"
	"slices"

	"github.com/embaudit/embaudit/engine/betting"
	"github.com/embaudit/embaudit/engine/internal/residual"
)

// A Test is a meaning of "important".
type Test string

// The tests.
const (
	// Global asks whether the score depends on a concept at all.
	Global Test = "global"
	// Conditional asks whether it still does when all other concepts are known.
	// With a single concept, that is the global question.
	Conditional Test = "conditional"
	// Local asks whether one row's amount of the concept moves its score, when a few other concepts
	// stay as they are. Under [Residual] those best predict the score. Under [KDE] each repeat draws its own.
	Local Test = "local"
)

// A Question asks one test of every concept.
type Question struct {
	Test Test
	// Score is the classifier's output for each row, in any units.
	Score []float64
	// Name tells this score from others, whose games it then shares no randomness with.
	Name string
	// Row is the row that a local test explains, and SubsetSize the number of other
	// concepts that it holds fixed: all that vary, if those are fewer.
	Row, SubsetSize int
	// Thorough lists the concepts that [Residual] examines closely. They get a [Breakdown], and the
	// narrowest interval: for the others, the conditional test stops learning if it finds nothing at first.
	Thorough []int

	placebo bool
}

// A Finding is the answer for one concept.
//
// It is untestable if the concept or the score is constant, if the rows are too
// few for one bet, or, in a conditional test, if the other concepts determine it or are too many for the rows.
type Finding struct {
	betting.Evidence
	betting.Verdict
	// Effect is signed. It is the correlation of concept and score (global), that of
	// their residuals (conditional), or how far the row's amount moves its
	// score, in standard deviations (local). Under [Residual] the last two use normal scores.
	Effect float64
	// Low and High are the ends of the effect's interval, of confidence 1 - Alpha.
	// Only [Residual] sets them.
	Low, High float64
	// Other is the least size of any further dependence that [Residual] shows, on the
	// effect's scale: a U shape, or an interaction with another concept.
	Other float64
	// Level is the level of a categorical concept that the effect describes: the one
	// with the largest, or in a local test the row's own. The interval's end that is
	// farther from 0 bounds the effect of every level.
	Level string
	// Percentile is, for a local test of an amount, the percentage of rows that have
	// less of the concept than the explained one. Ties count half.
	Percentile float64
	// Wealth holds the wealth after each bet, for the first three games.
	Wealth [][]float64
	// With and Without are, for a local test, up to 1,024 draws of the score with and
	// without the concept held fixed, in the score's own units.
	With, Without []float64
	// Rows is how many independent rows the table is worth for this finding. Only [Residual] sets it.
	Rows float64
	// Breakdown is set for a thorough concept, in a global or conditional test.
	Breakdown *Breakdown
	// Set is, in the conditional test of [Residual], the finding for this concept together with later
	// ones that are close to it, which are its Members.
	Set     *Finding
	Members []int
	// Lead is the concept whose effect is given: this one, or in a set the member with the largest.
	Lead int
}

// Family returns the findings that are judged together: that of each concept, followed by its set's.
func Family(findings []Finding) (family []*Finding) {
	for j := range findings {
		if family = append(family, &findings[j]); findings[j].Set != nil {
			family = append(family, findings[j].Set)
		}
	}
	return family
}

// Judge gives each of a family its verdict.
func Judge(family []*Finding, alpha float64, rule betting.FDR) error {
	evidence := make([]betting.Evidence, len(family))
	for j, f := range family {
		evidence[j] = f.Evidence
	}
	verdicts, err := betting.Decide(evidence, alpha, rule)
	for j, v := range verdicts {
		family[j].Verdict = v
	}
	return err
}

const (
	keptGames = 3
	keptDraws = 1024
)

// Ask answers a question with a finding for each concept.
func (s *Study) Ask(ctx context.Context, q Question) ([]Finding, error) {
	findings, err := s.Play(ctx, q, 0, len(s.place))
	if err != nil {
		return nil, err
	}
	return findings, Judge(Family(findings), s.rules.Alpha, s.settings.FDR)
}

// Play is the part of [Study.Ask] that can be divided among workers. It plays the
// games on concepts lo to hi-1, and leaves the verdicts to [Judge] on the
// whole family. How the family is divided does not change the findings.
func (s *Study) Play(ctx context.Context, q Question, lo, hi int) ([]Finding, error) {
	if lo < 0 || lo > hi || hi > len(s.place) {
		return nil, fmt.Errorf("importance: no concepts %d to %d among %d", lo, hi-1, len(s.place))
	}
	score, err := s.admit(q)
	if err != nil {
		return nil, err
	}
	games, findings := make([][]game, hi-lo), make([]Finding, hi-lo)
	var play player
	if !score.constant() && len(s.columns) > 0 {
		play = s.player(ctx, q, score)
	}
	for repeat := 0; repeat < s.repeats(q.Test) && play != nil; repeat++ {
		for j := lo; j < hi; j++ {
			if s.place[j] < 0 {
				continue
			}
			if err := ctx.Err(); err != nil {
				return nil, err
			}
			g, err := play(s.place[j], noDriver, repeat, s.stream(q.Test, q.Name, q.Row, q.SubsetSize, repeat, j))
			if err != nil {
				return nil, err
			}
			if repeat >= keptGames && !g.Rejected {
				g.Wealth = []float64{g.EValue()} // no more of it is needed, and it may be long
			}
			games[j-lo] = append(games[j-lo], g)
		}
	}
	for j := lo; j < hi; j++ {
		f, c := &findings[j-lo], s.place[j]
		*f = s.sumUp(games[j-lo], q.Test)
		if f.Lead = j; c >= 0 && q.Test == Local {
			f.Level, f.Percentile = s.amount(c, q.Row)
		}
		if c < 0 || play == nil || s.residual == nil || q.Test == Local {
			continue
		}
		if f.Set, err = s.playSet(play, q.Test, c); err != nil {
			return nil, err
		}
		if slices.Contains(q.Thorough, j) && !f.Untestable {
			if f.Breakdown, err = s.breakDown(ctx, s.effective(q.Test), c, s.residual.arrange(q.Score)); err != nil {
				return nil, err
			}
		}
	}
	return findings, nil
}

// sets returns those that a test takes beside the single concepts.
func (s *Study) sets(test Test) []set {
	if s.residual == nil || s.effective(test) != Conditional {
		return nil
	}
	return s.residual.sets()
}

// playSet returns the finding for the set that column c is the first of, or nil.
func (s *Study) playSet(play player, test Test, c int) (*Finding, error) {
	at := slices.IndexFunc(s.sets(test), func(each set) bool { return each.members[0] == c })
	if at < 0 {
		return nil, nil //nolint:nilnil // most concepts lead no set
	}
	g, err := play(len(s.columns)+at, noDriver, 0, nil)
	f := s.sumUp([]game{g}, test)
	for _, member := range s.sets(test)[at].members {
		f.Members = append(f.Members, slices.Index(s.place, member))
	}
	f.Lead = f.Members[g.column]
	return &f, err
}

// admit checks a question and standardises its score.
func (s *Study) admit(q Question) (variable, error) {
	switch {
	case q.Test != Global && q.Test != Conditional && q.Test != Local:
		return variable{}, fmt.Errorf("importance: unknown test %q, want %q, %q or %q", q.Test, Global, Conditional, Local)
	case q.Row < 0 || q.Row >= s.rows:
		return variable{}, fmt.Errorf("importance: no row %d among %d", q.Row, s.rows)
	case q.SubsetSize < 0:
		return variable{}, fmt.Errorf("importance: a subset size of %d", q.SubsetSize)
	}
	if err := s.check(q.Score); err != nil {
		return variable{}, fmt.Errorf("importance: the score %w", err)
	}
	return standardise(q.Score), nil
}

func (s *Study) repeats(test Test) int {
	if s.residual != nil && s.effective(test) != Global {
		return 1
	}
	return s.settings.Repeats
}

// amount tells how much of column c a row has: its level, or else its percentile.
func (s *Study) amount(c, row int) (level string, percentile float64) {
	if s.residual == nil {
		return "", percentileOf(s.columns[c], row)
	}
	concept, row := s.residual.concepts[c], int(s.residual.places[row])
	if concept.names != nil {
		return concept.names[concept.levels[row]], 0
	}
	return "", percentileOf(concept.Columns[0], row)
}

func percentileOf[F float32 | float64](column []F, row int) float64 {
	halves := len(column)
	for _, x := range column {
		halves += cmp.Compare(column[row], x)
	}
	return 50 * float64(halves) / float64(len(column))
}

// steps returns the most bets in a game of a test. That is less than the settings
// allow if the rows run out first. [Residual] makes up to 32 bets on all rows, and in a
// global test then the others.
func (s *Study) steps(test Test) int {
	rows, onRows := s.rows, 0
	if s.residual != nil {
		rows, onRows = len(s.residual.drawn), min(residual.Looks, len(s.residual.Leaders)/2)
	}
	switch {
	case s.residual != nil && s.effective(test) != Global:
		return onRows
	case test == Local:
		return s.rules.MaxSteps
	}
	return onRows + min(s.rules.MaxSteps, max(rows/2-1, 0))
}

func (s *Study) sumUp(games []game, test Test) (f Finding) {
	steps := s.steps(test)
	var outcomes []betting.Outcome
	testable := false
	for _, g := range games {
		testable = testable || !g.determined
		if !g.Rejected {
			g.Stop = steps // also where there was nothing to bet on
		}
		outcomes = append(outcomes, g.Outcome)
		n := float64(len(games))
		f.Effect, f.Low, f.High = f.Effect+g.effect/n, f.Low+g.low/n, f.High+g.high/n
		f.Other, f.Level = g.other, g.level
		if len(f.Wealth) < keptGames {
			f.Wealth = append(f.Wealth, g.Wealth)
		}
		kept := min(len(g.with), keptDraws-len(f.With))
		if f.With, f.Without = append(f.With, g.with[:kept]...), append(f.Without, g.without[:kept]...); g.inflation > 0 {
			f.Rows = float64(len(s.residual.Leaders)) / g.inflation
		}
	}
	if !testable || steps == 0 {
		f, outcomes = Finding{}, nil
	}
	f.Evidence = betting.Pool(outcomes)
	if f.Low < f.High {
		f.Size, f.Bound = math.Abs(f.Effect), max(-f.Low, f.High)
	}
	if f.Untestable {
		f.MeanStop = float64(steps)
	}
	return f
}
