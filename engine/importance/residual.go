package importance

import (
	"context"
	"math/rand/v2"
	"slices"
	"sync"

	"github.com/embaudit/embaudit/engine/betting"
	"github.com/embaudit/embaudit/engine/internal/residual"
)

// drawnRows is ample for the games on draws, unless they are told to make more bets.
const drawnRows = 20_000

// A residualTable has the concepts that vary, on all rows but the copies.
//
// The conditional and local tests are one game on those rows. The global test stakes
// half its wealth on such a game, which sees small shifts of the mean, and half on
// the game on draws, which sees any change of the law.
type residualTable struct {
	*residual.Table
	concepts []*concept
	places   []int32      // of each of the caller's rows
	drawn    []int32      // independent rows, for the games on draws
	merged   []float64    // as in [Contents]
	sets     func() []set // found on first use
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
	layout.Strata = t.Strata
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
	r.sets = sync.OnceValue(func() []set { return findSets(r.concepts) })
	r.Table, s.residual = residual.NewTable(layout, variables), r
	r.ManyScores = s.settings.ManyScores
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
// It takes the score in the table's order. The conditional test's sets follow the concepts.
func (s *Study) residualPlayer(ctx context.Context, rules betting.Rules, q Question, concepts []*concept, score []float64) player {
	t, y := s.residual, newAmount(score)
	onRows := residual.Rules{Alpha: rules.Alpha, Goal: float64(rules.Family) / rules.Alpha, Independent: q.placebo}
	switch s.effective(q.Test) {
	case Conditional:
		return func(j, _, _ int, _ *rand.Rand) (game, error) {
			tested, z := []int{j}, new(concept)
			if j < len(concepts) {
				z = concepts[j]
			} else {
				tested, z.Variable = t.sets()[j-len(concepts)].members, t.sets()[j-len(concepts)].Variable
			}
			onRows.Thorough = slices.ContainsFunc(q.Thorough, func(k int) bool { return slices.Contains(tested, s.place[k]) })
			r, err := t.Conditional(ctx, tested, z.Variable, y.Variable, onRows)
			return gameOf(r, r.Wealth, z, rules.Alpha), err
		}
	case Local:
		return s.localPlayer(onRows, q, concepts, y, score)
	default:
		return t.globalPlayer(rules, onRows, concepts, y, score)
	}
}

// inflation is that of concept j with the score, in the global and local tests.
func (t *residualTable) inflation(rules residual.Rules, j int, z []float32, y *concept, local bool) float64 {
	if rules.Independent {
		return 1
	}
	return t.Inflation(j, z, y.Columns[0], local)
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
		column: r.Level, inflation: r.Inflation,
	}
}

// globalPlayer plays each concept's game on rows once, and its repeats share that. The two
// games have half the wealth each, and so must go twice as far.
func (t *residualTable) globalPlayer(rules betting.Rules, onRows residual.Rules, concepts []*concept, y *concept, raw []float64) player {
	rules.Family, onRows.Goal = 2*rules.Family, 2*onRows.Goal
	score, drawnY, played := standardise(raw).values, draw(y.Columns[0], t.drawn), map[int]residual.Result{}
	drawnZ := make([]float64, len(t.drawn))
	return func(j, _, repeat int, rng *rand.Rand) (game, error) {
		z := concepts[j]
		r, ok := played[j]
		if !ok {
			var inflation float64
			for _, column := range z.Columns[:min(len(z.Columns), fewestLevels)] {
				inflation = max(inflation, t.inflation(onRows, j, column, y, false))
			}
			r = t.Global(z.Variable, y.Variable, func(level int) []float64 {
				if z.given == nil {
					return widen(z.Columns[level])
				}
				return standardise(t.arrange(z.given)).values
			}, score, inflation, onRows)
			played[j] = r
		}
		// The game on draws takes so few rows that they seldom share a source.
		onDraws := rules
		if r.Inflation > 1 {
			onDraws.MaxSteps = int(max(min(float64(len(t.Leaders))/(4*(r.Inflation-1)), float64(rules.MaxSteps)), 1))
		}
		level := z.Columns[repeat%len(z.Columns)] // the repeats take a category's levels in turn
		for i, row := range t.drawn {
			drawnZ[i] = float64(level[row])
		}
		drawn, err := betting.Global(onDraws, drawnY, drawnZ, rng)
		return gameOf(r, average(r.Wealth, drawn.Wealth), z, rules.Alpha), err
	}
}

// localPlayer holds fixed the other concepts that best predict the score. Any others would
// leave a concept to stand in for those.
func (s *Study) localPlayer(rules residual.Rules, q Question, concepts []*concept, y *concept, raw []float64) player {
	t, row := s.residual, int(s.residual.places[q.Row])
	columns := make([][]float32, len(concepts))
	for j, c := range concepts {
		columns[j] = c.columnAt(row)
	}
	point, best := t.At(row, y.Columns[0], s.settings.Neff), residual.Predictors(columns, y.Columns[0], q.SubsetSize+1)
	unranked := sync.OnceValue(func() func(float64) float64 { return unranking(y.Columns[0], raw) })
	return func(j, _, _ int, _ *rand.Rand) (game, error) {
		var given [][]float32
		for _, k := range best {
			if k != j && len(given) < q.SubsetSize {
				given = append(given, columns[k])
			}
		}
		r, scores := point.Local(columns[j], given, t.inflation(rules, j, columns[j], y, true), rules)
		g := gameOf(r, r.Wealth, concepts[j], rules.Alpha)
		for i := 0; i < len(scores) && !q.placebo; i++ {
			g.with, g.without = append(g.with, unranked()(scores[i])), append(g.without, unranked()(scores[i]-r.Effect))
		}
		return g, nil
	}
}

// unranking returns the inverse of the map from values to their normal scores.
func unranking(scores []float32, values []float64) func(float64) float64 {
	scores, values = slices.Sorted(slices.Values(scores)), slices.Sorted(slices.Values(values))
	return func(score float64) float64 {
		at, _ := slices.BinarySearch(scores[:len(scores)-1], float32(score))
		if at > 0 && score < float64(scores[at-1]+scores[at])/2 {
			at--
		}
		return values[at]
	}
}
