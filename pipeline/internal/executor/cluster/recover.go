package cluster

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"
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

// resend gives up on an attempt and puts its job back in line.
func (d *dispatch) resend(id string) *job {
	j := d.flying[id].job
	delete(d.flying, id)
	d.waiting = append(d.waiting, j)
	return j
}

func (d *dispatch) fail(id string, cause error) {
	j := d.resend(id)
	if j.failures++; j.failures == maxFailures {
		d.abort(j.task.Failed(fmt.Errorf("failed %d times, last with: %w", j.failures, cause)))
		return
	}
	wait := d.pace.backoff << (j.failures - 1)
	j.due = time.Now().Add(wait)
	d.Log.Warn("task failed; retrying", "task", j.task.Name, "kind", j.task.Kind, "in", wait.String(), "error", cause)
}

func (d *dispatch) lose(id, worker string) {
	j := d.resend(id)
	d.lastLost = j.task.Name
	if j.losses++; j.losses == maxLosses {
		d.abort(j.task.Failed(fmt.Errorf("its worker died %d times, last %s; it may need more memory than workers have", j.losses, worker)))
		return
	}
	d.Log.Warn("worker lost; sending its task again", "task", j.task.Name, "kind", j.task.Kind, "worker", worker)
}

// sweep finds the attempts that will never be reported on.
func (d *dispatch) sweep(ctx context.Context, r *roster) error {
	if err := d.sight(ctx, r); err != nil {
		return err
	}
	for id, a := range d.flying {
		switch {
		case a.wipes < r.wipes:
			d.resend(id)
		case a.start == nil && a.to != nil && !r.reaches(a.to):
			d.resend(id)
		case !r.settled:
		case a.start != nil && r.at.After(a.started) && !r.has(a.start.Epoch):
			d.lose(id, a.start.Worker.Name)
		case r.at.Sub(a.seen) > d.pace.lease:
			// Its worker died before a word, or an answer from Redis was lost.
			d.fail(id, errors.New("it is in no queue and on no worker"))
		}
	}
	d.awaitWorkers(r)
	return nil
}

// sight notes which attempts are on a worker's card or still queued.
func (d *dispatch) sight(ctx context.Context, r *roster) error {
	for _, c := range r.cards {
		for _, id := range c.Running {
			if a, ok := d.flying[id]; ok && r.at.After(a.seen) {
				a.seen = r.at
			}
		}
	}
	asked := map[string]bool{}
	for _, a := range d.flying {
		if a.start != nil || asked[a.queue] || r.at.Sub(a.seen) < d.pace.beat {
			continue
		}
		asked[a.queue] = true
		queued, err := d.client.LRange(ctx, asynqKey(a.queue, "pending"), 0, -1).Result()
		if err != nil {
			return err
		}
		for _, id := range queued {
			if a, ok := d.flying[id]; ok {
				a.seen = time.Now()
			}
		}
	}
	return nil
}

func (r *roster) has(epoch string) bool {
	_, ok := r.cards[epoch]
	return ok
}

// reaches reports whether a worker still takes tasks from the slot it had.
func (r *roster) reaches(was *card) bool {
	now, ok := r.cards[was.Epoch]
	return ok && now.Slot == was.Slot && !now.Draining
}

// awaitWorkers ends the call once it has had no worker for too long.
func (d *dispatch) awaitWorkers(r *roster) {
	switch {
	case len(r.cards) > 0:
		d.deserted = time.Time{}
	case d.deserted.IsZero():
		d.deserted = time.Now()
		d.Log.Warn("no worker is alive; waiting for one", "namespace", d.Namespace, "giving_up_in", d.WorkerWait.String())
	case time.Since(d.deserted) > d.WorkerWait:
		hint := "start one with the same Redis and namespace"
		if len(r.strangers) > 0 {
			c := r.strangers[0]
			hint = fmt.Sprintf("worker %s is incompatible, with protocol version %d to this producer's %d; run the same release on both", c.Name, c.Version, d.Version)
		} else if d.lastLost != "" {
			hint = fmt.Sprintf("the last one died running task %q", d.lastLost)
		}
		d.abort(fmt.Errorf("no worker in namespace %q for %v: %s", d.Namespace, d.WorkerWait, hint))
	}
}

func (d *dispatch) hasSuspect() bool {
	for _, a := range d.flying {
		if a.suspect() {
			return true
		}
	}
	return slices.ContainsFunc(d.waiting, (*job).suspect)
}

// takeSuspect removes and returns one suspect, once nothing else is flying.
func (d *dispatch) takeSuspect() []*job {
	i := slices.IndexFunc(d.waiting, func(j *job) bool { return j.suspect() && !j.due.After(time.Now()) })
	if i < 0 || len(d.flying) > 0 {
		return nil
	}
	j := d.waiting[i]
	d.waiting = slices.Delete(d.waiting, i, i+1)
	return []*job{j}
}
