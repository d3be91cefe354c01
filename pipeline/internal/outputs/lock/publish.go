package lock

import (
	"bytes"
	"context"
	"crypto/rand"
	"errors"
	"io/fs"
	"maps"
	"path"
	"slices"
	"sync"

	"golang.org/x/sync/errgroup"

	"github.com/embaudit/embaudit/storage"
)

// Replace puts files into the run's out in place of those there: all of them or
// none, and the one named last after the others.
//
// They are first staged, and then moved into place. Whoever takes the lock on out
// deletes all that is staged. So a producer that freezes after its check of the
// lock, and is replaced, has nothing left to move when it wakes. A conditional
// write would not do: its successor may have stored the very bytes that it expects.
func (r *Run) Replace(ctx context.Context, files map[string][]byte, last string) error {
	out, err := storage.New(r.Out())
	if err != nil {
		return err
	}
	s := &staging{out: out, folder: path.Join(stagedKey, r.claim.Holder), files: files}
	if err = together(slices.Collect(maps.Keys(files)), func(key string) error { return s.stage(ctx, key) }); err == nil {
		err = r.Check(ctx)
	}
	ctx = context.WithoutCancel(ctx) // stopping halfway would leave a mixture
	if err == nil {
		if err = s.install(ctx, last); err != nil {
			err = r.undo(ctx, s, last, err)
		}
	}
	ctx, cancel := context.WithTimeout(ctx, lastWords)
	defer cancel()
	_ = out.Clear(ctx, s.folder) // or the next holder of the lock does
	return err
}

// Amend replaces one file of a finished audit in out, and holds the lock on out from before
// that file is made. It leaves any run's record and scratch alone.
func Amend(ctx context.Context, out, key string, contents func(context.Context) ([]byte, error)) (err error) {
	if out, err = normalize(out); err != nil {
		return err
	}
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	r := &Run{owner: &owner{place: place{out: out}, claim: claim{Holder: rand.Text()}, lost: cancel}, record: Record{Out: out}}
	if r.outLock, err = r.lockOut(ctx, out); err != nil {
		return err
	}
	defer func() { err = errors.Join(err, release(ctx, r.outLock)) }()
	r.own = r.outLock
	data, err := contents(ctx)
	if err != nil {
		return err
	}
	return r.Replace(ctx, map[string][]byte{key: data}, key)
}

// undo puts the earlier files back after a failed install, unless out is now another producer's.
func (r *Run) undo(ctx context.Context, s *staging, last string, cause error) error {
	ctx, release, err := r.WhileHeld(ctx)
	defer release()
	if errors.Is(err, ErrLost) {
		return err
	}
	var stored []byte
	if err == nil {
		stored, err = optional(s.out.Get(ctx, last))
	}
	if err != nil || bytes.Equal(stored, s.files[last]) { // only the reply to the last move may have been lost
		return cause
	}
	return errors.Join(cause, together(s.allBut(last), func(key string) error { return s.restore(ctx, key) }))
}

// WhileHeld is [Run.Check], and returns a context that ends before another
// producer could take the run over. It suits a few quick deletions.
func (r *Run) WhileHeld(ctx context.Context) (_ context.Context, release func(), _ error) {
	release = func() {}
	if storage.IsS3(r.Out()) {
		ctx, release = context.WithTimeout(ctx, (beatsToExpire-1)*beat)
	}
	return ctx, release, r.Check(ctx)
}

// A staging is a folder in out with some new files, and copies of those that they replace.
type staging struct {
	out    *storage.Store
	folder string
	files  map[string][]byte
	first  sync.Map // the keys that replace nothing
}

func (s *staging) stage(ctx context.Context, key string) error {
	err := s.out.Unsynced().Copy(ctx, path.Join(s.folder, "old", key), s.out, key)
	if errors.Is(err, fs.ErrNotExist) {
		s.first.Store(key, true)
	} else if err != nil {
		return err
	}
	return s.out.Put(ctx, path.Join(s.folder, "new", key), s.files[key])
}

func (s *staging) install(ctx context.Context, last string) error {
	move := func(key string) error { return s.out.Move(ctx, key, path.Join(s.folder, "new", key)) }
	if err := together(s.allBut(last), move); err != nil {
		return err
	}
	return move(last)
}

func (s *staging) restore(ctx context.Context, key string) error {
	if _, first := s.first.Load(key); first {
		return s.out.Delete(ctx, key)
	}
	return s.out.Move(ctx, key, path.Join(s.folder, "old", key))
}

func (s *staging) allBut(last string) []string {
	return slices.DeleteFunc(slices.Collect(maps.Keys(s.files)), func(key string) bool { return key == last })
}

func together(keys []string, do func(key string) error) error {
	var group errgroup.Group
	for _, key := range keys {
		group.Go(func() error { return do(key) })
	}
	return group.Wait()
}
