package cluster

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/embaudit/embaudit/pipeline/internal/tasks/executor/cluster/queue"
)

const (
	// maxFailures, with the back-off between them, outlasts half a minute
	// without storage.
	maxFailures = 6
	// A task whose worker has died suspectLosses times runs alone, and at
	// maxLosses it is taken for the cause.
	suspectLosses = 2
	maxLosses     = 4
)

// setbacks counts what has gone wrong with a job. A lost task has not failed.
type setbacks struct{ failures, losses int }

func (j *job) suspect() bool { return j.losses >= suspectLosses }

// resend gives up on an attempt, and has its job tried again unless another
// attempt is under way.
func (d *dispatch) resend(a *attempt, why event) {
	if d.end(a, report{Event: why}); len(a.attempts) == 0 {
		d.retries = append(d.retries, a.job)
	}
}

func (d *dispatch) fail(a *attempt, cause error) {
	d.resend(a, failed)
	if a.failures++; a.failures == maxFailures {
		d.abort(a.task.Failed(fmt.Errorf("failed %d times, last with: %w", a.failures, cause)))
		return
	}
	wait := d.pace.backoff << (a.failures - 1)
	a.due = time.Now().Add(wait)
	d.Log.Warn("task failed; retrying", "task", a.task.Name, "kind", a.task.Kind, "in", wait.String(), "error", cause)
}

func (d *dispatch) lose(a *attempt) {
	d.resend(a, returned)
	d.lastLost = a.task.Name
	if a.losses++; a.losses == maxLosses {
		d.abort(a.task.Failed(fmt.Errorf("its worker died %d times, last %s; it may need more memory than workers have", a.losses, a.to.Name)))
		return
	}
	d.Log.Warn("worker lost; sending its task again", "task", a.task.Name, "kind", a.task.Kind, "worker", a.to.Name)
}

// sweep finds the attempts that will never be reported on, once for each snapshot.
func (d *dispatch) sweep(ctx context.Context, cluster *snapshot) error {
	if cluster == d.swept {
		return nil
	}
	if err := d.markSeen(ctx, cluster); err != nil {
		return err
	}
	d.swept = cluster
	for _, a := range d.sent {
		switch queued := a.started.IsZero(); {
		case a.wipes < cluster.wipes, queued && !cluster.reaches(a):
			d.resend(a, returned)
		case !cluster.settled:
		case !queued && cluster.at.After(a.started) && !cluster.has(a.to.Epoch):
			d.lose(a)
		case cluster.at.Sub(a.seen) > d.pace.lease:
			// Its worker died before a word, or an answer from Redis was lost.
			d.fail(a, errors.New("it is in no queue and on no worker"))
		}
	}
	d.awaitWorkers(cluster)
	d.reportHealth()
	return nil
}

// markSeen notes which attempts are in a worker's status or still queued, and which get on.
func (d *dispatch) markSeen(ctx context.Context, cluster *snapshot) error {
	for _, w := range cluster.workers {
		for _, id := range w.Running {
			if a, ok := d.sent[id]; ok && cluster.at.After(a.seen) {
				a.seen = cluster.at
			}
		}
	}
	queues := map[string]bool{}
	for _, a := range d.sent {
		// One that waits in a queue gets on when those before it do.
		if got := cluster.workers[a.to.Epoch].Advanced; len(got) > 0 && (a.started.IsZero() || slices.Contains(got, a.id)) && cluster.at.After(a.advanced) {
			a.advanced = cluster.at
		}
		if a.started.IsZero() && cluster.at.Sub(a.seen) >= d.pace.beat {
			queues[d.queueOf(a)] = true
		}
	}
	queued, err := queue.Pending(ctx, d.client, slices.Collect(maps.Keys(queues))...)
	for _, id := range queued {
		if a, ok := d.sent[id]; ok {
			a.seen = time.Now()
		}
	}
	return err
}

// reaches reports whether an attempt's worker has taken it, or still may.
func (s *snapshot) reaches(a *attempt) bool {
	w, ok := s.workers[a.to.Epoch]
	return ok && (w.Slot == a.to.Slot && !w.Draining || slices.Contains(w.Running, a.id))
}

// awaitWorkers ends the call once it has had no fit worker for too long.
func (d *dispatch) awaitWorkers(cluster *snapshot) {
	switch {
	case slices.ContainsFunc(slices.Collect(maps.Values(cluster.workers)), func(w status) bool { return !d.standings.isAside(w) }):
		d.noWorkerSince = time.Time{}
	case len(cluster.workers) > 0:
		d.noWorkerSince = cmp.Or(d.noWorkerSince, time.Now())
		d.awaitFitWorker(cluster, time.Since(d.noWorkerSince))
	case d.noWorkerSince.IsZero():
		d.noWorkerSince = time.Now()
		d.Log.Warn("no worker is alive; waiting for one", "namespace", d.Namespace, "giving_up_in", d.WorkerWait.String())
	case time.Since(d.noWorkerSince) > d.WorkerWait:
		hint := "start one with the same Redis and namespace"
		if len(cluster.incompatible) > 0 {
			w := cluster.incompatible[0]
			hint = fmt.Sprintf("worker %s is incompatible, with protocol version %d to this producer's %d; run the same release on both", w.Name, w.Version, d.Version)
		} else if d.lastLost != "" {
			hint = fmt.Sprintf("the last one died running task %q", d.lastLost)
		}
		d.abort(fmt.Errorf("no worker in namespace %q for %v: %s", d.Namespace, d.WorkerWait, hint))
	}
}
