package pipeline

import (
	"context"
	"errors"

	"github.com/embaudit/embaudit/pipeline/internal/audit"
	"github.com/embaudit/embaudit/pipeline/internal/preview"
	"github.com/embaudit/embaudit/pipeline/result"
	"github.com/embaudit/embaudit/storage/table"
)

// addPreviews is the only step after ingest that reads the input. If the input has
// changed since, or its previews are damaged, the audit goes without them.
// An outage is still an error, since another attempt may have them.
func (p *producer) addPreviews(ctx context.Context, a *audit.Audit, rows []int64) error {
	if p.data.Table.Schema().Preview == "" {
		return nil
	}
	root, err := preview.Root(ctx, p.spec.Data)
	if err == nil {
		a.Previews, err = preview.Load(ctx, p.data.Table, root, rows)
	}
	switch {
	case errors.Is(err, table.ErrChanged):
		a.Result.Warnings = append(a.Result.Warnings, result.Warningf("no_previews",
			"The input was replaced or removed after its rows were read. The audit is of those rows, but has no previews."))
	case is[*table.Error](err):
		p.opts.Log.Warn("cannot read the previews", "error", err)
		a.Result.Warnings = append(a.Result.Warnings, result.Warningf("no_previews",
			"The column %q is damaged, so the audit has no previews. Write the input again to get them.", p.data.Table.Schema().Preview))
	default:
		return err
	}
	return nil
}
