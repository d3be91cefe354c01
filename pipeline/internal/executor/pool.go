package executor

import (
	"context"
	"sync"
	"sync/atomic"

	"golang.org/x/sync/errgroup"
)

// NewPool returns an Executor that runs tasks in this process, self.Threads at
// a time. Nothing here can be lost, so the first error ends a call.
func NewPool(self Worker, h Handler) Executor {
	return &pool{self: self, handler: h}
}

type pool struct {
	self    Worker
	handler Handler
	worked  atomic.Bool
}

func (p *pool) Run(ctx context.Context, tasks []Task, done func()) error {
	group, running := errgroup.WithContext(ctx)
	group.SetLimit(max(p.self.Threads, 1))
	var mu sync.Mutex
	for _, task := range tasks {
		if running.Err() != nil {
			break
		}
		group.Go(func() error {
			if _, err := p.do(running, task); err != nil {
				return err
			}
			mu.Lock()
			defer mu.Unlock()
			done()
			return nil
		})
	}
	err := group.Wait()
	if ctx.Err() != nil {
		return context.Cause(ctx)
	}
	return err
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
