package pipeline

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"time"

	"github.com/embaudit/embaudit/pipeline/internal/audit"
	"github.com/embaudit/embaudit/pipeline/internal/compare"
	"github.com/embaudit/embaudit/pipeline/internal/gate"
	"github.com/embaudit/embaudit/pipeline/internal/preview"
	"github.com/embaudit/embaudit/pipeline/internal/stage"
	"github.com/embaudit/embaudit/pipeline/result"
)

// audit goes through the stages.
func (p *producer) audit(ctx context.Context) (*audit.Audit, error) {
	baseline, err := compare.Find(ctx, p.spec, p.lease.Date())
	if err != nil {
		return nil, err
	}
	p.run.Baseline = baseline.Location()

	rows, err := p.ingest(ctx)
	if IsInvalid(err) { // a refusal leaves nothing behind
		return nil, errors.Join(err, p.lease.Discard(ctx))
	} else if err != nil {
		return nil, err
	}
	a := &audit.Audit{Sample: rows.Sample, Result: &result.Result{Format: result.Format, Data: rows.Data, Warnings: rows.Warnings}}

	if p.summary != nil {
		inherited, _ := baseline.Gamma(rows.Data)
		if err := p.runner.Summarize(ctx, p.summary, rows, cmp.Or(float64(p.spec.Summary.Gamma), inherited), a); err != nil {
			return nil, err
		}
		p.local.Forget(time.Now()) // the shards make room for the later stages
	}

	if p.importance != nil {
		if err := p.runner.TestConcepts(ctx, p.importance, rows, a); err != nil {
			return nil, err
		}
	}

	p.runner.Begin("reduce")
	if err := baseline.Compare(ctx, p.spec, a); err != nil {
		return nil, err
	}
	shown := slices.Concat(a.Prototypes.Numbers, a.Criticisms.Numbers, compare.Shown(a))
	for _, verdict := range a.Result.Importance {
		if verdict.Row != nil {
			shown = append(shown, *verdict.Row)
		}
	}
	root, err := preview.Root(ctx, p.spec.Data)
	if err != nil {
		return nil, err
	}
	if a.Previews, err = preview.Load(ctx, p.table, root, shown); err != nil {
		return nil, err
	}
	a.Result.Gates = gate.Check(p.spec, a.Result)
	return a, nil
}

// ingest shards the input, and makes the checks that need all of its rows.
func (p *producer) ingest(ctx context.Context) (*stage.Ingested, error) {
	rows, err := p.runner.Ingest(ctx)
	if err == nil && p.summary != nil {
		err = p.summary.Check(ctx, p.spec.Summary, rows)
	}
	if err == nil && p.importance != nil {
		err = p.importance.CheckIDs(rows)
	}
	return rows, err
}
