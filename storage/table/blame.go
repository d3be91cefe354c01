package table

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"

	"github.com/embaudit/embaudit/storage"
	"github.com/embaudit/embaudit/storage/table/internal/input"
	"github.com/embaudit/embaudit/storage/table/internal/refusal"
)

// onOpen lets tests stand between a file and its content.
var onOpen = func(*input.File) {}

func (p *part) open(ctx context.Context) (*input.File, error) {
	opened, err := p.store.OpenKnown(ctx, p.Object)
	if errors.Is(err, fs.ErrNotExist) || errors.Is(err, storage.ErrChanged) {
		return nil, p.changed()
	} else if err != nil {
		return nil, err
	}
	f := input.New(ctx, opened, p.location(), p.Size)
	onOpen(f)
	return f, nil
}

// guard runs a step of a reader on f, and blames its error or its panic.
func (p *part) guard(ctx context.Context, f *input.File, step func() error) error {
	return p.blame(ctx, f, refusal.Recovered(step))
}

// blame finds the true cause of a reader's err, which may be nil. The input is at
// fault only if nothing was cancelled, the file is unchanged and no read has failed.
func (p *part) blame(ctx context.Context, f *input.File, err error) error {
	failure := f.Failed()
	if err == nil && failure == nil {
		return nil
	}
	if ctx.Err() != nil {
		return context.Cause(ctx)
	}
	if changed := p.verify(ctx); changed != nil {
		return changed
	}
	own, isOwn := errors.AsType[*Error](err)
	refused, isRefused := errors.AsType[*refusal.Error](err)
	switch {
	case errors.Is(failure, storage.ErrChanged):
		return p.changed()
	case failure != nil:
		return failure
	case isOwn:
		return own.in(f.Location)
	case isRefused:
		return errorOf(refused).in(f.Location)
	case errors.Is(err, ErrCut):
		return fmt.Errorf("%s: %w", f.Location, ErrCut)
	case errors.Is(err, refusal.ErrTruncated) || errors.Is(err, io.ErrUnexpectedEOF) || errors.Is(err, io.EOF):
		return refuse("the file is truncated or damaged: %v", err).in(f.Location).advise("write or copy it again")
	}
	return damaged(err).in(f.Location)
}
