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
	// SkipRows leaves the per-row table, which may be large, out of the check and the copy.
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
	run, runFile, err := a.LoadRun(ctx, out)
	if err != nil {
		return nil, err
	}
	if !opts.SkipRows {
		if a.Table, err = a.StoredTable(ctx, out); err != nil && (opts.CopyTo != "" || !errors.Is(err, audit.ErrNoTable)) {
			return nil, err
		}
	}
	if opts.CopyTo == "" {
		err = a.Table.Check(ctx)
	} else {
		err = copyAudit(ctx, a, run, runFile, opts.CopyTo)
	}
	if err != nil {
		return nil, err
	}
	run.Out = out.Location("")
	return &Outcome{a.Result, run}, nil
}

// An UnreadableError reports a stored audit that is damaged, or from a later version.
type UnreadableError = audit.UnreadableError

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
// The report has no checksum, so it is made again.
func copyAudit(ctx context.Context, a *audit.Audit, run *result.Run, runFile []byte, to string) (err error) {
	files, err := a.StoredFiles()
	if err != nil {
		return err
	}
	if files[audit.ReportKey], err = report.Render(a, run); err != nil {
		return err
	}
	if runFile == nil { // so that none of an earlier audit stays
		if runFile, err = a.MarshalRun(&result.Run{Format: result.Format}); err != nil {
			return err
		}
	}
	files[audit.RunKey] = runFile

	lease, ctx, err := lock.Begin(ctx, to, (&spec.Spec{Out: to}).WorkDir(), time.Now())
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, lease.End(ctx, err, false)) }()
	return store(ctx, lease, orSilent(nil), files, a.Table.Copy)
}
