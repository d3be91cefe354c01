package stage

import (
	"context"
	"fmt"
	"slices"

	"github.com/embaudit/embaudit/storage/shard"
)

var gatherTask = define("gather", gather)

type gathering struct {
	Layout    layoutKey
	Positions []int64 // ascending
}

func (g gathering) String() string {
	return fmt.Sprintf("of %d rows from position %d", len(g.Positions), g.Positions[0])
}

// gather returns the rows at the positions, in the same order, from the
// workers that have the shards at hand.
func (r *Runner) gather(ctx context.Context, t *layout, positions []int64) (*shard.Rows, error) {
	const maxTasks = 64
	sorted := slices.Sorted(slices.Values(positions))
	span := int64(t.ShardRows) * int64((len(t.Shards)+maxTasks-1)/maxTasks)
	var inputs []gathering
	for rest := sorted; len(rest) > 0; {
		n, _ := slices.BinarySearch(rest, (rest[0]/span+1)*span)
		inputs, rest = append(inputs, gathering{t.key, rest[:n]}), rest[n:]
	}
	var found, rows shard.Rows
	if err := gatherTask.collect(ctx, r, inputs, func(_ int, part shard.Rows) { found.Append(&part, 0, part.Len()) }); err != nil {
		return nil, err
	}
	rows.Vectors = make([]float32, 0, len(found.Vectors))
	for _, position := range positions {
		i, _ := slices.BinarySearch(sorted, position)
		rows.Append(&found, i, i+1)
	}
	return &rows, nil
}

func gather(ctx context.Context, b *bench, in gathering) (out shard.Rows, err error) {
	t, err := in.Layout.open(ctx, b)
	for rest := in.Positions; err == nil && len(rest) > 0; {
		index, _ := t.locate(rest[0])
		err = b.withShard(ctx, t, index, func(shared *shard.Rows) error {
			rows := *shared
			if err := t.Shards[index].ReadText(ctx, b.scratch, &rows); err != nil {
				return asDamage(err)
			}
			for ; len(rest) > 0 && rest[0] < t.position(index+1, 0); rest = rest[1:] {
				_, i := t.locate(rest[0])
				out.Append(&rows, i, i+1)
			}
			return nil
		})
	}
	return out, err
}
