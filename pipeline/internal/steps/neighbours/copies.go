package neighbours

import (
	"cmp"
	"context"
	"fmt"
	"math"
	"slices"

	"github.com/embaudit/embaudit/engine/gram"
	"github.com/embaudit/embaudit/engine/search"
	"github.com/embaudit/embaudit/pipeline/internal/tasks/dataset"
	"github.com/embaudit/embaudit/pipeline/internal/tasks/shuffle"
	"github.com/embaudit/embaudit/pipeline/internal/tasks/task"
	"github.com/embaudit/embaudit/storage/shard"
)

var (
	markTask = dataset.Define("boxes", markRows)
	linkTask = dataset.Define("link", linkMarks)
	mateTask = task.Define("mates", setMates)
)

const (
	// markBytes is what a row's marks take, on average.
	markBytes = 52
	// linkRows is the usual number of rows in a partition of marks.
	linkRows = 1 << 18
)

func linkPartitions(rows int64) int { return int((rows-1)/linkRows + 1) }

// A link says that a row is a copy of another.
type link struct{ Row, Other uint32 }

// linkCopies returns the tags of each shard. Copies within a shard are linked at once, and only
// the first of each set goes on to meet those of other shards.
func (r *run) linkCopies(ctx context.Context, labels dataset.LabelList) (task.Ref[[]task.Piece], error) {
	d, labelsKey := r.data, task.RefTo[dataset.LabelList]("labels", labels)
	if err := labelsKey.Put(ctx, r.Scratch, labels); err != nil {
		return "", err
	}
	markings := make([]marking, len(d.Parts))
	for i, part := range d.Parts {
		markings[i] = marking{part, r.survey.Scale, r.survey.Middle, labelsKey, r.splits, linkPartitions(d.Rows)}
	}
	var tags []task.Piece
	var marks shuffle.Shuffle
	if err := markTask.Collect(ctx, r.Runner, markings, func(_ int, out marked) {
		tags = append(tags, out.Tags...)
		marks.Add(out.Sent)
	}); err != nil {
		return "", err
	}
	partitions, err := marks.Finish(ctx, r.Runner, linkPartitions(d.Rows))
	if err != nil {
		return "", err
	}
	linkings := make([]linking, len(partitions))
	for i, p := range partitions {
		linkings[i] = linking{d.Key, i, p}
	}
	links, err := shuffle.From(ctx, r.Runner, linkTask, linkings, len(d.Parts))
	if err != nil {
		return "", err
	}
	var matings []mating
	for i, part := range d.Parts {
		if len(links[i]) > 0 {
			matings = append(matings, mating{part, slices.Clone(tags[part.Shards.From:part.Shards.To]), links[i]})
		}
	}
	if err := mateTask.Collect(ctx, r.Runner, matings, func(i int, own []task.Piece) { copy(tags[matings[i].Shards.From:], own) }); err != nil {
		return "", err
	}
	key := task.RefTo[[]task.Piece]("tags", tags)
	return key, key.Put(ctx, r.Scratch, tags)
}

type marking struct {
	dataset.Part
	Scale      search.Scale
	Middle     task.Ref[middle]
	Labels     task.Ref[dataset.LabelList]
	Splits     splits
	Partitions int
}

type marked struct {
	Tags []task.Piece
	Sent shuffle.Sent
}

