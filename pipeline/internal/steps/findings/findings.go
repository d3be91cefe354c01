package findings

import (
	"cmp"
	"context"

	"github.com/embaudit/embaudit/pipeline/internal/outputs/audit"
	"github.com/embaudit/embaudit/pipeline/internal/steps/ingest"
	"github.com/embaudit/embaudit/pipeline/internal/steps/neighbours"
	"github.com/embaudit/embaudit/pipeline/internal/steps/summary"
	"github.com/embaudit/embaudit/pipeline/internal/tasks/columns"
	"github.com/embaudit/embaudit/pipeline/internal/tasks/dataset"
	"github.com/embaudit/embaudit/pipeline/internal/tasks/task"
	"github.com/embaudit/embaudit/pipeline/result"
	"github.com/embaudit/embaudit/pipeline/spec"
	"github.com/embaudit/embaudit/storage/shard"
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
	unlabelled           []string
	labelKind            string // as in the spec
	besideBaseline       bool

	// These are set by Prepare.
	prepared bool
	census   dataset.Census
	labels   labelling
}

// NewPlan returns the plan for an input that has been opened.
func NewPlan(s *spec.Spec, data *ingest.Plan) *Plan {
	return &Plan{
		seed: s.Seed, segment: data.Segment, fingerprint: data.Fingerprint, labelled: data.Table.Schema().Label != "",
		unlabelled: s.Data.Unlabelled, labelKind: s.Data.LabelKind, besideBaseline: s.Baseline != "", labels: labelling{Kind: s.Data.LabelKind},
	}
}

// Prepare is the end of the ingest stage. It counts the labels and segments, and sees what kind
// the labels are. It returns the rows without the labels that stand for none.
func (p *Plan) Prepare(ctx context.Context, r *task.Runner, in *ingest.Outcome) (_ *ingest.Outcome, err error) {
	p.census, err = in.Dataset.Census(ctx, r, p.segment)
	if in.Size.Labels, in.Size.Segments = p.census.Labels.Distinct(), p.census.Segments.Distinct(); err != nil || !p.labelled {
		return in, err
	}
	none := p.unlabelled
	if none == nil && p.labels.Kind != quantity {
		none, err = minusOne(ctx, p.census.Labels, &in.Sample)
	}
	if err == nil && len(none) > 0 {
		p.census.Labels.Unlabel(none)
		in, err = in.WithoutLabels(ctx, r, none)
	}
	if err == nil {
		p.labels = newLabelling(p.labels.Kind, p.census.Labels, in.Size, &in.Sample)
		p.prepared = true
	}
	return in, err
}

// Checked returns the labels whose rows are checked, after Prepare. A nil plan has none.
func (p *Plan) Checked() dataset.LabelList {
	if p == nil {
		return dataset.LabelList{}
	}
	return p.labels.List
}

// An Outcome is what the step found.
type Outcome struct {
	Findings *result.Findings
	Health   result.Health // of the labels
	// LabelKind is what the labels are, even if they could not be checked.
	LabelKind string
	Census    audit.Census
	Review    *audit.Review
	Columns   columns.Set // has none for data without vectors
	Warnings  []result.Warning
}

// run holds the state of one execution of the step.
type run struct {
	*task.Runner
	*Plan
	data   *dataset.Dataset
	graph  *neighbours.Graph
	sample design
	// These both have the checked labels.
	list  task.Ref[dataset.LabelList]
	names task.Ref[[]string]
}

