package compare

import (
	"context"

	"github.com/zeebo/xxh3"

	"github.com/embaudit/embaudit/engine/drift"
	"github.com/embaudit/embaudit/engine/gram"
	"github.com/embaudit/embaudit/pipeline/internal/tasks/dataset"
	"github.com/embaudit/embaudit/pipeline/internal/tasks/task"
	"github.com/embaudit/embaudit/pipeline/result"
	"github.com/embaudit/embaudit/storage/shard"
)

var markTask = task.Define("mark", markRows)

// markNew counts the rows that lie in the regions, and returns their marks.
func markNew(ctx context.Context, r *task.Runner, d *dataset.Dataset, regions drift.Regions, found *result.Drift) ([]task.Piece, error) {
	marks := make([]task.Piece, len(d.Shards))
	if len(regions.Radii2) == 0 {
		return marks, nil
	}
	key := task.RefTo[drift.Regions]("regions", []uint64{xxh3.Hash(task.Bytes(regions.Centres.Data)), xxh3.Hash(task.Bytes(regions.Radii2))})
	if err := key.Put(ctx, r.Scratch, regions); err != nil {
		return nil, err
	}
	inputs := make([]marking, len(d.Parts))
	for i, part := range d.Parts {
		inputs[i] = marking{part, key}
	}
	err := markTask.Collect(ctx, r, inputs, func(i int, out marked) {
		copy(marks[inputs[i].Shards.From:], out.Marks)
		*found.NewRows += out.Rows
	})
	*found.NewShare = float64(*found.NewRows) / float64(d.Rows)
	return marks, err
}

type marking struct {
	dataset.Part
	Regions task.Ref[drift.Regions]
}

type marked struct {
	Marks []task.Piece // by shard
	Rows  int64
}

func markRows(ctx context.Context, env *task.Env, in marking) (out marked, err error) {
	d, err := in.Dataset.Open(ctx, env)
	if err != nil {
		return out, err
	}
	regions, err := in.Regions.Cached(ctx, env, regionBytes)
	if err != nil {
		return out, err
	}
	var contents [][]byte
	sum := xxh3.New()
	for index := range in.Shards.All() {
		isNew, before := make([]bool, d.Shards[index].Rows), out.Rows
		if err := d.WithShard(ctx, env, index, func(rows *shard.Rows) error {
			return regions.Mark(ctx, gram.Matrix{Data: rows.Vectors, Dims: rows.Dims}, d.Centre, isNew)
		}); err != nil {
			return out, err
		}
		for _, marked := range isNew {
			if marked {
				out.Rows++
			}
		}
		if _, _ = sum.Write(task.Bytes(isNew)); out.Rows == before {
			isNew = nil
		}
		contents = append(contents, task.Bytes(isNew))
	}
	// The key follows the contents, since a second attempt on another kind of CPU may round differently.
	out.Marks, err = task.PutPieces(ctx, env.Scratch, env.Beside("marks/%x", sum.Sum64()), contents...)
	return out, err
}
