package cluster

import (
	"cmp"
	"context"
	"errors"

	"github.com/redis/go-redis/v9"

	"github.com/embaudit/embaudit/pipeline/internal/tasks/executor/cluster/queue"
)

// Purge removes all that a dead producer of c.RunID left in Redis, and stops
// those of its tasks that still run.
func Purge(ctx context.Context, c Config) error {
	c = c.withDefaults()
	limited, cancel := context.WithTimeout(ctx, min(c.pace.connect, c.WorkerWait))
	defer cancel()
	client, err := c.connect(limited, func(client *redis.Client) error { return purge(ctx, client, newKeys(c.Namespace), c.RunID) })
	if err != nil {
		return cmp.Or(context.Cause(ctx), err)
	}
	return client.Close()
}

// purge removes what any producer of a run has left.
func purge(ctx context.Context, client *redis.Client, k keys, run string) error {
	token, err := client.Get(ctx, k.run(run)).Result()
	if err == nil {
		err = endRun(ctx, client, k, run, token)
	}
	if err != nil && !errors.Is(err, redis.Nil) {
		return err
	}
	// Tasks, unlike the run's other keys, do not expire.
	return queue.Purge(ctx, client, string(k), run+":")
}

var releaseRun = redis.NewScript(`
if redis.call("GET", KEYS[1]) == ARGV[1] then redis.call("DEL", KEYS[1]) end
return redis.call("DEL", KEYS[2])`)

// endRun removes one producer's keys, and leaves those of any successor.
func endRun(ctx context.Context, client *redis.Client, k keys, run, token string) error {
	if err := releaseRun.Run(ctx, client, []string{k.run(run), k.reports(run, token)}, token).Err(); err != nil {
		return err
	}
	return recall(ctx, client, k, run, token)
}

// recall deletes one producer's tasks and tells workers to stop those they run.
func recall(ctx context.Context, client *redis.Client, k keys, run, token string) error {
	if err := queue.Purge(ctx, client, string(k), run+":"+token+":"); err != nil {
		return err
	}
	// Workers that miss this see the run's key gone at their next heartbeat.
	_ = client.Publish(ctx, k.notices(), noticeStop+token).Err()
	return nil
}
