package cluster

import (
	"context"
	"encoding/json"
	"errors"
	"maps"
	"slices"
	"sync/atomic"
	"time"

	"github.com/redis/go-redis/v9"

	"github.com/embaudit/embaudit/pipeline/internal/tasks/executor"
)

// An execution is an attempt that this worker has taken.
type execution struct {
	envelope
	cancel context.CancelFunc
	pulsed atomic.Bool
}

func (w *Worker) executions() []*execution {
	w.mu.Lock()
	defer w.mu.Unlock()
	return slices.Collect(maps.Keys(w.running))
}

// execute runs an attempt and reports how it went.
func (w *Worker) execute(ctx context.Context, e envelope) {
	log := w.config.Log.With("task", e.Name, "kind", e.Kind, "run", e.run)
	if e.epoch != w.epoch {
		log.Debug("task was meant for another holder of the slot")
		w.report(ctx, e, report{Event: returned})
		return
	}

	running, cancel := context.WithCancel(ctx)
	defer cancel()
	x := &execution{envelope: e, cancel: cancel}
	w.mu.Lock()
	w.running[x] = true
	w.mu.Unlock()
	defer func() {
		w.mu.Lock()
		defer w.mu.Unlock()
		delete(w.running, x)
	}()

	// The producer hears of the start first, in case the task kills the worker.
	if !w.report(ctx, e, report{Event: started}) {
		log.Debug("task dropped: its run has ended")
		return
	}
	log.Debug("task started")
	begun := time.Now()
	reply, err := w.handler.Do(executor.WithPulse(running, &x.pulsed), e.Task)

	r := report{Event: succeeded, Took: time.Since(begun), body: reply}
	switch {
	case err == nil:
		log.Debug("task done", "seconds", r.Took.Seconds())
	case running.Err() != nil:
		r = report{Event: returned}
		log.Info("task stopped")
	default:
		r = report{Event: failed, body: []byte(err.Error())}
		if f, ok := errors.AsType[*executor.Fatal](err); ok {
			r = report{Event: fatal, Code: f.Code, Detail: f.Detail, Blame: f.Blame, body: []byte(f.Message)}
		}
		log.Warn("task failed", "error", err)
	}
	w.report(ctx, e, r)
}

var addReport = redis.NewScript(`
if redis.call("GET", KEYS[1]) ~= ARGV[1] then return 0 end
redis.call("XADD", KEYS[2], "*", "head", ARGV[3], "body", ARGV[4])
redis.call("PEXPIRE", KEYS[2], ARGV[2])
return 1`)

// report tells the producer of an event, and returns whether it is there to
// hear. It waits out an outage, and tries once even if ctx has ended.
func (w *Worker) report(ctx context.Context, e envelope, r report) bool {
	r.Attempt, r.Worker, r.Epoch = e.id(), w.self, w.epoch
	head, _ := json.Marshal(r) // strings and integers cannot fail
	runKeys := []string{w.keys.run(e.run), w.keys.reports(e.run, e.token)}
	for {
		heard, err := addReport.Run(context.WithoutCancel(ctx), w.client, runKeys,
			e.token, w.config.pace.run.Milliseconds(), head, r.body).Bool()
		if err == nil {
			return heard
		}
		if isRefusal(err) { // out of memory, say: the producer misses the attempt, and counts that
			w.config.Log.Warn("Redis refused a report", "task", e.Name, "error", err)
			return false
		}
		if !sleep(ctx, w.config.pace.poll) {
			return false
		}
	}
}
