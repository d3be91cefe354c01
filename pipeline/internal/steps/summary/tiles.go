package summary

import (
	"context"
	"fmt"

	"github.com/embaudit/embaudit/engine/gram"
	"github.com/embaudit/embaudit/pipeline/internal/tasks/dataset"
	"github.com/embaudit/embaudit/pipeline/internal/tasks/executor"
	"github.com/embaudit/embaudit/pipeline/internal/tasks/task"
	"github.com/embaudit/embaudit/storage/shard"
)

var tileTask = dataset.Define("tile", sumTiles)

// A tileRow is the Gram tiles of one shard against a few shards at or after it.
type tileRow struct {
	dataset.Key
	Gamma     float64
	Shard     int
	From, To  int
	Estimated []int // the groups in Shard that Nyström takes care of

	home executor.Home
}

func (t tileRow) Home() executor.Home { return t.home }

func (t tileRow) String() string {
	return fmt.Sprintf("%d x %v", t.Shard, dataset.Stretch{From: t.From, To: t.To})
}

// tileSums has, for each shard involved, its rows' sums over the tiles.
type tileSums map[int][]float64

// planTiles covers the upper triangle, as far as shards share an exact group.
// It goes down a band of columns before the next, so the band stays cached,
// and within a task the row's shard is loaded once.
func planTiles(d *dataset.Dataset, gamma float64, estimated map[int]bool) []tileRow {
	extents := extentsOf(d)
	rows, pairs := make([]tileRow, len(d.Shards)), 0
	for i, e := range d.Shards {
		row := tileRow{Key: d.Key, Gamma: gamma, Shard: i, From: i, To: i, home: e.Home}
		for _, run := range e.Runs {
			if estimated[run.Group] {
				row.Estimated = append(row.Estimated, run.Group)
				continue
			}
			last, _ := d.Locate(extents[run.Group].first + extents[run.Group].count - 1)
			row.To = last + 1
		}
		rows[i], pairs = row, pairs+row.To-row.From
	}

	band := tileBand(pairs)
	var tasks []tileRow
	for from := 0; from < len(rows); from += band {
		for _, row := range rows[:min(from+band, len(rows))] {
			if row.From, row.To = max(row.From, from), min(row.To, from+band); row.From < row.To {
				tasks = append(tasks, row)
			}
		}
	}
	return tasks
}

// tileBand is the tiles in a task: one while there are few, so that the stage
// has a short tail, and more when there are many, so that there are few outputs.
func tileBand(pairs int) int { return min(max(pairs/256, 1), 16) }

func sumTiles(ctx context.Context, env *task.Env, d *dataset.Dataset, in tileRow) (tileSums, error) {
	kernel, own := gram.Kernel{Gamma: in.Gamma}, stretchesByGroup(d.Shards[in.Shard].Runs)
	for _, group := range in.Estimated {
		delete(own, group)
	}
	sums := tileSums{in.Shard: make([]float64, d.Shards[in.Shard].Rows)}

	tile := func(left *shard.Rows, index int, right *shard.Rows) (err error) {
		if index != in.Shard {
			sums[index] = make([]float64, right.Len())
		}
		for group, across := range stretches(d.Shards[index].Runs) {
			down, shared := own[group]
			rowSums, columnSums := sums[in.Shard][down.From:down.To], sums[index][across.From:across.To]
			switch {
			case !shared:
			case index == in.Shard:
				err = kernel.SelfSums(ctx, slice(dataset.Vectors(left), down), rowSums)
			default:
				err = kernel.CrossSums(ctx, slice(dataset.Vectors(left), down), slice(dataset.Vectors(right), across), rowSums, columnSums)
			}
			if err != nil {
				return err
			}
		}
		return nil
	}
	return sums, d.WithShard(ctx, env, in.Shard, func(left *shard.Rows) (err error) {
		for index := in.From; index < in.To && err == nil; index++ {
			if index == in.Shard {
				err = tile(left, index, left)
			} else {
				err = d.WithShard(ctx, env, index, func(right *shard.Rows) error { return tile(left, index, right) })
			}
		}
		return err
	})
}
