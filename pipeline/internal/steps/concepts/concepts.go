package concepts

import (
	"cmp"
	"context"

	"github.com/embaudit/embaudit/pipeline/internal/steps/ingest"
	"github.com/embaudit/embaudit/pipeline/internal/tasks/task"

	"github.com/embaudit/embaudit/engine/importance"
	"github.com/embaudit/embaudit/pipeline/internal/outputs/audit"
	"github.com/embaudit/embaudit/pipeline/result"
)

// A run is a plan being carried out.
type run struct {
	*task.Runner
	*Plan
	input *ingest.Outcome
}

// Run plays the betting tests and their placebos, and adds the outcome to the audit.
func (p *Plan) Run(ctx context.Context, runner *task.Runner, in *ingest.Outcome, a *audit.Audit) error {
	r := &run{runner, p, in}
	r.Begin("concepts")
	explained, err := r.predict(ctx, p.rowsToExplain(a.Result.Summary))
	if err != nil {
		return err
	}
	t, err := r.buildTable(ctx, explained, a.Result)
	if err != nil {
		return err
	}
	for _, e := range explained {
		a.Explained = append(a.Explained, e.Explained)
	}
	a.Result.Tests = &result.Tests{Alpha: p.Alpha, MaxSteps: p.MaxSteps, Repeats: p.Repeats, SampleRows: t.Rows, Sampler: p.Sampler, FDR: p.FDR}
	families := p.families(explained)

	r.Begin("importance")
	contents, err := r.playFamilies(ctx, t, families, a)
	if err != nil {
		return err
	}
	if p.residual() {
		a.Result.Tests.DistinctRows, a.Result.Tests.Groups = contents.Rows, contents.Groups
	}
	r.Begin("placebos")
	if a.Result.Placebos, err = r.countPlacebos(ctx, p.planPlacebos(t, families)); err != nil {
		return err
	}
	a.Result.Warnings = append(a.Result.Warnings, p.warnings(a.Result, contents, len(explained))...)
	return nil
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
func (r *run) playFamilies(ctx context.Context, t narrowTable, families []family, a *audit.Audit) (contents importance.Contents, err error) {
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
			failure = cmp.Or(failure, r.judge(a, f, pending[:t.Concepts], max(1, illustrated/alike[f.Test == importance.Local])))
			next++
		}
	})
	return contents, cmp.Or(err, failure)
}
