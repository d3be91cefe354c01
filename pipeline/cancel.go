package pipeline

import (
	"context"

	"github.com/embaudit/embaudit/pipeline/internal/outputs/lock"
	"github.com/embaudit/embaudit/pipeline/spec"
)

// Cancel stops the run to s.Out, on whichever machine its producer is, and
// waits until it has stopped. Its scratch is kept for a later run, which takes
// its own date. A run that has already failed can be cancelled for that reason.
func Cancel(ctx context.Context, s *spec.Spec) error {
	out, err := requireOut(s)
	if err != nil {
		return err
	}
	return lock.Cancel(ctx, out, s.WorkDir())
}
