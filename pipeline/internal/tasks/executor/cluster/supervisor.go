package cluster

import (
	"context"

	"github.com/embaudit/embaudit/pipeline/internal/tasks/executor"
	"github.com/embaudit/embaudit/pipeline/result"
)

// A Supervisor is the part of a producer that knows what the tasks are for. It
// is called only during Run and Round, and never concurrently.
type Supervisor interface {
	// Employ is called before a worker gets its first task.
	Employ(ctx context.Context, w executor.Worker) error
	// Review returns the true cause of a fatal error that a worker reports.
	Review(ctx context.Context, fault error) error
	// Health is told, a few times a second, what holds the run up.
	Health(slow []result.SlowTask, aside []result.SetAside)
}

// trusting is the Supervisor of a Config that has none.
type trusting struct{}

func (trusting) Employ(context.Context, executor.Worker) error { return nil }
func (trusting) Review(_ context.Context, fault error) error   { return fault }
func (trusting) Health([]result.SlowTask, []result.SetAside)   {}
