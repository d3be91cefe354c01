package executor

import (
	"context"
	"sync/atomic"
)

type pulseKey struct{}

// Pulse tells the executor that a task is getting on, so that a long one is not taken for stalled.
func Pulse(ctx context.Context) {
	if pulsed, ok := ctx.Value(pulseKey{}).(*atomic.Bool); ok {
		pulsed.Store(true)
	}
}

// WithPulse returns a context in which [Pulse] sets pulsed.
func WithPulse(ctx context.Context, pulsed *atomic.Bool) context.Context {
	return context.WithValue(ctx, pulseKey{}, pulsed)
}
