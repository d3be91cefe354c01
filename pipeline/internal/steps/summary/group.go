package summary

import (
	"context"
	"strings"

	"github.com/embaudit/embaudit/pipeline/internal/tasks/dataset"
	"github.com/embaudit/embaudit/pipeline/internal/tasks/task"
)

var (
	labelsTask  = task.Define("labels", countLabels)
	scatterTask = task.Define("scatter", scatterRows)
	groupTask   = task.Define("group", collectRows)
)

const maxLabels = 200_000

// groupByLabel shards the rows again in the order of their labels, so that the
// per-label kernel costs only the pairs that share one. It is a counting sort in
// three sets of tasks: each shard counts its labels, the counts give each row a
// new position, each shard sends its rows off, and each new shard collects its own.
func (r *run) groupByLabel(ctx context.Context, d *dataset.Dataset, size dataset.Size) (*dataset.Dataset, error) {
	r.Begin("group")
	labels, scatterings, err := r.planScatter(ctx, d, size.ShardRows)
	if err != nil {
		return nil, err
	}
	collectings := make([]collecting, (d.Rows-1)/int64(size.ShardRows)+1)
	for i := range collectings {
		rows := min(int64(size.ShardRows), d.Rows-int64(i*size.ShardRows))
		collectings[i] = collecting{Shard: i, Rows: int(rows), Dims: d.Dims, part: i * dataset.MaxParts / max(len(collectings), dataset.MaxParts)}
	}
	if err := scatterTask.Collect(ctx, r.Runner, scatterings, func(_ int, parcels []parcel) {
		for _, p := range parcels {
			collectings[p.Shard].Pieces = append(collectings[p.Shard].Pieces, p.Piece)
		}
	}); err != nil {
		return nil, err
	}
	grouped := dataset.Manifest{Dims: d.Dims, Centre: d.Centre, Groups: labels}
	if err := groupTask.Collect(ctx, r.Runner, collectings, func(i int, s dataset.Shard) {
		s.Home = collectings[i].Home()
		grouped.Shards = append(grouped.Shards, s)
	}); err != nil {
		return nil, err
	}
	return dataset.Save(ctx, r.Scratch, grouped)
}

// labelCounts has a shard's labels in the order in which they first appear.
type labelCounts struct {
	Labels []string
	Rows   []int64
}

// indexLabels also returns the index of each row's label.
func indexLabels(labels []string) (counts labelCounts, indices []int) {
	known, indices := map[string]int{}, make([]int, len(labels))
	for i, label := range labels {
		index, ok := known[label]
		if !ok {
			index = len(known)
			known[label], counts = index, labelCounts{append(counts.Labels, label), append(counts.Rows, 0)}
		}
		indices[i] = index
		counts.Rows[index]++
	}
	return counts, indices
}

func countLabels(ctx context.Context, env *task.Env, in dataset.Part) (labelCounts, error) {
	d, err := in.Dataset.Open(ctx, env)
	if err != nil {
		return labelCounts{}, err
	}
	_, labels, err := d.Names(ctx, env, in.Shards.From)
	counts, _ := indexLabels(labels)
	return counts, err
}

// A scattering says where the rows of one shard go.
type scattering struct {
	dataset.Part
	ShardRows int
	// For each of its labels, as in its labelCounts: the group, and the new position of its first row.
	Groups []int
	Starts []int64
}

// planScatter returns the labels in the order in which they first appear.
func (r *run) planScatter(ctx context.Context, d *dataset.Dataset, shardRows int) (labels []string, inputs []scattering, err error) {
	shards := make([]dataset.Part, len(d.Shards))
	for i, s := range d.Shards {
		shards[i] = dataset.Part{Dataset: d.Key, At: s.Home, Shards: dataset.Stretch{From: i, To: i + 1}}
	}
	groups := map[string]int{}
	var totals []int64
	err = labelsTask.Collect(ctx, r.Runner, shards, func(i int, counts labelCounts) {
		if len(labels) > maxLabels {
			return
		}
		in := scattering{Part: shards[i], ShardRows: shardRows}
		for k, label := range counts.Labels {
			group, ok := groups[label]
			if !ok {
				group, label = len(labels), strings.Clone(label)
				groups[label], labels, totals = group, append(labels, label), append(totals, 0)
			}
			in.Groups, in.Starts = append(in.Groups, group), append(in.Starts, totals[group])
			totals[group] += counts.Rows[k]
		}
		inputs = append(inputs, in)
	})
	if len(labels) > maxLabels {
		return nil, nil, task.Refuse("summary.per_label", "takes at most %d distinct labels; is data.label the right column?", maxLabels)
	}
	firsts := make([]int64, len(totals))
	for group := 1; group < len(totals); group++ {
		firsts[group] = firsts[group-1] + totals[group-1]
	}
	for _, in := range inputs {
		for k, group := range in.Groups {
			in.Starts[k] += firsts[group]
		}
	}
	return labels, inputs, err
}
