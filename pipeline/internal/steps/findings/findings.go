package findings

import (
	"context"

	"github.com/embaudit/embaudit/pipeline/internal/outputs/audit"
	"github.com/embaudit/embaudit/pipeline/internal/steps/ingest"
	"github.com/embaudit/embaudit/pipeline/internal/steps/summary"
	"github.com/embaudit/embaudit/pipeline/internal/tasks/columns"
	"github.com/embaudit/embaudit/pipeline/internal/tasks/dataset"
	"github.com/embaudit/embaudit/pipeline/internal/tasks/task"
	"github.com/embaudit/embaudit/pipeline/result"
	"github.com/embaudit/embaudit/pipeline/spec"
)

// The step's columns of the per-row table.
const (
	OutlierScore   columns.Of[float32] = "outlier_score"
	LabelDoubt     columns.Of[float32] = "label_doubt"
	SuggestedLabel columns.Of[int32]   = "suggested_label"
	CopyOf         columns.Of[int64]   = "copy_of"
)

// A Plan is the findings of one input.
type Plan struct {
	seed                 int64
	segment, fingerprint dataset.Text

	census dataset.Census // after Prepare
}

// NewPlan returns the plan for an input that has been opened.
func NewPlan(s *spec.Spec, data *ingest.Plan) *Plan {
	return &Plan{seed: s.Seed, segment: data.Segment, fingerprint: data.Fingerprint}
}

// Prepare is the end of the ingest stage. It counts the labels and segments.
func (p *Plan) Prepare(ctx context.Context, r *task.Runner, in *ingest.Outcome) (err error) {
	p.census, err = in.Dataset.Census(ctx, r, p.segment)
	return err
}

// An Outcome is what the step found.
type Outcome struct {
	Findings *result.Findings
	Census   audit.Census
	Columns  columns.Set // has none for data without vectors
	Warnings []result.Warning
}

// run holds the state of one execution of the step.
type run struct {
	*task.Runner
	*Plan
	data   *dataset.Dataset
	design design
	labels task.Ref[[]string] // the checked ones
}

// Run judges each row. A nil plan finds nothing.
func (p *Plan) Run(ctx context.Context, runner *task.Runner, in *ingest.Outcome, summarized summary.Outcome) (out Outcome, err error) {
	if p == nil {
		return out, nil
	}
	out.Findings, out.Warnings = describeCensus(p.census, in.Data.Rows)
	out.Census = audit.Census{Labels: p.census.Labels.Rows, Segments: p.census.Segments.Rows}
	if in.Data.Dims == 0 {
		return out, nil
	}
	r := &run{Runner: runner, Plan: p, data: in.Dataset, design: newDesign(in.Size, p.census.Labels)}
	r.labels = task.RefTo[[]string]("checked", r.design.labels)

	r.Begin("reference")
	model, err := r.fit(ctx, in.Size)
	if err != nil {
		return out, err
	}
	r.Begin("findings")
	judged, err := r.judgeAll(ctx, model, summarized.Compact)
	if err != nil {
		return out, err
	}
	r.Begin("copies")
	var byPrototype columns.Set
	if out.Findings.Labels != nil && mixes(summarized.Prototypes.Len(), out.Findings.DistinctLabels, in.Data.Rows) <= maxMixes {
		byPrototype = summarized.Columns
	}
	blocks, all, err := r.settleAll(ctx, model, judged, byPrototype)
	if err != nil {
		return out, err
	}
	suggested := SuggestedLabel.Column()
	suggested.Labels = r.labels
	out.Columns = columns.Set{Columns: []columns.Column{OutlierScore.Column(), LabelDoubt.Column(), suggested, CopyOf.Column()}, Shards: blocks}
	out.Warnings = append(out.Warnings, all.describe(out.Findings, in.Data.Rows, model.Fence)...)
	for i := 0; byPrototype.Shards != nil && i < summarized.Prototypes.Len(); i++ {
		row := summarized.Prototypes.Numbers[i]
		out.Findings.Prototypes = append(out.Findings.Prototypes, result.LabelMix{Row: row, Labels: listLabels(*all.mixOf(row), listedMix)})
	}
	return out, nil
}
