package task

import (
	"errors"
	"fmt"
	"io/fs"

	"github.com/embaudit/embaudit/pipeline/internal/executor"
	"github.com/embaudit/embaudit/pipeline/spec"
	"github.com/embaudit/embaudit/storage"
	"github.com/embaudit/embaudit/storage/shard"
)

// Refuse returns the error for a setting that the input does not allow.
func Refuse(key, format string, args ...any) error {
	return &spec.Error{Key: key, Message: fmt.Sprintf(format, args...)}
}

// A Fault is a kind of error that no retry of a task can mend. It reaches the
// producer from any worker, with a T that says more.
type Fault[T any] struct{ code string }

// DefineFault declares a kind of fault.
func DefineFault[T any](code string) Fault[T] {
	describe[T]("fault " + code)
	return Fault[T]{code}
}

// New returns an error of this kind.
func (f Fault[T]) New(detail T, format string, args ...any) error {
	return &executor.Fatal{Code: f.code, Message: fmt.Sprintf(format, args...), Detail: encode(detail)}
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

// damage says that scratch is missing or changed, so the producer has to build it again.
var damage = DefineFault[bool]("damaged_scratch")

// Damaged reports that the object at key fails its checksum.
func Damaged(scratch *storage.Store, key string) error {
	return damage.New(true, "%s is damaged: it fails its checksum", scratch.Location(key))
}

// AsDamage marks an error from reading scratch as damage, if it says so.
func AsDamage(err error) error {
	switch {
	case errors.Is(err, shard.ErrDamaged), errors.Is(err, storage.ErrChanged):
		return damage.New(true, "%v", err)
	case errors.Is(err, fs.ErrNotExist):
		return damage.New(true, "scratch is missing (%v); the producer and every worker must see the same `work`", err)
	}
	return err
}

// IsDamage reports whether a stage failed on missing or damaged scratch.
func IsDamage(err error) bool {
	_, ok := damage.In(err)
	return ok
}
