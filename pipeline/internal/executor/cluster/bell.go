package cluster

import (
	"context"
	"errors"
	"strconv"
	"strings"
	"time"

	"github.com/redis/go-redis/v9"
)

// listen acts on the bell's messages. They only save time: without them the
// worker learns the same within a heartbeat.
func (w *Worker) listen(ctx context.Context) {
	subscription := w.client.Subscribe(ctx, w.keys.bell()) // resubscribes by itself
	defer context.AfterFunc(ctx, func() { _ = subscription.Close() })()
	ours, refused := strconv.Itoa(w.config.Version), map[string]bool{}
	for m := range subscription.ChannelWithSubscriptions() {
		message, ok := m.(*redis.Message)
		if !ok { // just subscribed, so a ring may have been missed
			w.bell.raise()
		} else if token, ok := strings.CutPrefix(message.Payload, ringRecall); ok {
			for _, x := range w.executions() {
				if x.token == token {
					x.cancel()
				}
			}
		} else if version := strings.TrimPrefix(message.Payload, ringTasks); version == ours {
			w.bell.raise()
		} else if !refused[version] {
			refused[version] = true
			w.config.Log.Warn("refusing the tasks of a producer of an incompatible version", "producer_protocol", version, "protocol", ours)
		}
	}
}

// idle waits until there may be a task to take.
func (w *Worker) idle(ctx context.Context) {
	select {
	case <-ctx.Done():
	case <-w.bell:
	case <-time.After(w.config.pace.beat):
	}
}

// A patientClient turns asynq's polling into waiting. asynq would have to ask
// hundreds of times a second to keep rounds short, and after an error it asks
// again with no pause at all. This client holds back the answer that there is
// no task until the bell rings.
type patientClient struct {
	*redis.Client
	last string // the pending list that asynq tries last
	wait func()
}

func (c *patientClient) EvalSha(ctx context.Context, sha string, keys []string, args ...any) *redis.Cmd {
	cmd := c.Client.EvalSha(ctx, sha, keys, args...)
	err := cmd.Err()
	dequeue := len(keys) > 0 && strings.HasSuffix(keys[0], ":pending")
	if !dequeue || err == nil || redis.HasErrorPrefix(err, "NOSCRIPT") {
		return cmd
	}
	if empty := errors.Is(err, redis.Nil); !empty || keys[0] == c.last {
		c.wait()
	}
	return cmd
}
