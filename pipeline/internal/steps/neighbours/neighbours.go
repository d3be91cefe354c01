package neighbours

import (
	"context"
	"math"

	"github.com/embaudit/embaudit/pipeline/internal/steps/ingest"
	"github.com/embaudit/embaudit/pipeline/internal/tasks/columns"
	"github.com/embaudit/embaudit/pipeline/internal/tasks/dataset"
	"github.com/embaudit/embaudit/pipeline/internal/tasks/task"
	"github.com/embaudit/embaudit/pipeline/result"
	"github.com/embaudit/embaudit/pipeline/spec"
)

// The step's columns of the per-row table.
const (
	nearestColumn          columns.Of[int64]   = "nearest"
	similarityColumn       columns.Of[float32] = "similarity"
	NearestAcross          columns.Of[int64]   = "nearest_across"
	similarityAcrossColumn columns.Of[float32] = "similarity_across"
	nearCopyColumn         columns.Of[int64]   = "near_copy_of"
	Leaked                 columns.Of[bool]    = "leaked"
)

// A Plan is the search in one input.
type Plan struct {
	seed              int64
	summary           spec.Summary
	near              float32 // the least cosine between near copies, or 0
	labelled          bool
	split, prediction dataset.Text
}

// NewPlan returns the plan for an input that has been opened, or nil if that has no vectors.
func NewPlan(s *spec.Spec, data *ingest.Plan) (*Plan, error) {
	schema := data.Table.Schema()
	if s.Gates.MaxLeakShare != nil && data.Split == dataset.NoText {
		return nil, task.Refuse("gates.max_leak_share", "needs a column of splits; name it in data.split")
	}
	if schema.Dims == 0 {
		return nil, nil //nolint:nilnil // a nil plan is a step that is off
	}
	return &Plan{s.Seed, s.Summary, float32(s.Findings.Near), schema.Label != "", data.Split, data.Prediction}, checkRows(schema.Rows)
}

func checkRows(rows int64) error {
	if rows >= math.MaxUint32 {
		return task.Refuse("findings", "takes fewer than %d rows, and the data has %d; set it to false, or audit the data in parts", uint32(math.MaxUint32), rows)
	}
	return nil
}

// An Outcome is what the step found.
type Outcome struct {
	Graph *Graph // nil if the step is off
	// Sample has the nodes of a few thousand random rows, without copies.
	Sample []Node
	// RowsInSets is the number of rows that have a copy.
	RowsInSets int64
	// Findings has the fields that this step fills. Its pairs lack their ids and labels: see [Graph.Name].
	Findings result.Findings
	Columns  columns.Set
	Warnings []result.Warning
}

// run holds the state of one execution of the step.
type run struct {
	*task.Runner
	*Plan
	data   *dataset.Dataset
	size   dataset.Size
	splits splits

	// These follow from the stages in turn.
	survey  survey
	tags    task.Ref[[]task.Piece]
	checked checked
}

// Run finds each row's neighbours. Labels are those that its lists tell apart. A nil plan finds nothing.
func (p *Plan) Run(ctx context.Context, runner *task.Runner, in *ingest.Outcome, labels dataset.LabelList) (out Outcome, err error) {
	if p == nil {
		return out, nil
	}
	if err := checkRows(in.InputRows); err != nil {
		return out, err
	}
	r := &run{Runner: runner, Plan: p, data: in.Dataset, size: in.Size}
	r.Begin("copies")
	if r.splits, err = r.countSplits(ctx); err != nil {
		return out, err
	}
	if r.survey, err = r.takeSurvey(ctx); err != nil {
		return out, err
	}
	if r.tags, err = r.linkCopies(ctx, labels); err != nil {
		return out, err
	}
	r.Begin("check")
	if r.checked, err = r.check(ctx); err != nil {
		return out, err
	}
	search := r.searchCells
	if p.summary.AllPairs(r.data.Rows) {
		search = r.searchAllPairs
	}
	lists, probes, err := search(ctx)
	if err != nil {
		return out, err
	}
	out, err = r.mergeAll(ctx, lists, len(labels.Names) > 0)
	out.Findings.NeighbourProbes = probes
	return out, err
}

// A searching is what every task that has rows meet must know.
type searching struct {
	Tags    task.Ref[[]task.Piece]
	Rounded bool
	Depth   int // of each row's list
}

func (r *run) searching(rounded bool) searching {
	return searching{r.tags, rounded, r.checked.Depth}
}
