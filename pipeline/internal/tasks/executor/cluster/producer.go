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

	"github.com/embaudit/embaudit/pipeline/internal/tasks/executor"
)

// A producer is the Executor of one run.
type producer struct {
	Config
	client *redis.Client
	keys   keys
	token  string

	snapshot  atomic.Pointer[snapshot] // kept fresh by watch
	unwatch   func()
	placement *placement
	serial    int                      // of the latest attempt
	workers   map[executor.Worker]bool // those that have completed a task
	running   map[runningAttempt]bool  // started and not ended, wanted or not
}

// Dial takes over c.RunID from any earlier producer and returns an Executor
// that sends tasks to the namespace's workers. ctx covers only the dialling.
func Dial(ctx context.Context, c Config) (executor.Executor, error) {
	c = c.withDefaults()
	limited, cancel := context.WithTimeout(ctx, min(c.pace.connect, c.WorkerWait))
	defer cancel()
	p := &producer{
		Config:    c,
		keys:      newKeys(c.Namespace),
		token:     rand.Text(),
		workers:   map[executor.Worker]bool{},
		running:   map[runningAttempt]bool{},
		placement: newPlacement(),
	}
	w := &watcher{producer: p, warned: map[string]bool{}}
	if _, err := c.connect(limited, func(client *redis.Client) error {
		p.client = client
		return w.claim(ctx)
	}); err != nil {
		return nil, cmp.Or(context.Cause(ctx), err)
	}
	watching, stop := context.WithCancel(context.WithoutCancel(ctx))
	var wg sync.WaitGroup
	wg.Go(func() { w.watch(watching) })
	p.unwatch = func() { stop(); wg.Wait() }
	return p, nil
}

func (p *producer) Run(ctx context.Context, tasks []executor.Task, done func()) error {
	d := p.newDispatch(func([]byte) { done() })
	s := newSchedule(p.placement, tasks, p.pace.patience, func(a *attempt) bool { return d.withdraw(ctx, a) })
	defer s.recordSpeeds()
	return d.drive(ctx, s)
}

func (p *producer) Round(ctx context.Context, parts []executor.Home, task func(owned []int) executor.Task) ([][]byte, error) {
	if len(parts) == 0 {
		return nil, nil
	}
	var replies [][]byte
	d := p.newDispatch(func(reply []byte) { replies = append(replies, reply) })
	if err := d.drive(ctx, newRound(p.placement, parts, task, p.pace.patience)); err != nil {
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
