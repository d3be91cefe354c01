package lock

import (
	"context"
	"errors"
	"os"
	"reflect"
	"sync"
	"time"

	"github.com/embaudit/embaudit/pipeline/result"
	"github.com/embaudit/embaudit/storage"
)

// A Run is one producer's attempt at an audit. Its methods are safe for concurrent use.
type Run struct {
	*owner
	outLock   lock
	resumed   bool
	fresh     bool  // there was no scratch for its input
	displaced Input // the input of the attempt before
	clock     func() time.Time
	ctx       context.Context
	cancel    context.CancelCauseFunc
	stopBeat  func()

	mu     sync.Mutex
	record Record
}

// Begin starts an attempt, which [Run.End] must end. It fails with [ErrBusy] if
// a live producer has the run or its out; in S3 it waits up to twelve seconds to
// be sure that a silent one is dead. A {date} in out becomes the UTC date of
// now, or that of the attempt which this one continues.
//
// The context that it returns ends with the cause [ErrCancelled] or [ErrLost].
func Begin(ctx context.Context, out, work string, now time.Time) (*Run, context.Context, error) {
	p, err := locate(out, work)
	if err != nil {
		return nil, nil, err
	}
	began := time.Now()
	r := &Run{clock: func() time.Time { return now.Add(time.Since(began)).UTC() }}
	r.ctx, r.cancel = context.WithCancelCause(ctx)
	if r.owner, err = p.own(ctx, r.cancel); err != nil {
		r.cancel(err)
		return nil, nil, err
	}
	if err := r.begin(ctx, now.UTC()); err != nil {
		r.cancel(err)
		_ = release(ctx, r.outLock, r.own)
		return nil, nil, err
	}
	return r, r.ctx, nil
}

// Date returns the date that [Begin] would give the run. It writes nothing.
func Date(ctx context.Context, out, work string, now time.Time) (string, error) {
	p, err := locate(out, work)
	if err != nil {
		return "", err
	}
	last, err := read(ctx, p.folder)
	if last != nil && last.continues(now) {
		return last.Date, err
	}
	return now.UTC().Format(time.DateOnly), err
}

func (r *Run) begin(ctx context.Context, now time.Time) error {
	last, err := read(ctx, r.folder)
	if err != nil {
		return err
	}
	host, _ := os.Hostname()
	r.record = Record{
		Format: format, State: Running, Date: now.Format(time.DateOnly), Started: now, Updated: r.clock(),
		Attempt: 1, Holder: r.claim.Holder, Host: host, PID: os.Getpid(),
	}
	r.resumed = last != nil && last.State != Finished
	if last != nil && last.continues(now) {
		r.record.Date, r.record.Started, r.record.Attempt = last.Date, last.Started, last.Attempt+1
	}
	if last != nil {
		r.record.Input, r.record.Spare = last.Input, last.Spare
	}
	r.record.Out = r.resolve(r.record.Date)
	if last != nil && last.State == Running && r.resolve(last.Date) != r.record.Out {
		// Clear the lock of a killed attempt from the out that it leaves behind.
		if l, err := r.lockOut(ctx, r.resolve(last.Date)); err == nil {
			_ = release(ctx, l)
		}
	}
	if r.outLock, err = r.lockOut(ctx, r.record.Out); err != nil {
		return err
	}
	if last == nil || last.cancelled { // an empty request would stop this attempt too
		if err := r.folder.Delete(ctx, cancelKey); err != nil {
			return err
		}
	}
	stored := r.record
	if err := stored.write(ctx, r.folder); unlessFull(err) != nil {
		return err
	} else if err != nil {
		stored = Record{} // so that each beat tries again
	}
	period := beat / 2
	if !storage.IsS3(r.work) {
		period = beat / 8
	}
	r.stopBeat = every(ctx, period, func(ctx context.Context) { r.report(ctx, &stored) })
	return nil
}

