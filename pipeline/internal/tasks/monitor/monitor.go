// Package monitor serves a worker's health and Prometheus metrics.
package monitor

import (
	"context"
	"fmt"
	"net/http"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/collectors"
	"github.com/prometheus/client_golang/prometheus/promauto"
	"github.com/prometheus/client_golang/prometheus/promhttp"

	"github.com/embaudit/embaudit/pipeline/internal/tasks/cache"
	"github.com/embaudit/embaudit/pipeline/internal/tasks/executor"
)

// A Monitor holds one worker's metrics.
type Monitor struct {
	registry *prometheus.Registry
	factory  promauto.Factory
	tasks    *prometheus.CounterVec
	seconds  *prometheus.HistogramVec
	running  prometheus.Gauge
}

// New returns a Monitor that calls stats at each scrape.
func New(threads int, stats func() cache.Stats) *Monitor {
	registry := prometheus.NewRegistry()
	registry.MustRegister(collectors.NewGoCollector(), collectors.NewProcessCollector(collectors.ProcessCollectorOpts{}))
	f := promauto.With(prometheus.WrapRegistererWithPrefix("embaudit_worker_", registry))
	m := &Monitor{
		registry: registry,
		factory:  f,
		tasks: f.NewCounterVec(prometheus.CounterOpts{
			Name: "tasks_total", Help: "Tasks ended, as done, failed or stopped.",
		}, []string{"kind", "outcome"}),
		seconds: f.NewHistogramVec(prometheus.HistogramOpts{
			Name: "task_seconds", Help: "Time taken by tasks that were done.", Buckets: prometheus.ExponentialBuckets(0.001, 4, 10),
		}, []string{"kind"}),
		running: f.NewGauge(prometheus.GaugeOpts{Name: "tasks_running", Help: "Tasks running now."}),
	}
	m.gauge("threads", "The most tasks that can compute at once.", func() int64 { return int64(threads) })
	m.counter("shard_loads_total", "Shards read into memory, from anywhere.", func() int64 { return stats().ShardLoads })
	m.counter("shard_downloads_total", "Shards fetched from S3.", func() int64 { return stats().ShardDownloads })
	m.gauge("shards_held", "Shards in memory now.", func() int64 { return int64(stats().ShardsHeld) })
	m.gauge("cache_memory_bytes", "Memory held for shards and their state.", func() int64 { return stats().MemoryBytes })
	m.gauge("cache_disk_bytes", "Disk held for shards and their state.", func() int64 { return stats().DiskBytes })
	return m
}

func (m *Monitor) gauge(name, help string, value func() int64) {
	m.factory.NewGaugeFunc(prometheus.GaugeOpts{Name: name, Help: help}, func() float64 { return float64(value()) })
}

func (m *Monitor) counter(name, help string, value func() int64) {
	m.factory.NewCounterFunc(prometheus.CounterOpts{Name: name, Help: help}, func() float64 { return float64(value()) })
}

// Count returns a handler that does what h does, and records it.
func (m *Monitor) Count(h executor.Handler) executor.Handler {
	return func(ctx context.Context, task executor.Task) ([]byte, error) {
		m.running.Inc()
		defer m.running.Dec()
		begun := time.Now()
		reply, err := h.Do(ctx, task)
		outcome := "failed"
		if err == nil {
			outcome = "done"
			m.seconds.WithLabelValues(task.Kind).Observe(time.Since(begun).Seconds())
		} else if ctx.Err() != nil {
			outcome = "stopped"
		}
		m.tasks.WithLabelValues(task.Kind, outcome).Inc()
		return reply, err
	}
}

// Pages serves /healthz, /readyz and /metrics. Call it once.
func (m *Monitor) Pages(ready func() bool) http.Handler {
	m.gauge("ready", "1 while the worker holds its lease and is not draining.", func() int64 {
		if ready() {
			return 1
		}
		return 0
	})
	mux := http.NewServeMux()
	mux.Handle("GET /metrics", promhttp.HandlerFor(m.registry, promhttp.HandlerOpts{}))
	// Health leaves Redis out, since a restart would not bring that back.
	mux.HandleFunc("GET /healthz", func(w http.ResponseWriter, _ *http.Request) { fmt.Fprintln(w, "ok") })
	mux.HandleFunc("GET /readyz", func(w http.ResponseWriter, _ *http.Request) {
		if !ready() {
			http.Error(w, "draining, or out of touch with Redis", http.StatusServiceUnavailable)
			return
		}
		fmt.Fprintln(w, "ok")
	})
	return mux
}
