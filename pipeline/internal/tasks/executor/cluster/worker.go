package cluster

import (
	"context"
	"crypto/rand"
	"sync"
	"sync/atomic"
	"time"

	"github.com/redis/go-redis/v9"

	"github.com/embaudit/embaudit/pipeline/internal/tasks/executor"
	"github.com/embaudit/embaudit/pipeline/internal/tasks/executor/cluster/queue"
)

// A Worker serves the tasks of all the audits in a namespace.
type Worker struct {
	config  Config
	self    executor.Worker
	handler executor.Handler
	keys    keys
	epoch   string
	client  *redis.Client

	slot     atomic.Int64
	moved    signal // the slot has changed
	renew    signal // the status has news that cannot wait for the next beat
	leased   atomic.Bool
	draining atomic.Bool

	yielder *executor.Yielder

	mu      sync.Mutex
	running map[*execution]bool
}

// A signal wakes one waiter, now or when it next waits.
type signal chan struct{}

func (s signal) raise() {
	select {
	case s <- struct{}{}:
	default:
	}
}

// NewWorker returns a worker that runs up to self.Threads tasks at once.
func NewWorker(c Config, self executor.Worker, h executor.Handler) *Worker {
	c = c.withDefaults()
	self.Threads = max(self.Threads, 1)
	return &Worker{
		config:  c,
		self:    self,
		handler: h,
		keys:    newKeys(c.Namespace),
		epoch:   rand.Text(),
		moved:   make(signal, 1),
		renew:   make(signal, 1),
		yielder: executor.NewYielder(self.Threads),
		running: map[*execution]bool{},
	}
}

// Ready reports whether producers can see the worker and send it tasks.
func (w *Worker) Ready() bool { return w.leased.Load() && !w.draining.Load() }

// Serve runs tasks until ctx ends. Those running then have up to drain to
// finish, and are otherwise handed back. It waits for Redis as long as it
// takes, and fails only if Redis turns it down at the start. Call it once.
func (w *Worker) Serve(ctx context.Context, drain time.Duration) error {
	client, err := w.config.connect(ctx, func(client *redis.Client) error {
		w.client = client
		return w.lease(ctx)
	})
	if err != nil {
		if ctx.Err() != nil {
			return nil
		}
		return err
	}

	// Shutdown goes in this order: take no more tasks, finish or hand back the
	// rest, stop the heartbeat, free the slot, close the client. The heartbeat
	// outlives the tasks so that producers do not take them for lost.
	background, stop := context.WithCancel(context.WithoutCancel(ctx))
	var wg sync.WaitGroup
	wg.Go(func() { w.heartbeat(background) })
	wg.Go(func() { w.listen(background) })
	for ctx.Err() == nil && err == nil {
		err = w.serveSlot(ctx, drain)
	}
	stop()
	wg.Wait()
	w.release()
	_ = client.Close()
	return err
}

// serveSlot serves a slot's queue until ctx ends or the worker has to move to
// another slot.
func (w *Worker) serveSlot(ctx context.Context, drain time.Duration) error {
	c, slot := w.config, int(w.slot.Load())
	working, stopWorking := context.WithCancel(context.WithoutCancel(ctx))
	defer stopWorking()
	stop, err := queue.Server{
		Client:      w.client,
		Queue:       w.keys.queue(c.Version, slot),
		Concurrency: w.self.Threads,
		Poll:        c.pace.beat,
		StopTimeout: drain + c.pace.lease,
		Log:         c.Log,
		Handle: func(m queue.Message) {
			w.yielder.Do(working, func(ctx context.Context) { w.execute(ctx, parseEnvelope(m)) })
		},
	}.Start()
	if err != nil {
		return err
	}
	c.Log.Info("serving tasks", "worker", w.self.Name, "namespace", c.Namespace, "slot", slot,
		"threads", w.self.Threads, "cpu_path", w.self.CPUPath, "protocol", c.Version)

	select {
	case <-w.moved:
		stopWorking()
	case <-ctx.Done():
		w.draining.Store(true)
		w.renew.raise()
		c.Log.Info("draining", "tasks", len(w.executions()), "timeout", drain.String())
		defer time.AfterFunc(drain, stopWorking).Stop()
	}
	limited, cancel := context.WithTimeout(context.Background(), drain+c.pace.lease)
	defer cancel()
	stop()
	w.yielder.Wait(limited)
	return nil
}
