// Package tasktest lets tests run one step without the rest of an audit.
package tasktest

import (
	"log/slog"
	"testing"

	"github.com/embaudit/embaudit/pipeline/internal/tasks/executor"
	"github.com/embaudit/embaudit/pipeline/internal/tasks/task"
	"github.com/embaudit/embaudit/storage"
)

// NewRunner returns a runner on two local threads and a new scratch folder, in
// which the first of the stages has begun.
func NewRunner(tb testing.TB, costs ...task.Cost) *task.Runner {
	need := task.Costs(costs).OfProducer(true).Bytes
	return newRunner(tb, task.Resources{Memory: task.MemoryFor(2 * need)}, costs)
}

// NewStarvedRunner is NewRunner with tasks that leave the cache no memory at
// all. It has so many bytes of disk, or plenty if that is 0.
func NewStarvedRunner(tb testing.TB, disk int64, costs ...task.Cost) *task.Runner {
	resources := task.Resources{Memory: task.MinMemory, CacheSize: disk}
	var greedy task.Costs
	for _, c := range costs {
		greedy = append(greedy, task.Cost{Stage: c.Stage, Task: resources.Room()})
	}
	return newRunner(tb, resources, greedy)
}

func newRunner(tb testing.TB, resources task.Resources, costs task.Costs) *task.Runner {
	scratch, err := storage.New(tb.TempDir())
	if err != nil {
		tb.Fatal(err)
	}
	resources.Threads, resources.CacheDir = 2, tb.TempDir()
	worker := task.NewWorker(resources)
	tb.Cleanup(func() { _ = worker.Close() })
	r := &task.Runner{
		Scratch: scratch.Unsynced(), Executor: executor.NewPool(executor.Worker{Threads: 2}, worker.Handle), Local: worker,
		Costs: costs, Log: slog.New(slog.DiscardHandler), Progress: func(string, int64, int64) {},
	}
	r.Begin(costs[0].Stage)
	return r
}
