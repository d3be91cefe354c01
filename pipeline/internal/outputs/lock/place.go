package lock

import (
	"context"
	"crypto/sha256"
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/embaudit/embaudit/storage"
)

const (
	hidden     = ".embaudit" // starts the name of each folder that is ours alone
	datePart   = "{date}"
	outLockKey = hidden + ".lock"
	stagedKey  = hidden + "-staged"
	lockKey    = "lock"
	recordKey  = "record.json"
	cancelKey  = "cancel"
	scratchKey = "scratch"
)

// A place is where a run keeps its things.
type place struct {
	out, work string // normalized; out may hold {date}
	folder    *storage.Store
}

func locate(out, work string) (place, error) {
	out, err := normalize(out)
	if err != nil {
		return place{}, err
	}
	if work, err = normalize(work); err != nil {
		return place{}, err
	}
	// A relative name survives moving both, or mounting them elsewhere.
	name := out
	if relative, err := filepath.Rel(work, out); err == nil {
		name = relative
	}
	folder, err := storage.New(storage.Join(work, hidden+"-"+digest(name)))
	return place{out, work, folder}, err
}

func normalize(location string) (string, error) {
	store, err := storage.New(location)
	if err != nil {
		return "", err
	}
	return storage.Abs(store.Location(""))
}

func digest(text string) string {
	sum := sha256.Sum256([]byte(text))
	return fmt.Sprintf("%x", sum[:8])
}

// ID returns hexadecimal digits that are the same for every run with this out and work.
func (p place) ID() string { return digest(p.out + "\x00" + p.work) }

func (p place) resolve(date string) string { return strings.ReplaceAll(p.out, datePart, date) }

// undated returns the deepest folder that all dates share.
func undated(out string) string {
	if before, _, dated := strings.Cut(out, datePart); dated {
		return storage.Dir(before + datePart)
	}
	return out
}

// Outs returns where the audits of out may be, the latest first: out itself
// or, if it holds {date}, out resolved for each date that has a folder.
func Outs(ctx context.Context, out string) ([]string, error) {
	out, err := normalize(out)
	if err != nil {
		return nil, err
	}
	before, _, dated := strings.Cut(out, datePart)
	if !dated {
		return []string{out}, nil
	}
	parent, err := storage.New(undated(out))
	if err != nil {
		return nil, err
	}
	names, err := parent.Folders(ctx, "")
	if err != nil {
		return nil, err
	}
	var outs []string
	lead := len(before) - strings.LastIndexByte(before, '/') - 1
	for _, name := range slices.Backward(names) {
		date := name[min(lead, len(name)):min(lead+len(time.DateOnly), len(name))]
		resolved := strings.ReplaceAll(out, datePart, date)
		if _, err := time.Parse(time.DateOnly, date); err == nil && strings.HasPrefix(resolved+"/", parent.Location(name)+"/") {
			outs = append(outs, resolved)
		}
	}
	return outs, nil
}
