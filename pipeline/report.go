package pipeline

import (
	"context"

	"github.com/embaudit/embaudit/pipeline/internal/outputs/audit"
	"github.com/embaudit/embaudit/pipeline/internal/outputs/lock"
	"github.com/embaudit/embaudit/pipeline/internal/outputs/report"
	"github.com/embaudit/embaudit/pipeline/spec"
)

// Report rebuilds report.html from the audit stored in s.Out, and returns the
// report's location. If s.Out holds {date}, it takes the audit of s.Date, or else
// the latest finished one. It uses no other setting, and does not read the input.
// It fails while a producer is writing to the same place.
func Report(ctx context.Context, s *spec.Spec) (location string, err error) {
	out, _, err := latest(ctx, s)
	if err != nil {
		return "", err
	}
	return out.Location(audit.ReportKey), lock.Amend(ctx, out.Location(""), audit.ReportKey, func(ctx context.Context) ([]byte, error) {
		a, err := audit.Load(ctx, out) // again, as a run may have replaced it before the lock was had
		if err != nil {
			return nil, err
		}
		run, _, err := a.LoadRun(ctx, out)
		if err != nil {
			return nil, err
		}
		return report.Render(a, run)
	})
}
