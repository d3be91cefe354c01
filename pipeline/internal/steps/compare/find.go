// Package compare finds an audit's baseline and says what changed since.
//
// [Find] runs before the long stages, so that a wrong baseline costs no time and
// the summary can reuse its gamma. It holds the baseline in memory, so the
// comparison still works if that is replaced or deleted in the meantime.
package compare

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/embaudit/embaudit/pipeline/internal/outputs/audit"
	"github.com/embaudit/embaudit/pipeline/internal/outputs/lock"
	"github.com/embaudit/embaudit/pipeline/result"
	"github.com/embaudit/embaudit/pipeline/spec"
	"github.com/embaudit/embaudit/storage"
	"github.com/embaudit/embaudit/storage/shard"
)

// A Baseline is the outcome of looking for the audit to compare with. A nil
// Baseline stands for a spec that names none.
type Baseline struct {
	store       *storage.Store
	audit       *audit.Audit // nil if none was found
	lost        string       // why there is none, unless this is the first night
	warnings    []result.Warning
	pairsWanted bool // by a gate

	// These are set for the audits of a schedule.
	date, anchorDate string
	anchors          []dated
}

// Find opens the baseline that s names for a run on the given date.
func Find(ctx context.Context, s *spec.Spec, date string) (b *Baseline, err error) {
	switch s.Baseline {
	case "":
	case spec.Previous, spec.LastPassed:
		b, err = findBeside(ctx, s.Out, date, s.Baseline == spec.LastPassed)
	default:
		b, err = findNamed(ctx, on(s.Baseline, date), on(s.Out, date))
	}
	if b != nil {
		b.pairsWanted = s.Gates.MinNeighbourOverlap != nil
	}
	return b, err
}

func findNamed(ctx context.Context, location, out string) (*Baseline, error) {
	store, err := storage.New(location)
	if err != nil {
		return nil, &spec.Error{Key: "baseline", Message: err.Error()}
	}
	b := &Baseline{store: store}
	itself := canonical(location) == canonical(out)
	if itself {
		b.warn(result.Warningf("baseline_replaced", "The baseline is out itself, so each run replaces it, and running again after "+
			"a failed gate compares the data with itself. Put {date} in out and use baseline: last_passed to keep it."))
	}
	switch b.audit, err = audit.LoadBasis(ctx, store); {
	case unreadable(err):
		return nil, &spec.Error{Key: "baseline", Message: err.Error()}
	case errors.Is(err, fs.ErrNotExist) && itself:
		return b, nil
	case errors.Is(err, fs.ErrNotExist):
		return nil, &spec.Error{Key: "baseline", Message: fmt.Sprintf(
			"there is no audit at %s; give the out of an earlier run, or previous or last_passed", location)}
	case err != nil:
		return nil, fmt.Errorf("reading the baseline: %w", err)
	}
	return b, nil
}

func unreadable(err error) bool {
	_, ok := errors.AsType[*audit.UnreadableError](err)
	return ok
}

// canonical spells each location in one way.
func canonical(location string) string {
	if abs, err := filepath.Abs(location); err == nil && !storage.IsS3(location) {
		return abs
	}
	return strings.TrimRight(location, "/")
}

