package compare

import (
	"context"
	"errors"
	"io/fs"
	"slices"
	"strings"
	"time"

	"github.com/embaudit/embaudit/pipeline/internal/outputs/audit"
	"github.com/embaudit/embaudit/pipeline/result"
	"github.com/embaudit/embaudit/storage"
)

// A slow drift passes against each night's baseline. So a schedule also keeps an anchor: its oldest
// audit since a change was last accepted. Each audit names its anchor, and the next one inherits that.

// A dated is an earlier audit of a schedule.
type dated struct{ location, date string }

// dateOf returns the date for which out is that location.
func dateOf(out, location string) string {
	return canonical(location)[strings.Index(canonical(out), "{date}"):][:len(time.DateOnly)]
}

// findAnchors lists the audits that may be the anchor, the oldest first. It takes those before the baseline, the latest first.
func (b *Baseline) findAnchors(out string, earlier []string) {
	r := b.audit.Result
	// A baseline that drifted was accepted, or it would be no baseline.
	if r.Changes == nil || r.Changes.Anchor == "" || r.Drift == nil || r.Drift.Detected {
		return
	}
	for _, location := range slices.Backward(earlier) {
		if date := dateOf(out, location); date >= r.Changes.Anchor {
			b.anchors = append(b.anchors, dated{location, date})
		}
	}
}

// openAnchor returns the oldest that is still there and showed no drift since, or nil if that is the baseline itself.
func (b *Baseline) openAnchor(ctx context.Context, data result.Data) (*Baseline, error) {
	for _, night := range b.anchors {
		store, err := storage.New(night.location)
		if err != nil {
			return nil, err
		}
		a, err := audit.LoadBasis(ctx, store)
		if unreadable(err) || errors.Is(err, fs.ErrNotExist) {
			continue
		} else if err != nil {
			return nil, err
		}
		anchor, named := &Baseline{store: store, audit: a, date: night.date}, night.date == b.audit.Result.Changes.Anchor
		if anchor.Audit(data) != nil && a.Sample.Len() > 0 && (named || a.Result.Drift != nil && !a.Result.Drift.Detected) {
			b.anchorDate = night.date
			return anchor, nil
		}
	}
	return nil, nil //nolint:nilnil // a schedule's second night has none
}
