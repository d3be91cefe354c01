package lock

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"log/slog"
	"sync"
	"time"

	"github.com/embaudit/embaudit/internal/s3"
)

// beat is how often a lease is renewed. Tests shorten it.
var beat = 2 * time.Second

const (
	beatsToExpire = 6 // of silence, before a lease may be taken over
	beatsToDoubt  = 3 // before its holder is reported as gone
	looksPerBeat  = 4
)

// A lease is an S3 object that its holder keeps rewriting, on condition that
// nobody else has. No clocks are compared: whoever wants it watches it, and
// takes it over if it stays the same for long enough. So an outage alone never
// costs a lease, and a renewal proves that nobody can take it for a while.
type lease struct {
	client   *s3.Client
	location string
	claim    claim
	renewing sync.Mutex
	stop     func()
}

// acquireLease does not wait for the holder named dead, who has already let
// another lease expire. It returns the holder that it replaced.
func acquireLease(ctx context.Context, location string, c claim, dead string, lost func(error)) (lock, string, error) {
	l := &lease{client: s3.FromEnvironment(), location: location, claim: c}
	last, etag, err := l.look(ctx)
	if err == nil && etag != "" && (dead == "" || last.Holder != dead) {
		slog.InfoContext(ctx, "waiting to see whether the last producer is alive", "lock", location, "at_most", (beatsToExpire * beat).String())
		etag, err = l.outwait(ctx, etag, beatsToExpire)
	}
	if err != nil {
		return nil, "", err
	}
	if err := l.write(ctx, etag); errors.Is(err, ErrLost) {
		return nil, "", ErrBusy
	} else if err != nil {
		return nil, "", err
	}
	l.stop = every(ctx, beat, func(ctx context.Context) {
		// A stalled request must not use up the lease.
		ctx, cancel := context.WithTimeout(ctx, beatsToDoubt*beat)
		defer cancel()
		if err := l.check(ctx); errors.Is(err, ErrLost) {
			lost(err)
		}
	})
	return l, last.Holder, nil
}

// look returns the current claim and its ETag, which is empty if there is none.
func (l *lease) look(ctx context.Context) (claim, string, error) {
	data, etag, err := l.client.Get(ctx, l.location)
	if errors.Is(err, fs.ErrNotExist) {
		err = nil
	}
	return parseClaim(data), etag, err
}

// outwait watches a lease until it is released, or has stayed at etag for some
// beats, and returns its ETag then. It counts looks rather than time, so that
// an outage, which silences the holder too, counts for nothing.
func (l *lease) outwait(ctx context.Context, etag string, beats int) (string, error) {
	ticker := time.NewTicker(beat / looksPerBeat)
	defer ticker.Stop()
	for range beats * looksPerBeat {
		<-ticker.C
		if _, current, err := l.look(ctx); err != nil || current == "" {
			return "", err
		} else if current != etag {
			return "", ErrBusy
		}
	}
	return etag, nil
}

func (l *lease) write(ctx context.Context, etag string) error {
	err := l.client.Replace(ctx, l.location, l.claim.marshal(), etag)
	if errors.Is(err, s3.ErrChanged) {
		// The change may be this very write, retried after its reply was lost.
		_, err = l.mine(ctx)
	}
	return err
}

func (l *lease) mine(ctx context.Context) (etag string, err error) {
	current, etag, err := l.look(ctx)
	if err == nil && current.Holder != l.claim.Holder {
		err = fmt.Errorf("%s: %w", l.location, ErrLost)
	}
	return etag, err
}

// check renews the lease. It reads first, as some servers let a conditional
// write bring a deleted object back.
func (l *lease) check(ctx context.Context) error {
	l.renewing.Lock()
	defer l.renewing.Unlock()
	etag, err := l.mine(ctx)
	if err != nil {
		return err
	}
	return l.write(ctx, etag)
}

// isExclusive makes two writes that a store must refuse. Should they land, they only renew the lease.
func (l *lease) isExclusive(ctx context.Context) (bool, error) {
	if err := l.check(ctx); err != nil { // which finds out whether the store takes a condition that holds
		return false, err
	}
	l.renewing.Lock()
	defer l.renewing.Unlock()
	for _, etag := range []string{"", "0123456789abcdef0123456789abcdef"} {
		if err := l.client.Replace(ctx, l.location, l.claim.marshal(), etag); !errors.Is(err, s3.ErrChanged) {
			return false, err
		}
	}
	return true, nil
}

// release renews first because a delete cannot be conditional everywhere. The
// caller's deadline then keeps the delete within the lease.
func (l *lease) release(ctx context.Context) error {
	l.stop()
	if err := l.check(ctx); errors.Is(err, ErrLost) {
		return nil
	} else if err != nil {
		return err
	}
	return l.client.Delete(ctx, l.location)
}

func leaseHeld(ctx context.Context, location string) (bool, error) {
	l := &lease{client: s3.FromEnvironment(), location: location}
	_, etag, err := l.look(ctx)
	if err == nil && etag != "" {
		_, err = l.outwait(ctx, etag, beatsToDoubt)
	}
	if errors.Is(err, ErrBusy) {
		return true, nil
	}
	return false, err
}

// every calls f periodically, even after ctx ends, until stop is called. A call
// under way gets a moment to finish, since a write that is abandoned may still
// land after the delete that follows it.
func every(ctx context.Context, period time.Duration, f func(context.Context)) (stop func()) {
	ctx, cancel := context.WithCancel(context.WithoutCancel(ctx))
	quit := make(chan struct{})
	var loop sync.WaitGroup
	loop.Go(func() {
		defer cancel()
		ticker := time.NewTicker(period)
		defer ticker.Stop()
		for {
			select {
			case <-ticker.C:
				f(ctx)
			case <-quit:
				return
			}
		}
	})
	return sync.OnceFunc(func() {
		close(quit)
		defer time.AfterFunc(time.Second, cancel).Stop()
		loop.Wait()
	})
}
