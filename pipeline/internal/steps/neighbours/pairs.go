package neighbours

import (
	"context"
	"fmt"
	"slices"

	"github.com/embaudit/embaudit/engine/search"
	"github.com/embaudit/embaudit/pipeline/internal/tasks/dataset"
	"github.com/embaudit/embaudit/pipeline/internal/tasks/executor"
	"github.com/embaudit/embaudit/pipeline/internal/tasks/shuffle"
	"github.com/embaudit/embaudit/pipeline/internal/tasks/task"
	"github.com/embaudit/embaudit/storage/shard"
)

var pairsTask = dataset.Define("pairs", meetBlocks)

const (
	// usualBlocks is how many blocks the rows are cut into. Each row gets a record from each.
	usualBlocks                   = 6
	leastBlockRows, mostBlockRows = 2048, 40_000
	// Beyond this depth, a record from each block would cost more than meeting each pair twice.
	mutualDepth = 32
)

func blockRows(rows int64, depth int) int64 {
	return min(max(rows/usualBlocks, leastBlockRows), int64(mostBlockRows*leastDepth/depth))
}

// A pairing has the rows of some shards meet those of others. Those get lists too, if it is mutual.
type pairing struct {
	dataset.Key
	Search      searching
	Own, Others dataset.Stretch
	Mutual      bool
	// Start has, for each shard of both, the lists from within its own block. Few rows of another
	// block beat those, so few pairs must be verified.
	Start []task.Piece

	home executor.Home
}

func (in pairing) Home() executor.Home { return in.home }
func (in pairing) String() string      { return fmt.Sprintf("of shards %v x %v", in.Own, in.Others) }

// searchAllPairs returns the records for each of the [destinations], and that no cells were probed.
func (r *run) searchAllPairs(ctx context.Context) ([]shuffle.Partition, int, error) {
	r.Begin("neighbours")
	d, s := r.data, r.searching(r.survey.Scale.Rounds(r.data.Dims))
	blocks := d.Stretches(blockRows(d.Rows, s.Depth))
	var sent shuffle.Shuffle
	var within, across []pairing
	for _, own := range blocks {
		in := pairing{Key: d.Key, Search: s, Own: own, Others: own, Mutual: s.Depth <= mutualDepth, home: d.Shards[own.From].Home}
		if !in.Mutual {
			in.Others = dataset.Stretch{To: len(d.Shards)}
		}
		within = append(within, in)
	}
	var starts [][]task.Piece
	if err := pairsTask.Collect(ctx, r.Runner, within, func(_ int, out paired) {
		sent.Add(out.Sent)
		starts = append(starts, out.Lists)
	}); err != nil {
		return nil, 0, err
	}
	for i, in := range within {
		for j := i + 1; j < len(blocks) && in.Mutual; j++ {
			in.Others, in.Start = blocks[j], slices.Concat(starts[i], starts[j])
			across = append(across, in)
		}
	}
	if err := pairsTask.Collect(ctx, r.Runner, across, func(_ int, out paired) { sent.Add(out.Sent) }); err != nil {
		return nil, 0, err
	}
	lists, err := sent.Finish(ctx, r.Runner, len(destinations(d, s.Depth)))
	return lists, 0, err
}

type paired struct {
	Sent  shuffle.Sent
	Lists []task.Piece // by shard, if a block has met only itself
}

// A side is what a task keeps of a shard while the vectors come and go.
type side struct {
	tags      shardTags
	searchers []int32
	lists     *search.Lists
}

// sides returns those of the task's shards, by index, and their lists in order.
func (in pairing) sides(ctx context.Context, env *task.Env, shards int) (sides []*side, lists []*search.Lists, err error) {
	sides = make([]*side, shards)
	for k, shards := range []dataset.Stretch{in.Own, in.Others} {
		for index := range shards.All() {
			if sides[index] != nil {
				continue
			}
			tags, err := readTags(ctx, env, in.Search.Tags, index)
			if err != nil {
				return nil, nil, err
			}
			if sides[index] = (&side{tags: tags, searchers: tags.searchers()}); k == 0 || in.Mutual {
				sides[index].lists = search.NewLists(len(tags), in.Search.Depth)
				lists = append(lists, sides[index].lists)
			}
		}
	}
	return sides, lists, task.EachPiece(ctx, env.Scratch, in.Start, func(i int, data []byte) { lists[i].Merge(task.Values[search.Found](data)) })
}

func meetBlocks(ctx context.Context, env *task.Env, d *dataset.Dataset, in pairing) (out paired, err error) {
	sides, lists, err := in.sides(ctx, env, len(d.Shards))
	if err != nil {
		return out, err
	}
	if err := in.meet(ctx, env, d, sides); err != nil {
		return out, err
	}
	if in.Own == in.Others {
		contents := make([][]byte, len(lists))
		for i, l := range lists {
			contents[i] = task.Bytes(l.Found())
		}
		if out.Lists, err = env.PutPieces(ctx, "lists", contents...); err != nil {
			return out, err
		}
	}
	out.Sent, err = sendSides(ctx, newOutbox(env, d, in.Search.Depth), sides)
	return out, err
}

func (in pairing) meet(ctx context.Context, env *task.Env, d *dataset.Dataset, sides []*side) error {
	with := func(index int, set *search.Set, use func() error) error {
		return d.WithShard(ctx, env, index, func(rows *shard.Rows) error {
			fill(set, rows, sides[index].tags)
			set.Lists = sides[index].lists
			set.Verify(dataset.Vectors(rows), false)
			return use()
		})
	}
	a, b := search.NewSet(d.Dims, in.Search.Rounded, 0), search.NewSet(d.Dims, in.Search.Rounded, 0)
	for own := range in.Own.All() {
		if err := with(own, a, func() (err error) {
			if in.Start == nil {
				err = a.MeetEachOther(ctx, sides[own].searchers)
			}
			for other := in.Others.From; other < in.Others.To && err == nil; other++ {
				if other < own || other >= in.Own.To { // the rest will meet it later
					err = with(other, b, func() error { return search.Meet(ctx, b, sides[other].searchers, a, sides[own].searchers) })
				}
			}
			return err
		}); err != nil {
			return err
		}
	}
	return nil
}

func sendSides(ctx context.Context, out *outbox, sides []*side) (shuffle.Sent, error) {
	tagOf := func(row uint32) *tag {
		tags := sides[out.data.ShardOfRow(int64(row))].tags
		i, _ := tags.find(row)
		return &tags[i]
	}
	for _, s := range sides {
		if s == nil || s.lists == nil {
			continue
		}
		set := &search.Set{Lists: s.lists}
		describe(set, s.tags)
		if err := out.send(ctx, set, s.searchers, tagOf); err != nil {
			return nil, err
		}
	}
	return out.Close(ctx)
}
