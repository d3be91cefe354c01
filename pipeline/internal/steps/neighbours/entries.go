package neighbours

import (
	"context"
	"math"
	"slices"

	"github.com/embaudit/embaudit/engine/search"
	"github.com/embaudit/embaudit/pipeline/internal/tasks/dataset"
	"github.com/embaudit/embaudit/pipeline/internal/tasks/shuffle"
	"github.com/embaudit/embaudit/pipeline/internal/tasks/task"
)

// An entry is a row in another's list, on the way to that row's shard.
type entry struct {
	Row           uint32
	Dist2, Cosine float32
	Label         int16
	Split         uint8
	Copy          bool // the two are in one set
}

const entryBytes = 16

// noRow is the Row of an empty place in a list.
const noRow = math.MaxUint32

var noEntry = entry{Row: noRow, Dist2: float32(math.Inf(1)), Cosine: float32(math.NaN())}

func (e entry) before(other entry) bool {
	return e.Dist2 < other.Dist2 || e.Dist2 == other.Dist2 && e.Row < other.Row
}

// set works in place, since copying a struct that was just written field by field stalls the CPU.
func (e *entry) set(own, other *tag, dist2 float32) {
	e.Row, e.Label, e.Split = other.Row, other.Label, uint8(other.Split)
	switch a, b := float64(own.Length), float64(other.Length); {
	case min(own.Row, own.Mate) == min(other.Row, other.Mate):
		e.Dist2, e.Cosine, e.Copy = 0, 1, true
	case a == 0 || b == 0:
		e.Dist2, e.Cosine, e.Copy = dist2, noEntry.Cosine, false
	default:
		e.Dist2, e.Cosine, e.Copy = dist2, float32((a*a+b*b-float64(dist2))/(2*a*b)), false
		if math.Abs(float64(e.Cosine)) > 1 { // rare, so a branch is faster than min and max
			e.Cosine = float32(math.Copysign(1, float64(e.Cosine)))
		}
	}
}

// A record is what one task found for one row: an entry with the row's own number, the nearest of a larger split, and its list.
type record []entry

func recordLen(depth int) int { return 2 + depth }

func (r record) across() *entry { return &r[1] }
func (r record) list() []entry  { return r[2:] }

// merge takes what another task found for the row.
func (r record) merge(more record, spare []entry) {
	if r[0].Row == noRow {
		copy(r, more)
		return
	}
	if more.across().before(*r.across()) {
		*r.across() = *more.across()
	}
	a, b, merged := spare[:copy(spare, r.list())], more.list(), r.list()[:0]
	for len(merged) < len(r.list()) {
		if len(a) == 0 || len(b) > 0 && b[0].before(a[0]) {
			a, b = b, a
		}
		// Both may have found a row, and other kinds of CPU may not agree on its distance.
		if e := a[0]; e.Row == noRow || !slices.ContainsFunc(merged, func(m entry) bool { return m.Row == e.Row }) {
			merged = append(merged, e)
		}
		a = a[1:]
	}
}

// mergeBytes is about the memory of the records that one task merges.
const mergeBytes = 32 << 20

// destinations divides the shards among the tasks that merge their rows' records.
func destinations(d *dataset.Dataset, depth int) []dataset.Stretch {
	return d.Stretches(int64(mergeBytes / entryBytes / recordLen(depth)))
}

// An outbox sends records to the tasks that merge them.
type outbox struct {
	*shuffle.Writer
	data    *dataset.Dataset
	starts  []uint32 // the first row of each destination
	to      []int
	depth   int
	pending [][]entry // by destination
}

func newOutbox(env *task.Env, d *dataset.Dataset, depth int) *outbox {
	var starts []uint32
	for _, shards := range destinations(d, depth) {
		starts = append(starts, uint32(d.Shards[shards.From].FirstRow+d.Shards[shards.From].Shift))
	}
	return &outbox{Writer: shuffle.NewWriter(env, len(starts)), data: d, starts: starts, depth: depth, pending: make([][]entry, len(starts))}
}

// send sends the lists of some rows of a set. TagOf gives the tag of any row in them.
func (o *outbox) send(ctx context.Context, set *search.Set, rows []int32, tagOf func(row uint32) *tag) error {
	blank := slices.Repeat([]entry{noEntry}, recordLen(o.depth))
	for some := range slices.Chunk(rows, 1+task.WindowBytes/entryBytes/recordLen(o.depth)) {
		// With their sizes known, the blocks are written once.
		o.to = o.to[:0]
		counts := make([]int, len(o.pending))
		for _, i := range some {
			to, _ := slices.BinarySearch(o.starts, set.IDs[i]+1)
			o.to, counts[to-1] = append(o.to, to-1), counts[to-1]+1
		}
		for to, count := range counts {
			o.pending[to] = make([]entry, 0, count*recordLen(o.depth))
		}
		for k, i := range some {
			own, out := tagOf(set.IDs[i]), &o.pending[o.to[k]]
			*out = append(*out, blank...)
			r := record((*out)[len(*out)-len(blank):])
			r[0] = entry{Row: own.Row}
			if f, ok := set.Lists.Across(i); ok {
				r.across().set(own, tagOf(f.ID()), f.Dist2())
			}
			list := r.list()
			for _, f := range set.Lists.Nearest(i) {
				if list[0].set(own, tagOf(f.ID()), f.Dist2()); list[0].Copy {
					list[0] = noEntry
				} else {
					list = list[1:]
				}
			}
		}
		for to, entries := range o.pending {
			if err := o.Write(ctx, to, task.Bytes(entries)); err != nil {
				return err
			}
		}
	}
	return nil
}
