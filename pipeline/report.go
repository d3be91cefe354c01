package pipeline

import (
	"context"

	"github.com/embaudit/embaudit/pipeline/internal/outputs/audit"
	"github.com/embaudit/embaudit/pipeline/internal/outputs/report"
	"github.com/embaudit/embaudit/pipeline/spec"
)

// Report rebuilds report.html from the audit stored in s.Out, and returns the
// report's location. If s.Out holds {date}, it takes the audit of s.Date, or else
// the latest finished one. It uses no other setting, and does not read the input.
func Report(ctx context.Context, s *spec.Spec) (location string, err error) {
	out, a, err := latest(ctx, s)
	if err != nil {
		return "", err
	}
	run, err := storedRun(ctx, out)
	if err != nil {
		return "", err
	}
	page, err := report.Render(a, run)
	if err != nil {
		return "", err
	}
	if err := out.Put(ctx, audit.ReportKey, page); err != nil {
		return "", err
	}
	return out.Location(audit.ReportKey), nil
}
