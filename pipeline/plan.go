package pipeline

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"slices"
	"time"

	"github.com/embaudit/embaudit/internal/machine"
	"github.com/embaudit/embaudit/pipeline/internal/tasks/cache"
	"github.com/embaudit/embaudit/pipeline/internal/tasks/forecast"
	"github.com/embaudit/embaudit/pipeline/internal/tasks/task"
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
	// NetworkRate is the bytes a second between one process and S3, each way; 200 MB if 0.
	NetworkRate int64
	// NetworkLatency is the time that S3 takes to answer a request; 20 ms if 0.
	NetworkLatency time.Duration
}

// An Estimate is what an audit is expected to take.
type Estimate struct {
	Rows      int64
	Dims      int
	Shards    int
	ShardRows int
	Means     string // "exact", "nystrom", or "" under `summary: false`

	Threads  int // in each process
	Stages   []StageEstimate
	Tasks    int
	Requests int // to S3
	Time     time.Duration

	// All in bytes.
	LeastMemory int64 // with which each process can run it
	AmpleMemory int64 // with which each worker holds all of its shards, and their compact copies
	Scratch     int64 // under the spec's work

	Warnings []string
}

// A StageEstimate is one stage's part of an [Estimate].
type StageEstimate struct {
	Name     string
	Tasks    int
	Time     time.Duration
	Requests int
}

// Plan checks a spec and its input's header, and estimates the audit. It
// writes nothing. It times the kernels and the first rows on this machine. The
// rows of a large text file are estimated from its size.
func Plan(ctx context.Context, s *spec.Spec, opts PlanOptions) (*Estimate, error) {
	resources, _, err := opts.resolve()
	if err != nil {
		return nil, err
	}
	if opts.Workers < 0 || opts.NetworkRate < 0 || opts.NetworkLatency < 0 {
		return nil, invalid("--workers, --network-rate and --network-latency cannot be negative")
	}
	if err := cmp.Or(s.Validate(), checkDate(s)); err != nil {
		return nil, err
	}
	in, err := openInput(ctx, withInputOf(s, s.Date), opts.Workers == 0)
	if err != nil {
		return nil, err
	}
	resources.CacheSize = cmp.Or(resources.CacheSize, cache.DefaultDiskSize(cmp.Or(resources.CacheDir, os.TempDir())))
	m := &forecast.Machines{Workers: opts.Workers, Resources: resources, Input: opts.linkTo(s.Data.Path), Scratch: opts.linkTo(s.WorkDir())}
	in.data.Survey(ctx)
	size := in.data.Size()
	var counted int64
	if counted, m.RowSeconds, err = taste(ctx, in.data.Table); err != nil {
		return nil, err
	}
	size.Rows = cmp.Or(counted, size.Rows)

	m.Size, m.Compact = size, in.summary.ExpectsCompact(size)
	costs := in.costs(size)
	e := &Estimate{
		Rows: size.Rows, Dims: size.Dims, Shards: size.Shards, ShardRows: size.ShardRows, Threads: resources.Threads,
		LeastMemory: task.MemoryFor(max(costs.OfProducer(opts.Workers == 0).Bytes, costs.OfWorker().Bytes)),
	}
	var owned, held int64 // the bytes that a worker scans in each round, and its others
	if in.summary != nil {
		if err := in.summary.CheckRows(counted); counted > 0 && err != nil {
			return nil, err
		}
		owners := int64(min(m.Processes(), size.Parts))
		if owned = in.summary.Scanned(size) / owners; m.Compact {
			held = size.Total() / owners
		}
		if e.Means = "exact"; in.summary.Estimates(size.Rows) {
			e.Means = "nystrom"
		}
	}
	e.AmpleMemory = max(e.LeastMemory, resources.ToHold(owned+held))
	for _, c := range slices.DeleteFunc(costs, func(c task.Cost) bool { return c.Unlikely }) {
		stage := StageEstimate{c.Stage, c.Tasks + c.Rounds*m.Processes(), time.Duration(m.Seconds(c) * float64(time.Second)), m.Requests(c)}
		e.Stages = append(e.Stages, stage)
		e.Tasks, e.Requests, e.Time, e.Scratch = e.Tasks+stage.Tasks, e.Requests+stage.Requests, e.Time+stage.Time, e.Scratch+c.Scratch
	}
	e.warn(s, m, owned)
	return e, ctx.Err()
}

func (o PlanOptions) linkTo(location string) forecast.Link {
	if !storage.IsS3(location) {
		return forecast.Link{Rate: 2e9}
	}
	return forecast.Link{Remote: true, Rate: float64(cmp.Or(o.NetworkRate, 200e6)), Latency: cmp.Or(o.NetworkLatency, 20*time.Millisecond).Seconds()}
}

// taste reads for a moment. It returns a core's time for a row, and the number of rows if that was all of them.
func taste(ctx context.Context, t *table.Table) (counted int64, rowSeconds float64, err error) {
	const enough = 200 * time.Millisecond
	began, used, rows := time.Now(), machine.CPUTime(), int64(0)
	for batch, err := range t.Scan(ctx) {
		if err != nil {
			return 0, 0, err
		}
		rows += int64(len(batch.Rows) + len(batch.Skipped))
		if counted = rows; time.Since(began) > enough && rows > 1<<12 {
			counted = 0
			break
		}
	}
	// The clock would count the wait for S3, and the CPU time counts other work in this process.
	return counted, min(time.Since(began), machine.CPUTime()-used).Seconds() / float64(rows), nil
}

func (e *Estimate) warn(s *spec.Spec, m *forecast.Machines, owned int64) {
	add := func(format string, args ...any) { e.Warnings = append(e.Warnings, fmt.Sprintf(format, args...)) }
	r := m.Resources
	if r.Memory < e.LeastMemory {
		add("The audit needs a --memory of %s, and would be refused with %s.", size(e.LeastMemory), size(r.Memory))
	}
	if m.Scratch.Remote && owned > max(r.CacheRoom(), r.CacheSize) {
		add("A worker's %s of shards do not fit its caches (%s in memory, %s on disk), so every greedy round downloads the rest again. Add workers, --memory or --cache-size.",
			size(owned), size(r.CacheRoom()), size(r.CacheSize))
	} else if owned > r.CacheRoom() {
		add("A worker's %s of shards do not fit its memory cache of %s, so every greedy round streams the rest from disk. A --memory of %s would hold them.",
			size(owned), size(r.CacheRoom()), size(max(e.LeastMemory, r.ToHold(owned))))
	}
	if e.Means != "" && m.Workers > e.Shards {
		add("Only %d of the %d workers can own a shard in the greedy rounds.", e.Shards, m.Workers)
	}
	if e.Means != "" && s.Summary.PerLabel {
		add("Under per_label, the estimate goes by the labels of the first rows. It is too high if the input is sorted by label.")
	}
}
