package importance

import (
	"context"
	"math/rand/v2"
	"slices"

	"github.com/embaudit/embaudit/engine/betting"
	"github.com/embaudit/embaudit/engine/internal/residual"
	"github.com/embaudit/embaudit/engine/sampler"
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
			c = newCategory(layout.Arrange(column), names, keptLevels(len(t.Levels)))
		} else {
			c = newAmount(layout.Arrange(column))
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

// prepareOnRows is [Study.prepare] under [Residual].
func (s *Study) prepareOnRows(ctx context.Context, q Question, score variable) func(repeat int) player {
	t := s.residual
	switch s.effective(q.Test) {
	case Conditional:
		y := newAmount(t.Arrange(q.Score))
		return func(int) player {
			return func(j int, _ *rand.Rand) (game, error) {
				return t.conditional(ctx, s.rules, j, t.concepts[j], y, slices.Contains(q.Thorough, slices.Index(s.place, j)))
			}
		}
	case Local:
		at, err := s.newLocalTest(t.concepts, q.Row, t.Arrange(score.values))
		return func(int) player {
			return func(j int, rng *rand.Rand) (game, error) {
				if err != nil {
					return game{}, err
				}
				return at.play(s.rules, j, s.subset(q.SubsetSize, rng, j), rng)
			}
		}
	default:
		test := t.newGlobalTest(s.rules, t.Arrange(q.Score))
		return func(repeat int) player {
			return func(j int, rng *rand.Rand) (game, error) { return test.play(t.concepts[j], repeat, rng) }
		}
	}
}

func (t *residualTable) conditional(ctx context.Context, rules betting.Rules, j int, z, y *concept, thorough bool) (game, error) {
	onRows := residual.Rules{Alpha: rules.Alpha, Goal: float64(rules.Family) / rules.Alpha, Thorough: thorough}
	r, err := t.Conditional(ctx, j, z.Variable, y.Variable, onRows)
	return gameOf(r, r.Wealth, z, rules.Alpha), err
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

// A globalTest plays on one score. Its repeats share each concept's game on rows.
type globalTest struct {
	table  *residualTable
	rules  betting.Rules
	y      *concept
	score  []float64 // standardised
	drawn  []float64 // of y
	played map[*concept]residual.Result
}

func (t *residualTable) newGlobalTest(rules betting.Rules, score []float64) *globalTest {
	y := newAmount(score)
	return &globalTest{t, rules, y, standardise(score).values, draw(y.Columns[0], t.drawn), map[*concept]residual.Result{}}
}

func (g *globalTest) play(z *concept, repeat int, rng *rand.Rand) (game, error) {
	onRows, onDraws := halved(g.rules)
	r, ok := g.played[z]
	if !ok {
		r = g.table.Global(z.Variable, g.y.Variable, func(level int) []float64 {
			if z.given == nil {
				return widen(z.Columns[level])
			}
			return standardise(g.table.Arrange(z.given)).values
		}, g.score, onRows)
		g.played[z] = r
	}
	// The repeats take a category's levels in turn.
	drawn, err := betting.Global(onDraws, g.drawn, draw(z.Columns[repeat%len(z.Columns)], g.table.drawn), rng)
	return gameOf(r, average(r.Wealth, drawn.Wealth), z, g.rules.Alpha), err
}

// A localTest plays on one score at one row.
type localTest struct {
	study    *Study
	concepts []*concept
	row      int
	onRows   *residual.Point
	onDraws  *sampler.Point
	drawn    []float64 // of the score
}

// newLocalTest takes the caller's number of a row, and a standardised score in the table's order.
func (s *Study) newLocalTest(concepts []*concept, row int, y []float64) (*localTest, error) {
	t := s.residual
	l := &localTest{study: s, concepts: concepts, row: int(t.places[row]), drawn: draw(y, t.drawn)}
	l.onRows = t.At(l.row, residual.Standardised(y), s.settings.Neff)
	columns, values := slices.Clone(s.columns), make([]float64, len(concepts))
	for j, c := range concepts {
		if values[j] = float64(c.columnAt(l.row)[l.row]); c != t.concepts[j] || len(c.Columns) > 1 {
			columns[j] = draw(c.columnAt(l.row), t.drawn)
		}
	}
	table, err := sampler.NewTable(columns)
	if err != nil {
		return nil, err
	}
	l.onDraws = table.At(values)
	return l, nil
}

func (l *localTest) play(rules betting.Rules, j int, given []int, rng *rand.Rand) (game, error) {
	onRows, onDraws := halved(rules)
	fixed := make([][]float32, len(given))
	for i, c := range given {
		fixed[i] = l.concepts[c].columnAt(l.row)
	}
	r := l.onRows.Local(l.concepts[j].columnAt(l.row), fixed, onRows)
	drawn, err := l.study.local(onDraws, l.onDraws, j, given, l.drawn, rng)
	g := gameOf(r, average(r.Wealth, drawn.Wealth), l.concepts[j], rules.Alpha)
	g.with, g.without = drawn.with, drawn.without
	return g, err
}
