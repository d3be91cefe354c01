package summary

import (
	"context"
	"math"
	"slices"
	"sync"

	"github.com/embaudit/embaudit/pipeline/internal/dataset"
	"github.com/embaudit/embaudit/pipeline/internal/task"

	"github.com/embaudit/embaudit/engine/gram"
	"github.com/embaudit/embaudit/pipeline/result"
	"github.com/embaudit/embaudit/storage/shard"
)

var coverageTask = task.Define("coverage", countCoverage)

// A cover is the prototypes, and the distances to rank among all rows'.
type cover struct {
	Prototypes shard.Rows
	Groups     []int
	Marks      []float32 // squared distances, ascending
}

type covering struct {
	Dataset dataset.Key
	Cover   task.Ref[cover]
	Parts   []int
}

func (covering) String() string { return "of a worker's shards" }

// coverage holds only counts, so it adds up the same in any order.
type coverage struct {
	Nearest []int64 // by prototype: the rows nearest to it
	Below   []int64 // by mark: the rows closer than it, but not than the one before
}

func (c *cover) newCoverage() coverage {
	return coverage{make([]int64, c.Prototypes.Len()), make([]int64, len(c.Marks)+1)}
}

// measureCoverage fills in the prototypes' shares and the criticisms' distances.
// The rows are the picks', in order.
func (r *run) measureCoverage(ctx context.Context, d *dataset.Dataset, picks []pick, rows *shard.Rows, summary *result.Summary) (task.Ref[cover], error) {
	var c cover
	count := len(summary.Prototypes)
	c.Prototypes.Append(rows, 0, count)
	for _, p := range picks[:count] {
		c.Groups = append(c.Groups, p.Group)
	}
	dist2 := make([]float32, len(summary.Criticisms))
	for i := range summary.Criticisms {
		var nearest [1]int32
		if err := c.nearest(ctx, picks[count+i].Group, matrix(rows).Slice(count+i, count+i+1), nearest[:], dist2[i:i+1]); err != nil {
			return "", err
		}
		summary.Criticisms[i].NearestPrototype = picks[nearest[0]].Row
		summary.Criticisms[i].Distance = math.Sqrt(float64(dist2[i]))
	}
	c.Marks = slices.Compact(slices.Sorted(slices.Values(dist2)))

	key := task.RefTo[cover]("cover", []any{d.Key, positionsOf(picks), count})
	if err := key.Put(ctx, r.Scratch, c); err != nil {
		return "", err
	}
	total := c.newCoverage()
	if err := coverageTask.Round(ctx, r.Runner, d.Homes(), func(owned []int) covering { return covering{d.Key, key, owned} }, func(part coverage) {
		addCounts(total.Nearest, part.Nearest)
		addCounts(total.Below, part.Below)
	}); err != nil {
		return "", err
	}

	for i, rows := range total.Nearest {
		summary.Prototypes[i].Rows, summary.Prototypes[i].Share = rows, float64(rows)/float64(d.Rows)
	}
	for i := range c.Marks {
		total.Below[i+1] += total.Below[i]
	}
	for i, distance := range dist2 {
		mark, _ := slices.BinarySearch(c.Marks, distance)
		summary.Criticisms[i].DistancePercentile = 100 * float64(total.Below[mark]) / float64(d.Rows)
	}
	return key, nil
}

func addCounts(to, from []int64) {
	for i, n := range from {
		to[i] += n
	}
}

// nearest finds the nearest prototypes to rows of one group: among the
// group's own, or among all if it has none.
func (c *cover) nearest(ctx context.Context, group int, rows gram.Matrix, index []int32, dist2 []float32) error {
	centres, own := c.ofGroup(group)
	if len(own) == 0 {
		centres = matrix(&c.Prototypes)
	}
	err := gram.Nearest(ctx, centres, rows, index, dist2)
	if len(own) > 0 {
		for j, i := range index {
			index[j] = own[i]
		}
	}
	return err
}

// ofGroup returns the prototypes of one group, and their indices among all.
func (c *cover) ofGroup(group int) (vectors gram.Matrix, own []int32) {
	for i, g := range c.Groups {
		if g == group {
			own = append(own, int32(i))
		}
	}
	if len(own) == len(c.Groups) {
		return matrix(&c.Prototypes), own
	}
	vectors.Dims = c.Prototypes.Dims
	for _, i := range own {
		vectors.Data = append(vectors.Data, c.Prototypes.Vector(int(i))...)
	}
	return vectors, own
}

func countCoverage(ctx context.Context, env *task.Env, in covering) (coverage, error) {
	d, err := in.Dataset.Open(ctx, env)
	if err != nil {
		return coverage{}, err
	}
	c, err := in.Cover.Get(ctx, env.Scratch)
	if err != nil {
		return coverage{}, err
	}
	var mu sync.Mutex
	total := c.newCoverage()
	return total, d.EachShard(ctx, env, d.ShardsOf(in.Parts), func(index int, rows *shard.Rows) error {
		nearest, dist2 := make([]int32, rows.Len()), make([]float32, rows.Len())
		for group, s := range stretches(d.Shards[index].Runs) {
			if err := c.nearest(ctx, group, slice(matrix(rows), s), nearest[s.From:s.To], dist2[s.From:s.To]); err != nil {
				return err
			}
		}
		part := c.newCoverage()
		for j, i := range nearest {
			part.Nearest[i]++
			mark, tied := slices.BinarySearch(c.Marks, dist2[j])
			if tied {
				mark++
			}
			part.Below[mark]++
		}
		mu.Lock()
		defer mu.Unlock()
		addCounts(total.Nearest, part.Nearest)
		addCounts(total.Below, part.Below)
		return nil
	})
}
