package lock

import (
	"context"
	"path"
	"slices"

	"github.com/embaudit/embaudit/storage"
)

// An Input names the data that one folder of scratch was made from.
type Input struct {
	Path  string `json:"path"`  // a digest of where it lies, as the spec says it
	Files string `json:"files"` // and of the files that were there; the folder's name
}

// Adopt gives the run the scratch for its input, and deletes scratch that is
// superseded. That of the last input at another path is kept as the spare, since
// this one may yet turn out to be a mistake.
func (r *Run) Adopt(ctx context.Context, location, identity string) error {
	in := Input{digest(location), digest(identity)}
	folders, err := r.folder.Folders(ctx, scratchKey)
	if err != nil {
		return err
	}
	r.fresh = !slices.Contains(folders, in.Files)
	r.update(func(record *Record) {
		var spare Input
		for _, earlier := range []Input{record.Spare, record.Input} {
			if earlier.Path != in.Path && earlier.Files != in.Files && slices.Contains(folders, earlier.Files) {
				spare = earlier
			}
		}
		r.displaced = record.Input
		record.Input, record.Spare = in, spare
	})
	spare := r.snapshot().Spare
	return r.discard(ctx, slices.DeleteFunc(folders, func(name string) bool { return name == in.Files || name == spare.Files })...)
}

// Scratch returns the Store for the stages' outputs.
func (r *Run) Scratch() *storage.Store {
	return r.folder.Sub(path.Join(scratchKey, r.snapshot().Input.Files))
}

// DropSpare deletes the spare scratch, and reports whether there was any.
func (r *Run) DropSpare(ctx context.Context) (bool, error) {
	spare := r.snapshot().Spare
	if spare.Files == "" {
		return false, nil
	}
	r.update(func(record *Record) { record.Spare = Input{} })
	return true, r.discard(ctx, spare.Files)
}

// Refuse undoes Adopt, for an audit that turned out to be invalid. It deletes
// the scratch only if this attempt made all of it, and is not to keep it.
func (r *Run) Refuse(ctx context.Context, keepScratch bool) error {
	refused := r.snapshot().Input
	r.update(func(record *Record) {
		if record.Spare.Files != "" && record.Spare == r.displaced {
			record.Input, record.Spare = record.Spare, refused
		}
	})
	if keepScratch || !r.fresh {
		return nil
	}
	return r.discard(ctx, refused.Files)
}

func (r *Run) discard(ctx context.Context, folders ...string) error {
	for _, name := range folders {
		if err := r.own.check(ctx); err != nil {
			return err
		}
		if err := r.folder.Clear(ctx, path.Join(scratchKey, name)); err != nil {
			return err
		}
	}
	return nil
}
