package task

import (
	"cmp"
	"context"
	"math"

	"github.com/dustin/go-humanize"

	"github.com/embaudit/embaudit/pipeline/internal/tasks/executor"
)

const (
	runtimeMemory = 32 << 20 // the program, its stacks and its connections
	threadMemory  = 40 << 20 // what a usual task reserves
	liveShare     = 0.85     // the rest is room for garbage
)

// MinMemory is the least with which a process can do anything.
const MinMemory = runtimeMemory + threadMemory

// Resources are what one process may use.
type Resources struct {
	Threads   int
	Memory    int64
	CacheDir  string // "" is the system's temporary folder
	CacheSize int64  // 0 is half of the free space there
}

// Room is the memory for the audits' data. Running tasks reserve what they
// need of it, and the cache has the rest.
func (r Resources) Room() int64 { return int64(liveShare*float64(r.Memory)) - runtimeMemory }

// CacheRoom is the memory in which a worker holds shards while all its threads work.
func (r Resources) CacheRoom() int64 { return max(0, r.Room()-int64(r.Threads)*threadMemory) }

// ToHold returns the least --memory whose CacheRoom is so many bytes.
func (r Resources) ToHold(bytes int64) int64 { return MemoryFor(bytes + int64(r.Threads)*threadMemory) }

// Fit returns the resources with no more threads than the memory can feed.
func (r Resources) Fit() Resources {
	r.Threads = max(1, min(r.Threads, int(r.Room()/threadMemory)))
	return r
}

// MemoryFor returns the least --memory, in whole MiB, that has so much room.
func MemoryFor(room int64) int64 {
	return max(MinMemory, int64(math.Ceil(float64(runtimeMemory+room+1)/liveShare/(1<<20)))<<20)
}

// A Need is the memory that a stage takes in one process.
type Need struct {
	Stage  string
	Bytes  int64
	Remedy string // how to need less, such as "lower summary.landmarks"; may be empty
}

var shortage = DefineFault[Need]("memory", executor.BlameWorker)

// Check refuses a need that the resources of a process cannot meet.
func (n Need) Check(r Resources, process string) error {
	if n.Bytes <= r.Room() {
		return nil
	}
	advice := "raise it"
	if n.Remedy != "" {
		advice += ", or " + n.Remedy
	}
	// MiB throughout, since a rounded figure would be refused again.
	return shortage.New(n, "%s is %s, and this audit needs %dMiB for its %s stage; %s",
		process, humanize.IBytes(uint64(r.Memory)), MemoryFor(n.Bytes)>>20, n.Stage, advice)
}

// IsShortage reports whether an audit was refused for want of memory.
func IsShortage(err error) bool {
	_, ok := shortage.In(err)
	return ok
}

// A reservation is a task's claim on its worker's memory.
type reservation struct {
	Need
	PerThread int64 // more, for each thread but one, if the task uses them all
	// The audit's largest, so that a worker that is too small says so at its first task.
	Peak Need
}

func (r *Runner) reservation(allThreads bool) reservation {
	claim := reservation{Need: Need{r.cost.Stage, r.cost.Task, r.cost.Remedy}}
	if allThreads {
		claim.PerThread = r.cost.Thread
	}
	if r.Remote {
		claim.Peak = r.Costs.OfWorker()
	}
	return claim
}

// reserve waits until the claim fits beside those of the running tasks, has the
// cache make way, and returns the threads that the task can feed.
func (w *Worker) reserve(ctx context.Context, claim reservation) (threads int, release func(), err error) {
	beside := Need{claim.Stage, w.aside.Load() + claim.Bytes, claim.Remedy}
	if err := cmp.Or(claim.Peak.Check(w.resources, "a worker's --memory"), beside.Check(w.resources, "--memory")); err != nil {
		return 0, nil, err
	}
	var more int64
	if claim.PerThread > 0 {
		more = min(int64(w.resources.Threads-1), (w.resources.Room()-beside.Bytes)/claim.PerThread)
	}
	bytes := claim.Bytes + more*claim.PerThread
	if err := w.memory.Acquire(ctx, bytes); err != nil {
		return 0, nil, err
	}
	w.cache.Lend(bytes)
	return 1 + int(more), func() {
		w.cache.Lend(-bytes)
		w.memory.Release(bytes)
	}, nil
}

// Spare returns the memory that no stage has claimed, while no task runs and the cache is empty.
func (r *Runner) Spare() int64 { return r.Local.resources.Room() - r.Local.aside.Load() }

// Lacks returns the refusal of a stage that turns out to need so much more than [Runner.Spare].
func (r *Runner) Lacks(bytes int64, remedy string) error {
	return Need{r.cost.Stage, r.Local.resources.Room() + bytes, remedy}.Check(r.Local.resources, "--memory")
}

// setAside keeps so many bytes for the producer from now on. No task may be running.
func (w *Worker) setAside(bytes int64) {
	bytes = min(bytes, w.resources.Room())
	before := w.aside.Swap(bytes)
	w.memory.Release(before)
	w.memory.TryAcquire(bytes)
	w.cache.Lend(bytes - before)
}
