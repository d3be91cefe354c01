package pipeline

import (
	"context"
	"slices"

	"github.com/embaudit/embaudit/pipeline/internal/outputs/audit"
	"github.com/embaudit/embaudit/pipeline/internal/outputs/gate"
	"github.com/embaudit/embaudit/pipeline/internal/steps/compare"
	"github.com/embaudit/embaudit/pipeline/internal/steps/concepts"
	"github.com/embaudit/embaudit/pipeline/internal/steps/findings"
	"github.com/embaudit/embaudit/pipeline/internal/steps/health"
	"github.com/embaudit/embaudit/pipeline/internal/steps/ingest"
	"github.com/embaudit/embaudit/pipeline/internal/steps/mistakes"
	"github.com/embaudit/embaudit/pipeline/internal/steps/neighbours"
	"github.com/embaudit/embaudit/pipeline/internal/steps/reportrows"
	"github.com/embaudit/embaudit/pipeline/internal/steps/rowtable"
	"github.com/embaudit/embaudit/pipeline/internal/steps/summary"
	"github.com/embaudit/embaudit/pipeline/internal/tasks/columns"
	"github.com/embaudit/embaudit/pipeline/result"
)

// audit goes through the steps. One that the spec turns off has a nil plan, and returns nothing.
func (p *producer) audit(ctx context.Context) (*audit.Audit, error) {
	r := p.runner
	baseline, err := compare.Find(ctx, p.spec, p.run.Date)
	if err != nil {
		return nil, err
	}
	p.run.Baseline = baseline.Location()
	rows, err := p.ingest(ctx)
	if err != nil {
		return nil, err
	}
	drifted, err := baseline.Drift(ctx, r, p.spec, rows, p.data.Segment) // first, while the workers hold the shards in the input's order
	if err != nil {
		return nil, err
	}
	examined, err := health.Run(ctx, r, rows, baseline.Audit(rows.Data))
	if err != nil {
		return nil, err
	}
	r.Costs = p.costs(examined.Rows.Size)
	searched, err := p.neighbours.Run(ctx, r, examined.Rows, p.findings.Checked())
	if err != nil {
		return nil, err
	}
	inherited, _ := baseline.Gamma(rows.Data)
	summarized, err := p.summary.Run(ctx, r, rows, inherited)
	if err != nil {
		return nil, err
	}
	found, err := p.findings.Run(ctx, r, examined.Rows, searched, summarized, examined.Collapsed(), baseline.Stored(rows.Data))
	if err != nil {
		return nil, err
	}
	erred, err := p.mistakes.Run(ctx, r, mistakes.Input{
		Rows: rows, Examined: examined.Rows.Dataset, NearCopies: searched.NearCopies(), Prototypes: summarized.Columns, Found: found,
	})
	if err != nil {
		return nil, err
	}
	kinds, err := p.name(ctx, rows, drifted, summarized, erred)
	if err != nil {
		return nil, err
	}
	tested, err := p.concepts.Run(ctx, r, concepts.Input{Rows: rows, NearCopies: searched.NearCopies(), Sides: erred.Sides, Summary: summarized.Summary, Kinds: kinds})
	if err != nil {
		return nil, err
	}
	a := p.assemble(rows, drifted, searched, summarized, found, erred, tested)
	a.Result.Health = examined.With(found.Health)
	listed := reportrows.Listed(a.Result, drifted.Vectors, p.concepts.Named())
	nearest, err := searched.Graph.Nearest(ctx, r, reportrows.Placed(listed, found.Review))
	if err != nil {
		return nil, err
	}
	var tabled rowtable.Outcome
	if found.Columns.Shards != nil {
		sets := []columns.Set{summarized.Columns, found.Columns, drifted.Columns, searched.Columns, erred.Columns[0], erred.Columns[1]}
		if tabled, err = rowtable.Run(ctx, r, rows, p.data.Segment, sets, reportrows.Wanted(listed, found.Review, nearest, a)); err != nil {
			return nil, err
		}
		a.SetTable(tabled.Table)
	}
	r.Begin("reduce")
	shown, err := reportrows.Run(ctx, r, reportrows.Input{
		Data: p.spec.Data, Table: p.data.Table, Dataset: rows.Dataset, Listed: listed, Review: found.Review, Nearest: nearest, Lines: tabled.Lines, Concepts: tested.Concepts,
	}, a)
	if err != nil {
		return nil, err
	}
	compared, err := baseline.Compare(ctx, *a, drifted, r)
	if err != nil {
		return nil, err
	}
	a.Previews, a.Shown = shown.Previews, shown.Shown
	a.Result.Changes, a.Comparison, a.BaselineColours = compared.Changes, compared.Comparison, compared.Colours
	a.Result.Warnings = slices.Concat(a.Result.Warnings, compared.Warnings, shown.Warnings)
	a.Result.Gates = gate.Check(p.spec, a.Result)
	return a, nil
}

// assemble joins the outcomes of the steps that look at the rows.
func (p *producer) assemble(rows *ingest.Outcome, drifted compare.Drifted, searched neighbours.Outcome, summarized summary.Outcome, found findings.Outcome,
	erred mistakes.Outcome, tested concepts.Outcome) *audit.Audit {
	return &audit.Audit{
		Result: &result.Result{
			Format: result.Format, Name: p.spec.Name, Data: rows.Data, Summary: summarized.Summary, Findings: found.Findings, Errors: erred.Errors, Drift: drifted.Drift,
			Tests: tested.Tests, Scores: tested.Scores, Importance: tested.Importance, Breakdowns: tested.Breakdowns, Placebos: tested.Placebos,
			Warnings: slices.Concat(rows.Warnings, drifted.Warnings, searched.Warnings, summarized.Warnings, found.Warnings, erred.Warnings, tested.Warnings),
		},
		Sample: rows.Sample, Sketches: rows.Sketches, Prototypes: summarized.Prototypes, Criticisms: summarized.Criticisms,
		Basis:   audit.Basis{Census: found.Census, VectorColumns: p.data.Table.VectorColumns()},
		Display: audit.Display{Evidence: tested.Evidence},
	}
}
