package cluster

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"time"

	"github.com/redis/go-redis/v9"
)

// A runningAttempt is one that a worker has started.
type runningAttempt struct{ attempt, epoch string }

// noWait makes receive return at once. To Redis, 0 means for ever.
const noWait = -1

// receive waits for reports and passes on all that have come. Reading from the
// start and deleting afterwards survives both a lost answer and a stream that
// begins anew.
func (p *producer) receive(ctx context.Context, wait time.Duration, apply func(report)) error {
	key := p.keys.reports(p.RunID, p.token)
	streams, err := p.client.XRead(ctx, &redis.XReadArgs{Streams: []string{key, "0"}, Block: wait}).Result()
	if errors.Is(err, redis.Nil) {
		return nil
	}
	if err != nil {
		return err
	}
	var read []string
	for _, entry := range streams[0].Messages {
		r, err := parseReport(entry.Values)
		if err != nil {
			return fmt.Errorf("unreadable entry in %s: %w", key, err)
		}
		if o := (runningAttempt{r.Attempt, r.Epoch}); r.Event == started {
			p.running[o] = true
		} else {
			delete(p.running, o)
		}
		apply(r)
		read = append(read, entry.ID)
	}
	return p.client.XDel(ctx, key, read...).Err()
}

// quiesce withdraws the run's tasks and gives live workers a moment to stop
// those they run, so that none writes to scratch that the caller goes on to
// delete. When none is running it waits for nothing.
func (p *producer) quiesce() {
	ctx, cancel := context.WithTimeout(context.Background(), p.pace.lease/2)
	defer cancel()
	for wait := time.Duration(noWait); ; wait = p.pace.poll {
		if recall(ctx, p.client, p.keys, p.RunID, p.token) != nil || p.receive(ctx, wait, func(report) {}) != nil {
			break
		}
		r := p.snapshot.Load()
		maps.DeleteFunc(p.running, func(o runningAttempt, _ bool) bool { return !r.has(o.epoch) })
		if len(p.running) == 0 {
			break
		}
	}
	clear(p.running)
}
