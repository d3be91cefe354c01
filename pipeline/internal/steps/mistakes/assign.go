package mistakes

import (
	"cmp"
	"context"
	"math"
	"strings"

	"github.com/zeebo/xxh3"

	"github.com/embaudit/embaudit/engine/slicing"
	"github.com/embaudit/embaudit/pipeline/internal/steps/findings"
	"github.com/embaudit/embaudit/pipeline/internal/tasks/columns"
	"github.com/embaudit/embaudit/pipeline/internal/tasks/dataset"
	"github.com/embaudit/embaudit/pipeline/internal/tasks/sample"
	"github.com/embaudit/embaudit/pipeline/internal/tasks/task"
	"github.com/embaudit/embaudit/pipeline/result"
	"github.com/embaudit/embaudit/storage/shard"
)

var assignTask = dataset.Define("slices", assignRows)

// The most rows of a slice that are bet on, and that its name and examples come from.
const heldOutRows, memberRows = 2048, 256

// A member is a row of a slice.
type member struct {
	Row             int64
	Predicted       string
	Wrong, Searched bool
}

// contents describe the rows of one slice, or those in none.
type contents struct {
	Rows    int64 // judged or not
	Tallies tallies
	// Doubted are the errors whose label looks wrong.
	Doubted int64
	// HeldOut says whether a random row of each of some groups is wrong.
	HeldOut []sample.Item[bool]
	Members []sample.Item[member]
}

// A collector adds up contents.
type collector struct {
	contents
	heldOut *sample.Sample[bool]
	members *sample.Sample[member]
}

// newCollectors returns one for each of so many slices, and last that of the rest.
func newCollectors(slices int) (all []*collector) {
	for range slices + 1 {
		all = append(all, &collector{heldOut: sample.New[bool](heldOutRows), members: sample.New[member](memberRows)})
	}
	return all
}

func contentsOf(collectors []*collector) (all []contents) {
	for _, c := range collectors {
		c.HeldOut, c.Members = c.heldOut.Items(), c.members.Items()
		all = append(all, c.contents)
	}
	return all
}

func (c contents) heldOutCount() slicing.Count {
	count := slicing.Count{Rows: len(c.HeldOut)}
	for _, item := range c.HeldOut {
		count.Errors += b2i(item.Value)
	}
	return count
}

type assigning struct {
	dataset.Part
	Slices         task.Ref[[]slicing.Slice]
	SliceBytes     int64
	Judged, Doubts columns.Set
	Segment        dataset.Text
	Confusable     bool
	Stream         sample.Stream
}

type assigned struct {
	Blocks   []task.Piece
	Contents []contents
}

// assignAll returns the slice of each row, and the contents of each slice and of the rest.
func (r *run) assignAll(ctx context.Context, slices []slicing.Slice, judged []task.Piece, confusable bool) (all assigned, err error) {
	var identity []any
	for _, s := range slices {
		identity = append(identity, s.Label, s.Segment, xxh3.Hash(task.Bytes(s.Centre)), s.Radius2, xxh3.Hash(task.Bytes(s.Weights)), s.Least)
	}
	in := assigning{Slices: task.RefTo[[]slicing.Slice]("proposed", identity), SliceBytes: sliceBytes(r.Rows.Size), Segment: r.texts.Segment, Confusable: confusable, Stream: r.stream}
	if err := in.Slices.Put(ctx, r.Scratch, slices); err != nil {
		return all, err
	}
	var inputs []assigning
	for _, in.Part = range r.Examined.Parts {
		in.Judged, in.Doubts = columns.Set{Shards: judged}.Slice(in.Shards.From, in.Shards.To), r.Found.Columns.Slice(in.Shards.From, in.Shards.To)
		inputs = append(inputs, in)
	}
	collectors := newCollectors(len(slices))
	err = assignTask.Collect(ctx, r.Runner, inputs, func(_ int, part assigned) {
		all.Blocks = append(all.Blocks, part.Blocks...)
		for k, more := range part.Contents {
			c := collectors[k]
			c.Rows, c.Doubted = c.Rows+more.Rows, c.Doubted+more.Doubted
			c.Tallies.merge(more.Tallies)
			offerAll(c.heldOut, more.HeldOut)
			offerAll(c.members, more.Members)
		}
	})
	all.Contents = contentsOf(collectors)
	return all, err
}

