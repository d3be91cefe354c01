package summary

import (
	"context"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/embaudit/embaudit/engine/compact"
	"github.com/embaudit/embaudit/engine/critic"
	"github.com/embaudit/embaudit/pipeline/internal/tasks/dataset"
	"github.com/embaudit/embaudit/pipeline/internal/tasks/shuffle"
	"github.com/embaudit/embaudit/pipeline/internal/tasks/task"
	"github.com/embaudit/embaudit/pipeline/result"
	"github.com/embaudit/embaudit/storage/shard"
)

var coverageTask = dataset.Define("coverage", countCoverage)

type covering struct {
	dataset.Part
	Cover task.Ref[cover]
	Bytes int64
	// These are by shard, and set only if the rows' columns are wanted.
	Means []task.Ref[[]float64]
	Given []task.Ref[besideGiven]
	Input dataset.Key // the dataset in the input's order
}

type coverage struct {
	Nearest []int64     // by prototype: the rows nearest to it
	Below   []int64     // by mark: the rows closer than it, but not than the one before
	Sums    task.Floats // see [cover.meet]
	// The rows' columns are stored for each shard or, if the rows are grouped, sent back to the input's parts.
	Blocks []task.Piece
	Sent   shuffle.Sent
}

func (c *cover) newCoverage() coverage {
	m := c.Prototypes.Len()
	return coverage{Nearest: make([]int64, m), Below: make([]int64, len(c.Marks)+1), Sums: make([]float64, m+c.Candidates.Len())}
}

// covered is what the pass after the picks says of them.
type covered struct {
	rows *shard.Rows // of the picks
	// Where the means were estimates, the picks now have their own vectors, and means over all rows. Compact prototypes
	// have those of their rounded forms, since the MMD² is a small difference of terms that must all be rounded alike.
	picks      []critic.Pick
	nearest    []int64            // as in coverage
	criticisms []result.Criticism // for the picks after the prototypes, with their distances only
	blocks     []task.Piece       // the columns of each of the input's shards, if they are wanted
}

// measureCoverage has all rows meet the prototypes, and the picks after them.
func (r *run) measureCoverage(ctx context.Context, input *dataset.Dataset, picks []critic.Pick) (out covered, err error) {
	d, m := r.data, r.settings.Prototypes
	if _, out.rows, err = r.storeRows(ctx, d, positionsOf(picks), true); err != nil {
		return out, err
	}
	c := cover{Groups: groupsOf(picks[:m]), GivenRows: r.settings.Given.Rows, Kernel: r.settings.Kernel, Compact: r.means.compact()}
	c.Prototypes.Append(out.rows, 0, m)
	others := dataset.Vectors(out.rows).Slice(m, len(picks))
	if r.means.nystrom != nil {
		c.Candidates, c.Runs = others, runsOf(groupsOf(picks[m:]))
	}
	dist2 := make([]float32, others.Len())
	for i := range dist2 {
		row := dataset.View{Vectors: others.Slice(i, i+1)}
		if c.Compact {
			row.Compact = new(compact.Round(nil, row.Vectors))
		}
		places, err := c.places(ctx, picks[m+i].Group, row, make([]float64, m))
		if err != nil {
			return out, err
		}
		dist2[i] = places[0].Dist2
		out.criticisms = append(out.criticisms, result.Criticism{NearestPrototype: picks[places[0].Nearest].Row, Distance: math.Sqrt(float64(dist2[i]))})
	}
	c.Marks = slices.Compact(slices.Sorted(slices.Values(dist2)))

	total, err := r.passOver(ctx, input, c, task.RefTo[cover]("cover", []any{d.Key, positionsOf(picks), m, c.GivenRows, c.Kernel, c.Compact, c.Runs}))
	if err != nil {
		return out, err
	}
	for i := range c.Marks {
		total.Below[i+1] += total.Below[i]
	}
	for i, own := range dist2 {
		mark, _ := slices.BinarySearch(c.Marks, own)
		out.criticisms[i].DistancePercentile = 100 * float64(total.Below[mark]) / float64(d.Rows)
	}
	out.picks, out.nearest, out.blocks = slices.Clone(picks), total.Nearest, total.Blocks
	for i := 0; i < len(picks) && r.means.nystrom != nil; i++ {
		out.picks[i].Mean, out.picks[i].Vector = total.Sums[i]/float64(d.Rows), out.rows.Vector(i)
	}
	return out, nil
}

// passOver returns the coverage of all rows, with the blocks in the input's order.
func (r *run) passOver(ctx context.Context, input *dataset.Dataset, c cover, key task.Ref[cover]) (coverage, error) {
	d, total := r.data, c.newCoverage()
	if err := key.Put(ctx, r.Scratch, c); err != nil {
		return total, err
	}
	inputs := make([]covering, len(d.Parts))
	for i, part := range d.Parts {
		if inputs[i] = (covering{Part: part, Cover: key, Bytes: int64(len(total.Sums) * (8 + 4*d.Dims)), Input: input.Key}); r.tabled {
			inputs[i].Means, inputs[i].Given = ofPart(r.means.shards, part), ofPart(r.given.shards, part)
		}
	}
	var back shuffle.Shuffle
	err := coverageTask.Collect(ctx, r.Runner, inputs, func(_ int, part coverage) {
		addCounts(total.Nearest, part.Nearest)
		addCounts(total.Below, part.Below)
		floats.Add(total.Sums, part.Sums)
		total.Blocks = append(total.Blocks, part.Blocks...)
		back.Add(part.Sent)
	})
	if err == nil && r.tabled && d != input {
		total.Blocks, err = r.ungroup(ctx, input, &back)
	}
	return total, err
}

// ofPart returns a part's share of something that each shard has, or nil for nil.
func ofPart[T any](byShard []T, part dataset.Part) []T {
	if byShard == nil {
		return nil
	}
	return byShard[part.Shards.From:part.Shards.To]
}

func addCounts(to, from []int64) {
	for i, n := range from {
		to[i] += n
	}
}

func countCoverage(ctx context.Context, env *task.Env, d *dataset.Dataset, in covering) (out coverage, err error) {
	c, err := in.Cover.Cached(ctx, env, in.Bytes)
	if err != nil {
		return out, err
	}
	out = c.newCoverage()
	var rows []placedRow
	for index := range in.Shards.All() {
		var places []compact.Place
		var numbers []int64
		if err := d.WithBoth(ctx, env, index, c.Compact, func(rows dataset.View) (err error) {
			numbers = slices.Clone(rows.Numbers)
			places, err = c.meet(ctx, rows, d.Shards[index].Runs, out.Sums)
			return err
		}); err != nil {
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
		beside := besideGiven{Sums: make([]float64, len(places))}
		if err == nil && in.Given != nil {
			beside, err = in.Given[index-in.Shards.From].Get(ctx, env.Scratch)
		}
		if err != nil {
			return out, err
		}
		for j, p := range places {
			excess := mu[j] - (beside.Sums[j]+p.Sum)/float64(c.GivenRows+c.Prototypes.Len())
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
