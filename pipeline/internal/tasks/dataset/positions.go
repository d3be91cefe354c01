package dataset

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"

	"github.com/embaudit/embaudit/pipeline/internal/tasks/shuffle"
	"github.com/embaudit/embaudit/pipeline/internal/tasks/task"
)

var positionsTask = Define("positions", findPositions)

// PositionsOf returns those of the rows with the given numbers, none of which was skipped. The rows must not be grouped.
func (d *Dataset) PositionsOf(ctx context.Context, r *task.Runner, numbers []int64) ([]int64, error) {
	positions, unknown := make([]int64, len(numbers)), map[int][]int64{}
	for i, number := range numbers {
		if index := d.ShardOfRow(number); d.Shards[index].Consecutive {
			positions[i] = d.Position(index, int(number-d.Shards[index].FirstRow-d.Shards[index].Shift))
		} else {
			unknown[d.PartOf(index)] = append(unknown[d.PartOf(index)], number)
		}
	}
	if len(unknown) == 0 {
		return positions, nil
	}
	found := map[int64]int64{}
	err := positionsTask.Round(ctx, r, d.Homes(), func(owned []int) locating {
		in := locating{Key: d.Key}
		for _, part := range owned {
			in.Numbers = append(in.Numbers, unknown[part]...)
		}
		return in
	}, func(some map[int64]int64) { maps.Copy(found, some) })
	for i, number := range numbers {
		positions[i] = cmp.Or(positions[i], found[number])
	}
	return positions, err
}

type locating struct {
	Key
	Numbers []int64
}

func (in locating) String() string { return fmt.Sprintf("of %d rows", len(in.Numbers)) }

func findPositions(ctx context.Context, env *task.Env, d *Dataset, in locating) (map[int64]int64, error) {
	slices.Sort(in.Numbers)
	positions := map[int64]int64{}
	for some := range shuffle.Runs(in.Numbers, d.ShardOfRow) {
		index := d.ShardOfRow(some[0])
		all, err := d.Numbers(ctx, env, index)
		if err != nil {
			return nil, err
		}
		for _, number := range some {
			offset, _ := slices.BinarySearch(all, number)
			positions[number] = d.Position(index, offset)
		}
	}
	return positions, nil
}