// findBeside takes the latest usable audit before date. That of date itself is
// left out, so a rerun is judged as the first run was.
func findBeside(ctx context.Context, out, date string, mustHavePassed bool) (*Baseline, error) {
	nights, err := nightsBefore(ctx, out, date)
	if err != nil {
		return nil, fmt.Errorf("looking for the baseline: %w", err)
	}
	b := new(Baseline)
	var damaged int
	var failed []*result.Result // newest first
	for i, night := range nights {
		store, err := storage.New(night)
		if err != nil {
			return nil, err
		}
		r, err := audit.LoadResult(ctx, store)
		if err == nil && mustHavePassed && !r.Passed() {
			failed = append(failed, r)
			continue
		}
		if err == nil {
			b.audit, err = audit.LoadBasis(ctx, store)
		}
		if err == nil {
			b.store, b.date = store, dateOf(out, night)
			b.findAnchors(out, nights[i+1:])
			break
		}
		switch {
		case unreadable(err):
			damaged++
		case !errors.Is(err, fs.ErrNotExist): // without result.json, the run never finished
			return nil, fmt.Errorf("looking for the baseline: %w", err)
		}
	}

	if damaged > 0 {
		b.warn(result.Warningf("baseline_damaged", "Earlier audits that are damaged, or from a later version, were passed over as the baseline: %d.", damaged))
	}
	switch {
	case b.audit != nil:
	case damaged > 0:
		b.lost = "No earlier audit that could be the baseline is readable."
	case len(failed) > 0 && hadBaseline(failed[0]):
		// Starting afresh would let bad data pass once the last good audit expires.
		b.lost = "The last audit that passed is gone. To accept the data as it is, run once without the gates that need a baseline."
	case len(failed) > 0:
		// Refusing here would keep every later audit from passing too.
		b.warn(result.Warningf("baseline_none_passed", "No earlier audit has passed its gates, so this one counts as the first."))
	}
	return b, nil
}

// nightsBefore lists the folders of out's earlier dates, the latest first.
func nightsBefore(ctx context.Context, out, date string) ([]string, error) {
	nights, err := lock.Outs(ctx, out)
	tonight := canonical(on(out, date))
	// They differ in the date alone, so they sort by it.
	return slices.DeleteFunc(nights, func(night string) bool { return canonical(night) >= tonight }), err
}

func on(location, date string) string { return strings.ReplaceAll(location, "{date}", date) }

func hadBaseline(r *result.Result) bool {
	return r.Changes != nil && r.Changes.Baseline != result.BaselineFirst
}

func (b *Baseline) warn(w result.Warning) { b.warnings = append(b.warnings, w) }

func (b *Baseline) found() bool { return b != nil && b.audit != nil }

// Location returns where the baseline was found, or "".
func (b *Baseline) Location() string {
	if !b.found() {
		return ""
	}
	return b.store.Location("")
}

// Audit returns the baseline, or nil if there is none or its vectors are another encoder's.
func (b *Baseline) Audit(data result.Data) *audit.Audit {
	if !b.found() || encoderChange(data, b.audit.Result.Data) != "" {
		return nil
	}
	return b.audit
}

// Stored returns the baseline's sample, or nil if there is none or its vectors are another encoder's.
func (b *Baseline) Stored(data result.Data) *shard.Rows {
	if b.Audit(data) == nil {
		return nil
	}
	return &b.audit.Sample
}

// Gamma returns the baseline's gamma, if it has one and that suits the data.
func (b *Baseline) Gamma(data result.Data) (float64, bool) {
	if b.Audit(data) == nil {
		return 0, false
	}
	switch r := b.audit.Result; {
	case r.Summary != nil:
		return r.Summary.Gamma, true
	case r.Drift != nil:
		return r.Drift.Gamma, true
	default:
		return 0, false
	}
}

// modelDigest is the ending that tells apart models of one name.
var modelDigest = regexp.MustCompile(`@[0-9a-f]{12}$`)

// encoderChange says why two tables' vectors lie in different spaces, or returns "".
func encoderChange(now, before result.Data) string {
	switch {
	case now.Model != before.Model && modelDigest.ReplaceAllString(now.Model, "") != before.Model:
		return fmt.Sprintf("data.model was %q and is %q", before.Model, now.Model)
	case now.Dims == 0 || before.Dims == 0:
		return ""
	case now.Dims != before.Dims:
		return fmt.Sprintf("the width was %d and is %d", before.Dims, now.Dims)
	case now.Normalized != before.Normalized:
		return fmt.Sprintf("data.normalize was %t and is %t", before.Normalized, now.Normalized)
	default:
		return ""
	}
}
