package stage

import (
	"context"
	"fmt"
	"slices"

	"github.com/embaudit/embaudit/engine/gram"
	"github.com/embaudit/embaudit/pipeline/result"
	"github.com/embaudit/embaudit/pipeline/spec"
	"github.com/embaudit/embaudit/storage/shard"
	"github.com/embaudit/embaudit/storage/table"
)

// openHoldout opens the hold-out set and checks that it goes with the data.
func openHoldout(ctx context.Context, s *spec.Spec, data table.Schema) (*table.Table, error) {
	const key = "summary.holdout"
	if data.Label == "" {
		return nil, refuse(key, "needs labels in the data too; set data.label or data.metadata")
	}
	holdout, err := table.Open(ctx, s.Summary.Holdout.Path, table.Options{
		Vector: s.Data.Vector, Metadata: s.Summary.Holdout.Metadata, Label: s.Data.Label,
		NonZero: s.Data.Normalize, SkipBadRows: s.Data.OnBadRow == "skip",
	})
	switch {
	case err != nil:
		return nil, fmt.Errorf("%s: %w", key, err)
	case holdout.Schema().Dims != data.Dims:
		return nil, refuse(key, "%s has vectors of width %d, but the data's have %d", s.Summary.Holdout.Path, holdout.Schema().Dims, data.Dims)
	case holdout.Schema().Label == "":
		return nil, refuse(key, "%s has no label column; give one in summary.holdout.metadata", s.Summary.Holdout.Path)
	}
	return holdout, nil
}

// classifyHoldout counts the errors of the nearest-prototype classifier, with
// the first prototype, the first two, and so on.
func (r *Runner) classifyHoldout(ctx context.Context, t *layout, holdout *table.Table, prototypes *shard.Rows) (*result.Holdout, []result.Warning, error) {
	r.Begin("holdout")
	r.expect(max(0, holdout.Schema().Rows), 0)
	out := &result.Holdout{Errors: make([]int64, prototypes.Len())}
	dist2 := make([]float32, prototypes.Len())
	var vectors []float32
	var skipped int
	knownLabel := false
	for batch, err := range holdout.Scan(ctx, table.Position{}) {
		if err != nil {
			return nil, nil, fmt.Errorf("summary.holdout: %w", err)
		}
		vectors = appendVectors(vectors[:0], batch, stretch{0, len(batch.Rows)}, t.Dims, r.Spec.Data.Normalize, t.Centre)
		for i, label := range batch.Labels {
			gram.Distances(vectors[i*t.Dims:][:t.Dims], matrix(prototypes), dist2)
			nearest := 0
			for m, d := range dist2 {
				if d < dist2[nearest] {
					nearest = m
				}
				if prototypes.Labels[nearest] != label {
					out.Errors[m]++
				}
			}
			knownLabel = knownLabel || slices.Contains(prototypes.Labels, label)
		}
		out.Rows += int64(len(batch.Rows))
		skipped += len(batch.Skipped)
		r.advance(int64(len(batch.Rows) + len(batch.Skipped)))
	}

	var warnings []result.Warning
	if skipped > 0 {
		warnings = append(warnings, result.Warningf("skipped_rows", "Bad rows of the hold-out set were skipped: %d.", skipped))
	}
	if !knownLabel {
		warnings = append(warnings, result.Warningf("holdout_labels",
			"No hold-out row has the label of any prototype (such as %q), so every row is an error. Check that both tables spell their labels alike.", prototypes.Labels[0]))
	}
	return out, warnings, nil
}
