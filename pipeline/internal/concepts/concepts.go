package concepts

import (
	"cmp"
	"context"
	"slices"

	"github.com/embaudit/embaudit/pipeline/internal/ingest"
	"github.com/embaudit/embaudit/pipeline/internal/task"

	"github.com/embaudit/embaudit/engine/betting"
	"github.com/embaudit/embaudit/engine/importance"
	"github.com/embaudit/embaudit/pipeline/internal/audit"
	"github.com/embaudit/embaudit/pipeline/result"
)

// reliableRows is the least from which the local test's sampler can be trusted.
const reliableRows = 5000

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
	t, err := r.buildTable(ctx, explained)
	if err != nil {
		return err
	}
	for _, e := range explained {
		a.Explained = append(a.Explained, e.Explained)
	}
	a.Result.Tests = &result.Tests{Alpha: p.Alpha, MaxSteps: p.MaxSteps, Repeats: p.Repeats, SampleRows: t.Rows, Sampler: p.Sampler, FDR: p.FDR}
	families := p.families(explained)

	r.Begin("importance")
	if err := r.playFamilies(ctx, t, families, a); err != nil {
		return err
	}
	r.Begin("placebos")
	if a.Result.Placebos, err = r.countPlacebos(ctx, p.planPlacebos(t, families)); err != nil {
		return err
	}
	a.Result.Warnings = append(a.Result.Warnings, p.warnings(a.Result, len(explained))...)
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
func (r *run) playFamilies(ctx context.Context, t narrowTable, families []family, a *audit.Audit) error {
	alike := map[bool]int{} // the families with histograms, and those with curves
	for _, f := range families {
		alike[f.Test == importance.Local]++
	}
	var pending []finding
	var failure error
	next := 0
	outputs, err := gamesTask.Run(ctx, r.Runner, r.planGames(t, families))
	if err != nil {
		return err
	}
	err = task.ReadAll(ctx, r.Scratch, outputs, gamesWindow, func(_ int, findings []finding) {
		for pending = append(pending, findings...); len(pending) >= t.Concepts; pending = pending[t.Concepts:] {
			f := families[next]
			failure = cmp.Or(failure, r.judge(a, f, pending[:t.Concepts], max(1, illustrated/alike[f.Test == importance.Local])))
			next++
		}
	})
	return cmp.Or(err, failure)
}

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

func (p *Plan) warnings(res *result.Result, explained int) (warnings []result.Warning) {
	warn := func(code, format string, args ...any) {
		warnings = append(warnings, result.Warningf(code, format, args...))
	}
	for _, placebo := range res.Placebos {
		if !(importance.Tally{Tests: placebo.Tests, Rejections: placebo.Rejections}).Excessive(p.Alpha) {
			continue
		}
		advice := "More rows may help."
		if p.settings.Sampler == importance.KDE {
			advice = "Use importance.sampler: adjusted."
		}
		warn("placebo", "The %s test rejected %d of %d %s placebos, where α allows about %.3g. Do not trust its verdicts of important. %s",
			placebo.Test, placebo.Rejections, placebo.Tests, placebo.Kind, p.Alpha*float64(placebo.Tests), advice)
	}
	rows := res.Tests.SampleRows
	if steps := max(rows/2-1, 0); steps < p.MaxSteps && len(p.audited) > 0 {
		warn("few_rows", "With %d rows, a global or conditional test makes at most %d bets, not %d, so it may miss weak effects.", rows, steps, p.MaxSteps)
	}
	if explained > 0 && rows < reliableRows {
		warn("small_table", "The local test draws on %d rows. Below %d its sampler is rough, so read its verdicts beside its placebos.", rows, reliableRows)
	}
	if explained == 0 && p.runs(importance.Local) {
		warn("nothing_explained", "The local test did not run: without a summary it needs ids in importance.explain.")
	}
	untestable := slices.DeleteFunc(slices.Clone(res.Importance), func(v result.Importance) bool { return v.Status != string(betting.Untestable) })
	if len(untestable) > 0 {
		v := untestable[0]
		warn("untestable", "%d of %d verdicts are untestable, beginning with %q for %q in the %s test. "+
			"A concept or a score is constant, the rows are too few, or other concepts determine a concept.",
			len(untestable), len(res.Importance), v.Concept, v.Class, v.Test)
	}
	return warnings
}
