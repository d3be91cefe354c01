package cluster

import (
	"context"
	"encoding/json"
	"errors"
	"time"

	"github.com/redis/go-redis/v9"
)

// heartbeat renews the worker's lease, and stops the tasks that nobody waits
// for any longer, so that they do not write to a run that has ended.
func (w *Worker) heartbeat(ctx context.Context) {
	c := w.config
	link := link{log: c.Log, addr: w.client.Options().Addr}
	// Once the lease has run out, producers give this worker's tasks to others.
	// A timer notices even while a call to Redis hangs, and on waking from a freeze.
	lapse := time.AfterFunc(c.pace.lease, func() {
		w.leased.Store(false)
		for _, x := range w.executions() {
			x.cancel()
		}
	})
	defer lapse.Stop()
	for {
		select {
		case <-ctx.Done():
			return
		case <-w.renew:
		case <-time.After(c.pace.beat):
		}
		slot := w.slot.Load()
		err := w.lease(ctx)
		if err == nil {
			lapse.Reset(c.pace.lease)
			if w.slot.Load() != slot {
				w.moved.raise()
			}
			err = w.stopOrphans(ctx)
		}
		if ctx.Err() == nil {
			link.observe(err)
		}
	}
}

var leaseSlot = redis.NewScript(`
local holder = redis.call("HGET", KEYS[1], "epoch")
if holder and holder ~= ARGV[1] then return 0 end
redis.call("HSET", KEYS[1], "epoch", ARGV[1], ARGV[5], ARGV[2])
redis.call("PEXPIRE", KEYS[1], ARGV[3])
redis.call("SADD", KEYS[2], ARGV[4])
return 1`)

// lease puts a fresh status in the worker's slot or, if another has taken that,
// in the lowest free one.
func (w *Worker) lease(ctx context.Context) error {
	c := status{Worker: w.self, Version: w.config.Version, Slot: int(w.slot.Load()), Epoch: w.epoch, Draining: w.draining.Load()}
	for _, x := range w.executions() {
		c.Running = append(c.Running, x.id())
		if x.pulsed.Swap(false) {
			c.Advanced = append(c.Advanced, x.id())
		}
	}
	for next := 0; ; next++ {
		text, _ := json.Marshal(c) // strings and integers cannot fail
		held, err := leaseSlot.Run(ctx, w.client, []string{w.keys.slot(c.Slot), w.keys.slots()},
			w.epoch, text, w.config.pace.lease.Milliseconds(), c.Slot, statusField).Bool()
		if err != nil {
			return err
		}
		if held {
			w.slot.Store(int64(c.Slot))
			w.leased.Store(true)
			return nil
		}
		c.Slot = next
	}
}

var releaseSlot = redis.NewScript(`
if redis.call("HGET", KEYS[1], "epoch") == ARGV[1] then redis.call("DEL", KEYS[1]) end
return 0`)

// release frees the slot sooner than its expiry would.
func (w *Worker) release() {
	w.leased.Store(false)
	ctx, cancel := context.WithTimeout(context.Background(), w.config.pace.beat)
	defer cancel()
	_ = releaseSlot.Run(ctx, w.client, []string{w.keys.slot(int(w.slot.Load()))}, w.epoch).Err()
}

// stopOrphans cancels the tasks whose producer is dead, done or replaced.
func (w *Worker) stopOrphans(ctx context.Context) error {
	for _, x := range w.executions() {
		token, err := w.client.Get(ctx, w.keys.run(x.run)).Result()
		if err != nil && !errors.Is(err, redis.Nil) {
			return err
		}
		if token != x.token {
			x.cancel()
		}
	}
	return nil
}
