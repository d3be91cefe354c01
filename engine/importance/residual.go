package importance

import (
	"context"
	"math/rand/v2"
	"slices"

	"github.com/embaudit/embaudit/engine/betting"
	"github.com/embaudit/embaudit/engine/internal/residual"
)

// drawnRows is ample for the games on draws, unless they are told to make more bets.
const drawnRows = 20_000

// A residualTable has the concepts that vary, on all rows but the copies.
//
// The conditional test is one game on those rows. The global and local tests stake
// half their wealth on such a game, which sees small shifts of the mean, and half on
// the game on draws, which sees any change of the law.
type residualTable struct {
	*residual.Table
	concepts []*concept
	places   []int32   // of each of the caller's rows
	drawn    []int32   // independent rows, for the games on draws
	merged   []float64 // as in [Contents]
}

func (s *Study) prepareResidual(t Table) {
	first := originals(t.Concepts)
	var distinct []int32
	for i, row := range first {
		if int(row) == i {
			distinct = append(distinct, row)
		}
	}
	layout := residual.Deal(distinct, t.Groups, s.stream("cells"))
	r := &residualTable{places: make([]int32, s.rows), drawn: layout.Leaders[:min(len(layout.Leaders), s.settings.drawn())]}
	for place, row := range layout.Rows {
		r.places[row] = int32(place)
	}
	for i, row := range first {
		r.places[i] = r.places[row]
	}
	var variables []*residual.Variable
	for j, column := range t.Concepts {
		var c *concept
		if names, ok := t.Levels[j]; ok {
			c = newCategory(draw(column, layout.Rows), names, keptLevels(len(t.Levels)))
		} else {
			c = newAmount(draw(column, layout.Rows))
			c.given = column
		}
		r.merged = append(r.merged, float64(c.merged)/float64(len(distinct)))
		if c.varies() {
			s.place[j], s.columns = len(s.columns), append(s.columns, draw(c.Columns[0], r.drawn))
			r.concepts, variables = append(r.concepts, c), append(variables, c.Variable)
		}
	}
	r.Table, s.residual = residual.NewTable(layout, variables), r
}

func (s Settings) drawn() int { return max(drawnRows, 2*s.MaxSteps+2) }

// arrange returns a column of the caller's in the table's order.
func (t *residualTable) arrange(column []float64) []float64 { return draw(column, t.Rows) }

func draw[F float32 | float64](column []F, rows []int32) []float64 {
	values := make([]float64, len(rows))
	for i, row := range rows {
		values[i] = float64(column[row])
	}
	return values
}

// Contents describe what a study tests on.
type Contents struct {
	// Rows leaves out the copies, under [Residual]. They form so many independent Groups.
	Rows, Groups int
	// Merged has, for each concept, the share of rows in levels too rare to be tested apart.
	Merged []float64
}

// Contents returns those of the study.
func (s *Study) Contents() Contents {
	c := Contents{Rows: s.rows, Groups: s.rows, Merged: make([]float64, len(s.place))}
	if t := s.residual; t != nil {
		c.Rows, c.Groups = len(t.Rows), len(t.Leaders)
		copy(c.Merged, t.merged)
	}
	return c
}

// residualPlayer plays on the table's concepts, of which a placebo may have replaced one.
// It takes the score in the table's order, as it came and standardised.
func (s *Study) residualPlayer(ctx context.Context, rules betting.Rules, q Question, concepts []*concept, raw, y []float64) player {
	switch s.effective(q.Test) {
	case Conditional:
		score := newAmount(raw)
		return func(j, _, _ int, _ *rand.Rand) (game, error) {
			onRows := residual.Rules{Alpha: rules.Alpha, Goal: float64(rules.Family) / rules.Alpha, Thorough: slices.Contains(q.Thorough, slices.Index(s.place, j))}
			r, err := s.residual.Conditional(ctx, j, concepts[j].Variable, score.Variable, onRows)
			return gameOf(r, r.Wealth, concepts[j], rules.Alpha), err
		}
	case Local:
		return s.localPlayer(rules, q, concepts, y)
	default:
		return s.residual.globalPlayer(rules, concepts, raw)
	}
}

