package compare

import (
	"bytes"
	"context"
	"slices"

	"github.com/zeebo/xxh3"

	"github.com/embaudit/embaudit/engine/drift"
	"github.com/embaudit/embaudit/engine/gram"
	"github.com/embaudit/embaudit/pipeline/internal/tasks/columns"
	"github.com/embaudit/embaudit/pipeline/internal/tasks/dataset"
	"github.com/embaudit/embaudit/pipeline/internal/tasks/sample"
	"github.com/embaudit/embaudit/pipeline/internal/tasks/task"
	"github.com/embaudit/embaudit/storage/shard"
)

var markTask = dataset.Define("mark", markRows)

// namedRows of the new ones are drawn, to name them by.
const namedRows = 256

// mark finds and counts the rows that lie in the regions.
func (out *Drifted) mark(ctx context.Context, r *task.Runner, d *dataset.Dataset, regions drift.Regions, segment dataset.Text) error {
	out.Columns.Shards = make([]task.Piece, len(d.Shards))
	if len(regions.Radii2) == 0 {
		return nil
	}
	key := task.RefTo[drift.Regions]("regions", []uint64{xxh3.Hash(task.Bytes(regions.Centres.Data)), xxh3.Hash(task.Bytes(regions.Radii2))})
	if err := key.Put(ctx, r.Scratch, regions); err != nil {
		return err
	}
	inputs := make([]marking, len(d.Parts))
	for i, part := range d.Parts {
		inputs[i] = marking{part, key, segment}
	}
	drawn := sample.New[int64](namedRows)
	err := markTask.Collect(ctx, r, inputs, func(i int, part marked) {
		copy(out.Columns.Shards[inputs[i].Shards.From:], part.Blocks)
		*out.Drift.NewRows += part.Rows
		out.New.Merge(part.Census)
		for _, item := range part.Sample {
			drawn.Offer(item)
		}
	})
	for _, item := range drawn.Items() {
		out.Sample = append(out.Sample, item.Value)
	}
	*out.Drift.NewShare = float64(*out.Drift.NewRows) / float64(d.Rows)
	return err
}

type marking struct {
	dataset.Part
	Regions task.Ref[drift.Regions]
	Segment dataset.Text
}

type marked struct {
	Blocks []task.Piece
	Rows   int64
	Census dataset.Census
	Sample []sample.Item[int64]
}

func markRows(ctx context.Context, env *task.Env, d *dataset.Dataset, in marking) (out marked, err error) {
	regions, err := in.Regions.Cached(ctx, env, regionBytes)
	if err != nil {
		return out, err
	}
	var blocks []columns.Block
	drawn := sample.New[int64](namedRows)
	for index := range in.Shards.All() {
		isNew, b := make([]bool, d.Shards[index].Rows), columns.Block{}
		if err := d.WithShard(ctx, env, index, func(rows *shard.Rows) error {
			err := regions.Mark(ctx, gram.Matrix{Data: rows.Vectors, Dims: rows.Dims}, d.Centre, isNew)
			for i, row := range rows.Numbers {
				if isNew[i] {
					drawn.Offer(sample.Item[int64]{Priority: sample.Evenly(row), Position: row, Value: row})
				}
			}
			return err
		}); err != nil {
			return out, err
		}
		if blocks = append(blocks, b); !slices.Contains(isNew, true) {
			continue
		}
		census, err := d.CensusOf(ctx, env, index, in.Segment, isNew)
		if err != nil {
			return out, err
		}
		IsNew.Set(b, isNew)
		out.Census.Merge(census)
		out.Rows += int64(bytes.Count(task.Bytes(isNew), []byte{1}))
	}
	out.Sample = drawn.Items()
	out.Blocks, err = columns.Store(ctx, env, blocks...)
	return out, err
}
