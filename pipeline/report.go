package pipeline

import (
	"bytes"
	"context"
	"errors"
	"io/fs"

	"github.com/embaudit/embaudit/pipeline/internal/audit"
	"github.com/embaudit/embaudit/pipeline/internal/record"
	"github.com/embaudit/embaudit/pipeline/internal/report"
	"github.com/embaudit/embaudit/pipeline/spec"
	"github.com/embaudit/embaudit/storage"
)

// Report rebuilds report.html from the audit stored in s.Out, and returns the
// report's location. If s.Out holds {date}, it takes the latest finished audit.
// It uses no other setting, and does not read the input.
func Report(ctx context.Context, s *spec.Spec) (location string, err error) {
	if err := requireOut(s); err != nil {
		return "", err
	}
	outs, err := record.Outs(ctx, s.Out)
	if err != nil {
		return "", err
	}
	for _, place := range outs {
		out, err := storage.New(place)
		if err != nil {
			return "", err
		}
		a, err := audit.Load(ctx, out)
		if errors.Is(err, fs.ErrNotExist) {
			continue
		} else if err != nil {
			return "", err
		}
		var page bytes.Buffer
		if err := report.Render(&page, a); err != nil {
			return "", err
		}
		if err := out.Put(ctx, audit.ReportKey, page.Bytes()); err != nil {
			return "", err
		}
		return out.Location(audit.ReportKey), nil
	}
	return "", invalid("there is no finished audit in %s; `producer run` makes one", s.Out)
}
