package summary

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"github.com/embaudit/embaudit/pipeline/internal/tasks/cache"
	"github.com/embaudit/embaudit/pipeline/internal/tasks/dataset"
	"github.com/embaudit/embaudit/pipeline/internal/tasks/executor"
	"github.com/embaudit/embaudit/pipeline/internal/tasks/task"
	"github.com/embaudit/embaudit/storage/shard"
)

// A parcel is the rows that go from one shard to a new one. Its piece has their
// count, then their placements, vectors, labels and ids.
type parcel struct {
	Shard int
	Piece task.Piece
}

type placement struct{ Offset, Group, Number int64 }

func scatterRows(ctx context.Context, env *task.Env, in scattering) ([]parcel, error) {
	d, err := in.Dataset.Open(ctx, env)
	if err != nil {
		return nil, err
	}
	index := in.Shards.From
	ids, labels, err := d.Names(ctx, env, index)
	if err != nil {
		return nil, err
	}
	_, indices := indexLabels(labels)
	next, bound := slices.Clone(in.Starts), map[int][]int{} // by new shard: the rows
	places := make([]placement, len(labels))
	for i, k := range indices {
		to := int(next[k] / int64(in.ShardRows))
		places[i], bound[to] = placement{Offset: next[k] % int64(in.ShardRows), Group: int64(in.Groups[k])}, append(bound[to], i)
		next[k]++
	}
	parcels := make([]parcel, 0, len(bound))
	for to := range bound {
		parcels = append(parcels, parcel{Shard: to})
	}
	slices.SortFunc(parcels, func(a, b parcel) int { return cmp.Compare(a.Shard, b.Shard) })

	contents := make([][]byte, len(parcels))
	if err := d.WithShard(ctx, env, index, func(rows *shard.Rows) error {
		data := make([]byte, 0, d.Shards[index].Size+int64(16*rows.Len()+8*len(parcels)))
		for p := range parcels {
			start, some := len(data), bound[parcels[p].Shard]
			data = append(data, task.Bytes([]int64{int64(len(some))})...)
			for _, i := range some {
				places[i].Number = rows.Numbers[i]
				data = append(data, task.Bytes(places[i:i+1])...)
			}
			for _, i := range some {
				data = append(data, task.Bytes(rows.Vector(i))...)
			}
			data = task.AppendTexts(task.AppendTexts(data, dataset.At(labels, some)...), dataset.At(ids, some)...)
			contents[p] = data[start:]
		}
		return nil
	}); err != nil {
		return nil, err
	}
	env.Cache.Release(env.Scratch, []*cache.Shard{&d.Shards[index].Shard}, nil) // the new shards need the room
	pieces, err := task.PutPieces(ctx, env.Scratch, env.Beside("parcels"), contents...)
	for p, piece := range pieces {
		parcels[p].Piece = piece
	}
	return parcels, err
}

type collecting struct {
	Shard, Rows, Dims int
	Pieces            []task.Piece

	part int
}

func (c collecting) String() string { return fmt.Sprint("of shard ", c.Shard) }

func (c collecting) Home() executor.Home {
	return executor.Home(fmt.Sprint("group/", c.part))
}

func collectRows(ctx context.Context, env *task.Env, in collecting) (dataset.Shard, error) {
	rows, groups := env.Cache.Spare(), make([]int, in.Rows)
	*rows = shard.Rows{
		Numbers: slices.Grow(rows.Numbers, in.Rows)[:in.Rows], Labels: make([]string, in.Rows),
		Vectors: slices.Grow(rows.Vectors, in.Rows*in.Dims)[:in.Rows*in.Dims], Dims: in.Dims,
	}
	err := task.InOrder(in.Pieces, task.SmallOutputs, func(p task.Piece) ([]byte, error) { return p.Get(ctx, env.Scratch) }, func(_ int, data []byte) {
		n := int(task.Values[int64](data[:8])[0])
		places, vectors := task.Values[placement](data[8:][:24*n]), data[8+24*n:]
		texts := task.Texts(vectors[4*n*in.Dims:])
		if len(texts) > n && rows.IDs == nil {
			rows.IDs = make([]string, in.Rows)
		}
		for i, p := range places {
			rows.Numbers[p.Offset], groups[p.Offset], rows.Labels[p.Offset] = p.Number, int(p.Group), texts[i]
			copy(task.Bytes(rows.Vector(int(p.Offset))), vectors[4*i*in.Dims:])
			if rows.IDs != nil {
				rows.IDs[p.Offset] = texts[n+i]
			}
		}
	})
	if err != nil {
		return dataset.Shard{}, err
	}
	s, err := dataset.Write(ctx, env, 0, rows, dataset.Extras{})
	if s.Runs = runsOf(groups); err == nil {
		env.Cache.Keep(ctx, env.Scratch, &s.Shard, rows, true)
	}
	return s, err
}
