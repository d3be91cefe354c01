package cluster

import (
	"context"
	"encoding/json"
	"errors"
	"maps"
	"slices"
	"time"

	"github.com/redis/go-redis/v9"
)

var errSuperseded = errors.New("another producer has taken over this run")

// A roster is what the producer knew of the cluster at one time. It is never
// changed once published.
type roster struct {
	at         time.Time       // just before Redis was asked
	cards      map[string]card // of this version's workers, by epoch
	strangers  []card          // workers of other versions
	settled    bool            // false in the grace period after an outage
	wipes      int             // how often Redis has lost the run's key
	superseded bool
}

// available returns the workers that take new tasks, in a stable order.
func (r *roster) available() (workers []card) {
	for _, epoch := range slices.Sorted(maps.Keys(r.cards)) {
		if c := r.cards[epoch]; !c.Draining {
			workers = append(workers, c)
		}
	}
	return workers
}

// A watcher is the producer's background loop. It renews the run's lease and
// keeps the roster fresh, between calls too.
type watcher struct {
	*producer
	graceEnds time.Time
	strangers map[string]bool // already warned of
}

// claim replaces any earlier producer of the run and publishes a first roster.
func (w *watcher) claim(ctx context.Context) error {
	if err := purge(ctx, w.client, w.keys, w.RunID); err != nil {
		return err
	}
	if err := w.client.Set(ctx, w.keys.run(w.RunID), w.token, w.pace.run).Err(); err != nil {
		return err
	}
	w.roster.Store(&roster{at: time.Now()})
	return w.look(ctx)
}

func (w *watcher) watch(ctx context.Context) {
	for !w.roster.Load().superseded && sleep(ctx, w.pace.poll) {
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
	last := w.roster.Load()
	next := &roster{at: time.Now(), cards: map[string]card{}, wipes: last.wipes}
	cards, err := readCards(ctx, w.client, w.keys)
	if err != nil {
		return err
	}
	// Renewing second shows whether missing cards went with all other keys.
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
		maps.Copy(next.cards, last.cards)
	}

	for _, c := range cards {
		if c.Version == w.Version {
			next.cards[c.Epoch] = c
			continue
		}
		next.strangers = append(next.strangers, c)
		if !w.strangers[c.Epoch] {
			w.strangers[c.Epoch] = true
			w.Log.Warn("a worker of an incompatible version refuses this run's tasks",
				"worker", c.Name, "worker_protocol", c.Version, "protocol", w.Version)
		}
	}
	w.roster.Store(next)
	return nil
}

func readCards(ctx context.Context, client *redis.Client, k keys) ([]card, error) {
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
	var cards []card
	for _, reply := range replies {
		var c card
		if json.Unmarshal([]byte(reply.Val()["card"]), &c) == nil { // else the slot is free
			cards = append(cards, c)
		}
	}
	return cards, nil
}
