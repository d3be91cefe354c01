package pipeline

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"time"

	"github.com/embaudit/embaudit/pipeline/internal/cache"
	"github.com/embaudit/embaudit/pipeline/internal/stage"
	"github.com/embaudit/embaudit/pipeline/spec"
	"github.com/embaudit/embaudit/storage"
	"github.com/embaudit/embaudit/storage/table"
)

// PlanOptions describe the machines that an audit would run on.
type PlanOptions struct {
	// Workers is their number; with 0 the producer does the tasks.
	Workers int
	// Resources are those of each process. The defaults are this machine's.
	Resources
}

// An Estimate is what an audit is expected to take.
type Estimate struct {
	Rows      int64
	Dims      int
	Shards    int
	ShardRows int
	Means     string // "exact", "nystrom", or "" under `summary: false`

	Threads int // in each process
	Stages  []StageEstimate
	Tasks   int
	Time    time.Duration

	// All in bytes.
	LeastMemory int64 // with which each process can run it
	AmpleMemory int64 // with which each worker holds all of its shards
	Scratch     int64 // under the spec's work

	Warnings []string
}

// A StageEstimate is one stage's part of an [Estimate].
type StageEstimate struct {
	Name  string
	Tasks int
	Time  time.Duration
}

// Plan checks a spec and its input's header, and estimates the audit. It
// writes nothing. It times the kernels and the first rows on this machine, and
// reads the whole input only if the header does not count the rows.
func Plan(ctx context.Context, s *spec.Spec, opts PlanOptions) (*Estimate, error) {
	resources, _, err := opts.resolve()
	if err != nil {
		return nil, err
	}
	if opts.Workers < 0 {
		return nil, invalid("--workers cannot be negative")
	}
	in, err := openInput(ctx, s)
	if err != nil {
		return nil, err
	}
	resources.CacheSize = cmp.Or(resources.CacheSize, cache.DefaultDiskSize(cmp.Or(resources.CacheDir, os.TempDir())))
	job := stage.Job{Dims: in.table.Schema().Dims, Workers: opts.Workers, Resources: resources, Remote: storage.IsS3(s.WorkDir())}
	if job.Rows, job.ReadRate, err = taste(ctx, in.table); err != nil {
		return nil, err
	}
	f, err := job.Forecast(ctx, s)
	if err != nil {
		return nil, err
	}

	producer, worker := stage.LeastMemory(s, table.Schema{Rows: job.Rows, Dims: job.Dims})
	e := &Estimate{
		Rows: job.Rows, Dims: job.Dims, Shards: f.Shards, ShardRows: f.ShardRows, Threads: resources.Threads,
		LeastMemory: max(producer, worker), AmpleMemory: max(producer, worker, resources.ToHold(f.Owned)), Scratch: f.Scratch,
	}
	if f.Nystrom {
		e.Means = "nystrom"
	} else if in.summary != nil {
		e.Means = "exact"
	}
	if in.importance != nil {
		tasks, coreSeconds, memory := in.importance.Cost(job.Rows)
		threads := min(tasks, max(1, opts.Workers)*resources.Threads)
		f.Stages = append(f.Stages, stage.Step{Name: "importance", Tasks: tasks, Seconds: coreSeconds / float64(max(1, threads))})
		e.LeastMemory, e.AmpleMemory = max(e.LeastMemory, memory), max(e.AmpleMemory, memory)
	}
	for _, step := range f.Stages {
		took := time.Duration(step.Seconds * float64(time.Second))
		e.Stages = append(e.Stages, StageEstimate{step.Name, step.Tasks, took})
		e.Tasks, e.Time = e.Tasks+step.Tasks, e.Time+took
	}
	e.warn(s, job, f.Owned)
	return e, nil
}

// taste counts a table's rows, and measures how many are read in a second.
func taste(ctx context.Context, t *table.Table) (rows int64, rate float64, err error) {
	const enough = 200 * time.Millisecond
	began, known := time.Now(), t.Schema().Rows
	for batch, err := range t.Scan(ctx, table.Position{}) {
		if err != nil {
			return 0, 0, err
		}
		rows += int64(len(batch.Rows) + len(batch.Skipped))
		if known >= 0 && time.Since(began) > enough {
			break
		}
	}
	return max(rows, known), float64(rows) / time.Since(began).Seconds(), nil
}

func (e *Estimate) warn(s *spec.Spec, job stage.Job, owned int64) {
	add := func(format string, args ...any) { e.Warnings = append(e.Warnings, fmt.Sprintf(format, args...)) }
	r := job.Resources
	if r.Memory < e.LeastMemory {
		add("The audit needs a --memory of %s, and would be refused with %s.", size(e.LeastMemory), size(r.Memory))
	}
	if job.Remote && owned > max(r.CacheMemory(), r.CacheSize) {
		add("A worker's %s of shards do not fit its caches (%s in memory, %s on disk), so every greedy round downloads the rest again. Add workers, --memory or --cache-size.",
			size(owned), size(r.CacheMemory()), size(r.CacheSize))
	} else if owned > r.CacheMemory() {
		add("A worker's %s of shards do not fit its memory cache of %s, so every greedy round streams the rest from disk. A --memory of %s would hold them.",
			size(owned), size(r.CacheMemory()), size(e.AmpleMemory))
	}
	if e.Means != "" && job.Workers > e.Shards {
		add("Only %d of the %d workers can own a shard in the greedy rounds.", e.Shards, job.Workers)
	}
	if e.Means != "" && s.Summary.PerLabel {
		add("The time is an upper bound: it counts all pairs of rows, and per_label needs only those that share a label.")
	}
}
