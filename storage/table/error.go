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

// An Error is a fault of the input. It names the file and, where they are known,
// the row, line and column. Reading the same files again meets it again.
type Error = refusal.Error

// ErrChanged matches the error of a file that was replaced or removed after [Open].
var ErrChanged = errors.New("changed while it was being read")

// damaged returns the Error for a file that makes no sense to its reader.
func damaged(cause error) *Error {
	return refusal.New("the file is damaged: %v", cause).Advise("write or copy it again")
}

// onOpen lets tests stand between a file and its content.
var onOpen = func(*input.File) {}

// open opens the file, whose header is expected to have about so many bytes.
func (p *part) open(ctx context.Context, headerSize int64) (*input.File, error) {
	opened, err := p.store.OpenKnown(ctx, p.Object)
	if errors.Is(err, fs.ErrNotExist) || errors.Is(err, storage.ErrChanged) {
		return nil, p.changed()
	} else if err != nil {
		return nil, err
	}
	f := input.New(ctx, opened, p.location())
	f.HeaderSize = headerSize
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
	refused, isRefused := errors.AsType[*Error](err)
	switch {
	case errors.Is(failure, storage.ErrChanged):
		return p.changed()
	case failure != nil:
		return failure
	case isRefused:
		return refused.In(f.Location)
	case errors.Is(err, ErrCut):
		return fmt.Errorf("%s: %w", f.Location, ErrCut)
	case errors.Is(err, refusal.ErrTruncated) || errors.Is(err, io.ErrUnexpectedEOF) || errors.Is(err, io.EOF):
		return refusal.New("the file is truncated or damaged: %v", err).In(f.Location).Advise("write or copy it again")
	}
	return damaged(err).In(f.Location)
}
