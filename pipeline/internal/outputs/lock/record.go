// Package lock keeps track of a run: who may write its results, which date
// it stands for, how far it has come, and where its scratch is.
//
//	WORK/.embaudit-HASH/lock         held by the producer that owns this folder
//	WORK/.embaudit-HASH/record.json  the latest attempt
//	WORK/.embaudit-HASH/cancel       names an attempt that is to stop
//	WORK/.embaudit-HASH/scratch/     the stages' outputs, in a folder for each input
//	OUT/.embaudit.lock               held by the producer that may write to OUT
//	OUT/.embaudit-staged/            its results, on their way into place
//
// HASH stands for out as written, with any {date} still in it, so audits can
// share a work folder and a rerun finds its record after midnight. The second
// lock, in the resolved out, excludes a producer that names another work or
// spells the date out. Locks are taken in that order.
package lock

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"syscall"
	"time"

	"github.com/embaudit/embaudit/pipeline/result"
	"github.com/embaudit/embaudit/storage"
)

// Reasons that a run does not start or go on.
var (
	ErrBusy      = errors.New("another producer is running this audit")
	ErrLost      = errors.New("the lock was removed, or another producer has taken the run over")
	ErrCancelled = errors.New("the run was cancelled")
)

// format is the version of record.json.
const format = 1

// State says how an attempt stands.
type State string

// An attempt that was killed is still stored as Running; [Inspect] tells the two apart.
const (
	Running     State = "running"
	Interrupted State = "interrupted"
	Failed      State = "failed"
	Cancelled   State = "cancelled"
	Finished    State = "finished" // with its scratch kept
)

// A Record describes the latest attempt at a run.
type Record struct {
	Format  int       `json:"format"`
	State   State     `json:"state"`
	Error   string    `json:"error,omitempty"`
	Out     string    `json:"out"` // resolved
	Date    string    `json:"date"`
	Started time.Time `json:"started"` // by the first attempt
	Updated time.Time `json:"updated"` // to within a minute
	Attempt int       `json:"attempt"`
	Holder  string    `json:"holder"` // random, and the same as in the attempt's locks
	Host    string    `json:"host"`
	PID     int       `json:"pid"`
	Stage   string    `json:"stage,omitempty"`
	Done    int64     `json:"done"`
	Total   int64     `json:"total"`

	Input    Input             `json:"input,omitzero"`
	Spare    Input             `json:"spare,omitzero"` // see [Run.Adopt]
	Slow     []result.SlowTask `json:"slow,omitempty"`
	SetAside []result.SetAside `json:"set_aside,omitempty"`

	cancelled bool // asked to stop, whether or not it was there to hear
}

// A rerun keeps the date of an attempt that stopped lately. Otherwise it is
// the next night's run, which a failure for good must not hold back. The limit
// on age frees the date of a run that fails late in every attempt.
const (
	maxIdle = 12 * time.Hour
	maxAge  = 48 * time.Hour
)

// continues reports whether a producer that starts now is a rerun of r.
func (r *Record) continues(now time.Time) bool {
	return r.State != Finished && !r.cancelled && now.Sub(r.Updated) < maxIdle && now.Sub(r.Started) < maxAge
}

// read returns the record in a run's folder, or nil if there is none. A power
// cut can damage it, which costs no more than the date.
func read(ctx context.Context, folder *storage.Store) (*Record, error) {
	data, err := optional(folder.Get(ctx, recordKey))
	if err != nil {
		return nil, err
	}
	var r Record
	damage := json.Unmarshal(data, &r)
	if r.Format > format {
		return nil, fmt.Errorf("%w: %s is from a newer embaudit: use that version, or another work", storage.ErrConfig, folder.Location(recordKey))
	}
	if _, err := time.Parse(time.DateOnly, r.Date); errors.Join(damage, err) != nil {
		return nil, nil
	}
	r.cancelled, err = isCancelled(ctx, folder, r.Holder)
	return &r, err
}

// isCancelled takes an empty request, which is all that a full disk has room for, as meant for any holder.
func isCancelled(ctx context.Context, folder *storage.Store, holder string) (bool, error) {
	data, err := folder.Get(ctx, cancelKey)
	if errors.Is(err, fs.ErrNotExist) {
		return false, nil
	}
	return err == nil && (len(data) == 0 || string(data) == holder), err
}

// unlessFull drops the error of a write that can be done without. A full disk
// must not keep a producer from starting, since it may be about to make room.
func unlessFull(err error) error {
	if errors.Is(err, syscall.ENOSPC) || errors.Is(err, syscall.EDQUOT) {
		return nil
	}
	return err
}

func optional(data []byte, err error) ([]byte, error) {
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	return data, err
}

func (r *Record) write(ctx context.Context, folder *storage.Store) error {
	data, err := json.MarshalIndent(r, "", "  ")
	if err != nil {
		return err
	}
	return folder.Unsynced().Put(ctx, recordKey, append(data, '\n'))
}
