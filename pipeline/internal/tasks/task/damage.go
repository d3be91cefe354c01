package task

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"strings"

	"github.com/zeebo/xxh3"

	"github.com/embaudit/embaudit/pipeline/internal/tasks/executor"
	"github.com/embaudit/embaudit/storage"
	"github.com/embaudit/embaudit/storage/shard"
)

// A sighting is what one process found at a key of the scratch store.
type sighting struct {
	Key     string // "" for the store itself
	Present bool
	Sum     uint64
}

// damage says that an object of the scratch store is missing or changed.
var damage = DefineFault[sighting]("damaged_scratch", executor.BlameTask)

// Damaged reports that the object at key fails its checksum.
func Damaged(scratch *storage.Store, key string) error {
	return damage.New(sighting{Key: key}, "%s is damaged: it fails its checksum", scratch.Location(key))
}

// AsDamage marks an error from reading the object at key as damage, if it says so.
func AsDamage(key string, err error) error {
	switch {
	case errors.Is(err, shard.ErrDamaged), errors.Is(err, storage.ErrChanged):
		return damage.New(sighting{Key: key}, "%v", err)
	case errors.Is(err, fs.ErrNotExist):
		return damage.New(sighting{Key: key}, "scratch is missing (%v)", err)
	}
	return err
}

// IsDamage reports whether a stage failed on missing or damaged scratch.
func IsDamage(err error) bool {
	_, ok := damage.In(err)
	return ok
}

// lookAt reads the object at key, so that two processes can compare what they see.
func lookAt(ctx context.Context, scratch *storage.Store, key string) (sighting, error) {
	if key == "" {
		folders, err := scratch.Folders(ctx, "")
		return sighting{Present: len(folders) > 0}, err
	}
	file, err := scratch.Open(ctx, key)
	if errors.Is(err, fs.ErrNotExist) {
		return sighting{Key: key}, nil
	} else if err != nil {
		return sighting{}, err
	}
	defer file.Close()
	contents, sum := file.Section(0, file.Size()), xxh3.New()
	defer contents.Close()
	_, err = io.Copy(sum, contents)
	return sighting{key, true, sum.Sum64()}, err
}

// Review takes the fault that a worker reports, and returns the true one. Scratch
// counts as damaged only if the producer sees the same in it as the worker did.
func Review(ctx context.Context, scratch *storage.Store, fault error) error {
	theirs, ok := damage.In(fault)
	if !ok {
		return fault
	}
	switch ours, err := lookAt(ctx, scratch, theirs.Key); {
	case err != nil:
		return err
	case ours != theirs:
		return unfit.New(true, "it does not see %s as the producer does; every process must reach the same `work`, in S3 or mounted at the same path", scratch.Location(theirs.Key))
	}
	return fault
}

// makers has the kind that makes each kind of value which does not lie [Env.Beside] its task's output.
var makers = map[string]string{}

// MadeBy declares that values of one kind are stored by the making of another,
// so that damage to them can be repaired.
func MadeBy(kind, maker string) bool {
	makers[Folder(kind)] = Folder(maker)
	return true
}

// singleRepairs is how many objects of a kind are repaired one by one. Each
// takes a pass over the stages, so beyond that it is quicker to redo the kind.
const singleRepairs = 8

// Repairs deletes damaged scratch, so that the next pass over the stages makes it again.
type Repairs struct {
	Scratch *storage.Store

	counts map[string]int // by key, and by the folder of its kind
}

// Make deletes the object that a damage error names, and the output of the task
// that wrote it. It returns an error if that has been tried and has not helped.
func (r *Repairs) Make(ctx context.Context, fault error) error {
	found, _ := damage.In(fault)
	names := append(strings.SplitN(found.Key, "/", 3), "", "")
	folder := names[0] + "/" + names[1]
	if r.counts == nil {
		r.counts = map[string]int{}
	}
	r.counts[found.Key]++
	r.counts[folder]++
	switch {
	case r.counts[found.Key] > 2, r.counts[folder] > singleRepairs+1:
		return fmt.Errorf("%w\nBuilding it again did not help: check that nothing else changes `work`, and that its disk is sound", fault)
	case found.Key == "":
		return nil
	case makers[folder] != "":
		return r.Scratch.Clear(ctx, makers[folder])
	case r.counts[folder] > singleRepairs:
		return r.Scratch.Clear(ctx, folder)
	}
	output, _, _ := strings.Cut(found.Key, ".")
	return r.Scratch.Delete(ctx, output, found.Key)
}
