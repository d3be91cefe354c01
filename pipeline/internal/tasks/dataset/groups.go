package dataset

import (
	"context"
	"fmt"
	"maps"
	"slices"

	"github.com/zeebo/xxh3"

	"github.com/embaudit/embaudit/pipeline/internal/tasks/shuffle"
	"github.com/embaudit/embaudit/pipeline/internal/tasks/task"
)

var hashTask = Define("texts", hashTexts)

type hashing struct {
	Key
	Column    Text
	Positions []int64 // ascending
}

func (in hashing) String() string { return fmt.Sprintf("of %d rows", len(in.Positions)) }

// TextHashes returns a hash of a column's text at each of the positions. It is 0 only for an empty text.
func (d *Dataset) TextHashes(ctx context.Context, r *task.Runner, column Text, positions []int64) (map[int64]uint32, error) {
	all := map[int64]uint32{}
	for some := range slices.Chunk(slices.Sorted(slices.Values(positions)), 4096) {
		in := d.ByOwner(some)
		if err := hashTask.Round(ctx, r, d.Homes(), func(owned []int) hashing { return hashing{d.Key, column, in(owned)} },
			func(found map[int64]uint32) { maps.Copy(all, found) }); err != nil {
			return nil, err
		}
	}
	return all, nil
}

func hashTexts(ctx context.Context, env *task.Env, d *Dataset, in hashing) (map[int64]uint32, error) {
	shardOf := func(position int64) int {
		index, _ := d.Locate(position)
		return index
	}
	runs, found := slices.Collect(shuffle.Runs(in.Positions, shardOf)), map[int64]uint32{}
	return found, task.InOrder(runs, NamesAtOnce, func(some []int64) ([]string, error) {
		return d.Text(ctx, env, shardOf(some[0]), in.Column)
	}, func(i int, texts []string) {
		for _, position := range runs[i] {
			if _, offset := d.Locate(position); texts[offset] != "" {
				found[position] = max(uint32(xxh3.HashString(texts[offset])), 1)
			}
		}
	})
}
