package pipeline

import (
	"cmp"
	"errors"
	"fmt"
	"log/slog"
	"time"

	"github.com/dustin/go-humanize"

	"github.com/embaudit/embaudit/engine/gram"
	"github.com/embaudit/embaudit/internal/machine"
	"github.com/embaudit/embaudit/pipeline/internal/outputs/audit"
	"github.com/embaudit/embaudit/pipeline/internal/tasks/executor/cluster"
	"github.com/embaudit/embaudit/pipeline/internal/tasks/task"
	"github.com/embaudit/embaudit/pipeline/spec"
	"github.com/embaudit/embaudit/storage"
	"github.com/embaudit/embaudit/storage/table"
)

// Options say where and how to run an audit. None changes its result. The zero
// value runs it in this process, on all cores, in silence.
type Options struct {
	Resources

	// Redis is the queue's URL. With it, workers do the tasks.
	Redis string
	// Namespace keeps groups of workers apart on one Redis.
	Namespace string
	// WorkerWait is how long to go on with no worker alive; 5 minutes if 0.
	WorkerWait time.Duration

	// KeepScratch leaves the stages' outputs for later runs to reuse.
	KeepScratch bool
	// Once names this run, for a scheduler that repeats any command that fails. If the
	// latest audit in out finished under this name, [Run] returns it and does nothing.
	Once string
	// MetricsFile is a local path for Prometheus metrics in text form.
	MetricsFile string

	// Log takes what happens on the way.
	Log *slog.Logger
	// Progress is called often, never concurrently. The total is 0 when unknown.
	Progress func(stage string, done, total int64)
}

// Resources bound what one process uses.
type Resources struct {
	// Threads defaults to the usable cores. Fewer are used if Memory cannot feed them.
	Threads int
	// Memory is in bytes. It defaults to most of the container's limit, or else
	// half of the machine's memory. It bounds what is held; to bound garbage
	// too, set the runtime's memory limit a little lower, as the commands do.
	Memory int64
	// CacheDir is for what does not fit in memory; the temporary folder if empty.
	CacheDir string
	// CacheSize is in bytes, and defaults to half of the space free in CacheDir.
	CacheSize int64
}

// resolve fills in the defaults, and returns the CPU path too.
func (r Resources) resolve() (task.Resources, string, error) {
	r.Threads, r.Memory = cmp.Or(r.Threads, machine.Threads()), cmp.Or(r.Memory, machine.Memory())
	path, err := gram.CPUPath()
	switch {
	case err != nil:
		err = invalid("%v", err)
	case r.Threads < 0 || r.CacheSize < 0:
		err = invalid("--threads and --cache-size cannot be negative")
	case r.Memory < task.MinMemory:
		err = invalid("--memory is %s, and the least is %s", size(r.Memory), size(task.MinMemory))
	}
	return task.Resources(r).Fit(), path, err
}

func size(bytes int64) string { return humanize.IBytes(uint64(max(0, bytes))) }

func (o Options) cluster(runID string) cluster.Config {
	return cluster.Config{URL: o.Redis, Namespace: o.Namespace, RunID: runID, Version: task.Version, WorkerWait: o.WorkerWait, Log: o.Log}
}

func orSilent(log *slog.Logger) *slog.Logger { return cmp.Or(log, slog.New(slog.DiscardHandler)) }

// IsInvalid reports whether the options, the spec or the input caused err, so
// that trying again cannot help. After any other error, a rerun resumes.
func IsInvalid(err error) bool {
	return is[*spec.Error](err) || is[*table.Error](err) || is[*audit.UnreadableError](err) ||
		task.IsShortage(err) || task.IsUnfit(err) || errors.Is(err, storage.ErrConfig) || errors.Is(err, cluster.ErrConfig)
}

func is[E error](err error) bool {
	_, ok := errors.AsType[E](err)
	return ok
}

func invalid(format string, args ...any) error {
	return &spec.Error{Message: fmt.Sprintf(format, args...)}
}