// halved returns the rules of two games that have half the wealth each, and so must go twice as far.
func halved(rules betting.Rules) (onRows residual.Rules, onDraws betting.Rules) {
	rules.Family *= 2
	return residual.Rules{Alpha: rules.Alpha, Goal: 2 * float64(rules.Family) / rules.Alpha}, rules
}

// average returns the mean wealth of two games, one played after the other.
func average(first, second []float64) (wealth []float64) {
	for _, w := range first {
		wealth = append(wealth, (w+1)/2)
	}
	for i := 0; i < len(second) && len(first) > 0; i++ {
		wealth = append(wealth, (first[len(first)-1]+second[i])/2)
	}
	return wealth
}

func gameOf(r residual.Result, wealth []float64, z *concept, alpha float64) game {
	stop := 1 + slices.IndexFunc(wealth, func(w float64) bool { return w >= 1/alpha })
	return game{
		Outcome:    betting.Outcome{Wealth: wealth, Rejected: stop > 0, Stop: stop},
		determined: len(wealth) == 0,
		effect:     r.Effect, low: r.Low, high: r.High, other: r.Other, level: z.level(r.Level),
	}
}

// globalPlayer plays each concept's game on rows once, and its repeats share that.
func (t *residualTable) globalPlayer(rules betting.Rules, concepts []*concept, raw []float64) player {
	onRows, onDraws := halved(rules)
	y, score := newAmount(raw), standardise(raw).values
	drawnY, played := draw(y.Columns[0], t.drawn), map[int]residual.Result{}
	return func(j, _, repeat int, rng *rand.Rand) (game, error) {
		z := concepts[j]
		r, ok := played[j]
		if !ok {
			r = t.Global(z.Variable, y.Variable, func(level int) []float64 {
				if z.given == nil {
					return widen(z.Columns[level])
				}
				return standardise(t.arrange(z.given)).values
			}, score, onRows)
			played[j] = r
		}
		// The repeats take a category's levels in turn.
		drawn, err := betting.Global(onDraws, drawnY, draw(z.Columns[repeat%len(z.Columns)], t.drawn), rng)
		return gameOf(r, average(r.Wealth, drawn.Wealth), z, rules.Alpha), err
	}
}

// [Residual] leaves small shifts to its game on rows, and guards the game on draws
// further. Where the given concepts all but determine the score, the two laws are
// spikes, and the bettor would win on the sampler's slightest error.
const (
	localBlur   = 0.25 // noise on both laws, in standard deviations of the score
	localMargin = 0.15
)

func (s *Study) localPlayer(rules betting.Rules, q Question, concepts []*concept, y []float64) player {
	t, row := s.residual, int(s.residual.places[q.Row])
	columns, values := slices.Clone(s.columns), make([]float64, len(concepts))
	for j, c := range concepts {
		if values[j] = float64(c.columnAt(row)[row]); c != t.concepts[j] || len(c.Columns) > 1 {
			columns[j] = draw(c.columnAt(row), t.drawn)
		}
	}
	amongRows, amongDraws, drawnY := t.At(row, residual.Standardised(y), s.settings.Neff), tableOf(columns).At(values), draw(y, t.drawn)
	return func(j, driver, _ int, rng *rand.Rand) (game, error) {
		onRows, onDraws := halved(rules)
		given := s.given(q.SubsetSize, j, driver, rng)
		fixed := make([][]float32, len(given))
		for i, c := range given {
			fixed[i] = concepts[c].columnAt(row)
		}
		r := amongRows.Local(concepts[j].columnAt(row), fixed, onRows)

		laws := amongDraws.Regressed(drawnY, j, given, s.settings.Neff, rng)
		onDraws.Margin = max(laws.Margin, localMargin)
		drawn, err := playLaws(onDraws, laws, func() float64 { return localBlur * rng.NormFloat64() })
		g := gameOf(r, average(r.Wealth, drawn.Wealth), concepts[j], rules.Alpha)
		g.with, g.without = drawn.with, drawn.without
		return g, err
	}
}
