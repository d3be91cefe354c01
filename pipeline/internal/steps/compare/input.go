package compare

import (
	"context"
	"encoding/json"
	"math"
	"slices"

	"github.com/embaudit/embaudit/pipeline/internal/outputs/audit"
	"github.com/embaudit/embaudit/pipeline/internal/outputs/preview"
	"github.com/embaudit/embaudit/pipeline/result"
	"github.com/embaudit/embaudit/pipeline/spec"
	"github.com/embaudit/embaudit/storage/table"
)

// fetchPreviews reads previews of rows in the baseline's sample from its input.
// That may have been rewritten since, so a row counts only if it still has the
// sampled vector. Unlike a check of the files' versions, this outlives an append.
func (b *Baseline) fetchPreviews(ctx context.Context, rows []int64, memory preview.Memory) (map[int64]audit.Preview, error) {
	data, ok, err := b.input(ctx)
	if !ok {
		return nil, err
	}
	t, err := table.Open(ctx, data.Path, table.Options{
		Vector: data.Vector, Metadata: data.Metadata, ID: data.ID, Label: data.Label, Preview: data.Preview, CSV: table.CSV(data.CSV), SkipBadRows: true,
	})
	sample := &b.audit.Sample
	if err != nil || t.Schema().Dims != sample.Dims {
		return nil, err
	}
	batch, err := t.Fetch(ctx, rows)
	if err != nil {
		return nil, err
	}
	var unchanged []int64
	for i, row := range batch.Rows {
		stored, lo, hi := sample.Vector(slices.Index(sample.Numbers, row)), i*sample.Dims, (i+1)*sample.Dims
		if batch.Float32 != nil && sameVector(batch.Float32[lo:hi], stored, data.Normalize) ||
			batch.Float64 != nil && sameVector(batch.Float64[lo:hi], stored, data.Normalize) {
			unchanged = append(unchanged, row)
		}
	}
	root, err := preview.Root(ctx, data)
	if err != nil {
		return nil, err
	}
	previews, _, err := preview.Load(ctx, t, root, unchanged, nil, 0, memory)
	return previews, err
}

// input returns the baseline's data settings, if its input had previews.
func (b *Baseline) input(ctx context.Context) (data spec.Data, ok bool, err error) {
	text, err := b.store.Get(ctx, audit.RunKey)
	if err != nil {
		return data, false, err
	}
	run, err := result.ParseRun(text)
	if err != nil || run.Input.Preview == "" {
		return data, false, err
	}
	var settings struct {
		Data struct {
			spec.Data
			ShardRows json.RawMessage `json:"shard_rows"` // may be "auto", which only YAML decodes
		}
	}
	err = json.Unmarshal(run.Spec, &settings)
	return settings.Data.Data, err == nil, err
}

// sameVector reports whether x, scaled to unit length if asked, is the stored vector up to rounding.
func sameVector[T float32 | float64](x []T, stored []float32, normalize bool) bool {
	var norm2, dist2 float64
	for _, v := range x {
		norm2 += float64(v) * float64(v)
	}
	scale := 1.0
	if normalize {
		scale, norm2 = 1/math.Sqrt(norm2), 1
	}
	for d, v := range x {
		diff := scale*float64(v) - float64(stored[d])
		dist2 += diff * diff
	}
	return dist2 <= 1e-13*norm2
}
