package executor

import (
	"context"
	"sync"

	"golang.org/x/sync/semaphore"
)

type yieldKey struct{}

// Yield tells the executor that a task has done its computing and will only
// wait for I/O from here on. Its thread may then start on another task, which
// matters when storing an output takes a good part of the time to compute it.
func Yield(ctx context.Context) {
	if yield, ok := ctx.Value(yieldKey{}).(func()); ok {
		yield()
	}
}

// A Yielder is an executor's side of [Yield]. It lets a bounded number of tasks
// run on without a thread.
type Yielder struct {
	limit   int64
	yielded *semaphore.Weighted
}

// NewYielder returns a Yielder for up to limit tasks.
func NewYielder(limit int) *Yielder {
	return &Yielder{int64(limit), semaphore.NewWeighted(int64(limit))}
}

// Do runs task, and returns when its thread is free: when the task has ended,
// or has yielded and there is room for it to run on.
func (y *Yielder) Do(ctx context.Context, task func(context.Context)) {
	yield, done := make(chan struct{}), make(chan struct{})
	go func() {
		defer close(done)
		task(context.WithValue(ctx, yieldKey{}, sync.OnceFunc(func() { close(yield) })))
	}()
	select {
	case <-done:
	case <-yield:
		_ = y.yielded.Acquire(context.Background(), 1) // which cannot fail
		go func() {
			<-done
			y.yielded.Release(1)
		}()
	}
}

// Wait returns when the tasks that outlived their call of Do have ended, or ctx has.
func (y *Yielder) Wait(ctx context.Context) {
	if y.yielded.Acquire(ctx, y.limit) == nil {
		y.yielded.Release(y.limit)
	}
}
