package stage

import (
	"cmp"
	"fmt"
	"math"

	"github.com/dustin/go-humanize"

	"github.com/embaudit/embaudit/pipeline/internal/executor"
	"github.com/embaudit/embaudit/pipeline/spec"
	"github.com/embaudit/embaudit/storage/table"
)

// How a process's memory is divided. The cache gets what the others leave.
const (
	runtimeMemory = 32 << 20 // stacks, connections, readers' buffers
	threadMemory  = 40 << 20 // shards in flight and packed panels
	stageMemory   = 96 << 20 // the one large thing of a stage: a Nyström solve, the concept table
	liveShare     = 0.85     // the rest is room for garbage

	// shardsPerThread is the most shards that a thread has in flight.
	shardsPerThread = 3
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

// Fit returns the resources with no more threads than the memory can feed.
func (r Resources) Fit() Resources {
	r.Threads = max(1, min(r.Threads, int((r.live()-runtimeMemory)/threadMemory)))
	return r
}

func (r Resources) live() int64 { return int64(liveShare * float64(r.Memory)) }

// CacheMemory is the room for pinned shards and their state.
func (r Resources) CacheMemory() int64 {
	return max(0, r.live()-runtimeMemory-stageMemory-int64(r.Threads)*threadMemory)
}

// TableMemory is the room for a stage's own tables while no shards are held.
func (r Resources) TableMemory() int64 { return max(8<<20, (r.live()-runtimeMemory)/3) }

// LeastMemory returns the smallest bounds that an audit can keep, on one thread.
func LeastMemory(s *spec.Spec, data table.Schema) (producer, worker int64) {
	rows := data.Rows
	if rows < 0 {
		rows = math.MaxInt64
	}
	vectors := func(count int) int64 { return 4 * int64(data.Dims) * min(rows, int64(count)) }
	producer = 4 * vectors(SampleRows) // itself, and its copies on the way to a bookmark
	if !s.Summary.Skip {
		shard := vectors(cmp.Or(int(s.Data.ShardRows), ShardRows(data.Dims)))
		prototypes, criticisms, _ := PickCounts(s.Summary, rows)
		picks := vectors(prototypes + criticisms)
		producer += (1+shardWriters)*shard + 4*picks
		worker = shardsPerThread*shard + 2*picks
		if data.Rows >= 0 && Estimates(s.Summary, rows, rows) {
			worker = max(worker, fitMemory(s.Summary.Landmarks)+vectors(s.Summary.Landmarks+checkRows))
		}
	}
	return needs(producer), needs(worker)
}

// needs returns the least memory for work that holds so many bytes at once.
func needs(bytes int64) int64 {
	return max(MinMemory, int64(float64(runtimeMemory+bytes)/liveShare))
}

// admit refuses work that would break the worker's bound.
func (w *Worker) admit(bytes int64, what, remedy string) error {
	if need := needs(bytes); need > max(MinMemory, w.resources.Memory) {
		return &executor.Fatal{Code: "memory", Message: fmt.Sprintf("%s would take %s and this worker has %s; raise its --memory or lower %s",
			what, humanize.IBytes(uint64(need)), humanize.IBytes(uint64(w.resources.Memory)), remedy)}
	}
	return nil
}

// ToHold returns the memory with which the cache has room for so many bytes.
func (r Resources) ToHold(bytes int64) int64 {
	return needs(bytes + stageMemory + int64(r.Threads)*threadMemory)
}
