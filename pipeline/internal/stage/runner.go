package stage

import (
	"log/slog"
	"time"

	"github.com/embaudit/embaudit/pipeline/internal/executor"
	"github.com/embaudit/embaudit/pipeline/result"
	"github.com/embaudit/embaudit/pipeline/spec"
	"github.com/embaudit/embaudit/storage"
	"github.com/embaudit/embaudit/storage/table"
)

// A Runner drives the stages of one audit, one at a time.
type Runner struct {
	Spec     *spec.Spec
	Table    *table.Table
	Scratch  *storage.Store
	Executor executor.Executor

	Threads  int
	Memory   int64                  // what a stage's own tables may take in the producer
	TempDir  func() (string, error) // for what does not fit in that
	Log      *slog.Logger
	Progress func(stage string, done, total int64)

	stages      []result.Stage
	began       time.Time
	done, total int64
}

// Begin ends the current stage and starts the next.
func (r *Runner) Begin(name string) {
	r.Stages()
	r.stages = append(r.stages, result.Stage{Name: name})
	r.began, r.done, r.total = time.Now(), 0, 0
	r.report()
}

// Stages describes the stages up to now.
func (r *Runner) Stages() []result.Stage {
	if len(r.stages) > 0 {
		r.stage().Seconds, r.stage().Units = time.Since(r.began).Seconds(), r.done
	}
	return r.stages
}

func (r *Runner) stage() *result.Stage { return &r.stages[len(r.stages)-1] }

// expect adds work to the current stage, some of which an earlier run did.
func (r *Runner) expect(units, reused int64) {
	r.total += units
	r.stage().Reused += reused
	r.advance(reused)
}

func (r *Runner) advance(units int64) {
	r.done += units
	r.report()
}

func (r *Runner) report() { r.Progress(r.stage().Name, r.done, r.total) }
