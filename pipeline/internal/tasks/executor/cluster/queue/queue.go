// Package queue carries messages to workers over asynq. It is the only package
// that imports asynq, and with queuetest below it the only one that knows
// asynq's keys and scripts, so an upgrade of asynq is checked here.
//
// A message is delivered at most once. asynq takes a minute or more to recover
// a dead worker's task, so its retries are off and recovery is the sender's.
//
// Beside asynq's own keys, each queue has a Redis channel of the same name,
// on which senders wake the queue's server.
package queue

import (
	"context"
	"slices"
	"strings"
	"time"

	"github.com/hibiken/asynq"
	"github.com/redis/go-redis/v9"
)

// A Message is what a queue holds.
type Message struct {
	ID      string // unique in its queue; a Server does not pass it on
	Type    string
	Headers map[string]string // in UTF-8
	Payload []byte
}

// key names one of asynq's keys for a queue. Its API can neither delete a task
// that a dead worker holds nor wait for a queue to fill.
func key(queue, name string) string { return "asynq:{" + queue + "}:" + name }

// Send adds messages to a queue in order, and returns how many it surely added.
func Send(ctx context.Context, client *redis.Client, queue string, messages ...Message) (int, error) {
	const never = 365 * 24 * time.Hour // no timeout means 30 minutes to asynq
	// An asynq client registers each queue only once, and Redis may have forgotten.
	sender := asynq.NewClientFromRedisClient(client)
	for i, m := range messages {
		task := asynq.NewTaskWithHeaders(m.Type, m.Payload, m.Headers)
		if _, err := sender.EnqueueContext(ctx, task, asynq.Queue(queue), asynq.TaskID(m.ID), asynq.MaxRetry(0), asynq.Timeout(never)); err != nil {
			return i, err
		}
	}
	// A server that misses this finds the messages at its next look.
	_ = client.Publish(ctx, queue, "").Err()
	return len(messages), nil
}

// Pending returns the IDs of the messages that wait in the given queues.
func Pending(ctx context.Context, client *redis.Client, queues ...string) ([]string, error) {
	pipe := client.Pipeline()
	lists := make([]*redis.StringSliceCmd, len(queues))
	for i, queue := range queues {
		lists[i] = pipe.LRange(ctx, key(queue, "pending"), 0, -1)
	}
	if _, err := pipe.Exec(ctx); err != nil {
		return nil, err
	}
	var ids []string
	for _, list := range lists {
		ids = append(ids, list.Val()...)
	}
	return ids, nil
}

var withdraw = redis.NewScript(`
if redis.call("LREM", KEYS[1], 0, ARGV[1]) == 0 then return 0 end
redis.call("DEL", KEYS[2])
return 1`)

// Withdraw deletes a message if it still waits, and reports whether it did.
func Withdraw(ctx context.Context, client *redis.Client, queue, id string) (bool, error) {
	return withdraw.Run(ctx, client, []string{key(queue, "pending"), key(queue, "t:"+id)}, id).Bool()
}

// purge deletes the tasks whose IDs start with ARGV[2], in whichever state.
// Senders keep the lists short.
var purge = redis.NewScript(`
local function drop(ids)
	for _, id in ipairs(ids) do
		if string.sub(id, 1, #ARGV[2]) == ARGV[2] then
			redis.call("LREM", KEYS[1], 0, id)
			redis.call("LREM", KEYS[2], 0, id)
			redis.call("ZREM", KEYS[3], id)
			redis.call("ZREM", KEYS[4], id)
			redis.call("DEL", ARGV[1] .. id)
		end
	end
end
drop(redis.call("LRANGE", KEYS[1], 0, -1))
drop(redis.call("LRANGE", KEYS[2], 0, -1))
drop(redis.call("ZRANGE", KEYS[3], 0, -1))
return 0`)

// Purge deletes the messages whose IDs start with idPrefix, delivered or not,
// from all queues whose names start with queuePrefix.
func Purge(ctx context.Context, client *redis.Client, queuePrefix, idPrefix string) error {
	queues, err := client.SMembers(ctx, "asynq:queues").Result()
	if err != nil {
		return err
	}
	pipe := client.Pipeline()
	for _, q := range slices.DeleteFunc(queues, func(q string) bool { return !strings.HasPrefix(q, queuePrefix) }) {
		states := []string{key(q, "pending"), key(q, "active"), key(q, "archived"), key(q, "lease")}
		purge.Eval(ctx, pipe, states, key(q, "t:"), idPrefix)
	}
	_, err = pipe.Exec(ctx)
	return err
}
