package summary

import (
	"iter"
	"maps"

	"github.com/embaudit/embaudit/engine/critic"
	"github.com/embaudit/embaudit/engine/gram"
	"github.com/embaudit/embaudit/pipeline/internal/tasks/dataset"
	"github.com/embaudit/embaudit/pipeline/internal/tasks/sample"
	"github.com/embaudit/embaudit/storage/shard"
)

// An extent is the positions of a group's rows. A group is the rows with one
// label under per_label, and otherwise all rows.
type extent struct{ first, count int64 }

// extentsOf returns the extent of each group.
func extentsOf(d *dataset.Dataset) []extent {
	extents := make([]extent, max(1, len(d.Groups)))
	for i, e := range d.Shards {
		for group, s := range stretches(e.Runs) {
			if extents[group].count == 0 {
				extents[group].first = d.Position(i, s.From)
			}
			extents[group].count += int64(s.To - s.From)
		}
	}
	return extents
}

// draw returns up to k distinct positions of the extent, in random order.
func (e extent) draw(k int, seed int64, purpose string) []int64 {
	return sample.NewStream(seed, purpose).Positions(e.first, e.count, k)
}

// stretches yields each run's group and where its rows are.
func stretches(runs []shard.Run) iter.Seq2[int, dataset.Stretch] {
	return func(yield func(int, dataset.Stretch) bool) {
		from := 0
		for _, run := range runs {
			if !yield(run.Group, dataset.Stretch{From: from, To: from + run.Len}) {
				return
			}
			from += run.Len
		}
	}
}

func stretchesByGroup(runs []shard.Run) map[int]dataset.Stretch { return maps.Collect(stretches(runs)) }

// runsOf turns sorted groups into runs.
func runsOf(groups []int) []shard.Run {
	var runs []shard.Run
	for i, group := range groups {
		if i == 0 || group != groups[i-1] {
			runs = append(runs, shard.Run{Group: group})
		}
		runs[len(runs)-1].Len++
	}
	return runs
}

func slice(m gram.Matrix, s dataset.Stretch) gram.Matrix { return m.Slice(s.From, s.To) }

func criticRuns(runs []shard.Run) []critic.Run {
	same := make([]critic.Run, len(runs))
	for i, run := range runs {
		same[i] = critic.Run(run)
	}
	return same
}
