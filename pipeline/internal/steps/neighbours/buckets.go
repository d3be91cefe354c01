package neighbours

import (
	"cmp"
	"context"
	"encoding/binary"
	"fmt"
	"math"
	"slices"

	"github.com/embaudit/embaudit/engine/search"
	"github.com/embaudit/embaudit/pipeline/internal/tasks/dataset"
	"github.com/embaudit/embaudit/pipeline/internal/tasks/executor"
	"github.com/embaudit/embaudit/pipeline/internal/tasks/sample"
	"github.com/embaudit/embaudit/pipeline/internal/tasks/shuffle"
	"github.com/embaudit/embaudit/pipeline/internal/tasks/task"
	"github.com/embaudit/embaudit/storage/shard"
)

var (
	sendTask   = dataset.Define("send", sendRows)
	bucketTask = dataset.Define("bucket", searchBucket)
)

// A bucket is the cells of one task. That holds the rows which are at home in them, and takes those
// that only look into them a batch at a time. So its memory does not depend on how many do.
const homeBytes, batchBytes = 40 << 20, 12 << 20

// heldBytes is the memory of a row in a bucket.
func heldBytes(dims int, rounded bool, depth int) int64 {
	return int64(search.RowSize(dims, rounded) + search.ListBytes(depth) + 128)
}

// homeRows returns how many of a table's rows a bucket should have. A few buckets keep a few threads busy.
func homeRows(rows int64, dims int, rounded bool, depth int) int64 {
	return min(homeBytes/heldBytes(dims, rounded, depth), max(rows/8, 1024))
}

// searchCells returns the records for each of the [destinations], and how many cells each row looked into.
func (r *run) searchCells(ctx context.Context) ([]shuffle.Partition, int, error) {
	r.Begin("cells")
	d, scale := r.data, r.survey.Scale
	scale.Spacing = r.checked.Spacing // which rounding must not blur either
	s := r.searching(scale.Rounds(d.Dims))
	l, err := r.layOut(ctx, s)
	if err != nil {
		return nil, 0, err
	}
	key := task.RefTo[layout]("layout", l)
	if err := key.Put(ctx, r.Scratch, l); err != nil {
		return nil, 0, err
	}
	sendings := make([]sending, len(d.Parts))
	for i, part := range d.Parts {
		sendings[i] = sending{part, s, key}
	}
	sent, err := shuffle.From(ctx, r.Runner, sendTask, sendings, 2*(len(l.Buckets)-1))
	if err != nil {
		return nil, 0, err
	}
	r.Begin("neighbours")
	buckets := make([]bucketing, len(l.Buckets)-1)
	for i := range buckets {
		buckets[i] = bucketing{d.Key, s, dataset.Stretch{From: int(l.Buckets[i]), To: int(l.Buckets[i+1])}, l.Probes, sent[2*i], sent[2*i+1]}
	}
	lists, err := shuffle.From(ctx, r.Runner, bucketTask, buckets, len(destinations(d, s.Depth)))
	return lists, l.Probes, err
}

type sending struct {
	dataset.Part
	Search searching
	Layout task.Ref[layout]
}

// noCell stands for a cell that is in another bucket. There are fewer cells in one.
const noCell = math.MaxUint16

// sendRows sends each row to the buckets of its cells: to the first of a bucket's two partitions if it
// is at home there. It goes as its tag, its cells in that bucket with its home first, and its vector.
func sendRows(ctx context.Context, env *task.Env, d *dataset.Dataset, in sending) (shuffle.Sent, error) {
	s := in.Search
	l, err := in.Layout.Cached(ctx, env, 0)
	if err != nil {
		return nil, err
	}
	locator, err := l.locator(ctx, env, d.Dims, s.Rounded)
	if err != nil {
		return nil, err
	}
	w, set := shuffle.NewWriter(env, 2*(len(l.Buckets)-1)), search.NewSet(d.Dims, s.Rounded, d.Shards[in.Shards.From].Rows)
	for index := range in.Shards.All() {
		tags, err := readTags(ctx, env, s.Tags, index)
		if err := cmp.Or(err, d.PassOver(ctx, env, index, func(rows *shard.Rows) error {
			fill(set, rows, nil)
			return nil
		})); err != nil {
			return nil, err
		}
		searchers := tags.searchers()
		cells, err := locator.Locate(ctx, set, searchers, l.Probes)
		if err != nil {
			return nil, err
		}
		for to, rows := range l.address(searchers, cells) {
			first, end := uint32(l.Buckets[to/2]), uint32(l.Buckets[to/2+1])
			block := make([]byte, 0, len(rows)*sentBytes(d.Dims, s.Rounded, l.Probes))
			for _, i := range rows {
				block = append(block, task.Bytes(tags[i:i+1])...)
				for k, own := 0, cells.Nearest(i); k < l.Probes; k++ {
					var cell uint32 = noCell
					if k < len(own) && first <= own[k].ID() && own[k].ID() < end {
						cell = own[k].ID() - first
					}
					block = binary.LittleEndian.AppendUint16(block, uint16(cell))
				}
				block = set.Append(block, i)
			}
			if err := w.Write(ctx, to, block); err != nil {
				return nil, err
			}
		}
	}
	return w.Close(ctx)
}

