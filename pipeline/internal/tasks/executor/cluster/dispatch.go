package cluster

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"sync"
	"time"

	"github.com/embaudit/embaudit/pipeline/internal/tasks/executor"
	"github.com/embaudit/embaudit/pipeline/internal/tasks/executor/cluster/queue"
)

// A job is a task that has yet to succeed.
type job struct {
	task     executor.Task
	parts    []int      // of a round
	attempts []*attempt // that have not ended
	races    int        // how often it has had another attempt beside those
	due      time.Time  // of a retry
	moves    int        // how often it was taken from one worker's queue for another's
	stays    time.Time  // in its queue until then
	setbacks
	place
}

// An attempt is one sending of a job to a worker.
type attempt struct {
	*job
	to       status
	id       string    // "" until it is sent
	wipes    int       // the snapshot's count at the sending
	seen     time.Time // when it was last known to be queued or running
	started  time.Time // when the worker's report of that was read
	advanced time.Time // when it was sent, started or last known to get on
	overdue  bool      // it is the reason for a race

	// For a schedule alone.
	lane     *lane
	held     bool // some worker had its data already, so moving it costs a download
	dequeued bool // too late to withdraw
}

func (j *job) attemptOn(worker status) *attempt {
	a := &attempt{job: j, to: worker}
	j.attempts = append(j.attempts, a)
	return a
}

func (j *job) forget(a *attempt) {
	j.attempts = slices.DeleteFunc(j.attempts, func(other *attempt) bool { return other == a })
}

// A planner decides which worker runs what, and when.
type planner interface {
	// plan returns the attempts to send now, given at least one available worker.
	// It takes charge of the retries.
	plan(now time.Time, cluster *snapshot, retries []*job) []*attempt
	// observe is told when an attempt starts, if it does, and once when it ends.
	observe(now time.Time, a *attempt, r report)
	// finished reports whether there is nothing to plan but retries.
	finished() bool
	// usualTime is about what an attempt takes, or 0 before any has succeeded.
	usualTime() time.Duration
}

// A dispatch carries out a planner's decisions for one call of Run or Round.
type dispatch struct {
	*producer
	planner planner
	deliver func(reply []byte)
	sent    map[string]*attempt // and not ended, by ID
	retries []*job
	err     error // ends the call

	link          link
	standings     standings
	view          *snapshot // see usable
	warnedOfSlow  bool
	swept         *snapshot
	noWorkerSince time.Time
	lastLost      string // the latest task whose worker died
}

func (p *producer) newDispatch(deliver func(reply []byte)) *dispatch {
	return &dispatch{
		producer:  p,
		deliver:   deliver,
		standings: p.placement.standings,
		sent:      map[string]*attempt{},
		link:      link{log: p.Log, addr: p.client.Options().Addr},
	}
}

// drive sends what the planner chooses, until all jobs have succeeded.
func (d *dispatch) drive(ctx context.Context, p planner) error {
	d.planner = p
	for d.err == nil && (!p.finished() || len(d.retries)+len(d.sent) > 0) {
		err := d.step(ctx)
		if ctx.Err() != nil {
			d.err = context.Cause(ctx)
			break
		}
		d.link.observe(err)
		if err == nil {
			continue
		}
		if time.Since(d.link.since) > d.WorkerWait {
			d.abort(fmt.Errorf("gave up on Redis at %s after %v: %w", d.link.addr, d.WorkerWait, err))
		}
		sleep(ctx, d.pace.poll)
	}
	if d.err != nil {
		d.quiesce()
	}
	d.readmit(func(s *standing) bool { return s.inCall })
	clear(d.sent)
	d.reportHealth()
	return d.err
}

// step returns Redis's errors, which pass. Others go to abort.
func (d *dispatch) step(ctx context.Context) error {
	// The snapshot must be older than the reports, or a worker that replies and
	// leaves would seem to have died with its task.
	cluster := d.snapshot.Load()
	if cluster.superseded {
		d.abort(errSuperseded)
		return nil
	}
	if usable := d.usable(cluster); len(usable.available) > 0 {
		if err := d.send(ctx, cluster, d.planner.plan(time.Now(), usable, d.takeDue())); err != nil {
			return err
		}
	}
	if err := d.receive(ctx, d.pace.poll, func(r report) { d.apply(ctx, r) }); err != nil {
		return err
	}
	return d.sweep(ctx, cluster)
}

func (d *dispatch) abort(err error) { d.err = cmp.Or(d.err, err) }

