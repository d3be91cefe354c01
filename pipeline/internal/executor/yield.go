package executor

import "context"

type yieldKey struct{}

// Yield tells the executor that a task has done its computing and will only
// wait for I/O from here on. Its thread may then start on another task, which
// matters when storing an output takes a good part of the time to compute it.
func Yield(ctx context.Context) {
	if yield, ok := ctx.Value(yieldKey{}).(func()); ok {
		yield()
	}
}

// WithYield returns a task's context, on which [Yield] calls yield.
func WithYield(ctx context.Context, yield func()) context.Context {
	return context.WithValue(ctx, yieldKey{}, yield)
}
