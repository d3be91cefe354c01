package executor

import (
	"cmp"
	"context"
	"sync"
	"sync/atomic"

	"golang.org/x/sync/errgroup"
)

// NewPool returns an Executor that runs tasks in this process, self.Threads at
// a time. Nothing here can be lost, so the first error ends a call. All
// data is at hand, so homes do not matter.
func NewPool(self Worker, h Handler) Executor {
	return &pool{self: self, handler: h}
}

type pool struct {
	self    Worker
	handler Handler
	worked  atomic.Bool
}

func (p *pool) Run(ctx context.Context, tasks []Task, done func()) error {
	running, abort := context.WithCancelCause(ctx)
	defer abort(nil)
	var threads errgroup.Group
	threads.SetLimit(max(p.self.Threads, 1))
	yielder := NewYielder(max(p.self.Threads, 1))
	var mu sync.Mutex
	for _, task := range tasks {
		if running.Err() != nil {
			break
		}
		threads.Go(func() error {
			yielder.Do(running, func(ctx context.Context) {
				if _, err := p.do(ctx, task); err != nil {
					abort(err)
					return
				}
				mu.Lock()
				defer mu.Unlock()
				done()
			})
			return nil
		})
	}
	_ = threads.Wait()
	yielder.Wait(context.WithoutCancel(ctx))
	return cmp.Or(context.Cause(ctx), context.Cause(running))
}

func (p *pool) Round(ctx context.Context, parts []Home, task func(owned []int) Task) ([][]byte, error) {
	if len(parts) == 0 {
		return nil, nil
	}
	all := make([]int, len(parts))
	for i := range all {
		all[i] = i
	}
	reply, err := p.do(ctx, task(all))
	if ctx.Err() != nil {
		return nil, context.Cause(ctx)
	}
	if err != nil {
		return nil, err
	}
	return [][]byte{reply}, nil
}

func (p *pool) do(ctx context.Context, task Task) ([]byte, error) {
	if err := ctx.Err(); err != nil {
		return nil, err
	}
	reply, err := p.handler.Do(ctx, task)
	if err != nil {
		return nil, task.Failed(err)
	}
	p.worked.Store(true)
	return reply, nil
}

func (p *pool) Workers() []Worker {
	if !p.worked.Load() {
		return nil
	}
	return []Worker{p.self}
}

func (p *pool) Close() error { return nil }
