package concepts

import (
	"context"
	"fmt"
	"math"
	"slices"

	"github.com/embaudit/embaudit/engine/importance"
	"github.com/embaudit/embaudit/pipeline/internal/tasks/task"
	"github.com/embaudit/embaudit/pipeline/result"
)

var placebosTask = task.Define("placebos", playPlacebos)

// Each test gets mostPlacebos of each kind. Where those would take far longer than the test itself, as when a few
// concepts have very many rows, it gets down to fewestPlacebos. If one of those rejects, it gets enough to judge by.
const (
	mostPlacebos, enoughPlacebos, fewestPlacebos = 200, 40, 10
	placeboSeconds                               = 0.5   // for each kind, unless that is less than
	placeboShare                                 = 0.125 // of the test's own time
)

// A series is the placebos of one kind for one test, which go through its families evenly.
type series struct {
	kind     importance.Placebo
	families []family
	count    int // that are played in any case
}

func (r *run) countPlacebos(ctx context.Context, t narrowTable, families []family) ([]result.Placebo, error) {
	all := r.planSeries(t, families)
	placebos := make([]result.Placebo, len(all))
	play := func(batchesOf func(i int) []placeboBatch) error {
		var batches []placeboBatch
		var owners []*result.Placebo
		for i, s := range all {
			placebos[i].Test, placebos[i].Kind = string(s.families[0].Test), string(s.kind)
			for _, batch := range batchesOf(i) {
				batches, owners = append(batches, batch), append(owners, &placebos[i])
			}
		}
		return placebosTask.Collect(ctx, r.Runner, batches, func(k int, tally importance.Tally) {
			owners[k].Tests += tally.Tests
			owners[k].Rejections += tally.Rejections
		})
	}
	err := play(func(i int) []placeboBatch { return r.placeboBatches(t, all[i], 0, all[i].count) })
	if err == nil {
		err = play(func(i int) []placeboBatch {
			if placebos[i].Rejections == 0 {
				return nil
			}
			return r.placeboBatches(t, all[i], all[i].count, enoughPlacebos)
		})
	}
	return slices.DeleteFunc(placebos, func(p result.Placebo) bool { return p.Tests == 0 }), err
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

func (p *Plan) planSeries(t narrowTable, families []family) (all []series) {
	for _, test := range []importance.Test{importance.Global, importance.Conditional, importance.Local} {
		for _, kind := range []importance.Placebo{importance.Shuffled, importance.Bystander, importance.Proxy} {
			s := series{kind, slices.DeleteFunc(slices.Clone(families), func(f family) bool { return f.Test != test || !kind.Applies(f.Test, f.SubsetSize) }), mostPlacebos}
			if cost := p.cost(test, t); p.residual() {
				seconds := max(placeboSeconds, placeboShare*cost.Concept*float64(len(s.families)*t.Concepts))
				s.count = int(min(max(seconds/cost.Placebo, fewestPlacebos), mostPlacebos))
			}
			if len(s.families) > 0 {
				all = append(all, s)
			}
		}
	}
	return all
}

// placeboBatches returns the tasks for those of a series with the numbers from to to-1.
func (p *Plan) placeboBatches(t narrowTable, s series, from, to int) (batches []placeboBatch) {
	test := s.families[0].Test
	span := min(int(math.Ceil(bettingTaskSeconds/p.cost(test, t).Placebo)), t.scoresAtOnce())
	for first := from; first < to; first += span {
		batch := placeboBatch{Study: p.study(t), Kind: s.kind, First: first}
		for i := first; i < min(first+span, to); i++ {
			batch.Trials = append(batch.Trials, s.families[(i-from)*len(s.families)/(to-from)])
		}
		batches = append(batches, batch)
	}
	return batches
}

func playPlacebos(ctx context.Context, env *task.Env, in placeboBatch) (importance.Tally, error) {
	study, questions, err := in.Study.open(ctx, env, in.Trials)
	if err != nil {
		return importance.Tally{}, err
	}
	return study.Placebos(ctx, in.Kind, in.First, questions)
}
