package summary

import (
	"cmp"
	"context"
	"math"
	"slices"

	"github.com/embaudit/embaudit/engine/compact"
	"github.com/embaudit/embaudit/engine/critic"
	"github.com/embaudit/embaudit/engine/gram"
	"github.com/embaudit/embaudit/pipeline/internal/tasks/dataset"
	"github.com/embaudit/embaudit/pipeline/internal/tasks/shuffle"
	"github.com/embaudit/embaudit/pipeline/internal/tasks/task"
	"github.com/embaudit/embaudit/pipeline/result"
	"github.com/embaudit/embaudit/storage/shard"
)

var coverageTask = dataset.Define("coverage", countCoverage)

// A cover is the prototypes, and the distances to rank among all rows'.
type cover struct {
	Prototypes shard.Rows
	Groups     []int
	Marks      []float32 // squared distances, ascending
	Kernel     gram.Kernel
	Compact    bool // the compact copy narrows the search
}

type covering struct {
	dataset.Part
	Cover task.Ref[cover]
	Bytes int64
	// Means has those of each shard, if the rows' columns are wanted.
	Means []task.Ref[[]float64]
	Input dataset.Key // the dataset in the input's order
}

type coverage struct {
	Nearest []int64 // by prototype: the rows nearest to it
	Below   []int64 // by mark: the rows closer than it, but not than the one before
	// The rows' columns are stored for each shard or, if the rows are grouped, sent back to the input's parts.
	Blocks []task.Piece
	Sent   shuffle.Sent
}

func (c *cover) newCoverage() coverage {
	return coverage{Nearest: make([]int64, c.Prototypes.Len()), Below: make([]int64, len(c.Marks)+1)}
}

// measureCoverage fills in the prototypes' shares and the criticisms' distances.
// The rows are the picks', in order. It returns the columns of each of the input's shards, if they are wanted.
func (r *run) measureCoverage(ctx context.Context, input, d *dataset.Dataset, mu *means, picks []critic.Pick, rows *shard.Rows, summary *result.Summary) ([]task.Piece, error) {
	c := cover{Kernel: gram.Kernel{Gamma: summary.Gamma}, Compact: mu.compact()}
	count := len(summary.Prototypes)
	c.Prototypes.Append(rows, 0, count)
	for _, p := range picks[:count] {
		c.Groups = append(c.Groups, p.Group)
	}
	dist2 := make([]float32, len(summary.Criticisms))
	for i := range summary.Criticisms {
		var rounded *compact.Rows
		row := dataset.Vectors(rows).Slice(count+i, count+i+1)
		if c.Compact {
			rounded = new(compact.Round(nil, row))
		}
		places, err := c.places(ctx, picks[count+i].Group, row, rounded)
		if err != nil {
			return nil, err
		}
		summary.Criticisms[i].NearestPrototype, dist2[i] = picks[places[0].Nearest].Row, places[0].Dist2
		summary.Criticisms[i].Distance = math.Sqrt(float64(dist2[i]))
	}
	c.Marks = slices.Compact(slices.Sorted(slices.Values(dist2)))

	key := task.RefTo[cover]("cover", []any{d.Key, positionsOf(picks), count, c.Kernel, c.Compact})
	if err := key.Put(ctx, r.Scratch, c); err != nil {
		return nil, err
	}
	inputs := make([]covering, len(d.Parts))
	for i, part := range d.Parts {
		if inputs[i] = (covering{part, key, int64(count * (8 + 4*d.Dims)), nil, input.Key}); r.tabled {
			inputs[i].Means = mu.shards[part.Shards.From:part.Shards.To]
		}
	}
	var blocks []task.Piece
	var back shuffle.Shuffle
	total := c.newCoverage()
	if err := coverageTask.Collect(ctx, r.Runner, inputs, func(_ int, part coverage) {
		addCounts(total.Nearest, part.Nearest)
		addCounts(total.Below, part.Below)
		blocks = append(blocks, part.Blocks...)
		back.Add(part.Sent)
	}); err != nil {
		return nil, err
	}

	for i, rows := range total.Nearest {
		summary.Prototypes[i].Rows, summary.Prototypes[i].Share = rows, float64(rows)/float64(d.Rows)
	}
	for i := range c.Marks {
		total.Below[i+1] += total.Below[i]
	}
	for i, own := range dist2 {
		mark, _ := slices.BinarySearch(c.Marks, own)
		summary.Criticisms[i].DistancePercentile = 100 * float64(total.Below[mark]) / float64(d.Rows)
	}
	if r.tabled && d != input {
		return r.ungroup(ctx, input, &back)
	}
	return blocks, nil
}