// Run judges each row, and its label unless the vectors have collapsed. Stored is the baseline's sample, or nil. A nil plan finds nothing.
func (p *Plan) Run(ctx context.Context, runner *task.Runner, in *ingest.Outcome, searched neighbours.Outcome, summarized summary.Outcome, collapsed bool,
	stored *shard.Rows) (out Outcome, err error) {
	if p == nil {
		return out, nil
	}
	out.Findings, out.LabelKind = &searched.Findings, p.labels.Kind
	out.Warnings = describeCensus(out.Findings, p.census, in.Data.Rows, p.labels.Kind == quantity)
	out.Census = audit.Census{Labels: p.census.Labels.Rows, Segments: p.census.Segments.Rows}
	if in.Data.Dims == 0 {
		return out, nil
	}
	names := p.labels.List.Names
	r := &run{runner, p, in.Dataset, searched.Graph, p.design(in.Size), task.RefTo[dataset.LabelList]("labels", p.labels.List), task.RefTo[[]string]("checked", names)}
	var fit fitted
	var given []judgement
	rule := newOutlierRule(searched.Sample, in.Size)
	if isBatch(in.Size, stored) {
		r.Begin("batch")
		var batch batchJudged
		batch, names, err = r.judgeAsBatch(ctx, in, stored)
		given, rule.Fence, fit, out.Findings.BaselineRows = batch.Rows, batch.Fence, fitted{Kind: batch.Fit.Kind}, stored.Len()
		if r.names = task.RefTo[[]string]("checked", names); p.labelled && fit.Kind == "" {
			out.Health = cannotTell("The batch is too small to check its own labels, and the baseline's say too little.")
		}
	} else {
		fit, out.Health, err = r.fitUnlessHopeless(ctx, collapsed)
	}
	if err = cmp.Or(err, r.names.Put(ctx, r.Scratch, names)); err != nil { // the search has stored the list
		return out, err
	}
	r.Begin("findings")
	judged, sets, err := r.judgeAll(ctx, fit.Model, rule, given, in.Size, searched.RowsInSets)
	if err != nil {
		return out, err
	}
	var byPrototype columns.Set
	if out.Findings.Labels != nil && mixes(summarized.Prototypes.Len(), out.Findings.DistinctLabels, in.Data.Rows) <= maxMixes {
		byPrototype = summarized.Columns
	}
	shared := settling{Fence: rule.Fence, Summary: byPrototype, Reviewed: ReviewRows(in.Size)}
	if len(out.Findings.Splits) > 1 {
		shared.Leaks = searched.Columns
	}
	blocks, all, review, err := r.settleAll(ctx, shared, judged, sets)
	if out.Review = review; err != nil {
		return out, err
	}
	suggested := SuggestedLabel.Column()
	suggested.Labels = r.names
	out.Columns = columns.Set{Columns: []columns.Column{OutlierScore.Column(), LabelDoubt.Column(), suggested, CopyOf.Column(), LabelConflict.Column(), Keep.Column()}, Shards: blocks}
	out.Warnings = append(out.Warnings, all.describe(out.Findings, in.Data.Rows, rule.Fence)...)
	fit.describe(out.Findings, names, p.census.Labels.Rows, all.Checked)
	if out.LabelKind = cmp.Or(fit.Kind, out.LabelKind); fit.Kind == set || fit.Kind == quantity {
		withoutErrorRates(out.Findings.Splits)
	}
	for i := 0; byPrototype.Shards != nil && i < summarized.Prototypes.Len(); i++ {
		row := summarized.Prototypes.Numbers[i]
		out.Findings.Prototypes = append(out.Findings.Prototypes, result.LabelMix{Row: row, Labels: listLabels(*all.mixOf(row), listedMix)})
	}
	return out, r.graph.Name(ctx, r.Runner, out.Findings)
}

// fitUnlessHopeless returns no model if the labels cannot be checked, and then says why.
func (r *run) fitUnlessHopeless(ctx context.Context, collapsed bool) (fitted, result.Health, error) {
	switch names := r.labels.List.Names; {
	case !r.labelled:
		return fitted{}, result.Health{}, nil
	case collapsed:
		return fitted{}, cannotTell("The vectors have collapsed, so they say too little of the labels."), nil
	case r.census.Labels.TooMany && names == nil:
		return fitted{}, cannotTell("The labels are too many to check."), nil
	case names == nil:
		return fitted{}, cannotTell("Fewer than two labels have several rows, so there is nothing to compare."), nil
	}
	r.Begin("labels")
	fit, err := r.fit(ctx)
	health := fit.health()
	if health.CannotTell != nil {
		fit = fitted{}
	}
	return fit, health, err
}

// withoutErrorRates drops them, for labels that a good prediction need not spell alike.
func withoutErrorRates(splits []result.Split) {
	for i := range splits {
		splits[i].LeakedErrorRate, splits[i].OtherErrorRate = nil, nil
	}
}
