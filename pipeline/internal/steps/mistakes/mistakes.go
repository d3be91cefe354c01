package mistakes

import (
	"context"

	"github.com/embaudit/embaudit/pipeline/internal/steps/conceptvectors"
	"github.com/embaudit/embaudit/pipeline/internal/steps/findings"
	"github.com/embaudit/embaudit/pipeline/internal/steps/ingest"
	"github.com/embaudit/embaudit/pipeline/internal/steps/neighbours"
	"github.com/embaudit/embaudit/pipeline/internal/tasks/columns"
	"github.com/embaudit/embaudit/pipeline/internal/tasks/dataset"
	"github.com/embaudit/embaudit/pipeline/internal/tasks/sample"
	"github.com/embaudit/embaudit/pipeline/internal/tasks/task"
	"github.com/embaudit/embaudit/pipeline/result"
	"github.com/embaudit/embaudit/pipeline/spec"
)

// The step's columns of the per-row table.
const (
	predictedColumn columns.Text      = "predicted"
	sliceColumn     columns.Of[int64] = "slice"
)

// A Plan says where the model's answers are in one input.
type Plan struct {
	seed    int64
	texts   texts
	classes *conceptvectors.Bank // or nil
}

// texts are the columns that the step reads.
type texts struct{ Prediction, Loss, Segment, Group dataset.Text }

// NewPlan returns the plan for an input that has been opened, or nil if that has nothing to judge a model by. The classes may be nil.
func NewPlan(s *spec.Spec, data *ingest.Plan, classes *conceptvectors.Bank) (*Plan, error) {
	p := &Plan{s.Seed, texts{data.Prediction, data.Loss, data.Segment, data.Group}, classes}
	labelled := data.Table.Schema().Label != ""
	switch {
	case data.Loss != dataset.NoText || labelled && (data.Prediction != dataset.NoText || classes != nil):
		return p, nil
	case s.Gates.MaxSliceError != nil:
		return nil, task.Refuse("gates.max_slice_error", "needs the model's errors; name data.label and data.prediction, or data.loss")
	}
	return nil, nil //nolint:nilnil // a nil plan is a step that is off
}

// Input is what earlier steps found.
type Input struct {
	Rows *ingest.Outcome
	// Examined has the same rows, in the coordinates that neighbours were sought in.
	Examined   *dataset.Dataset
	NearCopies neighbours.NearCopies
	Prototypes columns.Set // the summary's
	Found      findings.Outcome
}

// An Outcome is what the step found.
type Outcome struct {
	Errors *result.Errors // nil if no row could be judged
	// Members has some random rows of each slice in Errors.
	Members [][]int64
	// Proposed has some of each slice that the search proposed, confirmed or not, from its own side alone.
	Proposed [][]int64
	// Usual has some random rows that the model got right.
	Usual    []int64
	Sides    Sides
	Columns  [2]columns.Set
	Warnings []result.Warning
}

// run holds the state of one execution of the step.
type run struct {
	*task.Runner
	*Plan
	Input
	stream sample.Stream
}

// Run judges each row, and finds the slices. A nil plan does neither.
func (p *Plan) Run(ctx context.Context, runner *task.Runner, in Input) (out Outcome, err error) {
	out.Columns = [2]columns.Set{{Columns: []columns.Column{predictedColumn.Column()}}, {Columns: []columns.Column{sliceColumn.Column()}}}
	if p == nil || p.texts.Prediction == dataset.NoText && p.texts.Loss == dataset.NoText && !p.namesLabels(in.Found.Census.Labels) {
		return out, nil
	}
	r := &run{runner, p, in, sample.NewStream(p.seed, "errors")}
	r.Begin("errors")
	rule, problem, err := r.chooseRule(ctx)
	if problem != "" {
		out.Warnings = append(out.Warnings, result.Warningf("errors_unknown", "The model's errors were not looked for. %s", problem))
	}
	if problem != "" || err != nil {
		return out, err
	}
	judged, err := r.judgeAll(ctx, rule)
	if err != nil || judged.Tallies.All.Rows == 0 {
		return out, err
	}
	out.Errors, out.Columns[0].Shards = judged.Tallies.describe(rule, in.Found.LabelKind == "quantity"), judged.Blocks
	out.Usual = rowsIn(judged.Samples[0])
	err = r.findSlices(ctx, judged, &out)
	return out, err
}
