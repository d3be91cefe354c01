package compare

import (
	"bytes"
	"cmp"
	"context"
	"math"
	"slices"

	"github.com/zeebo/xxh3"

	"github.com/embaudit/embaudit/engine/drift"
	"github.com/embaudit/embaudit/engine/gram"
	"github.com/embaudit/embaudit/engine/search"
	"github.com/embaudit/embaudit/pipeline/internal/tasks/cache"
	"github.com/embaudit/embaudit/pipeline/internal/tasks/columns"
	"github.com/embaudit/embaudit/pipeline/internal/tasks/dataset"
	"github.com/embaudit/embaudit/pipeline/internal/tasks/sample"
	"github.com/embaudit/embaudit/pipeline/internal/tasks/task"
	"github.com/embaudit/embaudit/storage/shard"
)

var markTask = dataset.Define("mark", markRows)

// namedRows of the new ones are drawn, to name them by.
const namedRows = 256

// exactProducts is the most that are spent on finding each row's nearest stored row exactly.
const exactProducts = 1e11

// A reference is the baseline's sample in a dataset's coordinates, with the usual distance between its rows.
type reference struct {
	Rows  gram.Matrix
	Usual float32
	Exact bool
}

func newReference(ctx context.Context, stored *shard.Rows, d *dataset.Dataset) (reference, error) {
	const asked = 512
	rows := gram.Matrix{Data: slices.Clone(stored.Vectors), Dims: stored.Dims}
	dataset.Shift(rows.Data, d.Centre, -1)
	lists, err := search.Nearest(ctx, rows.Slice(0, min(rows.Len(), asked)), rows, 2)
	copies, usual := search.PileRadius2(search.Spacing(rows, d.Centre), rows.Dims), []float32{float32(math.NaN())}
	for _, list := range lists {
		if len(list) == 2 && list[1].Dist2 > copies {
			usual = append(usual, list[1].Dist2)
		}
	}
	slices.Sort(usual)
	return reference{rows, usual[len(usual)/2], float64(d.Rows)*float64(len(rows.Data)) <= exactProducts}, err
}

// mark finds and counts the rows that lie in the regions, and measures each row against the stored ones, unless those are nil.
func (out *Drifted) mark(ctx context.Context, r *task.Runner, d *dataset.Dataset, regions drift.Regions, stored *shard.Rows, segment dataset.Text) error {
	out.Columns.Shards = make([]task.Piece, len(d.Shards))
	if len(regions.Radii2) == 0 && stored == nil {
		return nil
	}
	m := marking{Segment: segment}
	m.Regions = task.RefTo[drift.Regions]("regions", []uint64{xxh3.Hash(task.Bytes(regions.Centres.Data)), xxh3.Hash(task.Bytes(regions.Radii2)), xxh3.Hash(task.Bytes(regions.Weights))})
	if err := m.Regions.Put(ctx, r.Scratch, regions); err != nil {
		return err
	}
	if stored != nil {
		m.Bytes = 8 * int64(len(stored.Vectors))
		m.Reference = task.RefTo[reference]("reference", []any{d.Key, xxh3.Hash(task.Bytes(stored.Vectors))})
		ref, err := newReference(ctx, stored, d)
		if err = cmp.Or(err, m.Reference.Put(ctx, r.Scratch, ref)); err != nil {
			return err
		}
	}
	var inputs []marking
	for _, m.Part = range d.Parts {
		inputs = append(inputs, m)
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
	Regions   task.Ref[drift.Regions]
	Segment   dataset.Text
	Reference task.Ref[reference] // or ""
	Bytes     int64               // of that, with its index
}

// A ruler measures rows against the baseline's.
type ruler struct {
	index *search.Index
	usual float32
}

func (in marking) distances(ctx context.Context, env *task.Env, rows gram.Matrix) ([]float32, error) {
	r, err := cache.Value(env.Cache, env.Scratch.Location(string(in.Reference)+".index"), in.Bytes, func() (ruler, error) {
		ref, err := in.Reference.Get(ctx, env.Scratch)
		if err != nil {
			return ruler{}, err
		}
		index, err := search.NewIndex(ctx, ref.Rows, ref.Exact)
		return ruler{index, ref.Usual}, err
	})
	if err != nil {
		return nil, err
	}
	nearest, err := r.index.Nearest(ctx, rows)
	distances := make([]float32, len(nearest))
	for i, n := range nearest {
		distances[i] = float32(math.Sqrt(float64(n.Dist2 / r.usual)))
	}
	return distances, err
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
		if err := d.PassOver(ctx, env, index, func(rows *shard.Rows) error {
			err := regions.Mark(ctx, gram.Matrix{Data: rows.Vectors, Dims: rows.Dims}, d.Centre, isNew)
			for i, row := range rows.Numbers {
				if isNew[i] {
					drawn.Offer(sample.Item[int64]{Priority: sample.Evenly(row), Position: row, Value: row})
				}
			}
			if err == nil && in.Reference != "" {
				var distances []float32
				distances, err = in.distances(ctx, env, dataset.Vectors(rows))
				baselineDistance.Set(b, distances)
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
