package pipeline

import (
	"cmp"
	"context"
	"errors"
	"io/fs"
	"path"

	"github.com/embaudit/embaudit/pipeline/internal/outputs/audit"
	"github.com/embaudit/embaudit/pipeline/internal/outputs/lock"
	"github.com/embaudit/embaudit/pipeline/internal/tasks/executor/cluster"
	"github.com/embaudit/embaudit/pipeline/result"
	"github.com/embaudit/embaudit/pipeline/spec"
	"github.com/embaudit/embaudit/storage"
)

// Clean deletes what runs to s.Out have left behind: their scratch, files that
// were half written, audit folders and per-row tables that no result.json names
// and, with opts.Redis, their keys there. It keeps results and all that embaudit
// did not write, and fails while a producer is live.
func Clean(ctx context.Context, s *spec.Spec, opts Options) error {
	out, err := requireOut(s)
	if err != nil {
		return err
	}
	if opts.Redis != "" {
		if err := opts.cluster("").Check(); err != nil {
			return err
		}
	}
	return lock.Clean(ctx, out, s.WorkDir(), tidy, func(id string) error {
		if opts.Redis == "" {
			return nil
		}
		return cluster.Purge(ctx, opts.cluster(id))
	})
}

// tidy removes the leftovers of earlier runs from out, which the caller has locked.
func tidy(ctx context.Context, out *storage.Store) error {
	res, err := audit.LoadResult(ctx, out)
	if _, unreadable := errors.AsType[*audit.UnreadableError](err); unreadable {
		return nil // it may be from a newer version, and need anything here
	} else if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	return tidyAround(ctx, out, res)
}

// tidyAround is [tidy] for a caller that knows the result in out, which is nil if there is none.
func tidyAround(ctx context.Context, out *storage.Store, res *result.Result) error {
	var current []string
	if res != nil {
		current = []string{res.Audit, cmp.Or(res.Findings, new(result.Findings)).Table}
	}
	folders, err := out.Folders(ctx, "audit")
	if err != nil {
		return err
	}
	for _, name := range folders {
		err = errors.Join(err, out.Sweep(ctx, path.Join("audit", name)))
	}
	return errors.Join(err, out.Sweep(ctx, ""), audit.Prune(ctx, out, current...))
}
