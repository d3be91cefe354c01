package pipeline

import (
	"context"
	"errors"

	"github.com/embaudit/embaudit/pipeline/internal/steps/ingest"
	"github.com/embaudit/embaudit/pipeline/spec"
	"github.com/embaudit/embaudit/storage/table"
)

// ingest is the first stage. If the input turns out to be a mistake, the scratch of the one before it stays.
func (p *producer) ingest(ctx context.Context) (*ingest.Outcome, error) {
	rows, err := p.readAndCheck(ctx)
	if is[*spec.Error](err) || is[*table.Error](err) {
		return nil, errors.Join(err, p.lease.Refuse(ctx, p.opts.KeepScratch))
	} else if err != nil {
		return nil, err
	}
	if _, err := p.lease.DropSpare(ctx); err != nil {
		return nil, err
	}
	rows.Sketches, err = rows.Sketch(ctx, p.runner, p.data.Group)
	return rows, err
}

// readAndCheck shards the input, and makes the checks that need all of its rows.
func (p *producer) readAndCheck(ctx context.Context) (*ingest.Outcome, error) {
	r := p.runner
	r.Costs = p.costs(p.data.Size())
	r.Begin("ingest")
	rows, err := p.data.Run(ctx, r)
	if err != nil {
		return nil, err
	}
	if err = p.recost(rows); err == nil && p.summary != nil {
		err = p.summary.Prepare(ctx, r, rows)
	}
	if err == nil && p.findings != nil {
		if rows, err = p.findings.Prepare(ctx, r, rows); err == nil {
			err = p.recost(rows) // many labels take a larger sample
		}
	}
	if err == nil && p.concepts != nil {
		err = p.concepts.Prepare(ctx, r, rows)
	}
	if err != nil {
		return nil, err
	}
	warnings, err := rows.CheckIDs(ctx, r)
	rows.Warnings = append(rows.Warnings, warnings...)
	return rows, err
}

// recost replaces estimates by what is now known, and refuses a memory bound that the producer could not keep.
func (p *producer) recost(rows *ingest.Outcome) error {
	p.runner.Costs = p.costs(rows.Size)
	return p.runner.Costs.OfProducer(!p.runner.Remote).Check(p.resources, "--memory")
}
