package pipeline

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"time"

	"github.com/embaudit/embaudit/pipeline/internal/outputs/audit"
	"github.com/embaudit/embaudit/pipeline/internal/outputs/lock"
	"github.com/embaudit/embaudit/pipeline/result"
	"github.com/embaudit/embaudit/pipeline/spec"
	"github.com/embaudit/embaudit/storage"
)

// ErrNoRun is returned by [Status] and [Cancel] when they find no run to act on.
var ErrNoRun = lock.ErrNoRun

// RunStatus says how a run stands.
type RunStatus struct {
	// State is running, interrupted, failed, cancelled or finished.
	State string `json:"state"`
	// Out is where the results go, with the date filled in.
	Out string `json:"out"`
	// Started is when the run's first attempt began or, once it has finished, its last.
	Started time.Time `json:"started"`
	// Updated is when the run ended, or was last known to be alive.
	Updated time.Time `json:"updated"`

	// Attempt counts from 1. With Host and PID it names the producer of an unfinished run.
	Attempt int    `json:"attempt,omitempty"`
	Host    string `json:"host,omitempty"`
	PID     int    `json:"pid,omitempty"`
	// Stage is where an unfinished run is, with Done of its Total units behind it.
	Stage string `json:"stage,omitempty"`
	Done  int64  `json:"done,omitempty"`
	Total int64  `json:"total,omitempty"`
	// Slow has the tasks that hold a running audit up, the slowest first.
	Slow []result.SlowTask `json:"slow,omitempty"`
	// SetAside has the workers that the run has stopped using.
	SetAside []result.SetAside `json:"set_aside,omitempty"`
	// Error is why the run failed.
	Error string `json:"error,omitempty"`

	// Gates are the outcomes of a finished run's gates.
	Gates []result.Gate `json:"gates,omitempty"`
}

// Status reports on the latest run to s.Out, finished or not. It uses no other
// setting but s.Work and s.Date, and writes nothing.
func Status(ctx context.Context, s *spec.Spec) (*RunStatus, error) {
	out, err := requireOut(s)
	if err != nil {
		return nil, err
	}
	r, err := lock.Inspect(ctx, out, s.WorkDir())
	if err != nil {
		return nil, err
	}
	if r != nil && r.State == lock.Running {
		return unfinished(r), nil
	}
	// A run with another work may have finished since the record was left.
	finished, err := lastFinished(ctx, out)
	if r != nil && r.State != lock.Finished && (err != nil || !finished.Started.After(r.Updated)) {
		return unfinished(r), nil
	}
	return finished, err
}

func unfinished(r *lock.Record) *RunStatus {
	status := &RunStatus{
		State: string(r.State), Out: r.Out, Started: r.Started, Updated: r.Updated,
		Attempt: r.Attempt, Host: r.Host, PID: r.PID, Stage: r.Stage, Done: r.Done, Total: r.Total, SetAside: r.SetAside,
	}
	if r.State == lock.Running {
		status.Slow = r.Slow
	}
	if r.State == lock.Failed {
		status.Error = r.Error
	}
	return status
}

func lastFinished(ctx context.Context, out string) (*RunStatus, error) {
	locations, err := lock.Outs(ctx, out)
	if err != nil {
		return nil, err
	}
	for _, location := range locations {
		if status, err := finishedIn(ctx, location); !errors.Is(err, fs.ErrNotExist) {
			return status, err
		}
	}
	return nil, fmt.Errorf("%w to %s has finished or is under way", ErrNoRun, out)
}

func finishedIn(ctx context.Context, location string) (*RunStatus, error) {
	out, err := storage.New(location)
	if err != nil {
		return nil, err
	}
	res, err := audit.LoadResult(ctx, out)
	if err != nil {
		return nil, err
	}
	data, err := out.Get(ctx, audit.RunKey)
	if err != nil {
		return nil, err
	}
	run, err := result.ParseRun(data)
	if err != nil {
		return nil, &audit.UnreadableError{Location: location, Reason: err.Error()}
	}
	return &RunStatus{State: string(lock.Finished), Out: location, Started: run.Started, Updated: run.Finished, SetAside: run.SetAside, Gates: res.Gates}, nil
}
