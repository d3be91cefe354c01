package concepts

import (
	"context"
	"fmt"
	"math"

	"github.com/embaudit/embaudit/engine/importance"
	"github.com/embaudit/embaudit/pipeline/internal/tasks/cache"
	"github.com/embaudit/embaudit/pipeline/internal/tasks/task"
)

var gamesTask = task.Define("games", playGames)

const (
	// bettingTaskSeconds is the work that a task aims for, so that the queue's cost is slight.
	bettingTaskSeconds = 0.15
	gamesWindow        = 8 // the outputs that the producer reads at once
)

// A studyRef is all that a worker needs to set up the tests.
type studyRef struct {
	Table    narrowTable
	Settings importance.Settings
	Bytes    int64 // that the study holds
}

func (p *Plan) study(t narrowTable) studyRef {
	s := studyRef{Table: t, Settings: p.settings}
	for _, test := range p.Tests {
		s.Bytes = max(s.Bytes, p.cost(importance.Test(test), t).Shared)
	}
	return s
}

// open returns the study, and each family's question with its score.
func (s studyRef) open(ctx context.Context, env *task.Env, families []family) (*importance.Study, []importance.Question, error) {
	study, err := cache.Value(env.Cache, env.Scratch.Location(task.Key("study", s)), s.Bytes, func() (*importance.Study, error) {
		concepts, err := s.Table.readConcepts(ctx, env)
		if err != nil {
			return nil, err
		}
		return importance.NewFrom(concepts, s.Settings)
	})
	if err != nil {
		return nil, nil, err
	}
	classes, questions := make([]int, len(families)), make([]importance.Question, len(families))
	for i, f := range families {
		classes[i], questions[i] = f.Class, f.Question
	}
	scores, err := s.Table.readScores(ctx, env, distinct(classes))
	for i, f := range families {
		questions[i].Score = scores[f.Class]
	}
	return study, questions, err
}

func (p *Plan) cost(test importance.Test, t narrowTable) importance.Cost {
	return p.settings.Cost(test, importance.Shape{Rows: t.Rows, Concepts: t.Concepts, Categories: len(t.Categories)})
}

// span is the number of concepts in a task, when each takes so many seconds. The
// findings do not depend on it.
func (p *Plan) span(test importance.Test, t narrowTable, seconds float64) int {
	span := int(math.Ceil(bettingTaskSeconds / seconds))
	if test != importance.Global && p.residual() {
		return max(span, t.Concepts/min(8, 1+32/(len(p.audited)+1))) // each task repeats the work that its concepts share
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
	study, filled := p.study(t), math.Inf(1)
	for _, f := range families {
		perConcept := p.cost(f.Test, t).Concept
		span := p.span(f.Test, t, perConcept)
		for lo := 0; lo < t.Concepts; lo += span {
			if filled >= bettingTaskSeconds || len(batches[len(batches)-1].Parts) == t.scoresAtOnce() {
				batches, filled = append(batches, gameBatch{Study: study}), 0
			}
			last, hi := &batches[len(batches)-1], min(lo+span, t.Concepts)
			last.Parts = append(last.Parts, familyPart{f, lo, hi})
			filled += float64(hi-lo) * perConcept
		}
	}
	return batches
}

type played struct {
	Findings []finding           // in the order of the concepts, so a family ends with the last, which leads no set
	Contents importance.Contents // in the first batch of a family only
}

func playGames(ctx context.Context, env *task.Env, in gameBatch) (out played, err error) {
	families := make([]family, len(in.Parts))
	for i, part := range in.Parts {
		families[i] = part.Family
	}
	study, questions, err := in.Study.open(ctx, env, families)
	if err != nil {
		return out, err
	}
	for i, part := range in.Parts {
		findings, err := study.Play(ctx, questions[i], part.Lo, part.Hi)
		if err != nil {
			return out, err
		}
		for _, f := range importance.Family(findings) {
			out.Findings = append(out.Findings, condense(*f, in.Study.Settings))
		}
		if part.Lo == 0 {
			out.Contents = study.Contents()
		}
	}
	return out, nil
}
