package summary

import (
	"context"

	"github.com/zeebo/xxh3"
	"gonum.org/v1/gonum/floats"

	"github.com/embaudit/embaudit/engine/compact"
	"github.com/embaudit/embaudit/engine/gram"
	"github.com/embaudit/embaudit/pipeline/internal/tasks/cache"
	"github.com/embaudit/embaudit/pipeline/internal/tasks/dataset"
	"github.com/embaudit/embaudit/pipeline/internal/tasks/task"
	"github.com/embaudit/embaudit/storage/shard"
)

var probeTask = dataset.Define("probe", sumProbes)

// A probeSet is a few rows, sorted by group, that all others meet.
type probeSet struct {
	Rows    task.Ref[*shard.Rows]
	Bytes   int64
	Runs    []shard.Run
	Compact bool       // they are rounded, and meet the compact copy
	Sample  stratified // of the rows that their means come from
}

// probes are the vectors of a probeSet, in the form that it asks for.
type probes struct {
	kernel  gram.Kernel
	whole   gram.Matrix
	rounded compact.Probes
}

// open returns the set's rows with the given indices, or all for nil.
func (set probeSet) open(ctx context.Context, env *task.Env, gamma float64, only []int) (probes, error) {
	key, bytes := task.Key("probes", []any{set.Rows, set.Compact, gamma, xxh3.Hash(task.Bytes(only))}), set.Bytes
	if set.Compact {
		bytes /= 3
	}
	return cache.Value(env.Cache, env.Scratch.Location(key), bytes, func() (probes, error) {
		rows, err := set.Rows.Get(ctx, env.Scratch)
		if err != nil {
			return probes{}, err
		}
		p := probes{kernel: gram.Kernel{Gamma: gamma}, whole: dataset.Vectors(rows)}
		if only != nil {
			p.whole = p.whole.Take(only)
		}
		if set.Compact {
			p.whole, p.rounded = gram.Matrix{}, compact.NewProbes(p.whole)
		}
		return p, nil
	})
}

// addSums adds to the sums of some of the probes their kernel values with the rows.
func (p probes) addSums(ctx context.Context, some dataset.Stretch, rows dataset.View, sums []float64) error {
	if rows.Compact != nil {
		return compact.Sums(ctx, p.kernel, p.rounded.Slice(some.From, some.To), *rows.Compact, sums[some.From:some.To])
	}
	return p.kernel.CrossSums(ctx, slice(p.whole, some), rows.Vectors, sums[some.From:some.To], nil)
}

// storeRows gathers the rows at the positions, and stores them for tasks and reruns.
func (r *run) storeRows(ctx context.Context, d *dataset.Dataset, positions []int64, withNames bool) (task.Ref[*shard.Rows], *shard.Rows, error) {
	key := task.RefTo[*shard.Rows]("rows", []any{d.Key, positions, withNames})
	rows, err := once(ctx, r, key, func() (*shard.Rows, error) { return d.Gather(ctx, r.Runner, positions, withNames) })
	return key, rows, err
}

// once is [task.Ref.Memo], counted as a unit of the stage.
func once[T any](ctx context.Context, r *run, key task.Ref[T], compute func() (T, error)) (T, error) {
	var computed int64
	value, err := key.Memo(ctx, r.Scratch, func() (T, error) {
		computed = 1
		return compute()
	})
	if err == nil {
		r.Expect(1, 1-computed)
		r.Advance(computed)
	}
	return value, err
}

func (r *run) storeProbes(ctx context.Context, d *dataset.Dataset, positions []int64, groups []int) (probeSet, *shard.Rows, error) {
	key, rows, err := r.storeRows(ctx, d, positions, false)
	return probeSet{Rows: key, Bytes: int64(len(positions) * (8 + 4*d.Dims)), Runs: runsOf(groups)}, rows, err
}

type probing struct {
	dataset.Part
	Gamma  float64
	Probes probeSet
}

// probed is some probes' sums over so many rows.
type probed struct {
	Sums task.Floats
	Rows int64
}

// probeMeans returns the kernel means of each set's rows, from one pass over the
// parts that hold their groups, and the number of rows that they met. A set with a sample has one group.
func (r *run) probeMeans(ctx context.Context, d *dataset.Dataset, gamma float64, sets []probeSet) (mu [][]float64, met []int64, err error) {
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
	mu, met = make([][]float64, len(sets)), make([]int64, len(sets))
	err = probeTask.Collect(ctx, r.Runner, inputs, func(k int, part probed) {
		i := setOf[k]
		if mu[i] == nil {
			mu[i] = make([]float64, len(part.Sums))
		}
		floats.AddScaled(mu[i], 1/float64(d.Rows), part.Sums)
		met[i] += part.Rows
	})
	for i, set := range sets {
		if set.Sample.Stride > 1 {
			floats.Scale(float64(extents[set.Runs[0].Group].count)/float64(met[i]), mu[i])
		}
	}
	return mu, met, err
}

func sumProbes(ctx context.Context, env *task.Env, d *dataset.Dataset, in probing) (out probed, err error) {
	set, groups := in.Probes, stretchesByGroup(in.Probes.Runs)
	probes, err := set.open(ctx, env, in.Gamma, nil)
	out.Sums = make([]float64, groups[set.Runs[len(set.Runs)-1].Group].To)
	for index := in.Shards.From; index < in.Shards.To && err == nil; index++ {
		err = d.WithView(ctx, env, index, set.Compact, func(all dataset.View) error {
			for group, s := range stretches(d.Shards[index].Runs) {
				some, ok := groups[group]
				if !ok {
					continue
				}
				rows := all.Slice(s)
				if set.Sample.Stride > 1 {
					rows = rows.Take(set.Sample.offsets(d.Position(index, s.From), s.To-s.From))
				}
				out.Rows += int64(len(rows.Numbers))
				if err := probes.addSums(ctx, some, rows, out.Sums); err != nil {
					return err
				}
			}
			return nil
		})
	}
	return out, err
}
