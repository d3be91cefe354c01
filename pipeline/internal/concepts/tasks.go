package concepts

import (
	"context"
	"fmt"
	"math"
	"slices"

	"github.com/embaudit/embaudit/pipeline/internal/task"

	"github.com/embaudit/embaudit/engine/importance"
	"github.com/embaudit/embaudit/pipeline/internal/cache"
)

var (
	gamesTask    = task.Define("games", playGames)
	placebosTask = task.Define("placebos", playPlacebos)
)

const (
	// bettingTaskSeconds is the work that a task aims for, so that the queue's cost is slight.
	bettingTaskSeconds = 0.15
	placeboTrials      = 200 // of each kind, for each test
	gamesWindow        = 8   // the outputs that the producer reads at once
)

// A studyRef is all that a worker needs to set up the tests.
type studyRef struct {
	Table    narrowTable
	Settings importance.Settings
}

func (s studyRef) open(ctx context.Context, env *task.Env) (*importance.Study, error) {
	key := env.Scratch.Location(task.Key("study", s))
	return cache.Value(env.Cache, key, 12*int64(s.Table.Rows*s.Table.Concepts), func() (*importance.Study, error) {
		concepts, err := s.Table.readConcepts(ctx, env)
		if err != nil {
			return nil, err
		}
		return importance.New(concepts, s.Settings)
	})
}

func (s studyRef) questions(ctx context.Context, env *task.Env, families []family) ([]importance.Question, error) {
	classes := make([]int, len(families))
	for i, f := range families {
		classes[i] = f.Class
	}
	slices.Sort(classes)
	scores, err := s.Table.readScores(ctx, env, slices.Compact(classes))
	if err != nil {
		return nil, err
	}
	questions := make([]importance.Question, len(families))
	for i, f := range families {
		questions[i] = importance.Question{Test: f.Test, Score: scores[f.Class], Name: f.Name, Row: f.Row, SubsetSize: f.SubsetSize}
	}
	return questions, nil
}

// gameSeconds roughly predicts the time of a game that never rejects. The plan
// depends on it and the findings do not.
func (p *Plan) gameSeconds(test importance.Test, t narrowTable) float64 {
	n, m, steps := float64(t.Rows), float64(t.Concepts), float64(p.MaxSteps)
	if test != importance.Local {
		steps = min(steps, n/2)
	}
	nanoseconds := 50e3 + 500*steps
	switch kde := p.settings.Sampler == importance.KDE; {
	case test == importance.Conditional && kde:
		nanoseconds += steps * n * (2 + m/8)
	case test == importance.Conditional:
		nanoseconds += n*(20+4*m) + 4*m*m*m
	case test == importance.Local && kde:
		nanoseconds += steps * n * m / 8
	case test == importance.Local:
		nanoseconds += 15 * n
	}
	return nanoseconds / 1e9
}

// span is the number of concepts in a task that plays so many games on each.
func (p *Plan) span(test importance.Test, t narrowTable, games int) int {
	span := int(math.Ceil(bettingTaskSeconds / (float64(games) * p.gameSeconds(test, t))))
	if test == importance.Conditional && p.settings.Sampler == importance.Adjusted {
		return max(span, 20, t.Concepts/4) // each task repeats the work that its concepts share
	}
	return span
}

// A familyPart is the games of one family on concepts Lo to Hi-1.
type familyPart struct {
	Family family
	Lo, Hi int
}

type gameBatch struct {
	Study studyRef
	Parts []familyPart
}

func (g gameBatch) String() string {
	first := g.Parts[0]
	return fmt.Sprintf("from the %s test of %q on concept %d", first.Family.Test, first.Family.Name, first.Lo)
}

// planGames splits large families by concept, and batches small ones.
func (p *Plan) planGames(t narrowTable, families []family) (batches []gameBatch) {
	filled := math.Inf(1)
	for _, f := range families {
		perConcept := float64(p.Repeats) * p.gameSeconds(f.Test, t)
		span := p.span(f.Test, t, p.Repeats)
		for lo := 0; lo < t.Concepts; lo += span {
			if filled >= bettingTaskSeconds || len(batches[len(batches)-1].Parts) == t.scoresAtOnce() {
				batches, filled = append(batches, gameBatch{Study: studyRef{t, p.settings}}), 0
			}
			last, hi := &batches[len(batches)-1], min(lo+span, t.Concepts)
			last.Parts = append(last.Parts, familyPart{f, lo, hi})
			filled += float64(hi-lo) * perConcept
		}
	}
	return batches
}

func playGames(ctx context.Context, env *task.Env, in gameBatch) (out []finding, err error) {
	study, err := in.Study.open(ctx, env)
	if err != nil {
		return nil, err
	}
	families := make([]family, len(in.Parts))
	for i, part := range in.Parts {
		families[i] = part.Family
	}
	questions, err := in.Study.questions(ctx, env, families)
	if err != nil {
		return nil, err
	}
	for i, part := range in.Parts {
		findings, err := study.Play(ctx, questions[i], part.Lo, part.Hi)
		if err != nil {
			return nil, err
		}
		for _, f := range findings {
			out = append(out, condense(f, in.Study.Settings))
		}
	}
	return out, nil
}

type placeboBatch struct {
	Study  studyRef
	Kind   importance.Placebo
	First  int
	Trials []family // all of one test
}

func (p placeboBatch) String() string {
	return fmt.Sprintf("of the %s test, %s, from %d", p.Trials[0].Test, p.Kind, p.First)
}

// planPlacebos spreads each test's trials evenly over its families.
func (p *Plan) planPlacebos(t narrowTable, families []family) (batches []placeboBatch) {
	for _, test := range []importance.Test{importance.Global, importance.Conditional, importance.Local} {
		for _, kind := range []importance.Placebo{importance.Shuffled, importance.Bystander} {
			eligible := slices.DeleteFunc(slices.Clone(families), func(f family) bool {
				return f.Test != test || !kind.Applies(f.Test, f.SubsetSize)
			})
			if len(eligible) == 0 {
				continue
			}
			trials := make([]family, placeboTrials)
			for i := range trials {
				trials[i] = eligible[i*len(eligible)/placeboTrials]
			}
			span := min(p.span(test, t, 1), t.scoresAtOnce())
			for first := 0; first < len(trials); first += span {
				batches = append(batches, placeboBatch{studyRef{t, p.settings}, kind, first, trials[first:min(first+span, len(trials))]})
			}
		}
	}
	return batches
}

func playPlacebos(ctx context.Context, env *task.Env, in placeboBatch) (importance.Tally, error) {
	study, err := in.Study.open(ctx, env)
	if err != nil {
		return importance.Tally{}, err
	}
	questions, err := in.Study.questions(ctx, env, in.Trials)
	if err != nil {
		return importance.Tally{}, err
	}
	return study.Placebos(ctx, in.Kind, in.First, questions)
}
