package summary

import (
	"context"
	"fmt"
	"slices"

	"github.com/embaudit/embaudit/engine/gram"
	"github.com/embaudit/embaudit/pipeline/internal/steps/ingest"
	"github.com/embaudit/embaudit/pipeline/internal/tasks/dataset"
	"github.com/embaudit/embaudit/pipeline/internal/tasks/task"
	"github.com/embaudit/embaudit/pipeline/result"
	"github.com/embaudit/embaudit/pipeline/spec"
	"github.com/embaudit/embaudit/storage/shard"
	"github.com/embaudit/embaudit/storage/table"
)

var holdoutTask = dataset.Define("holdout", countErrors)

const holdoutKey = "summary.holdout"

// planHoldout opens the hold-out set and checks that it goes with the data.
func planHoldout(ctx context.Context, s *spec.Spec, data *ingest.Plan) (*ingest.Plan, error) {
	schema, path := data.Table.Schema(), s.Summary.Holdout.Path
	if schema.Label == "" {
		return nil, task.Refuse(holdoutKey, "needs labels in the data too; set data.label or data.metadata")
	}
	options := table.Options{
		Vector: s.Data.Vector, Metadata: s.Summary.Holdout.Metadata, Label: s.Data.Label, CSV: table.CSV(s.Data.CSV),
		NonZero: s.Data.Normalize, SkipBadRows: s.Data.OnBadRow == "skip",
	}
	holdout, err := table.Open(ctx, path, options)
	switch {
	case err != nil:
		return nil, fmt.Errorf("%s: %w", holdoutKey, err)
	case holdout.Schema().Dims != schema.Dims:
		return nil, task.Refuse(holdoutKey, "%s has vectors of width %d, but the data's have %d", path, holdout.Schema().Dims, schema.Dims)
	case holdout.Schema().Label == "":
		return nil, task.Refuse(holdoutKey, "%s has no label column; give one in summary.holdout.metadata", path)
	}
	// Columns with other names may be the same dimensions, but the same names in another order are not.
	ours, theirs := data.Table.VectorColumns(), holdout.VectorColumns()
	if change := ingest.ColumnChange(theirs, ours); change != "" && slices.Equal(slices.Sorted(slices.Values(ours)), slices.Sorted(slices.Values(theirs))) {
		return nil, task.Refuse(holdoutKey, "%s has the vector's columns in another order than the data: %s; write them in the same order", path, change)
	}
	plan, err := data.Beside(ctx, "holdout", holdout, options)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", holdoutKey, err)
	}
	return plan, nil
}

type classifying struct {
	dataset.Part
	Prototypes task.Ref[*shard.Rows]
}

type misclassified struct {
	Errors     []int64 // with the first prototype, the first two, and so on
	KnownLabel bool    // some row has the label of a prototype
}

// classifyHoldout counts the errors of the nearest-prototype classifier.
func (r *run) classifyHoldout(ctx context.Context, d *dataset.Dataset, prototypes *shard.Rows) (*result.Holdout, []result.Warning, error) {
	r.Begin("holdout")
	key := task.RefTo[*shard.Rows]("prototypes", []any{d.Key, prototypes.Numbers})
	if err := key.Put(ctx, r.Scratch, prototypes); err != nil {
		return nil, nil, err
	}
	var inputs []classifying
	for _, part := range r.held.Dataset.Parts {
		inputs = append(inputs, classifying{part, key})
	}
	out, knownLabel := &result.Holdout{Rows: r.held.Data.Rows, Errors: make([]int64, prototypes.Len())}, false
	err := holdoutTask.Collect(ctx, r.Runner, inputs, func(_ int, part misclassified) {
		addCounts(out.Errors, part.Errors)
		knownLabel = knownLabel || part.KnownLabel
	})

	var warnings []result.Warning
	if skipped := r.held.Data.SkippedRows; skipped > 0 {
		warnings = append(warnings, result.Warningf("skipped_rows", "Bad rows of the hold-out set were skipped: %d.", skipped))
	}
	if !knownLabel {
		warnings = append(warnings, result.Warningf("holdout_labels",
			"No hold-out row has the label of any prototype (such as %q), so every row is an error. Check that both tables spell their labels alike.", prototypes.Labels[0]))
	}
	return out, warnings, err
}

func countErrors(ctx context.Context, env *task.Env, d *dataset.Dataset, in classifying) (out misclassified, err error) {
	prototypes, err := in.Prototypes.Get(ctx, env.Scratch)
	if err != nil {
		return out, err
	}
	out.Errors = make([]int64, prototypes.Len())
	dist2 := make([]float32, prototypes.Len())
	for index := range in.Shards.All() {
		_, labels, err := d.Names(ctx, env, index)
		if err != nil {
			return out, err
		}
		if err := d.WithShard(ctx, env, index, func(rows *shard.Rows) error {
			for i, label := range labels {
				gram.Distances(rows.Vector(i), dataset.Vectors(prototypes), dist2)
				nearest := 0
				for m, distance := range dist2 {
					if distance < dist2[nearest] {
						nearest = m
					}
					if prototypes.Labels[nearest] != label {
						out.Errors[m]++
					}
				}
				out.KnownLabel = out.KnownLabel || slices.Contains(prototypes.Labels, label)
			}
			return nil
		}); err != nil {
			return out, err
		}
	}
	return out, nil
}
