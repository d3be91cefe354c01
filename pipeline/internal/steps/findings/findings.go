package findings

import (
	"context"
	"math"
	"slices"

	"github.com/embaudit/embaudit/pipeline/internal/outputs/audit"
	"github.com/embaudit/embaudit/pipeline/internal/steps/ingest"
	"github.com/embaudit/embaudit/pipeline/internal/steps/neighbours"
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
	LabelConflict  columns.Of[bool]    = "label_conflict"
	Keep           columns.Of[bool]    = "keep"
)

// A Plan is the findings of one input.
type Plan struct {
	seed                 int64
	segment, fingerprint dataset.Text
	labelled             bool

	// These are set by Prepare.
	census  dataset.Census
	checked []string
}

// NewPlan returns the plan for an input that has been opened.
func NewPlan(s *spec.Spec, data *ingest.Plan) *Plan {
	return &Plan{seed: s.Seed, segment: data.Segment, fingerprint: data.Fingerprint, labelled: data.Table.Schema().Label != ""}
}

// Prepare is the end of the ingest stage. It counts the labels and segments.
func (p *Plan) Prepare(ctx context.Context, r *task.Runner, in *ingest.Outcome) (err error) {
	p.census, err = in.Dataset.Census(ctx, r, p.segment)
	p.checked = newDesign(in.Size, p.census.Labels).labels
	return err
}

// Checked returns the labels whose rows are checked, after Prepare. A nil plan has none.
func (p *Plan) Checked() []string {
	if p == nil {
		return nil
	}
	return p.checked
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
	graph  *neighbours.Graph
	design design
	labels task.Ref[[]string] // the checked ones
}

// Run judges each row. A nil plan finds nothing.
func (p *Plan) Run(ctx context.Context, runner *task.Runner, in *ingest.Outcome, searched neighbours.Outcome, summarized summary.Outcome) (out Outcome, err error) {
	if p == nil {
		return out, nil
	}
	out.Findings = &searched.Findings
	out.Warnings = describeCensus(out.Findings, p.census, in.Data.Rows)
	out.Census = audit.Census{Labels: p.census.Labels.Rows, Segments: p.census.Segments.Rows}
	if in.Data.Dims == 0 {
		return out, nil
	}
	r := &run{Runner: runner, Plan: p, data: in.Dataset, graph: searched.Graph, design: newDesign(in.Size, p.census.Labels)}
	r.labels = task.RefTo[[]string]("checked", p.checked)
	if err := r.labels.Put(ctx, r.Scratch, p.checked); err != nil {
		return out, err
	}
	var fitted task.Ref[model]
	if p.checked != nil {
		r.Begin("labels")
		if fitted, err = r.fit(ctx); err != nil {
			return out, err
		}
	}
	r.Begin("findings")
	judged, sets, err := r.judgeAll(ctx, fitted, in.Size, searched.RowsInSets)
	if err != nil {
		return out, err
	}
	var byPrototype columns.Set
	if out.Findings.Labels != nil && mixes(summarized.Prototypes.Len(), out.Findings.DistinctLabels, in.Data.Rows) <= maxMixes {
		byPrototype = summarized.Columns
	}
	fence := fenceOf(searched.Scores)
	blocks, all, err := r.settleAll(ctx, fence, judged, sets, byPrototype)
	if err != nil {
		return out, err
	}
	suggested := SuggestedLabel.Column()
	suggested.Labels = r.labels
	out.Columns = columns.Set{Columns: []columns.Column{OutlierScore.Column(), LabelDoubt.Column(), suggested, CopyOf.Column(), LabelConflict.Column(), Keep.Column()}, Shards: blocks}
	out.Warnings = append(out.Warnings, all.describe(out.Findings, in.Data.Rows, fence)...)
	for i := 0; byPrototype.Shards != nil && i < summarized.Prototypes.Len(); i++ {
		row := summarized.Prototypes.Numbers[i]
		out.Findings.Prototypes = append(out.Findings.Prototypes, result.LabelMix{Row: row, Labels: listLabels(*all.mixOf(row), listedMix)})
	}
	return out, r.graph.Name(ctx, r.Runner, out.Findings)
}

// fenceOf returns the outlier score beyond which a row stands out from some. That lies beyond their
// median by three times the step from there to the 90th percentile, and by at least a quarter of the median.
func fenceOf(scores []float32) float32 {
	slices.Sort(scores)
	quantile := func(q float64) float32 { return scores[int(math.Round(q*float64(len(scores)-1)))] }
	usual := quantile(0.5)
	return usual + max(3*(quantile(0.9)-usual), usual/4)
}
