package task

import (
	"context"
	"log/slog"
	"sync"
	"time"

	"github.com/embaudit/embaudit/pipeline/internal/tasks/executor"
	"github.com/embaudit/embaudit/pipeline/result"
	"github.com/embaudit/embaudit/storage"
)

// A Runner takes one audit through its stages, one at a time. A stage is a
// stretch of a step that has its own progress, time and [Cost].
type Runner struct {
	Scratch  *storage.Store
	Executor executor.Executor
	// Local is the producer's own worker. It is behind Executor unless Remote is set.
	Local  *Worker
	Remote bool
	// Costs has every stage that may begin.
	Costs    Costs
	Log      *slog.Logger
	Progress func(stage string, done, total int64)

	cost        Cost // of the current stage
	stages      []result.Stage
	began       time.Time
	done, total int64
}

// Begin ends the current stage and starts the next.
func (r *Runner) Begin(name string) {
	r.Stages()
	var held int64
	r.cost, held = r.Costs.of(name)
	r.Local.setAside(held)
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

// Locally calls run, whose tasks the producer does itself even on a cluster.
func (r *Runner) Locally(run func() error) error {
	defer func(e executor.Executor, remote bool) { r.Executor, r.Remote = e, remote }(r.Executor, r.Remote)
	r.Executor, r.Remote = executor.NewPool(executor.Worker{Threads: r.Local.resources.Threads}, r.Local.Handle), false
	return run()
}

// Expect adds work to the current stage, some of which an earlier run did.
func (r *Runner) Expect(units, reused int64) {
	r.total += units
	r.stage().Reused += reused
	r.Advance(reused)
}

// Advance counts units of the current stage as done.
func (r *Runner) Advance(units int64) {
	r.done += units
	r.report()
}

// Uncounted calls run, whose tasks are no units of the current stage.
func (r *Runner) Uncounted(run func() error) error {
	done, total, reused, progress := r.done, r.total, r.stage().Reused, r.Progress
	defer func() { r.done, r.total, r.stage().Reused, r.Progress = done, total, reused, progress }()
	r.Progress = func(string, int64, int64) {}
	return run()
}

// Recount calls run, which may count its work more than once or by estimate,
// and returns the true units. Those replace what it counted.
func (r *Runner) Recount(run func(restart func()) (units int64, err error)) error {
	done, total, reused := r.done, r.total, r.stage().Reused
	share := -1.0 // that an earlier run did, going by the first count
	restart := func() {
		if share < 0 && r.total > total {
			share = float64(r.stage().Reused-reused) / float64(r.total-total)
		}
		r.done, r.total, r.stage().Reused = done, total, reused
	}
	units, err := run(restart)
	if err != nil {
		return err
	}
	restart()
	r.total, r.stage().Reused = total+units, reused+int64(max(share, 0)*float64(units)+0.5)
	r.Advance(units)
	return nil
}

func (r *Runner) report() { r.Progress(r.stage().Name, r.done, r.total) }

// A meter turns the news of some tasks into progress. An executor does not say
// which task is done, so each counts as the average one.
type meter struct {
	runner       *Runner
	units, tasks int64

	mu                       sync.Mutex
	finished, told, advanced int64
}

type meterKey struct{}

func (m *meter) attach(ctx context.Context) context.Context {
	return context.WithValue(ctx, meterKey{}, m)
}

// Tell says that a long task has done some more of its units. Only a producer
// in the same process hears how many.
func Tell(ctx context.Context, units int64) {
	executor.Pulse(ctx)
	if m, ok := ctx.Value(meterKey{}).(*meter); ok {
		m.add(0, units)
	}
}

func (m *meter) taskDone() { m.add(1, 0) }

func (m *meter) add(tasks, units int64) {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.finished, m.told = m.finished+tasks, m.told+units
	done := max(m.units*m.finished/m.tasks, min(m.told, m.units-1))
	m.runner.Advance(done - m.advanced)
	m.advanced = done
}
