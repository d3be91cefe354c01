package pipeline

import (
	"context"
	"errors"

	"github.com/embaudit/embaudit/pipeline/internal/outputs/audit"
	"github.com/embaudit/embaudit/pipeline/internal/outputs/preview"
	"github.com/embaudit/embaudit/pipeline/internal/steps/reportrows"
	"github.com/embaudit/embaudit/pipeline/result"
	"github.com/embaudit/embaudit/storage/table"
)

// show adds what the report says of each row that a reader can open.
//
// It is the only step after ingest that reads the input. If the input has changed
// since, or its previews are damaged, the audit goes without them.
// An outage is still an error, since another attempt may have them.
func (p *producer) show(ctx context.Context, a *audit.Audit, listed []int64) error {
	choice := reportrows.Choose(a, listed)
	previews, taken, err := p.previews(ctx, choice)
	switch {
	case errors.Is(err, table.ErrChanged):
		a.Result.Warnings = append(a.Result.Warnings, result.Warningf("no_previews",
			"The input was replaced or removed after its rows were read. The audit is of those rows, but has no previews."))
	case is[*table.Error](err):
		p.opts.Log.Warn("cannot read the previews", "error", err)
		a.Result.Warnings = append(a.Result.Warnings, result.Warningf("no_previews",
			"The column %q is damaged, so the audit has no previews. Write the input again to get them.", p.data.Table.Schema().Preview))
	case err != nil:
		return err
	}
	if previews == nil { // so they limit nothing
		taken = len(choice.Extra)
	}
	choice.Keep(taken, previews, p.concepts.Concepts())
	return nil
}

func (p *producer) previews(ctx context.Context, choice *reportrows.Choice) (_ map[int64]audit.Preview, taken int, err error) {
	if p.data.Table.Schema().Preview == "" {
		return nil, 0, nil
	}
	root, err := preview.Root(ctx, p.spec.Data)
	if err != nil {
		return nil, 0, err
	}
	return preview.Load(ctx, p.data.Table, root, choice.Listed, choice.Extra, choice.Least)
}
