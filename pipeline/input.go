package pipeline

import (
	"context"
	"log/slog"

	"github.com/embaudit/embaudit/pipeline/internal/stage"
	"github.com/embaudit/embaudit/pipeline/spec"
	"github.com/embaudit/embaudit/storage/table"
)

// An input is a spec and its files, checked as far as their headers allow, so
// that few faults wait until after the long stages.
type input struct {
	spec       *spec.Spec
	table      *table.Table
	summary    *stage.SummaryPlan    // nil under `summary: false`
	importance *stage.ImportancePlan // nil without concepts and classes
}

func openInput(ctx context.Context, s *spec.Spec) (*input, error) {
	if err := s.Validate(); err != nil {
		return nil, err
	}
	t, err := table.Open(ctx, s.Data.Path, stage.TableOptions(s))
	if err != nil {
		return nil, err
	}
	in := &input{spec: s, table: t}
	if !s.Summary.Skip {
		if in.summary, err = stage.PlanSummary(ctx, s, t.Schema()); err != nil {
			return nil, err
		}
	}
	if s.Importance.Enabled() {
		if in.importance, err = stage.PlanImportance(ctx, s, t.Schema()); err != nil {
			return nil, err
		}
	}
	return in, nil
}

// fits refuses a memory bound that the producer could not keep.
func (in *input) fits(memory int64, local bool) error {
	producer, worker := stage.LeastMemory(in.spec, in.table.Schema())
	if local {
		producer = max(producer, worker)
	}
	if memory < producer {
		return invalid("--memory is %s, and this audit needs %s; raise it, or lower data.shard_rows or summary.landmarks", size(memory), size(producer))
	}
	return nil
}

func (in *input) describe(log *slog.Logger) {
	schema := in.table.Schema()
	attrs := []any{"files", schema.Files, "size", size(schema.Bytes), "dims", schema.Dims}
	for _, column := range [][2]string{{"vector", schema.Vector}, {"id", schema.ID}, {"label", schema.Label}, {"preview", schema.Preview}} {
		if column[1] != "" {
			attrs = append(attrs, column[0], column[1])
		}
	}
	log.Info("reading", attrs...)
}
