package task

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"strings"
	"syscall"

	"github.com/embaudit/embaudit/pipeline/internal/tasks/executor"
	"github.com/embaudit/embaudit/pipeline/spec"
	"github.com/embaudit/embaudit/storage"
)

// Refuse returns the error for a setting that the input does not allow.
func Refuse(key, format string, args ...any) error {
	return &spec.Error{Key: key, Message: fmt.Sprintf(format, args...)}
}

// A Fault is a kind of error that no retry on the same worker can mend. It
// reaches the producer from any worker, with a T that says more.
type Fault[T any] struct {
	code  string
	blame executor.Blame
}

// DefineFault declares a kind of fault.
func DefineFault[T any](code string, blame executor.Blame) Fault[T] {
	describe[T]("fault " + code)
	return Fault[T]{code, blame}
}

// New returns an error of this kind.
func (f Fault[T]) New(detail T, format string, args ...any) error {
	return &executor.Fatal{Code: f.code, Message: fmt.Sprintf(format, args...), Detail: encode(detail), Blame: f.blame}
}

// In returns the detail of err, if it is of this kind.
func (f Fault[T]) In(err error) (detail T, ok bool) {
	fatal, ok := errors.AsType[*executor.Fatal](err)
	if !ok || fatal.Code != f.code {
		return detail, false
	}
	detail, err = decode[T](fatal.Detail)
	return detail, err == nil
}

var (
	// unfit says that a worker's settings keep it from the scratch store.
	unfit = DefineFault[bool]("unfit_worker", executor.BlameWorker)
	// full says that the disk of the scratch store has no room.
	full = DefineFault[bool]("full_scratch", executor.BlameWorkerInCall)
)

// IsUnfit reports whether a stage failed because all workers have wrong settings.
func IsUnfit(err error) bool {
	_, ok := unfit.In(err)
	return ok
}

// IsFull reports whether a stage failed for want of disk space.
func IsFull(err error) bool {
	_, ok := full.In(err)
	return ok || errors.Is(err, syscall.ENOSPC) || errors.Is(err, syscall.EDQUOT)
}

// forProducer gives a type to the errors that a producer in another process must tell apart.
func forProducer(ctx context.Context, scratch *storage.Store, err error) error {
	if found, ok := damage.In(err); ok {
		seen, lookErr := lookAt(ctx, scratch, found.Key)
		if lookErr != nil {
			return forProducer(ctx, scratch, lookErr)
		}
		return damage.New(seen, "%v", err)
	}
	path, onFile := errors.AsType[*fs.PathError](err)
	switch _, typed := errors.AsType[*executor.Fatal](err); {
	case typed:
	case errors.Is(err, storage.ErrConfig), errors.Is(err, fs.ErrPermission), errors.Is(err, syscall.EROFS):
		return unfit.New(true, "%v", err)
	case IsFull(err) && onFile && strings.HasPrefix(path.Path, scratch.Location("")):
		return full.New(true, "%v", err)
	}
	return err
}
