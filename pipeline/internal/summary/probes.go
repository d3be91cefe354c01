package summary

import (
	"context"

	"github.com/embaudit/embaudit/pipeline/internal/dataset"
	"github.com/embaudit/embaudit/pipeline/internal/task"

	"gonum.org/v1/gonum/floats"

	"github.com/embaudit/embaudit/engine/gram"
	"github.com/embaudit/embaudit/storage/shard"
)

var probeTask = task.Define("probe", sumProbes)

// A probeSet is a few rows, sorted by group, whose exact means are wanted.
type probeSet struct {
	Rows  task.Ref[*shard.Rows]
	Bytes int64
	Runs  []shard.Run
}

// storeRows gathers the rows at the positions, and stores them for tasks and reruns.
func (r *run) storeRows(ctx context.Context, d *dataset.Dataset, positions []int64, withNames bool) (task.Ref[*shard.Rows], *shard.Rows, error) {
	key, gathered := task.RefTo[*shard.Rows]("rows", []any{d.Key, positions, withNames}), int64(0)
	rows, err := key.Memo(ctx, r.Scratch, func() (*shard.Rows, error) {
		gathered = 1
		return d.Gather(ctx, r.Runner, positions, withNames)
	})
	if err == nil {
		r.Expect(1, 1-gathered)
		r.Advance(gathered)
	}
	return key, rows, err
}

func (r *run) storeProbes(ctx context.Context, d *dataset.Dataset, positions []int64, groups []int) (probeSet, *shard.Rows, error) {
	key, rows, err := r.storeRows(ctx, d, positions, false)
	return probeSet{key, int64(len(positions) * (8 + 4*d.Dims)), runsOf(groups)}, rows, err
}

type probing struct {
	dataset.Part
	Gamma  float64
	Probes probeSet
}

// exactMeans returns the kernel means of each set's rows, from one pass over
// the parts that hold their groups.
func (r *run) exactMeans(ctx context.Context, d *dataset.Dataset, gamma float64, sets []probeSet) ([][]float64, error) {
	extents := extentsOf(d)
	var inputs []probing
	var setOf []int
	for i, set := range sets {
		first, last := extents[set.Runs[0].Group], extents[set.Runs[len(set.Runs)-1].Group]
		from, _ := d.Locate(first.first)
		end, _ := d.Locate(last.first + last.count - 1)
		for _, part := range d.Parts[d.PartOf(from) : d.PartOf(end)+1] {
			inputs, setOf = append(inputs, probing{part, gamma, set}), append(setOf, i)
		}
	}
	mu := make([][]float64, len(sets))
	return mu, probeTask.Collect(ctx, r.Runner, inputs, func(k int, sums []float64) {
		if mu[setOf[k]] == nil {
			mu[setOf[k]] = make([]float64, len(sums))
		}
		floats.AddScaled(mu[setOf[k]], 1/float64(d.Rows), sums)
	})
}

func sumProbes(ctx context.Context, env *task.Env, in probing) ([]float64, error) {
	d, err := in.Dataset.Open(ctx, env)
	if err != nil {
		return nil, err
	}
	probes, err := in.Probes.Rows.Cached(ctx, env, in.Probes.Bytes)
	if err != nil {
		return nil, err
	}
	kernel, groups, sums := gram.Kernel{Gamma: in.Gamma}, stretchesByGroup(in.Probes.Runs), make([]float64, probes.Len())
	for index := in.Shards.From; index < in.Shards.To && err == nil; index++ {
		err = d.WithShard(ctx, env, index, func(rows *shard.Rows) error {
			for group, s := range stretches(d.Shards[index].Runs) {
				if p, ok := groups[group]; ok {
					if err := kernel.CrossSums(ctx, slice(matrix(probes), p), slice(matrix(rows), s), sums[p.From:p.To], nil); err != nil {
						return err
					}
				}
			}
			return nil
		})
	}
	return sums, err
}
