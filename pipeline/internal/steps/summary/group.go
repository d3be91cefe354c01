package summary

import (
	"context"
	"strings"

	"github.com/embaudit/embaudit/pipeline/internal/tasks/dataset"
	"github.com/embaudit/embaudit/pipeline/internal/tasks/shuffle"
	"github.com/embaudit/embaudit/pipeline/internal/tasks/task"
)

var (
	labelsTask  = dataset.Define("labels", countLabels)
	scatterTask = dataset.Define("scatter", scatterRows)
	groupTask   = task.Define("group", collectRows)
)

const maxLabels = 200_000

// groupShards is how many shards one task scatters, or collects.
func groupShards(size dataset.Size) int {
	const mostRows = 1 << 17 // each may have a label of its own
	return max(1, int(min(shuffle.Capacity/(size.Whole(1)+movedBytes), mostRows))/size.ShardRows)
}

// groupByLabel shards the rows again in the order of their labels, so that the
// per-label kernel costs only the pairs that share one. It is a counting sort: the
// labels are counted, the counts give each row a new position, and a shuffle takes it there.
func (r *run) groupByLabel(ctx context.Context, d *dataset.Dataset, size dataset.Size) (*dataset.Dataset, error) {
	r.Begin("group")
	partitionRows := int64(groupShards(size) * size.ShardRows)
	labels, scatterings, err := r.planScatter(ctx, d, partitionRows)
	if err != nil {
		return nil, err
	}
	partitions, err := shuffle.From(ctx, r.Runner, scatterTask, scatterings, int((d.Rows-1)/partitionRows+1))
	if err != nil {
		return nil, err
	}
	collectings := make([]collecting, len(partitions))
	for i, p := range partitions {
		rows := int(min(partitionRows, d.Rows-int64(i)*partitionRows))
		collectings[i] = collecting{i, rows, size.ShardRows, d.Dims, p, i * dataset.MaxParts / max(len(partitions), dataset.MaxParts)}
	}
	grouped := dataset.Manifest{Dims: d.Dims, Centre: d.Centre, Groups: labels}
	if err := groupTask.Collect(ctx, r.Runner, collectings, func(i int, shards []dataset.Shard) {
		for _, s := range shards {
			s.Home = collectings[i].Home()
			grouped.Shards = append(grouped.Shards, s)
		}
	}); err != nil {
		return nil, err
	}
	return dataset.Save(ctx, r.Scratch, grouped)
}

// labelCounts has some rows' labels in the order in which they first appear.
type labelCounts struct {
	Labels []string
	Rows   []int64
	index  map[string]int
}

// add counts more rows, and returns the index of their label.
func (c *labelCounts) add(label string, rows int64) int {
	i, ok := c.index[label]
	if !ok {
		if c.index == nil {
			c.index = map[string]int{}
		}
		i, label = len(c.Labels), strings.Clone(label)
		c.index[label], c.Labels, c.Rows = i, append(c.Labels, label), append(c.Rows, 0)
	}
	c.Rows[i] += rows
	return i
}

func countLabels(ctx context.Context, env *task.Env, d *dataset.Dataset, in dataset.Part) (counts labelCounts, err error) {
	for index := in.Shards.From; index < in.Shards.To && err == nil; index++ {
		var labels []string
		_, labels, err = d.Names(ctx, env, index)
		for _, label := range labels {
			counts.add(label, 1)
		}
	}
	return counts, err
}

// planScatter returns the labels in the order in which they first appear.
func (r *run) planScatter(ctx context.Context, d *dataset.Dataset, partitionRows int64) (labels []string, inputs []scattering, err error) {
	var sources []dataset.Part
	for _, shards := range d.Stretches(partitionRows) {
		sources = append(sources, dataset.Part{Key: d.Key, At: d.Shards[shards.From].Home, Shards: shards})
	}
	var all labelCounts
	err = labelsTask.Collect(ctx, r.Runner, sources, func(i int, counts labelCounts) {
		in := scattering{Part: sources[i], PartitionRows: partitionRows}
		for k := 0; k < len(counts.Labels) && len(all.Labels) <= maxLabels; k++ {
			group := all.add(counts.Labels[k], counts.Rows[k])
			in.Groups, in.Starts = append(in.Groups, group), append(in.Starts, all.Rows[group]-counts.Rows[k])
		}
		inputs = append(inputs, in)
	})
	if len(all.Labels) > maxLabels {
		return nil, nil, task.Refuse("summary.per_label", "takes at most %d distinct labels; is data.label the right column?", maxLabels)
	}
	firsts := make([]int64, len(all.Rows))
	for group := 1; group < len(firsts); group++ {
		firsts[group] = firsts[group-1] + all.Rows[group-1]
	}
	for _, in := range inputs {
		for k, group := range in.Groups {
			in.Starts[k] += firsts[group]
		}
	}
	return all.Labels, inputs, err
}
