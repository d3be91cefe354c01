package pipeline

import (
	"context"
	"log/slog"
	"slices"

	"github.com/embaudit/embaudit/pipeline/internal/steps/compare"
	"github.com/embaudit/embaudit/pipeline/internal/steps/concepts"
	"github.com/embaudit/embaudit/pipeline/internal/steps/findings"
	"github.com/embaudit/embaudit/pipeline/internal/steps/health"
	"github.com/embaudit/embaudit/pipeline/internal/steps/ingest"
	"github.com/embaudit/embaudit/pipeline/internal/steps/mistakes"
	"github.com/embaudit/embaudit/pipeline/internal/steps/names"
	"github.com/embaudit/embaudit/pipeline/internal/steps/neighbours"
	"github.com/embaudit/embaudit/pipeline/internal/steps/rowtable"
	"github.com/embaudit/embaudit/pipeline/internal/steps/summary"
	"github.com/embaudit/embaudit/pipeline/internal/tasks/dataset"
	"github.com/embaudit/embaudit/pipeline/internal/tasks/task"
	"github.com/embaudit/embaudit/pipeline/spec"
)

// An input is a spec and the plans of its steps, checked as far as the files'
// headers allow, so that few faults wait until after the long stages.
type input struct {
	spec       *spec.Spec
	data       *ingest.Plan
	neighbours *neighbours.Plan // nil under `findings: false`, or without vectors
	summary    *summary.Plan    // nil under `summary: false`
	findings   *findings.Plan   // nil under `findings: false`
	mistakes   *mistakes.Plan   // nil likewise, or without the model's answers
	concepts   *concepts.Plan   // nil without concepts and classes
}

// openInput takes a valid spec, whose input has its date filled in. With inPlace, no other process will read the shards.
func openInput(ctx context.Context, s *spec.Spec, inPlace bool) (*input, error) {
	data, err := ingest.NewPlan(ctx, s)
	if err == nil && inPlace {
		err = data.LeaveInPlace()
	}
	if err != nil {
		return nil, err
	}
	in := &input{spec: s, data: data}
	if !s.Summary.Skip {
		if in.summary, err = summary.NewPlan(ctx, s, data); err != nil {
			return nil, err
		}
	}
	data.Rounded = in.summary.ExpectsCompact(data.Size())
	data.Streamed = data.Rounded || in.summary == nil && !s.Summary.AllPairs(data.Size().Rows)
	if !s.Findings.Skip {
		in.findings = findings.NewPlan(s, data)
		if in.neighbours, err = neighbours.NewPlan(s, data); err != nil {
			return nil, err
		}
	}
	if s.Importance.Enabled() {
		if in.concepts, err = concepts.NewPlan(ctx, s, data); err != nil {
			return nil, err
		}
	}
	if !s.Findings.Skip {
		in.mistakes, err = mistakes.NewPlan(s, data, in.concepts.ClassBank())
	}
	return in, err
}

// costs states what each stage takes, on a dataset of that size.
func (in *input) costs(size dataset.Size) task.Costs {
	if in.findings == nil { // so nothing counts them
		size.Labels, size.Segments = dataset.Distinct{}, dataset.Distinct{}
	}
	judging := in.findings.Costs(size, in.summary.PrototypeCount(size.Rows))
	costs := slices.Concat(task.Costs{in.data.Cost(size).Plus(in.findings.CensusCost(size))}, compare.Costs(in.spec, size), health.Costs(size), in.neighbours.Costs(size), in.summary.Costs(size), judging,
		in.mistakes.Costs(size), names.Costs(in.data.Table, size), in.concepts.Costs(size))
	if judging != nil {
		costs = append(costs, rowtable.Cost(size))
	}
	costs[0].Kept += compare.Kept(in.spec, size, in.concepts.Verdicts())
	return append(costs, reduceCost(in.data.Table, size, in.concepts.Verdicts(), judging != nil))
}

// estimate returns the size of the dataset before ingest. Where memory is tight, it looks beyond the
// first rows, so that a refusal comes at the start and names a figure that works.
func (in *input) estimate(ctx context.Context, r task.Resources, doesTasks bool) dataset.Size {
	margin := int64(1) // a cluster's producer is to read little
	if doesTasks {
		margin = 4
	}
	if margin*in.costs(in.data.Size()).OfProducer(doesTasks).Bytes > r.Room() {
		in.data.Survey(ctx)
	}
	return in.data.Size()
}

func (in *input) describe(log *slog.Logger) {
	schema := in.data.Table.Schema()
	attrs := []any{"files", schema.Files, "size", size(schema.Bytes), "dims", schema.Dims}
	for _, column := range [][2]string{{"vector", schema.Vector}, {"id", schema.ID}, {"label", schema.Label}, {"preview", schema.Preview}} {
		if column[1] != "" {
			attrs = append(attrs, column[0], column[1])
		}
	}
	log.Info("reading", attrs...)
}
