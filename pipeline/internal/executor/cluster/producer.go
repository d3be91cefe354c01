package cluster

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"maps"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/redis/go-redis/v9"

	"github.com/embaudit/embaudit/pipeline/internal/executor"
)

// A producer is the Executor of one run.
type producer struct {
	Config
	client *redis.Client
	keys   keys
	token  string

	roster   atomic.Pointer[roster] // kept fresh by watch
	unwatch  func()
	attempts int                      // made so far
	owners   []string                 // the epoch that owns each part of a round
	workers  map[executor.Worker]bool // those that have completed a task
	open     map[opening]bool         // started and not ended, wanted or not
}

// Dial takes over c.RunID from any earlier producer and returns an Executor
// that sends tasks to the namespace's workers. ctx covers only the dialling.
func Dial(ctx context.Context, c Config) (executor.Executor, error) {
	c = c.withDefaults()
	limited, cancel := context.WithTimeout(ctx, min(c.pace.connect, c.WorkerWait))
	defer cancel()
	client, err := c.connect(limited)
	if err != nil {
		return nil, cmp.Or(context.Cause(ctx), err)
	}
	p := &producer{
		Config:  c,
		client:  client,
		keys:    newKeys(c.Namespace),
		token:   rand.Text(),
		workers: map[executor.Worker]bool{},
		open:    map[opening]bool{},
	}
	w := &watcher{producer: p, strangers: map[string]bool{}}
	if err := w.claim(ctx); err != nil {
		_ = client.Close()
		return nil, fmt.Errorf("cannot use Redis at %s: %w", client.Options().Addr, err)
	}
	watching, stop := context.WithCancel(context.WithoutCancel(ctx))
	var wg sync.WaitGroup
	wg.Go(func() { w.watch(watching) })
	p.unwatch = func() { stop(); wg.Wait() }
	return p, nil
}

func (p *producer) Run(ctx context.Context, tasks []executor.Task, done func()) error {
	d := p.newDispatch(func([]byte) { done() })
	return d.drive(ctx, func() bool { return len(tasks) > 0 }, func(workers []card) []*job {
		// A task that has twice been on a dying worker may be the killer or a
		// bystander. Running it alone tells which.
		if d.hasSuspect() {
			return d.takeSuspect()
		}
		// One task queued for each one running keeps workers busy, and lets the
		// audits that share them take turns.
		window := 0
		for _, w := range workers {
			window += 2 * w.Threads
		}
		fresh := min(max(window-len(d.flying)-len(d.waiting), 0), len(tasks))
		jobs := d.takeDue()
		for _, task := range tasks[:fresh] {
			jobs = append(jobs, &job{task: task})
		}
		tasks = tasks[fresh:]
		return jobs
	})
}

func (p *producer) Round(ctx context.Context, homes []executor.Home, task func(owned []int) executor.Task) ([][]byte, error) {
	parts := len(homes)
	if parts == 0 {
		return nil, nil
	}
	if len(p.owners) != parts {
		p.owners = make([]string, parts)
	}
	whole := &job{parts: make([]int, parts)}
	for i := range parts {
		whole.parts[i] = i
	}
	var replies [][]byte
	d := p.newDispatch(func(reply []byte) { replies = append(replies, reply) })
	d.waiting = []*job{whole}
	err := d.drive(ctx, func() bool { return false }, func(workers []card) (jobs []*job) {
		for _, due := range d.takeDue() {
			rebalance(p.owners, workers)
			for _, w := range workers {
				owned := slices.DeleteFunc(slices.Clone(due.parts), func(part int) bool { return p.owners[part] != w.Epoch })
				if len(owned) > 0 {
					jobs = append(jobs, &job{task: task(owned), parts: owned, to: &w, setbacks: due.setbacks})
				}
			}
		}
		return jobs
	})
	if err != nil {
		return nil, err
	}
	return replies, nil
}

func (p *producer) Workers() []executor.Worker {
	return slices.SortedFunc(maps.Keys(p.workers), func(a, b executor.Worker) int { return cmp.Compare(a.Name, b.Name) })
}

// Close fails only if Redis is away. Workers then drop the run's tasks when its
// key expires.
func (p *producer) Close() error {
	p.quiesce()
	p.unwatch() // or it would renew the key
	ctx, cancel := context.WithTimeout(context.Background(), p.pace.lease)
	defer cancel()
	err := endRun(ctx, p.client, p.keys, p.RunID, p.token)
	for err != nil && !errors.Is(err, redis.ErrClosed) && sleep(ctx, p.pace.poll) {
		err = endRun(ctx, p.client, p.keys, p.RunID, p.token)
	}
	if err != nil {
		err = fmt.Errorf("cannot remove the run's keys from Redis: %w", err)
	}
	_ = p.client.Close()
	return err
}
