package lock

import (
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"time"

	"github.com/embaudit/embaudit/storage"
)

// A lock is held by one producer at a time, and outlives none: in a folder it
// is an flock, in S3 a lease.
type lock interface {
	// check fails with ErrLost unless the lock is still held.
	check(ctx context.Context) error
	// release lets go, and removes the lock's file if it is still ours.
	release(ctx context.Context) error
}

// A claim is the contents of a lock's file.
type claim struct {
	Holder string `json:"holder"`
	Folder string `json:"folder"` // the run's, for those who know only its out
	Nonce  string `json:"nonce"`  // gives each renewal its own ETag
}

func (c claim) marshal() []byte {
	c.Nonce = rand.Text()
	data, _ := json.Marshal(c) // strings cannot fail
	return data
}

// parseClaim takes what it cannot read for the claim of nobody.
func parseClaim(data []byte) (c claim) {
	_ = json.Unmarshal(data, &c)
	return c
}

// An owner holds a run's folder, and can lock its outs.
type owner struct {
	place
	claim    claim
	own      lock
	outlived string // the dead holder whose lease was taken over
	lost     func(error)
}

// own locks the run's folder. It calls lost on noticing that a lock has gone.
func (p place) own(ctx context.Context, lost func(error)) (*owner, error) {
	o := &owner{place: p, claim: claim{Holder: rand.Text(), Folder: p.folder.Location("")}, lost: lost}
	var err error
	o.own, o.outlived, err = o.acquire(ctx, p.folder.Location(lockKey), p.work)
	if errors.Is(err, ErrBusy) {
		if r, _ := read(ctx, p.folder); r != nil && r.State == Running {
			return nil, fmt.Errorf("%w (process %d on %q): wait for it, or stop it with `producer cancel`", ErrBusy, r.PID, r.Host)
		}
	}
	return o, err
}

func (o *owner) lockOut(ctx context.Context, out string) (lock, error) {
	l, _, err := o.acquire(ctx, storage.Join(out, outLockKey), undated(o.out))
	if errors.Is(err, ErrBusy) {
		return nil, fmt.Errorf("%w, into %s: wait for it, or stop it with `producer cancel`", ErrBusy, out)
	} else if err != nil {
		return nil, err
	}
	store, err := storage.New(out)
	if err == nil {
		err = store.Clear(ctx, stagedKey) // which fences the last holder off: see [Run.Replace]
	}
	if err != nil {
		return nil, errors.Join(err, release(ctx, l))
	}
	return l, nil
}

// acquire takes the lock at location, which lies below the user's folder base.
func (o *owner) acquire(ctx context.Context, location, base string) (l lock, outlived string, err error) {
	if storage.IsS3(location) {
		return acquireLease(ctx, location, o.claim, o.outlived, o.lost)
	}
	l, err = acquireFile(ctx, location, base, o.claim)
	return l, "", err
}

// held reports whether a live producer has the lock at location.
func held(ctx context.Context, location string) (bool, error) {
	if storage.IsS3(location) {
		return leaseHeld(ctx, location)
	}
	return fileHeld(location)
}

// lastWords bounds what is still done once a run has been told to stop.
const lastWords = 5 * time.Second

// release lets go of locks, even if ctx has ended. It skips nil ones.
func release(ctx context.Context, locks ...lock) (err error) {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), lastWords)
	defer cancel()
	for _, l := range locks {
		if l != nil {
			err = errors.Join(err, l.release(ctx))
		}
	}
	return err
}

func sleep(ctx context.Context, d time.Duration) error {
	select {
	case <-time.After(d):
		return nil
	case <-ctx.Done():
		return context.Cause(ctx)
	}
}
