package summary

import (
	"bytes"
	"context"
	"fmt"
	"maps"
	"slices"

	"github.com/embaudit/embaudit/pipeline/internal/tasks/cache"
	"github.com/embaudit/embaudit/pipeline/internal/tasks/dataset"
	"github.com/embaudit/embaudit/pipeline/internal/tasks/executor"
	"github.com/embaudit/embaudit/pipeline/internal/tasks/shuffle"
	"github.com/embaudit/embaudit/pipeline/internal/tasks/task"
	"github.com/embaudit/embaudit/storage/shard"
)

// A scattering says where the rows of some shards go.
type scattering struct {
	dataset.Part
	PartitionRows int64
	// For each of their labels, as in their labelCounts: the group, and the new position of its first row.
	Groups []int
	Starts []int64
}

// A movedRow says where in its partition a row belongs. A block has the
// count of its rows, and then their movedRows, vectors, labels and ids.
type movedRow struct {
	Offset, Group int32
	Number        int64
}

const movedBytes = 16

func scatterRows(ctx context.Context, env *task.Env, d *dataset.Dataset, in scattering) (shuffle.Sent, error) {
	w := shuffle.NewWriter(env, int((d.Rows-1)/in.PartitionRows+1))
	var seen labelCounts
	for index := range in.Shards.All() {
		names, err := d.WithoutVectors(ctx, env, index)
		if err != nil {
			return nil, err
		}
		moved, bound := make([]movedRow, names.Len()), map[int][]int{} // by partition: the rows
		for i, label := range names.Labels {
			k := seen.add(label, 1)
			position := in.Starts[k] + seen.Rows[k] - 1
			to := int(position / in.PartitionRows)
			moved[i], bound[to] = movedRow{int32(position % in.PartitionRows), int32(in.Groups[k]), names.Numbers[i]}, append(bound[to], i)
		}
		if err := d.WithShard(ctx, env, index, func(rows *shard.Rows) error {
			for _, to := range slices.Sorted(maps.Keys(bound)) {
				some := bound[to]
				parts := [][]byte{task.Bytes([]int64{int64(len(some))}), task.Bytes(dataset.At(moved, some))}
				for _, i := range some {
					parts = append(parts, task.Bytes(rows.Vector(i)))
				}
				texts := task.AppendTexts(task.AppendTexts(nil, dataset.At(names.Labels, some)...), dataset.At(names.IDs, some)...)
				if err := w.Write(ctx, to, bytes.Join(append(parts, texts), nil)); err != nil {
					return err
				}
			}
			return nil
		}); err != nil {
			return nil, err
		}
		env.Cache.Release(env.Scratch, []*cache.Shard{&d.Shards[index].Shard}, nil) // the new shards need the room
	}
	return w.Close(ctx)
}

type collecting struct {
	Number, Rows, ShardRows, Dims int
	Partition                     shuffle.Partition

	part int
}

func (c collecting) String() string      { return fmt.Sprint("of partition ", c.Number) }
func (c collecting) Home() executor.Home { return executor.Home(fmt.Sprint("group/", c.part)) }

// collectRows stores a partition's rows as shards.
func collectRows(ctx context.Context, env *task.Env, in collecting) (stored []dataset.Shard, err error) {
	var shards []*shard.Rows
	groups := make([]int, in.Rows)
	for some := range slices.Chunk(groups, in.ShardRows) {
		rows := dataset.Blank(len(some), in.Dims)
		rows.Labels, shards = make([]string, len(some)), append(shards, rows)
	}
	if err := in.Partition.Each(ctx, env, func(data []byte) {
		n := int(task.Values[int64](data[:8])[0])
		moved, vectors := task.Values[movedRow](data[8:][:movedBytes*n]), data[8+movedBytes*n:]
		texts := task.Texts(vectors[4*n*in.Dims:])
		for i, m := range moved {
			rows, at := shards[int(m.Offset)/in.ShardRows], int(m.Offset)%in.ShardRows
			groups[m.Offset], rows.Numbers[at], rows.Labels[at] = int(m.Group), m.Number, texts[i]
			copy(task.Bytes(rows.Vector(at)), vectors[4*i*in.Dims:])
			if len(texts) > n {
				rows.IDs = slices.Grow(rows.IDs, rows.Len()-len(rows.IDs))[:rows.Len()]
				rows.IDs[at] = texts[n+i]
			}
		}
	}); err != nil {
		return nil, err
	}
	for nth, rows := range shards {
		s, err := dataset.Write(ctx, env, nth, rows, dataset.Extras{})
		if err != nil {
			return nil, err
		}
		s.Runs = runsOf(groups[nth*in.ShardRows:][:rows.Len()])
		env.Cache.Keep(ctx, env.Scratch, &s.Shard, rows, true)
		stored = append(stored, s)
	}
	return stored, nil
}
