package pipeline

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"net/http"
	"os"
	"time"

	"github.com/embaudit/embaudit/pipeline/internal/tasks/executor"
	"github.com/embaudit/embaudit/pipeline/internal/tasks/executor/cluster"
	"github.com/embaudit/embaudit/pipeline/internal/tasks/monitor"
	"github.com/embaudit/embaudit/pipeline/internal/tasks/task"
)

// WorkerOptions say which queue a worker serves, and with what.
type WorkerOptions struct {
	Resources

	// Redis is the queue's URL. It is required.
	Redis string
	// Namespace keeps groups of workers apart on one Redis.
	Namespace string
	// Listen is a TCP address on which to serve /healthz, /readyz and /metrics.
	Listen string
	// DrainTimeout is how long running tasks may go on once the context has
	// ended. Those that take longer are handed back to their producers.
	DrainTimeout time.Duration

	// Log takes what happens on the way, and at debug level every task.
	Log *slog.Logger
}

// Serve does the tasks of any number of audits until ctx ends, then drains and
// returns nil. It waits for Redis whenever that is away.
func Serve(ctx context.Context, opts WorkerOptions) (err error) {
	log := orSilent(opts.Log)
	queue := cluster.Config{URL: opts.Redis, Namespace: opts.Namespace, Version: task.Version, Log: log}
	resources, cpuPath, err := opts.resolve()
	if err := cmp.Or(opts.check(), queue.Check(), err); err != nil {
		return err
	}

	tasks := task.NewWorker(resources)
	defer func() { err = errors.Join(err, tasks.Close()) }()
	// A cache that cannot be written would fail only on large data, hours later.
	if opts.CacheDir != "" {
		if _, err := tasks.TempDir(); err != nil {
			return invalid("--cache-dir: %v", err)
		}
	}

	host, _ := os.Hostname()
	self := executor.Worker{Name: fmt.Sprintf("%s:%d", host, os.Getpid()), CPUPath: cpuPath, Threads: resources.Threads}
	m := monitor.New(resources.Threads, tasks.Stats)
	worker := cluster.NewWorker(queue, self, m.Count(tasks.Handle))

	if opts.Listen != "" {
		listener, err := net.Listen("tcp", opts.Listen)
		if err != nil {
			return invalid("--listen: %v", err)
		}
		server := &http.Server{
			Handler:           m.Pages(worker.Ready),
			ReadHeaderTimeout: 10 * time.Second,
			ErrorLog:          slog.NewLogLogger(log.Handler(), slog.LevelWarn),
		}
		defer server.Close() // after the drain, which probes must outlast
		go func() { _ = server.Serve(listener) }()
		log.Info("listening", "addr", listener.Addr().String())
	}
	log.Info("worker starting", "memory", size(resources.Memory), "memory_for_shards", size(resources.CacheRoom()))
	return worker.Serve(ctx, opts.DrainTimeout)
}

func (o WorkerOptions) check() error {
	switch {
	case o.Redis == "":
		return invalid("--redis is required, such as redis://localhost:6379")
	case o.DrainTimeout < 0:
		return invalid("--drain-timeout cannot be negative")
	}
	return nil
}
