package lock

import (
	"context"
	"errors"
	"fmt"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/embaudit/embaudit/storage"
)

// ErrNoRun starts the error of [Cancel] when there is nothing to cancel.
var ErrNoRun = errors.New("no run")

// Inspect returns the record of the latest attempt, or nil if there is none. It
// writes nothing. In S3 it may watch the lease for up to six seconds.
func Inspect(ctx context.Context, out, work string) (*Record, error) {
	folder, err := find(ctx, out, work)
	if err != nil {
		return nil, err
	}
	return inspect(ctx, folder)
}

func inspect(ctx context.Context, folder *storage.Store) (*Record, error) {
	r, err := read(ctx, folder)
	if r != nil && r.State == Running {
		var live bool
		if live, err = held(ctx, folder.Location(lockKey)); err != nil {
			return nil, err
		}
		// The attempt may have moved on, or ended, meanwhile.
		watched := r.Holder
		if r, err = read(ctx, folder); r != nil && r.State == Running && r.Holder == watched && !live {
			r.State = Interrupted
		}
	}
	if r != nil && r.cancelled && (r.State == Interrupted || r.State == Failed) {
		r.State = Cancelled
	}
	return r, err
}

// find returns the folder of the run on out: the one that the lock in out
// names, as its producer may have been given another work, or else the one in work.
func find(ctx context.Context, out, work string) (*storage.Store, error) {
	p, err := locate(out, work)
	if err != nil {
		return nil, err
	}
	if r, err := read(ctx, p.folder); err != nil || r != nil && r.State == Running {
		return p.folder, err
	}
	outs, err := Outs(ctx, out)
	if err != nil || len(outs) == 0 {
		return p.folder, err
	}
	latest, err := storage.New(outs[0])
	if err != nil {
		return nil, err
	}
	data, err := optional(latest.Get(ctx, outLockKey))
	if named := parseClaim(data).Folder; named != "" {
		return storage.New(named)
	}
	return p.folder, err
}

// cancelWait is how long a producer gets to stop.
const cancelWait = 30 * time.Second

// Cancel stops the run's producer and waits until it has stopped. Whether or
// not one was running, the next run takes its own date. Scratch is kept.
func Cancel(ctx context.Context, out, work string) error {
	folder, err := find(ctx, out, work)
	if err != nil {
		return err
	}
	asked, err := read(ctx, folder)
	if err != nil {
		return err
	}
	errNoRun := fmt.Errorf("%w to %s is under way or waiting to be resumed", ErrNoRun, out)
	if asked == nil || asked.State == Finished {
		return errNoRun
	}
	if err = folder.Put(ctx, cancelKey, []byte(asked.Holder)); err != nil && unlessFull(err) == nil {
		err = folder.Put(ctx, cancelKey)
	}
	if err != nil {
		return err
	}
	for deadline := time.Now().Add(cancelWait); time.Now().Before(deadline); {
		switch r, err := inspect(ctx, folder); {
		case err != nil:
			return err
		case r == nil: // it ended before it heard, and may not have seen the request to remove it
			return errors.Join(errNoRun, folder.Delete(ctx, cancelKey))
		case r.State != Running || r.Holder != asked.Holder:
			return nil
		}
		if err := sleep(ctx, beat/20); err != nil {
			return err
		}
	}
	return fmt.Errorf("process %d on %q has not stopped within %v; it will once it sees the request", asked.PID, asked.Host, cancelWait)
}

// Clean deletes the run's scratch and record. Before that, and with the locks
// that keep producers away, it calls tidy for each of [Outs], some at once, and
// then forget with the run's ID. It fails with [ErrBusy] if a producer is live.
func Clean(ctx context.Context, out, work string, tidy func(context.Context, *storage.Store) error, forget func(id string) error) (err error) {
	p, err := locate(out, work)
	if err != nil {
		return err
	}
	outs, err := Outs(ctx, out)
	if err != nil {
		return err
	}
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	o, err := p.own(ctx, cancel)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, release(ctx, o.own)) }()

	group, groupCtx := errgroup.WithContext(ctx)
	group.SetLimit(8)
	for _, out := range outs {
		group.Go(func() error {
			store, err := storage.New(out)
			if err != nil {
				return err
			}
			l, err := o.lockOut(groupCtx, out)
			if err != nil {
				return err
			}
			return errors.Join(tidy(groupCtx, store), release(ctx, l))
		})
	}
	if err := group.Wait(); err != nil {
		return err
	}
	if err := forget(p.ID()); err != nil {
		return err
	}
	return o.erase(ctx)
}
