package compare

import (
	"context"
	"slices"
	"strings"
	"time"

	"github.com/embaudit/embaudit/storage"
)

const placeholder = "{date}"

// A Night is one date of a schedule.
type Night struct {
	Date     string // as in 2006-01-02
	Location string // out, with that date
}

// Dated lists the dates on which a run to out, which holds {date}, has left a
// folder, newest first. The folder need not hold a finished audit.
func Dated(ctx context.Context, out string) ([]Night, error) {
	before, after, dated := strings.Cut(out, placeholder)
	if !dated {
		return nil, nil
	}
	// The first path element with a date decides the later ones.
	prefix := before[strings.LastIndexByte(before, '/')+1:]
	suffix, _, _ := strings.Cut(after, "/")
	parent, err := storage.New(storage.Dir(before + placeholder))
	if err != nil {
		return nil, err
	}
	names, err := parent.Folders(ctx, "")
	if err != nil {
		return nil, err
	}
	var nights []Night
	for _, name := range slices.Backward(names) {
		date := strings.TrimPrefix(name, prefix)
		date = date[:min(len(date), len(time.DateOnly))]
		if _, err := time.Parse(time.DateOnly, date); err == nil && name == prefix+date+on(suffix, date) {
			nights = append(nights, Night{date, on(out, date)})
		}
	}
	return nights, nil
}

func on(location, date string) string { return strings.ReplaceAll(location, placeholder, date) }