// report listens for `producer cancel` and stores the progress. It ignores
// failures, as the next beat tries again and the run needs neither.
func (r *Run) report(ctx context.Context, stored *Record) {
	for _, l := range []lock{r.own, r.outLock} {
		if file, ok := l.(*fileLock); ok { // a lease checks itself
			if err := file.check(ctx); errors.Is(err, ErrLost) {
				r.cancel(err)
			}
		}
	}
	if cancelled, _ := isCancelled(ctx, r.folder, r.claim.Holder); cancelled {
		r.cancel(ErrCancelled)
	}
	current := r.snapshot()
	current.Updated = stored.Updated
	if r.ctx.Err() != nil || reflect.DeepEqual(current, *stored) && r.clock().Sub(stored.Updated) < time.Minute {
		return
	}
	// A producer that wakes from a freeze must not overwrite its successor's record.
	if l, ok := r.own.(*lease); ok {
		if _, err := l.mine(ctx); err != nil {
			return
		}
	}
	if current.Updated = r.clock(); current.write(ctx, r.folder) == nil {
		*stored = current
	}
}

func (r *Run) snapshot() Record {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.record
}

func (r *Run) update(change func(*Record)) {
	r.mu.Lock()
	defer r.mu.Unlock()
	change(&r.record)
}

// Out returns where the results go, with the date filled in.
func (r *Run) Out() string { return r.record.Out }

// Date returns the run's date, as 2006-01-02.
func (r *Run) Date() string { return r.record.Date }

// Resumed reports whether an earlier attempt stopped short.
func (r *Run) Resumed() bool { return r.resumed }

// Folder returns the location of the run's record and scratch.
func (r *Run) Folder() string { return r.folder.Location("") }

// Progress notes how far the run has come. It does no I/O.
func (r *Run) Progress(stage string, done, total int64) {
	r.update(func(record *Record) { record.Stage, record.Done, record.Total = stage, done, total })
}

// Health notes what holds the run up. It does no I/O.
func (r *Run) Health(slow []result.SlowTask, aside []result.SetAside) {
	r.update(func(record *Record) { record.Slow, record.SetAside = slow, aside })
}

// IsExclusive tests whether the locks can be trusted. They cannot on an S3 server that ignores conditional writes.
func (r *Run) IsExclusive(ctx context.Context) (bool, error) {
	for _, l := range []lock{r.outLock, r.own} {
		if l, ok := l.(*lease); ok {
			return l.isExclusive(ctx) // a process has one endpoint
		}
	}
	return true, nil
}

// Check confirms that the run is still this producer's.
func (r *Run) Check(ctx context.Context) error {
	if err := r.own.check(ctx); err != nil {
		return err
	}
	return r.outLock.check(ctx)
}

// End ends the attempt, even if ctx has ended. After a success it leaves
// nothing under work, unless keepScratch is set. After a failure it leaves all
// that a rerun can use, which is nothing if the run was refused before it
// stored anything. A producer that has lost the run touches nothing.
func (r *Run) End(ctx context.Context, runErr error, keepScratch bool) error {
	r.stopBeat()
	final := r.snapshot()
	final.State, final.Updated = r.outcome(runErr), r.clock()
	r.cancel(nil)

	ctx = context.WithoutCancel(ctx)
	if runErr != nil {
		final.Error = runErr.Error()
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeout(ctx, lastWords)
		defer cancel()
	}
	err := r.own.check(ctx)
	if err == nil {
		err = r.settle(ctx, final, keepScratch)
	} else if errors.Is(err, ErrLost) {
		err = nil
	}
	return errors.Join(err, release(ctx, r.outLock, r.own))
}

func (r *Run) outcome(runErr error) State {
	switch cause := context.Cause(r.ctx); {
	case runErr == nil:
		return Finished
	case errors.Is(cause, ErrCancelled):
		return Cancelled
	case cause != nil && !errors.Is(cause, ErrLost):
		return Interrupted
	default:
		return Failed
	}
}

func (r *Run) settle(ctx context.Context, final Record, keepScratch bool) error {
	keep := keepScratch || final.State != Finished
	if final.State == Failed {
		stored, err := r.folder.Folders(ctx, scratchKey)
		keep = len(stored) > 0 || err != nil
	}
	if keep {
		return final.write(ctx, r.folder)
	}
	return r.erase(ctx)
}

// erase empties the run's folder but for its lock. The record goes first, so
// that dying halfway cannot hold the next run to this one's date.
func (o *owner) erase(ctx context.Context) error {
	if err := o.folder.Delete(ctx, recordKey, cancelKey); err != nil {
		return err
	}
	return errors.Join(o.folder.Clear(ctx, scratchKey), o.folder.Sweep(ctx, ""))
}
