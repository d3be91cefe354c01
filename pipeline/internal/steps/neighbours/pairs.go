package neighbours

import (
	"context"
	"fmt"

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

	home executor.Home
}

func (in pairing) Home() executor.Home { return in.home }
func (in pairing) String() string      { return fmt.Sprintf("of shards %v x %v", in.Own, in.Others) }

// searchAllPairs returns the records for each of the [destinations], and that no cells were probed.
func (r *run) searchAllPairs(ctx context.Context) ([]shuffle.Partition, int, error) {
	r.Begin("neighbours")
	d, s := r.data, r.searching(r.survey.Scale.Rounds(r.data.Dims))
	blocks := d.Stretches(blockRows(d.Rows, s.Depth))
	var inputs, halves []pairing
	for i, own := range blocks {
		home := d.Shards[own.From].Home
		if s.Depth > mutualDepth {
			inputs = append(inputs, pairing{d.Key, s, own, dataset.Stretch{To: len(d.Shards)}, false, home})
			continue
		}
		for _, others := range blocks[i+1:] {
			inputs = append(inputs, pairing{d.Key, s, own, others, true, home})
		}
		halves = append(halves, pairing{d.Key, s, own, own, true, home})
	}
	lists, err := shuffle.From(ctx, r.Runner, pairsTask, append(inputs, halves...), len(destinations(d, s.Depth))) // the short tasks come last
	return lists, 0, err
}

// A side is what a task keeps of a shard while the vectors come and go.
type side struct {
	tags      shardTags
	searchers []int32
	lists     *search.Lists
}

func meetBlocks(ctx context.Context, env *task.Env, d *dataset.Dataset, in pairing) (shuffle.Sent, error) {
	s := in.Search
	sides := make([]*side, len(d.Shards))
	for k, shards := range []dataset.Stretch{in.Own, in.Others} {
		for index := shards.From; index < shards.To; index++ {
			if sides[index] != nil {
				continue
			}
			tags, err := readTags(ctx, env, s.Tags, index)
			if err != nil {
				return nil, err
			}
			if sides[index] = (&side{tags: tags, searchers: tags.searchers()}); k == 0 || in.Mutual {
				sides[index].lists = search.NewLists(len(tags), s.Depth)
			}
		}
	}
	with := func(index int, set *search.Set, use func() error) error {
		return d.WithShard(ctx, env, index, func(rows *shard.Rows) error {
			fill(set, rows, sides[index].tags)
			set.Lists = sides[index].lists
			set.Verify(dataset.Vectors(rows), false)
			return use()
		})
	}
	a, b := search.NewSet(d.Dims, s.Rounded, 0), search.NewSet(d.Dims, s.Rounded, 0)
	for own := range in.Own.All() {
		if err := with(own, a, func() (err error) {
			for other := in.Others.From; other < in.Others.To && err == nil; other++ {
				switch {
				case other == own:
					err = a.MeetEachOther(ctx, sides[own].searchers)
				case other > own || other < in.Own.From: // the rest have met it already
					err = with(other, b, func() error { return search.Meet(ctx, b, sides[other].searchers, a, sides[own].searchers) })
				}
			}
			return err
		}); err != nil {
			return nil, err
		}
	}
	return sendSides(ctx, newOutbox(env, d, s.Depth), sides)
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
