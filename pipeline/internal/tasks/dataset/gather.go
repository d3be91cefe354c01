package dataset

import (
	"context"
	"fmt"
	"slices"

	"github.com/embaudit/embaudit/pipeline/internal/tasks/task"
	"github.com/embaudit/embaudit/storage"
	"github.com/embaudit/embaudit/storage/shard"
)

var gatherTask = Define("gather", gather)

// gatherShards is how many shards a thread reads rows from at once.
const gatherShards = 2

// batchRows is the most rows that one round gathers. It bounds their positions in the payload, and their vectors.
func batchRows(dims int) int { return min(4096, 1+task.WindowBytes/(4*max(dims, 1))) }

type gathering struct {
	Key
	Positions []int64 // ascending
	WithText  bool
}

func (g gathering) String() string { return fmt.Sprintf("of %d rows", len(g.Positions)) }

type batch struct {
	Positions []int64
	Rows      shard.Rows
}

// Gathered says where the workers have stored some rows. The producer or a task can read them.
type Gathered struct {
	Positions []int64
	Dims      int
	Batches   []task.Ref[batch] // which depend on how the parts were shared out
}

// Fetch has the workers that hold the rows at the distinct positions store
// them. They have their ids and labels only withText.
func (d *Dataset) Fetch(ctx context.Context, r *task.Runner, positions []int64, withText bool) (Gathered, error) {
	g := Gathered{Positions: positions, Dims: d.Dims}
	for some := range slices.Chunk(slices.Sorted(slices.Values(positions)), batchRows(d.Dims)) {
		in := d.ByOwner(some)
		if err := gatherTask.Round(ctx, r, d.Homes(), func(owned []int) gathering { return gathering{d.Key, in(owned), withText} },
			func(stored []task.Ref[batch]) { g.Batches = append(g.Batches, stored...) }); err != nil {
			return g, err
		}
	}
	return g, nil
}

// Gather returns the rows at the distinct positions, in the same order: see [Dataset.Fetch].
func (d *Dataset) Gather(ctx context.Context, r *task.Runner, positions []int64, withText bool) (*shard.Rows, error) {
	g, err := d.Fetch(ctx, r, positions, withText)
	if err != nil {
		return nil, err
	}
	return g.Load(ctx, r.Scratch)
}

// Each calls use on the rows a batch at a time, in any order, with their places among the positions.
func (g Gathered) Each(ctx context.Context, scratch *storage.Store, use func(places []int, rows *shard.Rows)) error {
	place := IndexOf[int](g.Positions)
	window := task.Window(int64(4 * g.Dims * len(g.Positions) / max(len(g.Batches), 1)))
	return task.ReadAll(ctx, scratch, g.Batches, window, func(_ int, b batch) {
		places := make([]int, len(b.Positions))
		for i, position := range b.Positions {
			places[i] = place[position]
		}
		use(places, &b.Rows)
	})
}

// Load returns the rows in the order of the positions.
func (g Gathered) Load(ctx context.Context, scratch *storage.Store) (*shard.Rows, error) {
	all := Blank(len(g.Positions), g.Dims)
	return all, g.Each(ctx, scratch, func(places []int, rows *shard.Rows) {
		for i, place := range places {
			SetRow(all, place, rows, i)
		}
	})
}

// IndexOf returns the index of each of some distinct keys.
func IndexOf[I int | int32, K comparable](keys []K) map[K]I {
	index := make(map[K]I, len(keys))
	for i, key := range keys {
		index[key] = I(i)
	}
	return index
}

// gather stores one batch, or none if the worker holds none of the rows.
func gather(ctx context.Context, env *task.Env, d *Dataset, in gathering) ([]task.Ref[batch], error) {
	if len(in.Positions) == 0 {
		return nil, nil
	}
	var shards []int
	offsets := map[int][]int{}
	for _, position := range in.Positions {
		index, offset := d.Locate(position)
		if offsets[index] == nil {
			shards = append(shards, index)
		}
		offsets[index] = append(offsets[index], offset)
	}
	b, key := batch{Positions: in.Positions}, task.RefTo[batch]("gather", in)
	b.Rows.Vectors = make([]float32, 0, len(in.Positions)*d.Dims)
	if err := task.InOrder(shards, d.readsAtOnce(env, offsets, in.WithText), func(index int) (*shard.Rows, error) {
		return d.ReadRows(ctx, env, index, offsets[index], in.WithText)
	}, func(_ int, rows *shard.Rows) { b.Rows.Append(rows, 0, rows.Len()) }); err != nil {
		return nil, err
	}
	return []task.Ref[batch]{key}, key.Put(ctx, env.Scratch, b)
}

// ByOwner returns a function that gives, of the positions, those in some parts, ascending.
func (d *Dataset) ByOwner(positions []int64) func(parts []int) []int64 {
	byPart := map[int][]int64{}
	for _, position := range positions {
		index, _ := d.Locate(position)
		byPart[d.PartOf(index)] = append(byPart[d.PartOf(index)], position)
	}
	return func(parts []int) (owned []int64) {
		for _, part := range parts {
			owned = append(owned, byPart[part]...)
		}
		slices.Sort(owned)
		return owned
	}
}

// readsAtOnce is how many shards can be read from at once in the memory of a few
// whole ones. Mostly each read is small, and then many hide S3's latency.
func (d *Dataset) readsAtOnce(env *task.Env, offsets map[int][]int, withText bool) int {
	whole, read := int64(1), int64(1)
	for index, wanted := range offsets {
		s := &d.Shards[index]
		bytes := 24*int64(s.Rows) + min(s.Memory(), int64(len(wanted))*requestBytes)
		if withText {
			bytes += 2*(s.Size+s.InPlace.Size()-s.Memory()) + 32*int64(s.Rows)
		}
		whole, read = max(whole, s.Size+s.InPlace.Size()), max(read, bytes)
	}
	return int(min(max(gatherShards*int64(env.Threads)*whole/read, 1), task.SmallOutputs))
}

// Blank returns n rows for [SetRow] to fill.
func Blank(n, dims int) *shard.Rows {
	return &shard.Rows{Numbers: make([]int64, n), Vectors: make([]float32, n*dims), Dims: dims}
}

// SetRow copies row j of from over row i of to.
func SetRow(to *shard.Rows, i int, from *shard.Rows, j int) {
	to.Numbers[i] = from.Numbers[j]
	copy(to.Vector(i), from.Vector(j))
	setText := func(to *[]string, from []string, rows int) {
		if from != nil && *to == nil {
			*to = make([]string, rows)
		}
		if from != nil {
			(*to)[i] = cloned(from[j : j+1])[0]
		}
	}
	setText(&to.IDs, from.IDs, to.Len())
	setText(&to.Labels, from.Labels, to.Len())
}
