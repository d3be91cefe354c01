// Package executor runs an audit's tasks, on goroutines or on a cluster.
//
// Tasks are idempotent: one may be lost, or run twice, even at the same time.
// An executor hides both from its caller.
package executor

import (
	"context"
	"fmt"
	"runtime/debug"
)

// A Task is a unit of work that any worker of the same version can do.
type Task struct {
	Kind    string // selects the handler, and labels metrics
	Name    string // tells a person which task this is
	Payload []byte
	Home    Home // of the data that it reads or makes, if any
}

// A Home names data that a worker keeps once it has done a task on it, so that
// the next task on that data should go to the same worker. Homes are paths: one
// that no task has had yet is with the worker that holds its parent, as a shard
// ("input/7/0") is with the worker that read its split of the input ("input/7").
type Home string

// Failed wraps err with the task's name.
func (t Task) Failed(err error) error {
	return fmt.Errorf("task %q: %w", t.Name, err)
}

// A Handler does a task. It may be called concurrently.
type Handler func(ctx context.Context, task Task) (reply []byte, err error)

// Do calls h and turns a panic into an error, so that one bad task does not
// take a worker's other tasks with it.
func (h Handler) Do(ctx context.Context, task Task) (reply []byte, err error) {
	defer func() {
		if cause := recover(); cause != nil {
			err = fmt.Errorf("panic: %v\n%s", cause, debug.Stack())
		}
	}()
	return h(ctx, task)
}

// An Executor runs the tasks of one audit, one call at a time. A call whose
// context ends returns the context's cause.
type Executor interface {
	// Run starts the tasks roughly in order and returns when all have
	// succeeded. Each takes one thread and leaves its output in storage.
	// A task goes to the worker that holds its home, unless that one falls
	// behind. Run calls done once for each task, never concurrently.
	Run(ctx context.Context, tasks []Task, done func()) error

	// Round divides the parts among the workers, runs task(owned) on each with
	// the indices of its parts, and returns the replies in any order. The replies
	// cover every part exactly once. A part goes to the worker that holds its
	// home, unless the shares are far from even. A round's task may use all of a
	// worker's threads.
	Round(ctx context.Context, parts []Home, task func(owned []int) Task) ([][]byte, error)

	// Workers lists those that have completed a task so far.
	Workers() []Worker

	// Close releases all that the executor holds, in Redis too.
	Close() error
}

// A Worker describes a process that does tasks.
type Worker struct {
	Name    string
	CPUPath string
	Threads int
}

// Fatal is a task's error that no retry on the same worker can mend. It keeps its
// type on the way from a worker to the producer.
type Fatal struct {
	Code    string
	Message string
	Detail  []byte // for the producer's code to read, where Code calls for more
	Blame   Blame
}

// Blame says whether another worker might succeed. If so, an executor that has
// one sets the first aside, and returns the error only when none is left.
type Blame int

// The kinds of blame.
const (
	BlameTask         Blame = iota // it would fail on any worker
	BlameWorker                    // which would fail any task of this audit
	BlameWorkerInCall              // which would fail the other tasks of this call
)

func (f *Fatal) Error() string { return f.Message }
