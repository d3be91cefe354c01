package pipeline

import (
	"context"
	"errors"
	"io/fs"
	"time"

	"github.com/embaudit/embaudit/pipeline/internal/outputs/audit"
	"github.com/embaudit/embaudit/pipeline/internal/outputs/lock"
	"github.com/embaudit/embaudit/pipeline/internal/outputs/report"
	"github.com/embaudit/embaudit/pipeline/result"
	"github.com/embaudit/embaudit/pipeline/spec"
	"github.com/embaudit/embaudit/storage"
)

// LoadOptions say what [Load] does besides reading an audit.
type LoadOptions struct {
	// CopyTo is a folder or S3 prefix that gets a copy, in place of any audit there.
	CopyTo string
	// SkipRows leaves the per-row table, which may be large, out of the copy.
	SkipRows bool
}

// Load reads and checks the audit stored in s.Out, or the latest finished one
// if that holds {date} and s.Date is empty. It uses no other setting. The outcome's Run.Out is where
// the audit lies now, and is all of Run if run.json was not kept.
func Load(ctx context.Context, s *spec.Spec, opts LoadOptions) (*Outcome, error) {
	out, a, err := latest(ctx, s)
	if err != nil {
		return nil, err
	}
	run, err := storedRun(ctx, out)
	if err != nil {
		return nil, err
	}
	run.Out = out.Location("")
	if opts.CopyTo != "" {
		if err := copyAudit(ctx, out, a, run, opts); err != nil {
			return nil, err
		}
	}
	return &Outcome{a.Result, run}, nil
}

// storedRun reads run.json. If that was not kept, the run is blank.
func storedRun(ctx context.Context, out *storage.Store) (*result.Run, error) {
	data, err := out.Get(ctx, audit.RunKey)
	if errors.Is(err, fs.ErrNotExist) {
		return new(result.Run), nil
	} else if err != nil {
		return nil, err
	}
	run, err := result.ParseRun(data)
	if err != nil {
		return nil, &audit.UnreadableError{Location: out.Location(""), Reason: err.Error()}
	}
	return run, nil
}

// latest returns the last finished audit in s.Out, and where it is.
func latest(ctx context.Context, s *spec.Spec) (*storage.Store, *audit.Audit, error) {
	named, err := requireOut(s)
	if err != nil {
		return nil, nil, err
	}
	places, err := lock.Outs(ctx, named)
	if err != nil {
		return nil, nil, err
	}
	for _, place := range places {
		out, err := storage.New(place)
		if err != nil {
			return nil, nil, err
		}
		if a, err := audit.Load(ctx, out); !errors.Is(err, fs.ErrNotExist) {
			return out, a, err
		}
	}
	return nil, nil, invalid("there is no finished audit in %s; `producer run` makes one", named)
}

// copyAudit writes a copy as a run writes its results: under the lock, and result.json last.
func copyAudit(ctx context.Context, from *storage.Store, a *audit.Audit, run *result.Run, opts LoadOptions) (err error) {
	files, table, err := audit.StoredFiles(ctx, from, a.Result, !opts.SkipRows)
	if err != nil {
		return err
	}
	if files[audit.ReportKey] == nil {
		if files[audit.ReportKey], err = report.Render(a, run); err != nil {
			return err
		}
	}

	lease, ctx, err := lock.Begin(ctx, opts.CopyTo, (&spec.Spec{Out: opts.CopyTo}).WorkDir(), time.Now())
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, lease.End(ctx, err, false)) }()
	return store(ctx, lease, orSilent(nil), files, func(ctx context.Context, to *storage.Store) error {
		if files[audit.RunKey] == nil { // that of an audit which this one replaces
			if err := to.Delete(ctx, audit.RunKey); err != nil {
				return err
			}
		}
		return table.Copy(ctx, to)
	})
}
