package summary

import (
	"cmp"
	"context"
	"fmt"
	"math"
	"slices"
	"sync"

	"github.com/embaudit/embaudit/pipeline/internal/tasks/cache"
	"github.com/embaudit/embaudit/pipeline/internal/tasks/dataset"
	"github.com/embaudit/embaudit/pipeline/internal/tasks/task"

	"github.com/embaudit/embaudit/engine/compact"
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
	Kernel     gram.Kernel
	Compact    bool // the compact copy narrows the search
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
	c := cover{Kernel: gram.Kernel{Gamma: summary.Gamma}, Compact: summary.Nystrom != nil && summary.Nystrom.Compact}
	count := len(summary.Prototypes)
	c.Prototypes.Append(rows, 0, count)
	for _, p := range picks[:count] {
		c.Groups = append(c.Groups, p.Group)
	}
	dist2 := make([]float32, len(summary.Criticisms))
	for i := range summary.Criticisms {
		var rounded *compact.Rows
		row := matrix(rows).Slice(count+i, count+i+1)
		if c.Compact {
			rounded = new(compact.Round(nil, row))
		}
		places, err := c.places(ctx, picks[count+i].Group, row, rounded)
		if err != nil {
			return "", err
		}
		summary.Criticisms[i].NearestPrototype, dist2[i] = picks[places[0].Nearest].Row, places[0].Dist2
		summary.Criticisms[i].Distance = math.Sqrt(float64(dist2[i]))
	}
	c.Marks = slices.Compact(slices.Sorted(slices.Values(dist2)))

	key := task.RefTo[cover]("cover", []any{d.Key, positionsOf(picks), count, c.Kernel, c.Compact})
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

// places finds the nearest prototypes to rows of one group: among the group's own,
// or among all if it has none. The sums are over its own. Rounded is the same rows, or nil.
func (c *cover) places(ctx context.Context, group int, rows gram.Matrix, rounded *compact.Rows) (places []compact.Place, err error) {
	centres, own := c.ofGroup(group)
	if len(own) == 0 {
		centres = matrix(&c.Prototypes)
	}
	if rounded != nil {
		places, err = compact.Places(ctx, c.Kernel, centres, rows, *rounded)
	} else {
		places, err = wholePlaces(ctx, c.Kernel, centres, rows)
	}
	for j, p := range places {
		if len(own) > 0 {
			places[j].Nearest = own[p.Nearest]
		} else {
			places[j].Sum = 0
		}
	}
	return places, err
}

func wholePlaces(ctx context.Context, k gram.Kernel, centres, rows gram.Matrix) ([]compact.Place, error) {
	n := rows.Len()
	places, nearest, dist2, sums := make([]compact.Place, n), make([]int32, n), make([]float32, n), make([]float64, n)
	err := cmp.Or(gram.Nearest(ctx, centres, rows, nearest, dist2), k.CrossSums(ctx, centres, rows, nil, sums))
	for j := range places {
		places[j] = compact.Place{Nearest: nearest[j], Dist2: dist2[j], Sum: sums[j]}
	}
	return places, err
}

const placeBytes = 16

// placesIn returns the places of a shard's rows. The cache keeps them for the findings.
func (c *cover) placesIn(ctx context.Context, env *task.Env, key task.Ref[cover], d *dataset.Dataset, index int, rows *shard.Rows) ([]compact.Place, error) {
	return cache.Value(env.Cache, env.Scratch.Location(fmt.Sprint(key, "/", index)), placeBytes*int64(rows.Len()), func() ([]compact.Place, error) {
		places := make([]compact.Place, 0, rows.Len())
		err := d.WithCompact(env, index, rows, c.Compact, func(rounded *compact.Rows) error {
			all := dataset.View{Numbers: rows.Numbers, Compact: rounded}
			for group, s := range stretches(d.Shards[index].Runs) {
				some, err := c.places(ctx, group, slice(matrix(rows), s), all.Slice(s).Compact)
				if places = append(places, some...); err != nil {
					return err
				}
			}
			return nil
		})
		return places, err
	})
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
		places, err := c.placesIn(ctx, env, in.Cover, d, index, rows)
		if err != nil {
			return err
		}
		part := c.newCoverage()
		for _, p := range places {
			part.Nearest[p.Nearest]++
			mark, tied := slices.BinarySearch(c.Marks, p.Dist2)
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
