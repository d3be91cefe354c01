package cluster

import (
	"context"
	"encoding/json"
	"errors"
	"maps"
	"slices"
	"strconv"
	"time"

	"github.com/redis/go-redis/v9"
)

var errSuperseded = errors.New("another producer has taken over this run")

// A snapshot is what the producer knew of the cluster at one time. It is never
// changed once published.
type snapshot struct {
	at           time.Time         // just before Redis was asked
	workers      map[string]status // of this version, by epoch
	available    []status          // those of them that take new tasks, in a stable order
	incompatible []status          // workers of other versions
	settled      bool              // false in the grace period after an outage
	wipes        int               // how often Redis has lost the run's key
	superseded   bool
}

func (s *snapshot) has(epoch string) bool {
	_, ok := s.workers[epoch]
	return ok
}

// A watcher is the producer's background loop. It renews the run's lease and
// keeps the snapshot fresh, between calls too.
type watcher struct {
	*producer
	graceEnds time.Time
	warned    map[string]bool // the epochs of incompatible workers
}

// claim replaces any earlier producer of the run and publishes a first snapshot.
func (w *watcher) claim(ctx context.Context) error {
	if err := purge(ctx, w.client, w.keys, w.RunID); err != nil {
		return err
	}
	if err := w.client.Set(ctx, w.keys.run(w.RunID), w.token, w.pace.run).Err(); err != nil {
		return err
	}
	w.snapshot.Store(&snapshot{at: time.Now()})
	return w.look(ctx)
}

func (w *watcher) watch(ctx context.Context) {
	for !w.snapshot.Load().superseded && sleep(ctx, w.pace.poll) {
		_ = w.look(ctx) // a dispatch meets the same errors, and reports them
	}
}

// renewRun extends the run's lease. It returns 1 if the key was there, 0 if it
// had to be made again, and -1 if it is another producer's.
var renewRun = redis.NewScript(`
local token = redis.call("GET", KEYS[1])
if token and token ~= ARGV[1] then return -1 end
redis.call("SET", KEYS[1], ARGV[1], "PX", ARGV[2])
redis.call("PEXPIRE", KEYS[2], ARGV[2])
return token and 1 or 0`)

func (w *watcher) look(ctx context.Context) error {
	last := w.snapshot.Load()
	next := &snapshot{at: time.Now(), workers: map[string]status{}, wipes: last.wipes}
	statuses, err := readStatuses(ctx, w.client, w.keys)
	if err != nil {
		return err
	}
	// Renewing second shows whether missing statuses went with all other keys.
	runKeys := []string{w.keys.run(w.RunID), w.keys.reports(w.RunID, w.token)}
	held, err := renewRun.Run(ctx, w.client, runKeys, w.token, w.pace.run.Milliseconds()).Int()
	if err != nil {
		return err
	}
	next.superseded = held < 0
	if held == 0 {
		next.wipes++
		w.Log.Warn("Redis has lost this run's keys; sending its unfinished tasks again")
	}

	// Workers could not renew while Redis was away. They keep their parts
	// until they have had the time to.
	if held == 0 || time.Since(last.at) > w.pace.lease/2 {
		w.graceEnds = time.Now().Add(w.pace.lease)
	}
	if next.settled = next.at.After(w.graceEnds); !next.settled {
		maps.Copy(next.workers, last.workers)
	}

	for _, c := range statuses {
		if c.Version == w.Version {
			next.workers[c.Epoch] = c
			continue
		}
		next.incompatible = append(next.incompatible, c)
		if !w.warned[c.Epoch] {
			w.warned[c.Epoch] = true
			w.Log.Warn("a worker of an incompatible version refuses this run's tasks",
				"worker", c.Name, "worker_protocol", c.Version, "protocol", w.Version)
		}
	}
	if len(next.incompatible) > 0 { // so that they log it too
		_ = w.client.Publish(ctx, w.keys.notices(), noticeVersion+strconv.Itoa(w.Version)).Err()
	}
	for _, epoch := range slices.Sorted(maps.Keys(next.workers)) {
		if c := next.workers[epoch]; !c.Draining {
			next.available = append(next.available, c)
		}
	}
	w.snapshot.Store(next)
	return nil
}

func readStatuses(ctx context.Context, client *redis.Client, k keys) ([]status, error) {
	var slots []int
	if err := client.SMembers(ctx, k.slots()).ScanSlice(&slots); err != nil {
		return nil, err
	}
	pipe := client.Pipeline()
	replies := make([]*redis.MapStringStringCmd, len(slots))
	for i, n := range slots {
		replies[i] = pipe.HGetAll(ctx, k.slot(n))
	}
	if _, err := pipe.Exec(ctx); err != nil {
		return nil, err
	}
	var statuses []status
	for _, reply := range replies {
		var c status
		if json.Unmarshal([]byte(reply.Val()[statusField]), &c) == nil { // else the slot is free
			statuses = append(statuses, c)
		}
	}
	return statuses, nil
}