func markRows(ctx context.Context, env *task.Env, d *dataset.Dataset, in marking) (out marked, err error) {
	mid, err := in.Middle.Cached(ctx, env, 0)
	if err != nil {
		return out, err
	}
	w := shuffle.NewWriter(env, in.Partitions)
	var contents [][]byte
	for index := range in.Shards.All() {
		tags, err := in.blankTags(ctx, env, d, index)
		var marks []search.Mark
		if err := cmp.Or(err, d.PassOver(ctx, env, index, func(rows *shard.Rows) error {
			origin, lengths, offsets := make([]float32, d.Dims), make([]float32, rows.Len()), make([]float32, rows.Len())
			dataset.Shift(origin, d.Centre, -1)
			gram.Distances(origin, dataset.Vectors(rows), lengths)
			gram.Distances(mid.Vector, dataset.Vectors(rows), offsets)
			for i := range tags {
				row := uint32(rows.Numbers[i])
				tags[i].Row, tags[i].Mate, tags[i].Length = row, row, float32(math.Sqrt(float64(lengths[i])))
				tags[i].Apart = float32(math.Sqrt(float64(offsets[i] + mid.Dist2)))
			}
			marks = in.Scale.Marks(dataset.Vectors(rows), rows.Numbers)
			return nil
		})); err != nil {
			return out, err
		}
		var links []link
		search.Link(marks, func(row, first uint64) {
			links = append(links, link{uint32(row), uint32(first)}, link{uint32(first), uint32(row)})
		})
		tags.apply(links)
		marks = slices.DeleteFunc(marks, func(m search.Mark) bool {
			i, _ := tags.find(uint32(m.Row))
			return tags[i].role().Copy
		})
		if err := shuffle.WriteSorted(ctx, w, marks, func(m search.Mark) int { return shuffle.ByHash(m.Box, in.Partitions) }); err != nil {
			return out, err
		}
		contents = append(contents, task.Bytes(tags))
	}
	if out.Tags, err = env.PutPieces(ctx, "tags", contents...); err == nil {
		out.Sent, err = w.Close(ctx)
	}
	return out, err
}

// blankTags returns a shard's tags with only their labels and splits.
func (in marking) blankTags(ctx context.Context, env *task.Env, d *dataset.Dataset, index int) (shardTags, error) {
	known, knownErr := dataset.IndexLabels(ctx, env, in.Labels)
	labels, labelsErr := d.Labels(ctx, env, index, known)
	splits, err := d.Text(ctx, env, index, in.Splits.Column)
	tags := make(shardTags, len(labels))
	for i, label := range labels {
		if tags[i].Label = int16(label); splits != nil {
			tags[i].Split = uint16(1 + slices.Index(in.Splits.Names, splits[i]))
		}
	}
	return tags, cmp.Or(knownErr, labelsErr, err)
}

// apply takes the links of the shard's rows, among any others. A copy of a row that is a copy itself joins that row's set.
func (tags shardTags) apply(links []link) {
	for _, l := range links {
		if i, ok := tags.find(l.Row); ok {
			tags[i].link(l.Other)
		}
	}
	for i, t := range tags {
		if t.Mate >= t.Row {
			continue
		}
		if j, ok := tags.find(t.Mate); ok {
			tags[i].Mate = tags[j].first()
		}
	}
}

type linking struct {
	dataset.Key
	Number int
	Marks  shuffle.Partition
}

func (in linking) String() string { return fmt.Sprint("of partition ", in.Number) }

func linkMarks(ctx context.Context, env *task.Env, d *dataset.Dataset, in linking) (shuffle.Sent, error) {
	marks, err := shuffle.Records[search.Mark](ctx, env, in.Marks)
	if err != nil {
		return nil, err
	}
	byPart := make([][]link, len(d.Parts))
	tell := func(row, other uint64) {
		part := d.PartOf(d.ShardOfRow(int64(row)))
		byPart[part] = append(byPart[part], link{uint32(row), uint32(other)})
	}
	search.Link(marks, func(row, first uint64) {
		tell(row, first)
		tell(first, row)
	})
	return shuffle.Send(ctx, env, byPart)
}

type mating struct {
	dataset.Part
	Tags  []task.Piece
	Links shuffle.Partition
}

func setMates(ctx context.Context, env *task.Env, in mating) ([]task.Piece, error) {
	links, err := shuffle.Records[link](ctx, env, in.Links)
	if err != nil {
		return nil, err
	}
	var contents [][]byte
	if err := task.EachPiece(ctx, env.Scratch, in.Tags, func(_ int, data []byte) {
		tags := shardTags(task.Values[tag](data))
		tags.apply(links)
		contents = append(contents, task.Bytes(tags))
	}); err != nil {
		return nil, err
	}
	return env.PutPieces(ctx, "tags", contents...)
}
