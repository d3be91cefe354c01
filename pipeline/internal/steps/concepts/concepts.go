package concepts

import (
	"cmp"
	"context"

	"github.com/embaudit/embaudit/engine/importance"
	"github.com/embaudit/embaudit/pipeline/internal/outputs/audit"
	"github.com/embaudit/embaudit/pipeline/internal/steps/ingest"
	"github.com/embaudit/embaudit/pipeline/internal/tasks/task"
	"github.com/embaudit/embaudit/pipeline/result"
)

// run holds the state of one execution of the step.
type run struct {
	*task.Runner
	*Plan
	input *ingest.Outcome
	out   Outcome
}

// An Outcome is what the step found.
type Outcome struct {
	Tests      *result.Tests
	Scores     []result.Score
	Importance []result.Importance
	Placebos   []result.Placebo
	Evidence   audit.Evidence
	Warnings   []result.Warning
}

// Run plays the betting tests and their placebos. The summary may be nil, and a nil plan plays none.
func (p *Plan) Run(ctx context.Context, runner *task.Runner, in *ingest.Outcome, summary *result.Summary) (Outcome, error) {
	if p == nil {
		return Outcome{}, nil
	}
	r := &run{Runner: runner, Plan: p, input: in}
	r.Begin("concepts")
	explained, err := r.predict(ctx, p.rowsToExplain(summary))
	if err != nil {
		return r.out, err
	}
	t, err := r.buildTable(ctx, explained)
	if err != nil {
		return r.out, err
	}
	for _, e := range explained {
		r.out.Evidence.Explained = append(r.out.Evidence.Explained, e.Explained)
	}
	r.out.Tests = &result.Tests{Alpha: p.Alpha, MaxSteps: p.MaxSteps, Repeats: p.Repeats, SampleRows: t.Rows, Sampler: p.Sampler, FDR: p.FDR}

	families := p.families(explained)
	r.Begin("importance")
	contents, err := r.playFamilies(ctx, t, families)
	if err != nil {
		return r.out, err
	}
	if p.residual() {
		r.out.Tests.DistinctRows, r.out.Tests.Groups = contents.Rows, contents.Groups
	}
	r.Begin("placebos")
	if r.out.Placebos, err = r.countPlacebos(ctx, p.planPlacebos(t, families)); err != nil {
		return r.out, err
	}
	r.out.Warnings = p.warnings(r.out, contents, len(explained))
	return r.out, nil
}

func (p *Plan) rowsToExplain(summary *result.Summary) (rows []int64) {
	if len(p.named) > 0 || p.explainedCount() == 0 {
		return p.named
	}
	for _, prototype := range summary.Prototypes[:min(len(summary.Prototypes), explainedByDefault)] {
		rows = append(rows, prototype.Row)
	}
	for _, criticism := range summary.Criticisms[:min(len(summary.Criticisms), explainedByDefault)] {
		rows = append(rows, criticism.Row)
	}
	return rows
}

// playFamilies judges each family as soon as its findings are all read.
func (r *run) playFamilies(ctx context.Context, t narrowTable, families []family) (contents importance.Contents, err error) {
	alike := map[bool]int{} // the families with histograms, and those with curves
	for _, f := range families {
		alike[f.Test == importance.Local]++
	}
	var pending []finding
	var failure error
	next := 0
	outputs, err := gamesTask.Run(ctx, r.Runner, r.planGames(t, families))
	if err != nil {
		return contents, err
	}
	err = task.ReadAll(ctx, r.Scratch, outputs, gamesWindow, func(i int, out played) {
		if i == 0 {
			contents = out.Contents
		}
		for pending = append(pending, out.Findings...); len(pending) >= t.Concepts; pending = pending[t.Concepts:] {
			f := families[next]
			failure = cmp.Or(failure, r.judge(&r.out, f, pending[:t.Concepts], max(1, illustrated/alike[f.Test == importance.Local])))
			next++
		}
	})
	return contents, cmp.Or(err, failure)
}