// takeDue removes and returns the retries whose back-off is over.
func (d *dispatch) takeDue() (due []*job) {
	now := time.Now()
	d.retries = slices.DeleteFunc(d.retries, func(j *job) bool {
		if j.due.After(now) {
			return false
		}
		due = append(due, j)
		return true
	})
	return due
}

func (d *dispatch) queueOf(a *attempt) string { return d.keys.queue(d.Version, a.to.Slot) }

// send fills all workers' queues at once.
func (d *dispatch) send(ctx context.Context, cluster *snapshot, attempts []*attempt) error {
	type batch struct {
		messages []queue.Message
		sent     int
		err      error
	}
	batches := map[string]*batch{}
	for _, a := range attempts {
		if d.standings[a.to.Epoch] == nil {
			d.standings[a.to.Epoch] = &standing{name: a.to.Name}
			d.abort(d.Supervisor.Employ(ctx, a.to.Worker))
		}
		d.serial++
		e := envelope{Task: a.task, run: d.RunID, token: d.token, serial: strconv.Itoa(d.serial), epoch: a.to.Epoch}
		a.id, a.wipes, a.seen, a.advanced = e.id(), cluster.wipes, time.Now(), time.Now()
		d.sent[a.id] = a
		b := cmp.Or(batches[d.queueOf(a)], &batch{})
		b.messages, batches[d.queueOf(a)] = append(b.messages, e.message()), b
		if first := a.attempts[0]; first != a {
			d.Log.Info("task is overdue; racing it on an idle worker", "task", a.task.Name, "kind", a.task.Kind, "worker", first.to.Name, "idle_worker", a.to.Name)
		}
	}
	var wg sync.WaitGroup
	for name, b := range batches {
		wg.Go(func() { b.sent, b.err = queue.Send(ctx, d.client, name, b.messages...) })
	}
	wg.Wait()
	var err error
	for _, b := range batches {
		for _, m := range b.messages[b.sent:] {
			d.resend(d.sent[m.ID], returned)
		}
		err = cmp.Or(err, b.err)
	}
	return err
}

// end gives up or closes an attempt. Later reports of it are ignored.
func (d *dispatch) end(a *attempt, r report) {
	delete(d.sent, a.id)
	a.forget(a)
	d.planner.observe(time.Now(), a, r)
}

// withdraw ends an attempt if it is still in its queue. Should Redis's answer be
// lost, a sweep finds the attempt missing.
func (d *dispatch) withdraw(ctx context.Context, a *attempt) bool {
	ok, _ := queue.Withdraw(ctx, d.client, d.queueOf(a), a.id)
	if ok {
		d.end(a, report{Event: returned})
	}
	return ok
}

// stop takes an attempt out of its queue, or else asks its worker to drop it.
// If Redis is away, it runs to its end.
func (d *dispatch) stop(ctx context.Context, a *attempt) {
	if ok, _ := queue.Withdraw(ctx, d.client, d.queueOf(a), a.id); !ok {
		_ = d.client.Publish(ctx, d.keys.notices(), noticeStop+a.id).Err()
	}
}

func (d *dispatch) apply(ctx context.Context, r report) {
	a, ok := d.sent[r.Attempt]
	if !ok {
		return // ended already, or given up
	}
	switch r.Event {
	case started:
		if a.seen = time.Now(); a.started.IsZero() {
			a.started, a.advanced = a.seen, a.seen
			d.planner.observe(a.seen, a, r)
		}
	case succeeded:
		d.end(a, r)
		d.workers[r.Worker] = true
		d.credit(a)
		d.deliver(r.body)
		for len(a.attempts) > 0 {
			loser := a.attempts[0]
			d.stop(ctx, loser)
			d.end(loser, report{Event: overtaken})
			if cause := d.outrun(loser, r); cause != nil {
				d.setAside(ctx, loser.to, cause, executor.BlameWorker)
			}
		}
	case returned:
		d.resend(a, returned)
		a.due = time.Now().Add(d.pace.poll) // by when a snapshot shows why
	case failed:
		d.fail(a, fmt.Errorf("worker %s: %s", r.Worker.Name, r.body))
		d.strike(ctx, a, errors.New(string(r.body)))
	case fatal:
		err := d.Supervisor.Review(ctx, &executor.Fatal{Code: r.Code, Message: string(r.body), Detail: r.Detail, Blame: r.Blame})
		switch f, ok := errors.AsType[*executor.Fatal](err); {
		case !ok:
			d.fail(a, err)
		case f.Blame == executor.BlameTask:
			d.abort(a.task.Failed(f))
		default:
			d.setAside(ctx, a.to, f, f.Blame)
		}
	}
}