func addCounts(to, from []int64) {
	for i, n := range from {
		to[i] += n
	}
}

// places finds the nearest prototypes to rows of one group: among the group's own,
// or among all if it has none. The sums are over its own. Rounded is the same rows, or nil.
func (c *cover) places(ctx context.Context, group int, rows gram.Matrix, rounded *compact.Rows) (places []compact.Place, err error) {
	var own []int
	for i, g := range c.Groups {
		if g == group {
			own = append(own, i)
		}
	}
	centres := dataset.Vectors(&c.Prototypes)
	if 0 < len(own) && len(own) < centres.Len() {
		centres = centres.Take(own)
	}
	if rounded != nil {
		places, err = compact.Places(ctx, c.Kernel, centres, rows, *rounded)
	} else {
		places, err = wholePlaces(ctx, c.Kernel, centres, rows)
	}
	for j, p := range places {
		if len(own) > 0 {
			places[j].Nearest = int32(own[p.Nearest])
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

// placesIn returns the places of a shard's rows, and their numbers.
func (c *cover) placesIn(ctx context.Context, env *task.Env, d *dataset.Dataset, index int) (places []compact.Place, numbers []int64, err error) {
	err = d.WithShard(ctx, env, index, func(rows *shard.Rows) error {
		numbers = slices.Clone(rows.Numbers)
		return d.WithCompact(env, index, rows, c.Compact, func(rounded *compact.Rows) error {
			all := dataset.View{Numbers: rows.Numbers, Compact: rounded}
			for group, s := range stretches(d.Shards[index].Runs) {
				some, err := c.places(ctx, group, slice(dataset.Vectors(rows), s), all.Slice(s).Compact)
				if places = append(places, some...); err != nil {
					return err
				}
			}
			return nil
		})
	})
	return places, numbers, err
}

func countCoverage(ctx context.Context, env *task.Env, d *dataset.Dataset, in covering) (out coverage, err error) {
	c, err := in.Cover.Cached(ctx, env, in.Bytes)
	if err != nil {
		return out, err
	}
	out = c.newCoverage()
	var rows []placedRow
	for index := range in.Shards.All() {
		places, numbers, err := c.placesIn(ctx, env, d, index)
		if err != nil {
			return out, err
		}
		for _, p := range places {
			out.Nearest[p.Nearest]++
			mark, tied := slices.BinarySearch(c.Marks, p.Dist2)
			if tied {
				mark++
			}
			out.Below[mark]++
		}
		if in.Means == nil {
			continue
		}
		mu, err := in.Means[index-in.Shards.From].Get(ctx, env.Scratch)
		if err != nil {
			return out, err
		}
		for j, p := range places {
			excess := mu[j] - p.Sum/float64(c.Prototypes.Len())
			rows = append(rows, placedRow{numbers[j], c.Prototypes.Numbers[p.Nearest], float32(math.Sqrt(float64(p.Dist2))), float32(excess)})
		}
	}
	switch {
	case rows == nil:
	case in.Input == in.Key:
		out.Blocks, err = storeColumns(ctx, env, d, in.Shards, rows)
	default:
		out.Sent, err = sendBack(ctx, env, in.Input, rows)
	}
	return out, err
}
