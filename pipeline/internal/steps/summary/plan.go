package summary

import (
	"cmp"
	"context"
	"fmt"

	"github.com/embaudit/embaudit/pipeline/internal/steps/ingest"
	"github.com/embaudit/embaudit/pipeline/internal/tasks/dataset"
	"github.com/embaudit/embaudit/pipeline/internal/tasks/task"
	"github.com/embaudit/embaudit/pipeline/spec"
)

// A Plan is a summary whose settings agree with the input's header.
type Plan struct {
	spec.Summary
	seed   int64
	tabled bool // there is a per-row table to give columns to
	// related is about the share of all pairs of rows whose kernel value counts.
	related float64

	flags     dataset.Text // the column that says which rows are given
	givenRows []int64      // their positions, after Prepare

	holdout *ingest.Plan    // nil if there is none
	held    *ingest.Outcome // of the hold-out set, after Prepare
}

// NewPlan finds what faults it can before any long stage.
func NewPlan(ctx context.Context, s *spec.Spec, data *ingest.Plan) (*Plan, error) {
	p, schema := &Plan{Summary: s.Summary, seed: s.Seed, tabled: !s.Findings.Skip, related: 1, flags: data.Given}, data.Table.Schema()
	if p.PerLabel && schema.Label == "" {
		return nil, task.Refuse("summary.per_label", "needs labels; set data.label or data.metadata")
	}
	if p.PerLabel {
		p.related = data.SameLabel()
	}
	var err error
	if schema.Rows >= 0 {
		err = p.CheckRows(schema.Rows)
	}
	if err == nil && p.Holdout.Path != "" {
		p.holdout, err = planHoldout(ctx, s, data)
	}
	return p, err
}

// CheckRows refuses more picks than there are rows.
func (p *Plan) CheckRows(rows int64) error {
	n, beside := int(rows)-len(p.givenRows), ""
	if p.givenRows != nil {
		beside = " that are not given"
	}
	switch prototypes, criticisms := p.pickCounts(rows); {
	case prototypes > n:
		return task.Refuse("summary.prototypes", "asks for %d prototypes, but the data has only %d rows%s", prototypes, n, beside)
	case prototypes+criticisms > n:
		return task.Refuse("summary.criticisms", "asks for %d criticisms, but of the %d rows%s only %d are not prototypes", criticisms, n, beside, n-prototypes)
	}
	return nil
}

// Prepare is the end of the ingest stage. It finds the faults that take more
// than a header, still before the long stages.
func (p *Plan) Prepare(ctx context.Context, r *task.Runner, in *ingest.Outcome) (err error) {
	if p.Given != "" {
		err = r.Uncounted(func() (err error) {
			p.givenRows, err = findGiven(ctx, r, in.Dataset, p.Given, p.flags)
			return err
		})
	}
	if err := cmp.Or(err, p.CheckRows(in.Data.Rows)); err != nil || p.holdout == nil {
		return err
	}
	if p.held, err = p.holdout.Run(ctx, r); err != nil {
		return fmt.Errorf("%s: %w", holdoutKey, err)
	}
	return nil
}

// PrototypeCount returns the number that so many rows get, or 0 for a nil plan.
func (p *Plan) PrototypeCount(rows int64) int {
	if p == nil {
		return 0
	}
	prototypes, _ := p.pickCounts(rows)
	return prototypes
}

// picked is PrototypeCount with the given rows. The more there are, the smaller the errors that matter.
func (p *Plan) picked(rows int64) int { return p.PrototypeCount(rows) + len(p.givenRows) }

const defaultPrototypes, defaultCriticisms = 100, 20

// pickCounts returns how many of so many rows become prototypes and criticisms.
// Defaults shrink to fit, and when both do they keep their proportion.
func (p *Plan) pickCounts(rows int64) (prototypes, criticisms int) {
	n := int(rows) - len(p.givenRows)
	criticisms = *cmp.Or(p.Criticisms, new(min(defaultCriticisms, n*defaultCriticisms/(defaultPrototypes+defaultCriticisms))))
	prototypes = *cmp.Or(p.Prototypes, new(max(1, min(defaultPrototypes, n-criticisms))))
	if p.Criticisms == nil {
		criticisms = min(defaultCriticisms, n-prototypes)
	}
	return prototypes, criticisms
}
