package cluster

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strconv"
	"sync"
	"time"

	"github.com/hibiken/asynq"

	"github.com/embaudit/embaudit/pipeline/internal/executor"
)

// A job is a task that has yet to succeed.
type job struct {
	task  executor.Task
	parts []int // of a round
	to    *card // their owner; nil lets any worker run the task
	due   time.Time
	setbacks
}

// An attempt is one sending of a job.
type attempt struct {
	*job
	queue   string
	wipes   int       // the roster's count at the sending
	seen    time.Time // when it was last known to be queued or running
	start   *report   // nil until a worker has begun
	started time.Time // when that report was read
}

// A dispatch is the state of one call of Run or Round.
type dispatch struct {
	*producer
	waiting []*job              // to be sent, perhaps not for the first time
	flying  map[string]*attempt // by ID
	deliver func(reply []byte)
	err     error // ends the call

	link     link
	deserted time.Time // since when there has been no worker
	lastLost string    // the latest task whose worker died
}

func (p *producer) newDispatch(deliver func(reply []byte)) *dispatch {
	return &dispatch{
		producer: p,
		flying:   map[string]*attempt{},
		deliver:  deliver,
		link:     link{log: p.Log, addr: p.client.Options().Addr},
	}
}

// drive sends the jobs that next chooses, until all have succeeded and there
// are no more to come.
func (d *dispatch) drive(ctx context.Context, more func() bool, next func(workers []card) []*job) error {
	for d.err == nil && (more() || len(d.waiting)+len(d.flying) > 0) {
		err := d.step(ctx, next)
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
	return d.err
}

// step returns Redis's errors, which pass. Others go to abort.
func (d *dispatch) step(ctx context.Context, next func(workers []card) []*job) error {
	// The roster must be older than the reports, or a worker that replies and
	// leaves would seem to have died with its task.
	r := d.roster.Load()
	if r.superseded {
		d.abort(errSuperseded)
		return nil
	}
	if workers := r.available(); len(workers) > 0 {
		if err := d.send(ctx, r, next(workers)); err != nil {
			return err
		}
	}
	if err := d.receive(ctx, d.pace.poll, d.apply); err != nil {
		return err
	}
	return d.sweep(ctx, r)
}

func (d *dispatch) abort(err error) { d.err = cmp.Or(d.err, err) }

// takeDue removes and returns the waiting jobs whose back-off is over.
func (d *dispatch) takeDue() (due []*job) {
	now := time.Now()
	d.waiting = slices.DeleteFunc(d.waiting, func(j *job) bool {
		if j.due.After(now) {
			return false
		}
		due = append(due, j)
		return true
	})
	return due
}

func (d *dispatch) send(ctx context.Context, r *roster, jobs []*job) error {
	if len(jobs) == 0 {
		return nil
	}
	// A client registers each queue only once, and Redis may have forgotten.
	queues := asynq.NewClientFromRedisClient(d.client)
	ids, errs := make([]string, len(jobs)), make([]error, len(jobs))
	var wg sync.WaitGroup
	for i, j := range jobs {
		d.attempts++
		e := envelope{Task: j.task, run: d.RunID, token: d.token, serial: strconv.Itoa(d.attempts)}
		a := &attempt{job: j, queue: d.keys.sharedQueue(d.Version), wipes: r.wipes, seen: time.Now()}
		enqueue := func() { _, errs[i] = queues.EnqueueContext(ctx, e.seal(a.queue)) }
		ids[i], d.flying[e.id()] = e.id(), a
		switch {
		case j.to != nil: // a round waits for its last worker, so all start together
			e.epoch, a.queue = j.to.Epoch, d.keys.slotQueue(d.Version, j.to.Slot)
			wg.Go(enqueue)
		case i > 0 && errs[i-1] != nil:
			errs[i] = errs[i-1]
		default:
			enqueue()
		}
	}
	wg.Wait()
	for i, err := range errs {
		if err != nil {
			d.resend(ids[i])
		}
	}
	if err := cmp.Or(errs...); err != nil {
		return err
	}
	// Workers that miss the bell find the tasks at their next look.
	_ = d.client.Publish(ctx, d.keys.bell(), ringTasks+strconv.Itoa(d.Version)).Err()
	return nil
}

func (d *dispatch) apply(r report) {
	a, ok := d.flying[r.Attempt]
	if !ok {
		return // ended already, or given up
	}
	switch r.Event {
	case started:
		a.start, a.started, a.seen = &r, time.Now(), time.Now()
	case succeeded:
		delete(d.flying, r.Attempt)
		d.workers[r.Worker] = true
		d.deliver(r.body)
	case returned:
		d.resend(r.Attempt).due = time.Now().Add(d.pace.poll) // by when the roster shows why
	case failed:
		d.fail(r.Attempt, fmt.Errorf("worker %s: %s", r.Worker.Name, r.body))
	case fatal:
		d.abort(a.task.Failed(&executor.Fatal{Code: r.Code, Message: string(r.body)}))
	}
}