func sentBytes(dims int, rounded bool, probes int) int {
	return tagBytes + 2*probes + search.RowSize(dims, rounded)
}

// address returns the rows for each partition, given their cells.
func (l layout) address(rows []int32, cells *search.Lists) [][]int32 {
	byPartition := make([][]int32, 2*(len(l.Buckets)-1))
	var reached []int
	for _, i := range rows {
		reached = reached[:0]
		for k, cell := range cells.Nearest(i) {
			bucket, _ := slices.BinarySearch(l.Buckets, int32(cell.ID())+1)
			if bucket--; !slices.Contains(reached, bucket) {
				to := 2*bucket + min(k, 1)
				reached, byPartition[to] = append(reached, bucket), append(byPartition[to], i)
			}
		}
	}
	return byPartition
}

type bucketing struct {
	dataset.Key
	Search       searching
	Cells        dataset.Stretch
	Probes       int
	Home, Guests shuffle.Partition
}

func (in bucketing) String() string { return fmt.Sprint("of cells ", in.Cells) }

// each calls use on the tag of each row in a partition, and the rest of it.
func (in bucketing) each(ctx context.Context, env *task.Env, p shuffle.Partition, dims int, use func(t tag, rest []byte)) error {
	t := make([]tag, 1)
	return p.Each(ctx, env, func(block []byte) {
		for row := range slices.Chunk(block, sentBytes(dims, in.Search.Rounded, in.Probes)) {
			copy(task.Bytes(t), row)
			use(t[0], row[tagBytes:])
		}
	})
}

func searchBucket(ctx context.Context, env *task.Env, d *dataset.Dataset, in bucketing) (shuffle.Sent, error) {
	s := in.Search
	// If the sample misjudged the bucket by far, its rows take turns, and those of different turns do not meet.
	rows := in.Home.Bytes() / int64(sentBytes(d.Dims, s.Rounded, in.Probes))
	turns, out := int(rows*heldBytes(d.Dims, s.Rounded, s.Depth)/(homeBytes*3/2)+1), newOutbox(env, d, s.Depth)
	for turn := range turns {
		home := in.newParty(d.Dims, int(rows)/turns+64)
		if err := in.each(ctx, env, in.Home, d.Dims, func(t tag, rest []byte) {
			if shuffle.ByHash(sample.Evenly(int64(t.first())), turns) == turn {
				home.add(t, rest)
			}
		}); err != nil {
			return nil, err
		}
		if err := in.host(ctx, env, home, out); err != nil {
			return nil, err
		}
	}
	return out.Close(ctx)
}

// host has the rows at home meet each other and the guests, and sends the lists of all.
func (in bucketing) host(ctx context.Context, env *task.Env, home *party, out *outbox) error {
	s, dims := in.Search, out.data.Dims
	known := make(map[uint32]*tag, 2*len(home.tags))
	tagOf := func(row uint32) *tag { return known[row] }
	home.start(s.Depth, known)
	cells, failure := search.NewCells(ctx, home.set, home.homes, home.visitors, in.Probes)
	if failure != nil {
		return failure
	}
	room := int(batchBytes/heldBytes(dims, s.Rounded, s.Depth)) + 1
	guests := in.newParty(dims, min(room, int(in.Guests.Bytes())/sentBytes(dims, s.Rounded, in.Probes)))
	receive := func() {
		executor.Pulse(ctx)
		if len(known) > 4*len(home.tags)+room {
			known = home.listed(known)
		}
		guests.start(s.Depth, known)
		failure = cmp.Or(failure, cells.Visit(ctx, guests.set, guests.visitors), out.send(ctx, guests.set, search.All(len(guests.tags)), tagOf))
		guests.reset()
	}
	err := in.each(ctx, env, in.Guests, dims, func(t tag, rest []byte) {
		if guests.add(t, rest); len(guests.tags) == room {
			receive()
		}
	})
	receive()
	return cmp.Or(err, failure, out.send(ctx, home.set, search.All(len(home.tags)), tagOf))
}
