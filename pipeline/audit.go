package pipeline

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"time"

	"github.com/embaudit/embaudit/pipeline/internal/outputs/audit"
	"github.com/embaudit/embaudit/pipeline/internal/outputs/gate"
	"github.com/embaudit/embaudit/pipeline/internal/steps/compare"
	"github.com/embaudit/embaudit/pipeline/internal/steps/findings"
	"github.com/embaudit/embaudit/pipeline/internal/steps/ingest"
	"github.com/embaudit/embaudit/pipeline/result"
	"github.com/embaudit/embaudit/pipeline/spec"
	"github.com/embaudit/embaudit/storage/table"
)

// audit goes through the stages.
func (p *producer) audit(ctx context.Context) (*audit.Audit, error) {
	baseline, err := compare.Find(ctx, p.spec, p.run.Date)
	if err != nil {
		return nil, err
	}
	p.run.Baseline = baseline.Location()

	rows, err := p.ingest(ctx)
	if is[*spec.Error](err) || is[*table.Error](err) {
		return nil, errors.Join(err, p.lease.Refuse(ctx, p.opts.KeepScratch))
	} else if err != nil {
		return nil, err
	}
	if _, err := p.lease.DropSpare(ctx); err != nil { // as this input is no mistake
		return nil, err
	}
	a := &audit.Audit{Sample: rows.Sample, Result: &result.Result{Format: result.Format, Name: p.spec.Name, Data: rows.Data, Warnings: rows.Warnings}}
	a.VectorColumns = p.data.Table.VectorColumns()
	if a.Supplement, err = rows.Supplement(ctx, p.runner); err != nil {
		return nil, err
	}

	// Drift comes first, while the workers hold the shards in the input's order.
	isNew, err := baseline.Drift(ctx, p.runner, p.spec, rows.Dataset, a)
	if err != nil {
		return nil, err
	}

	if p.summary != nil {
		inherited, _ := baseline.Gamma(rows.Data)
		if err := p.summary.Run(ctx, p.runner, rows, cmp.Or(float64(p.spec.Summary.Gamma), inherited), a); err != nil {
			return nil, err
		}
	}

	if p.findings != nil {
		from := findings.Sources{Placement: p.summary.Placement(), IsNew: isNew, Listed: slices.Concat(compare.Shown(a), p.concepts.Named())}
		if err := p.findings.Run(ctx, p.runner, rows, from, a); err != nil {
			return nil, err
		}
	}

	if p.concepts != nil {
		if err := p.concepts.Run(ctx, p.runner, rows, a); err != nil {
			return nil, err
		}
	}

	p.runner.Begin("reduce")
	p.local.Forget(time.Now())
	if err := baseline.Compare(ctx, a); err != nil {
		return nil, err
	}
	listed := slices.Concat(findings.Shown(a.Result), compare.Shown(a), p.concepts.Named(), a.Criticisms.Numbers, a.Prototypes.Numbers)
	if err := p.show(ctx, a, listed); err != nil {
		return nil, err
	}
	a.Result.Gates = gate.Check(p.spec, a.Result)
	a.Result.Warnings = append(a.Result.Warnings, gate.Warnings(a.Result.Gates)...)
	return a, nil
}

// ingest shards the input, and makes the checks that need all of its rows.
func (p *producer) ingest(ctx context.Context) (*ingest.Outcome, error) {
	r := p.runner
	r.Costs = p.costs(p.data.Size())
	r.Begin("ingest")
	rows, err := p.data.Run(ctx, r)
	if err != nil {
		return nil, err
	}
	r.Costs = p.costs(rows.Size) // no longer an estimate
	if err = fits(r.Costs, p.resources, !r.Remote); err == nil && p.summary != nil {
		err = p.summary.Prepare(ctx, r, rows)
	}
	if err == nil && p.findings != nil {
		err = p.findings.Prepare(ctx, r, rows)
		r.Costs = p.costs(rows.Size) // many labels take a larger sample
		err = cmp.Or(err, fits(r.Costs, p.resources, !r.Remote))
	}
	if err == nil && p.concepts != nil {
		err = p.concepts.Prepare(ctx, r, rows)
	}
	if err == nil {
		err = rows.CheckIDs(ctx, r)
	}
	return rows, err
}
