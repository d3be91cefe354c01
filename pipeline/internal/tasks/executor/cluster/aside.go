package cluster

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/embaudit/embaudit/pipeline/internal/tasks/executor"
)

// maxStrikes is how many tasks in a row a worker may fail while others do not.
const maxStrikes = 2

// A standing is what a producer has learnt of one worker.
type standing struct {
	name      string
	succeeded bool      // at some task
	strikes   int       // failures since then
	struck    time.Time // the latest

	aside    error // why it gets no tasks, if so
	inCall   bool  // only until this call ends
	since    time.Time
	recalled bool // it has had its second chance, and no task has succeeded since
}

// standings has one for each worker that was sent a task, by epoch.
type standings map[string]*standing

// trusted returns those of the workers that have done a task, or all if none has.
// A worker that keeps dying comes back under a new epoch, so it is not among them.
func (s standings) trusted(workers []status) []status {
	proven := slices.DeleteFunc(slices.Clone(workers), func(w status) bool { return s[w.Epoch] == nil || !s[w.Epoch].succeeded })
	if len(proven) == 0 {
		return workers
	}
	return proven
}

func (s standings) isAside(w status) bool { return s[w.Epoch] != nil && s[w.Epoch].aside != nil }

// usable returns the cluster as planners see it, without the workers that are set aside.
func (d *dispatch) usable(cluster *snapshot) *snapshot {
	if d.view == nil || d.view.at != cluster.at {
		d.view = new(*cluster)
		d.view.available = slices.DeleteFunc(slices.Clone(cluster.available), d.standings.isAside)
	}
	return d.view
}

// setAside stops sending tasks to a worker, and sends those that it has to others.
func (d *dispatch) setAside(ctx context.Context, w status, cause error, blame executor.Blame) {
	s := d.standings[w.Epoch]
	s.aside, s.inCall, s.since, d.view = cause, blame == executor.BlameWorkerInCall, time.Now(), nil
	d.Log.Warn("setting a worker aside", "worker", w.Name, "error", cause)
	for _, a := range d.sent {
		if a.to.Epoch == w.Epoch {
			d.stop(ctx, a)
			d.resend(a, returned)
		}
	}
}

func (d *dispatch) credit(a *attempt) {
	s := d.standings[a.to.Epoch]
	s.succeeded, s.strikes = true, 0
	for _, s := range d.standings {
		s.recalled = false
	}
}

// strike counts a failure against a worker. In an outage all workers fail, so
// it is set aside only if at least half of the others are doing well.
func (d *dispatch) strike(ctx context.Context, a *attempt, cause error) {
	s := d.standings[a.to.Epoch]
	if a.started.Before(s.struck) {
		return // its threads failed together, which is one fault
	}
	s.strikes, s.struck = s.strikes+1, time.Now()
	var others, well int
	for _, w := range d.usable(d.snapshot.Load()).available {
		if w.Epoch != a.to.Epoch {
			others++
			if other := d.standings[w.Epoch]; other == nil || other.strikes == 0 {
				well++
			}
		}
	}
	if s.strikes >= maxStrikes && well > 0 && 2*well >= others {
		d.setAside(ctx, a.to, fmt.Errorf("it failed %d tasks in a row, last with: %w", s.strikes, cause), executor.BlameWorker)
	}
}

// readmit lets some of the workers that are set aside have tasks again.
func (d *dispatch) readmit(which func(*standing) bool) {
	for _, s := range d.standings {
		if s.aside != nil && which(s) {
			s.aside, s.strikes, s.recalled, d.view = nil, 0, true, nil
		}
	}
}

// awaitFitWorker is for when all live workers are set aside. It ends the call with
// their fault, once no other worker can be expected.
func (d *dispatch) awaitFitWorker(cluster *snapshot, waited time.Duration) {
	// An old fault may have passed.
	d.readmit(func(s *standing) bool { return !s.recalled && !s.inCall && time.Since(s.since) > waited+d.pace.lease })

	var last *standing
	for epoch := range cluster.workers {
		s := d.standings[epoch]
		if s.aside == nil {
			return
		}
		if last == nil || s.since.After(last.since) {
			last = s
		}
	}
	wait := d.pace.lease // for those that were started with it
	switch {
	case last.inCall:
		wait = 0 // the caller has another way
	case slices.ContainsFunc(slices.Collect(maps.Values(d.standings)), func(s *standing) bool { return s.succeeded && s.aside == nil }):
		wait = d.WorkerWait // a sound worker has gone, and may be replaced
	}
	if waited >= wait {
		d.abort(fmt.Errorf("no worker is fit for this audit; %s: %w", last.name, last.aside))
	}
}
