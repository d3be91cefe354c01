package stage

import (
	"context"
	"fmt"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/embaudit/embaudit/pipeline/internal/cache"
	"github.com/embaudit/embaudit/pipeline/internal/executor"
	"github.com/embaudit/embaudit/storage"
	"github.com/embaudit/embaudit/storage/shard"
)

// idleLimit is how long a worker keeps what an audit no longer asks for.
const idleLimit = 15 * time.Minute

// A Worker does tasks of every kind, for any number of audits.
type Worker struct {
	resources Resources
	cache     *cache.Cache
	solving   sync.Mutex // one Nyström solve at a time, as each is large
	stop      context.CancelFunc

	mu      sync.Mutex
	benches map[string]*bench
}

// A bench is a worker's place for one audit.
type bench struct {
	*Worker
	scratch *storage.Store
	used    time.Time // guarded by Worker.mu
	greedy  greedyState
}

// NewWorker returns a worker that keeps within the resources. Close it after use.
func NewWorker(resources Resources) *Worker {
	ctx, stop := context.WithCancel(context.Background())
	w := &Worker{
		resources: resources,
		cache:     cache.New(resources.CacheMemory(), resources.CacheDir, resources.CacheSize),
		stop:      stop,
		benches:   map[string]*bench{},
	}
	go func() {
		for ticks := time.Tick(time.Minute); ; {
			select {
			case now := <-ticks:
				w.Forget(now.Add(-idleLimit))
			case <-ctx.Done():
				return
			}
		}
	}()
	return w
}

// Handle is the worker's [executor.Handler].
func (w *Worker) Handle(ctx context.Context, task executor.Task) ([]byte, error) {
	handle, ok := handlers[task.Kind]
	if !ok {
		return nil, &executor.Fatal{Code: "unknown_task", Message: fmt.Sprintf("this worker knows no %q tasks; upgrade it", task.Kind)}
	}
	return handle(ctx, w, task.Payload)
}

// Forget frees all that no task has used since the given time.
func (w *Worker) Forget(unusedSince time.Time) {
	w.cache.Expire(unusedSince)
	w.mu.Lock()
	defer w.mu.Unlock()
	for location, b := range w.benches {
		if !b.used.After(unusedSince) {
			delete(w.benches, location)
		}
	}
}

// Stats describes the worker's cache.
func (w *Worker) Stats() cache.Stats { return w.cache.Stats() }

// TempDir returns a folder that Close removes.
func (w *Worker) TempDir() (string, error) { return w.cache.TempDir() }

// Close removes the worker's files.
func (w *Worker) Close() error {
	w.stop()
	return w.cache.Close()
}

func (w *Worker) bench(location string) (*bench, error) {
	w.mu.Lock()
	defer w.mu.Unlock()
	b := w.benches[location]
	if b == nil {
		scratch, err := storage.New(location)
		if err != nil {
			return nil, err
		}
		b = &bench{Worker: w, scratch: scratch.Unsynced()}
		w.benches[location] = b
	}
	b.used = time.Now()
	return b, nil
}

// withShard calls use on a shard's numbers and vectors.
func (b *bench) withShard(ctx context.Context, t *layout, index int, use func(*shard.Rows) error) error {
	if err := ctx.Err(); err != nil {
		return err
	}
	rows, release, err := b.cache.Shard(ctx, b.scratch, &t.Shards[index])
	defer release()
	if err != nil {
		return asDamage(err)
	}
	return use(rows)
}

// eachShard calls use on the shards with all threads. While those compute, as
// many again load the shards that come next.
func (b *bench) eachShard(ctx context.Context, t *layout, indices []int, use func(index int, rows *shard.Rows) error) error {
	computing := make(chan struct{}, b.resources.Threads)
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(2 * b.resources.Threads)
	for _, index := range indices {
		group.Go(func() error {
			return b.withShard(ctx, t, index, func(rows *shard.Rows) (err error) {
				computing <- struct{}{}
				defer func() {
					<-computing
					if cause := recover(); cause != nil { // the executor cannot catch it on this goroutine
						err = fmt.Errorf("shard %d: panic: %v", index, cause)
					}
				}()
				return use(index, rows)
			})
		})
	}
	return group.Wait()
}
