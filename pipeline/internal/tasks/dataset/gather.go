package dataset

import (
	"context"
	"fmt"
	"slices"

	"github.com/embaudit/embaudit/pipeline/internal/tasks/task"
	"github.com/embaudit/embaudit/storage/shard"
)

var gatherTask = task.Define("gather", gather)

const (
	// One round gathers at most so many rows, and bytes of their vectors.
	gatherRows, gatherBytes = 4096, 4 << 20
	// gatherShards is how many shards a thread reads rows from at once.
	gatherShards = 2
)

type gathering struct {
	Dataset   Key
	Positions []int64 // ascending
	WithText  bool
}

func (g gathering) String() string { return fmt.Sprintf("of %d rows", len(g.Positions)) }

type gathered struct {
	Positions []int64
	Rows      shard.Rows
}

// Gather returns the rows at the distinct positions, in the same order, from
// the workers that hold them. They have their ids and labels only withText.
func (d *Dataset) Gather(ctx context.Context, r *task.Runner, positions []int64, withText bool) (*shard.Rows, error) {
	place := make(map[int64]int, len(positions))
	for i, position := range positions {
		place[position] = i
	}
	rows := Blank(len(positions), d.Dims)
	for some := range slices.Chunk(slices.Sorted(slices.Values(positions)), min(gatherRows, 1+gatherBytes/(4*max(d.Dims, 1)))) {
		in := d.ByOwner(some)
		err := gatherTask.Round(ctx, r, d.Homes(), func(owned []int) gathering { return gathering{d.Key, in(owned), withText} }, func(out gathered) {
			for i, position := range out.Positions {
				SetRow(rows, place[position], &out.Rows, i)
			}
		})
		if err != nil {
			return nil, err
		}
	}
	return rows, nil
}

func gather(ctx context.Context, env *task.Env, in gathering) (gathered, error) {
	d, err := in.Dataset.Open(ctx, env)
	if err != nil {
		return gathered{}, err
	}
	out := gathered{Positions: in.Positions}
	err = d.ReadPositions(ctx, env, in.Positions, in.WithText, func(rows *shard.Rows) { out.Rows.Append(rows, 0, rows.Len()) })
	return out, err
}

// ReadPositions passes the rows at the ascending positions to use, in order and a shard's at a time.
func (d *Dataset) ReadPositions(ctx context.Context, env *task.Env, positions []int64, withText bool, use func(*shard.Rows)) error {
	var shards []int
	offsets := map[int][]int{}
	for _, position := range positions {
		index, offset := d.Locate(position)
		if offsets[index] == nil {
			shards = append(shards, index)
		}
		offsets[index] = append(offsets[index], offset)
	}
	return task.InOrder(shards, d.readsAtOnce(env, offsets, withText), func(index int) (*shard.Rows, error) {
		return d.ReadRows(ctx, env, index, offsets[index], withText)
	}, func(_ int, rows *shard.Rows) { use(rows) })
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
			bytes += 2*(s.Size-s.Memory()) + 32*int64(s.Rows)
		}
		whole, read = max(whole, s.Size), max(read, bytes)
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