func assignRows(ctx context.Context, env *task.Env, d *dataset.Dataset, in assigning) (out assigned, err error) {
	slices, err := in.Slices.Cached(ctx, env, in.SliceBytes)
	if err != nil {
		return out, err
	}
	var blocks []columns.Block
	collectors := newCollectors(len(slices))
	for index := range in.Shards.All() {
		block, err := in.assignShard(ctx, env, d, index, slices, collectors)
		if err != nil {
			return out, err
		}
		blocks = append(blocks, block)
	}
	out.Contents = contentsOf(collectors)
	out.Blocks, err = columns.Store(ctx, env, blocks...)
	return out, err
}

func (in assigning) assignShard(ctx context.Context, env *task.Env, d *dataset.Dataset, index int, slices []slicing.Slice, collectors []*collector) (columns.Block, error) {
	names, namesErr := d.WithoutVectors(ctx, env, index)
	segments, segmentsErr := d.Text(ctx, env, index, in.Segment)
	judged, judgedErr := in.Judged.Read(ctx, env, index-in.Shards.From)
	found, foundErr := in.Doubts.Read(ctx, env, index-in.Shards.From)
	suggestions, err := in.suggestions(ctx, env)
	n := d.Shards[index].Rows
	var places []int
	place := func(rows *shard.Rows) (err error) {
		places, err = slicing.Assign(ctx, slices, slicing.Rows{Count: n, Vectors: dataset.Vectors(rows), Labels: names.Labels, Segments: segments})
		return err
	}
	if err = cmp.Or(namesErr, segmentsErr, judgedErr, foundErr, err); err == nil && d.Dims > 0 && len(slices) > 0 {
		err = d.PassOver(ctx, env, index, place)
	} else if err == nil {
		err = place(names)
	}
	if err != nil {
		return nil, err
	}

	predicted, losses, wrong, groups, original := predictedColumn.In(judged), lossColumn.In(judged, n), wrongColumn.In(judged, n), groupColumn.In(judged, n), originalColumn.In(judged, n)
	doubts, suggested, numbers := findings.LabelDoubt.In(found, n), findings.SuggestedLabel.In(found, n), make([]int64, n)
	for i, k := range places {
		c, v := collectors[(k+len(collectors))%len(collectors)], verdict{predicted[i], float64(losses[i]), wrong[i]}
		if numbers[i], c.Rows = int64(k), c.Rows+1; math.IsNaN(v.loss) {
			continue
		}
		random := in.Stream.Priority(^uint64(names.Numbers[i]))
		if original[i] && !searched(groups[i]) { // of one group's rows, the sample keeps that with the least position
			c.heldOut.Offer(sample.Item[bool]{Priority: uint64(groups[i]), Position: int64(random >> 1), Value: v.wrong})
		}
		if k == slicing.None {
			continue
		}
		c.Tallies.add(at(names.Labels, i), v, in.Confusable)
		if v.wrong && doubts[i] > result.WrongLabelDoubt && (!in.Confusable || suggested[i] >= 0 && sameLabel(suggestions[suggested[i]], v.predicted)) {
			c.Doubted++
		}
		if original[i] {
			c.members.Offer(sample.Item[member]{Priority: random, Position: d.Position(index, i), Value: member{names.Numbers[i], strings.Clone(v.predicted), v.wrong, searched(groups[i])}})
		}
	}
	b := columns.Block{}
	sliceColumn.Set(b, numbers)
	return b, nil
}

// suggestions returns the labels that the findings' indices stand for.
func (in assigning) suggestions(ctx context.Context, env *task.Env) ([]string, error) {
	for _, c := range in.Doubts.Columns {
		if c.Labels != "" {
			return c.Labels.Cached(ctx, env, 0)
		}
	}
	return nil, nil
}
