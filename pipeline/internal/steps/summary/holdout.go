package summary

import (
	"context"
	"fmt"
	"math"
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
	Given      givenBatches
}

type misclassified struct {
	Errors     []int64 // with the first prototype, the first two, and so on
	KnownLabel bool    // some row has the label of a prototype
}

// classifyHoldout counts the errors of the nearest-prototype classifier.
func (r *run) classifyHoldout(ctx context.Context, prototypes *shard.Rows) (*result.Holdout, []result.Warning, error) {
	r.Begin("holdout")
	key := task.RefTo[*shard.Rows]("prototypes", []any{r.data.Key, prototypes.Numbers})
	if err := key.Put(ctx, r.Scratch, prototypes); err != nil {
		return nil, nil, err
	}
	var inputs []classifying
	for _, part := range r.held.Dataset.Parts {
		inputs = append(inputs, classifying{part, key, r.given.batches})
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
			nearest, err := in.Given.nearest(ctx, env, dataset.Vectors(rows))
			for i, label := range labels {
				gram.Distances(rows.Vector(i), dataset.Vectors(prototypes), dist2)
				out.KnownLabel = out.KnownLabel || in.Given != nil && nearest[i].label == label
				for m, distance := range dist2 {
					if distance < nearest[i].dist2 {
						nearest[i] = labelAt{prototypes.Labels[m], distance}
					}
					if nearest[i].label != label {
						out.Errors[m]++
					}
				}
				out.KnownLabel = out.KnownLabel || slices.Contains(prototypes.Labels, label)
			}
			return err
		}); err != nil {
			return out, err
		}
	}
	return out, nil
}

// A labelAt is a row's label, and how far off it lies.
type labelAt struct {
	label string
	dist2 float32
}

// nearest returns the given row that is nearest to each of some others. If there are none, it is infinitely far.
func (batches givenBatches) nearest(ctx context.Context, env *task.Env, rows gram.Matrix) ([]labelAt, error) {
	n := rows.Len()
	nearest, index, dist2 := slices.Repeat([]labelAt{{dist2: float32(math.Inf(1))}}, n), make([]int32, n), make([]float32, n)
	return nearest, batches.each(ctx, env, rows.Dims, func(batch *shard.Rows) error {
		err := gram.Nearest(ctx, dataset.Vectors(batch), rows, index, dist2)
		for j, d := range dist2 {
			if d < nearest[j].dist2 {
				nearest[j] = labelAt{batch.Labels[index[j]], d}
			}
		}
		return err
	})
}
