package concepts

import (
	"cmp"
	"context"
	"slices"

	"github.com/embaudit/embaudit/engine/importance"
	"github.com/embaudit/embaudit/pipeline/internal/outputs/audit"
	"github.com/embaudit/embaudit/pipeline/internal/steps/conceptvectors"
	"github.com/embaudit/embaudit/pipeline/internal/steps/ingest"
	"github.com/embaudit/embaudit/pipeline/internal/steps/mistakes"
	"github.com/embaudit/embaudit/pipeline/internal/steps/names"
	"github.com/embaudit/embaudit/pipeline/internal/steps/neighbours"
	"github.com/embaudit/embaudit/pipeline/internal/tasks/task"
	"github.com/embaudit/embaudit/pipeline/result"
)

// Input is what earlier steps found.
type Input struct {
	Rows       *ingest.Outcome
	NearCopies neighbours.NearCopies
	Sides      mistakes.Sides
	Summary    *result.Summary // or nil
	Kinds      *names.Kinds
}

// run holds the state of one execution of the step.
type run struct {
	*task.Runner
	Plan // a copy, since the step may choose the concepts
	Input
	terms []string // the concepts that are words
	out   Outcome
}

// An Outcome is what the step found.
type Outcome struct {
	Concepts   *conceptvectors.Bank // that were tested
	Tests      *result.Tests
	Scores     []result.Score
	Importance []result.Importance
	Breakdowns []result.Breakdown
	Placebos   []result.Placebo
	Evidence   audit.Evidence
	Warnings   []result.Warning
}

// Run names the kinds of row, and plays the betting tests and their placebos. A nil plan does neither.
func (p *Plan) Run(ctx context.Context, runner *task.Runner, in Input) (Outcome, error) {
	if p == nil {
		return Outcome{}, nil
	}
	r := &run{Runner: runner, Plan: *p, Input: in}
	p, r.SubsetSizes = &r.Plan, slices.Clone(p.SubsetSizes)
	r.Begin("concepts")
	more, err := r.contrast(ctx)
	if err == nil && p.AutoConcepts {
		err = r.choose(more)
	}
	if err != nil {
		return r.out, err
	}
	r.out.Concepts = r.concepts
	explained, err := r.predict(ctx, p.rowsToExplain(in.Summary))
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
		r.out.Tests.DistinctRows, r.out.Tests.Groups, r.out.Tests.EffectiveRows = contents.Rows, contents.Groups, effectiveRows(r.out.Importance, contents.Groups)
	}
	r.Begin("placebos")
	if r.out.Placebos, err = r.countPlacebos(ctx, t, families); err != nil {
		return r.out, err
	}
	r.out.Warnings = p.warnings(r.out, contents, len(explained))
	return r.out, nil
}

// effectiveRows returns the median over the verdicts of the most telling test, or the number of groups if there are none.
func effectiveRows(verdicts []result.Importance, groups int) int {
	for _, test := range []importance.Test{importance.Conditional, importance.Global, importance.Local} {
		var all []int
		for _, v := range verdicts {
			if v.Test == string(test) && v.EffectiveRows != nil {
				all = append(all, *v.EffectiveRows)
			}
		}
		if slices.Sort(all); all != nil {
			return all[len(all)/2]
		}
	}
	return groups
}

// rowsToExplain returns those that are named, and then those that the report shows first.
func (p *Plan) rowsToExplain(summary *result.Summary) []int64 {
	rows := slices.Clone(p.named)
	if summary == nil || !p.runs(importance.Local) {
		return rows
	}
	add := func(row int64) {
		if !slices.Contains(rows, row) {
			rows = append(rows, row)
		}
	}
	for _, prototype := range summary.Prototypes[:min(len(summary.Prototypes), explainedByDefault)] {
		add(prototype.Row)
	}
	criticisms := slices.SortedStableFunc(slices.Values(summary.Criticisms), func(a, b result.Criticism) int { return cmp.Compare(b.Distance, a.Distance) })
	for _, criticism := range criticisms[:min(len(criticisms), explainedByDefault)] {
		add(criticism.Row)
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
		for _, found := range out.Findings {
			if pending = append(pending, found); found.Members == nil && found.Lead == t.Concepts-1 {
				f := families[next]
				failure = cmp.Or(failure, r.judge(&r.out, f, pending, max(1, illustrated/alike[f.Test == importance.Local])))
				pending, next = pending[:0], next+1
			}
		}
	})
	return contents, cmp.Or(err, failure)
}
