package stage

import (
	"context"
	"fmt"

	"gonum.org/v1/gonum/floats"

	"github.com/embaudit/embaudit/engine/gram"
	"github.com/embaudit/embaudit/storage/shard"
)

var probeTask = define("probe", sumProbes)

// A probeSet is a few rows, sorted by group, whose exact means are wanted.
type probeSet struct {
	Rows  ref[shard.Rows]
	Bytes int64
	Runs  []shard.Run
}

// storeProbes gathers the rows at the positions, where tasks can read them.
func (r *Runner) storeProbes(ctx context.Context, t *layout, positions []int64, groups []int) (probeSet, *shard.Rows, error) {
	set := probeSet{refTo[shard.Rows]("rows", []any{t.key, positions}), 4 * int64(len(positions)*t.Dims), runsOf(groups)}
	rows, err := set.Rows.memo(ctx, r.Scratch, func() (shard.Rows, error) {
		rows, err := r.gather(ctx, t, positions)
		if err != nil {
			return shard.Rows{}, err
		}
		return *rows, nil
	})
	return set, &rows, err
}

type probing struct {
	Layout   layoutKey
	Gamma    float64
	Probes   probeSet
	From, To int
}

func (p probing) String() string { return fmt.Sprint("of shards ", stretch{p.From, p.To}) }

// exactMeans returns the kernel means of each set's rows, from one pass over
// the shards that hold their groups.
func (r *Runner) exactMeans(ctx context.Context, t *layout, gamma float64, sets []probeSet) ([][]float64, error) {
	extents, step := t.extents(), (len(t.Shards)+maxParts-1)/maxParts
	var inputs []probing
	var setOf []int
	for i, set := range sets {
		first, last := extents[set.Runs[0].Group], extents[set.Runs[len(set.Runs)-1].Group]
		from, _ := t.locate(first.first)
		end, _ := t.locate(last.first + last.count - 1)
		for ; from <= end; from += step {
			inputs, setOf = append(inputs, probing{t.key, gamma, set, from, min(from+step, end+1)}), append(setOf, i)
		}
	}
	mu := make([][]float64, len(sets))
	return mu, probeTask.collect(ctx, r, inputs, func(k int, sums []float64) {
		if mu[setOf[k]] == nil {
			mu[setOf[k]] = make([]float64, len(sums))
		}
		floats.AddScaled(mu[setOf[k]], 1/float64(t.Rows), sums)
	})
}

func sumProbes(ctx context.Context, b *bench, in probing) ([]float64, error) {
	t, err := in.Layout.open(ctx, b)
	if err != nil {
		return nil, err
	}
	probes, err := in.Probes.Rows.cached(ctx, b, in.Probes.Bytes)
	if err != nil {
		return nil, err
	}
	kernel, groups, sums := gram.Kernel{Gamma: in.Gamma}, stretchesByGroup(in.Probes.Runs), make([]float64, probes.Len())
	for index := in.From; index < in.To && err == nil; index++ {
		err = b.withShard(ctx, t, index, func(rows *shard.Rows) error {
			for group, s := range stretches(t.Shards[index].Runs) {
				if p, ok := groups[group]; ok {
					if err := kernel.CrossSums(ctx, p.of(matrix(&probes)), s.of(matrix(rows)), sums[p.from:p.to], nil); err != nil {
						return err
					}
				}
			}
			return nil
		})
	}
	return sums, err
}
