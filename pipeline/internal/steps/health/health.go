// Package health is the step that says whether the table is broken as a whole.
//
// The producer measures the stored sample, before the search. The findings then say whether the labels fit.
package health

import (
	"context"
	"slices"

	"github.com/embaudit/embaudit/engine/health"
	"github.com/embaudit/embaudit/pipeline/internal/outputs/audit"
	"github.com/embaudit/embaudit/pipeline/internal/steps/ingest"
	"github.com/embaudit/embaudit/pipeline/internal/tasks/dataset"
	"github.com/embaudit/embaudit/pipeline/internal/tasks/task"
	"github.com/embaudit/embaudit/pipeline/result"
)

// Costs states what the stage "health" takes.
func Costs(size dataset.Size) task.Costs {
	if size.Dims == 0 {
		return nil
	}
	rows := int(min(int64(health.Rows(size.Dims)), size.Rows))
	return task.Costs{{Stage: "health", Producer: 2*size.Vectors(rows) + 1<<20, Work: task.Work{Pairs: float64(rows * rows)}}}
}

// An Outcome is the health of the vectors.
type Outcome struct {
	// Rows are those to search and to judge: the input's, with any dominant columns scaled down.
	Rows *ingest.Outcome

	now, before *result.Health // nil without vectors, or without a baseline
}

// Run measures the vectors, and those of the baseline if that is not nil.
func Run(ctx context.Context, r *task.Runner, in *ingest.Outcome, baseline *audit.Audit) (out Outcome, err error) {
	if out.Rows = in; in.Data.Dims == 0 {
		return out, nil
	}
	r.Begin("health")
	var dominant []health.Column
	if out.now, dominant, err = examine(ctx, &in.Sample, in.Data); err != nil {
		return out, err
	}
	if baseline != nil && baseline.Sample.Len() > 0 {
		if out.before = baseline.Result.Health; out.before == nil { // as in some audits of format 1
			out.before, _, err = examine(ctx, &baseline.Sample, baseline.Result.Data)
		}
	}
	if err != nil || dominant == nil {
		return out, err
	}
	scales := map[int]float32{}
	for _, c := range dominant {
		scales[c.Index] = c.Scale
	}
	out.Rows = new(*in)
	out.Rows.Size.Scaled = true
	out.Rows.Dataset, err = in.Dataset.Scaled(ctx, r.Scratch, scales)
	return out, err
}

// Collapsed reports whether the vectors say next to nothing of the rows.
func (o Outcome) Collapsed() bool { return o.now.Has("collapsed") }

// With returns the whole health, given that of the labels.
func (o Outcome) With(labels result.Health) *result.Health {
	if o.now == nil {
		return nil
	}
	h := *o.now
	h.Faults, h.CannotTell = append(append([]result.Fault{}, h.Faults...), labels.Faults...), slices.Concat(h.CannotTell, labels.CannotTell)
	h.LabelAgreement, h.ChanceAgreement = labels.LabelAgreement, labels.ChanceAgreement
	for i, f := range h.Faults {
		h.Faults[i].InBaseline = o.before.Has(f.Code)
	}
	if o.before != nil {
		h.Faults = append(h.Faults, changes(&h, o.before, o.Rows.Data.Dims)...)
	}
	return &h
}
