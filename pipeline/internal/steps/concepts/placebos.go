package concepts

import (
	"context"
	"fmt"
	"slices"

	"github.com/embaudit/embaudit/engine/importance"
	"github.com/embaudit/embaudit/pipeline/internal/tasks/task"
	"github.com/embaudit/embaudit/pipeline/result"
)

var placebosTask = task.Define("placebos", playPlacebos)

// Each test gets mostPlacebos of each kind. Where those would take far longer than the
// test itself, as when a few concepts have very many rows, it gets down to fewestPlacebos.
const (
	mostPlacebos, fewestPlacebos = 200, 40
	placeboSeconds               = 0.5   // for each kind, unless that is less than
	placeboShare                 = 0.125 // of the test's own time
)

func (r *run) countPlacebos(ctx context.Context, batches []placeboBatch) (placebos []result.Placebo, err error) {
	err = placebosTask.Collect(ctx, r.Runner, batches, func(i int, tally importance.Tally) {
		if batch := batches[i]; batch.First == 0 {
			placebos = append(placebos, result.Placebo{Test: string(batch.Trials[0].Test), Kind: string(batch.Kind)})
		}
		last := &placebos[len(placebos)-1]
		last.Tests += tally.Tests
		last.Rejections += tally.Rejections
	})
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

// planPlacebos spreads each test's trials evenly over its families.
func (p *Plan) planPlacebos(t narrowTable, families []family) (batches []placeboBatch) {
	for _, test := range []importance.Test{importance.Global, importance.Conditional, importance.Local} {
		for _, kind := range []importance.Placebo{importance.Shuffled, importance.Bystander, importance.Proxy} {
			eligible := slices.DeleteFunc(slices.Clone(families), func(f family) bool {
				return f.Test != test || !kind.Applies(f.Test, f.SubsetSize)
			})
			if len(eligible) == 0 {
				continue
			}
			cost, count := p.cost(test, t), mostPlacebos
			if p.residual() {
				seconds := max(placeboSeconds, placeboShare*cost.Concept*float64(len(eligible)*t.Concepts))
				count = int(min(max(seconds/cost.Placebo, fewestPlacebos), mostPlacebos))
			}
			trials := make([]family, count)
			for i := range trials {
				trials[i] = eligible[i*len(eligible)/count]
			}
			span := min(p.span(test, t, cost.Placebo), t.scoresAtOnce())
			for first := 0; first < len(trials); first += span {
				batches = append(batches, placeboBatch{p.study(t), kind, first, trials[first:min(first+span, len(trials))]})
			}
		}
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
