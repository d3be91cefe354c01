package task

import (
	"context"
	"fmt"
	"maps"
	"reflect"
	"sync"
	"sync/atomic"
	"time"

	"golang.org/x/sync/semaphore"

	"github.com/embaudit/embaudit/pipeline/internal/tasks/cache"
	"github.com/embaudit/embaudit/pipeline/internal/tasks/executor"
	"github.com/embaudit/embaudit/storage"
)

// idleLimit is how long a worker keeps what an audit no longer asks for.
const idleLimit = 15 * time.Minute

// A Worker does tasks of every kind, for any number of audits.
type Worker struct {
	resources Resources
	cache     *cache.Cache
	memory    *semaphore.Weighted // what running tasks have reserved
	aside     atomic.Int64        // for the producer, when it shares the process
	stop      context.CancelFunc

	mu     sync.Mutex
	visits map[string]*visit // by the audit's scratch store
}

// An Env is what a task finds on its worker.
type Env struct {
	Scratch *storage.Store
	Cache   *cache.Cache
	// Threads is how many the task may use: 1, unless it is a round's.
	Threads int

	output string
	*visit
}

// Beside returns the key for something that the task stores apart from its output.
// If that is ever damaged, the key tells which task to run again.
func (env *Env) Beside(format string, args ...any) string {
	return env.output + "." + fmt.Sprintf(format, args...)
}

// A visit is what a worker remembers of one audit.
type visit struct {
	used       time.Time // guarded by Worker.mu
	remembered sync.Map
}

// Remembered returns the audit's one T on this worker, which is at first the zero value.
func Remembered[T any](env *Env) *T {
	value, _ := env.remembered.LoadOrStore(reflect.TypeFor[T](), new(T))
	return value.(*T)
}

// NewWorker returns a worker that keeps within the resources. Close it after use.
func NewWorker(resources Resources) *Worker {
	ctx, stop := context.WithCancel(context.Background())
	w := &Worker{
		resources: resources,
		cache:     cache.New(resources.Room(), resources.CacheDir, resources.CacheSize),
		memory:    semaphore.NewWeighted(resources.Room()),
		stop:      stop,
		visits:    map[string]*visit{},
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
		return nil, &executor.Fatal{Code: "unknown_task", Message: fmt.Sprintf("this worker knows no %q tasks; upgrade it", task.Kind), Blame: executor.BlameWorker}
	}
	return handle(ctx, w, task.Payload)
}

// Forget frees all that no task has used since the given time.
func (w *Worker) Forget(unusedSince time.Time) {
	w.cache.Expire(unusedSince)
	w.mu.Lock()
	defer w.mu.Unlock()
	maps.DeleteFunc(w.visits, func(_ string, v *visit) bool { return !v.used.After(unusedSince) })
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

func (w *Worker) env(location, output string, threads int) (*Env, error) {
	scratch, err := storage.New(location)
	if err != nil {
		return nil, err
	}
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.visits[location] == nil {
		w.visits[location] = new(visit)
	}
	w.visits[location].used = time.Now()
	return &Env{scratch.Unsynced(), w.cache, threads, output, w.visits[location]}, nil
}
