package findings

import (
	"cmp"
	"context"
	"encoding/binary"
	"math"
	"slices"

	"github.com/zeebo/xxh3"

	"github.com/embaudit/embaudit/engine/neighbours"
	"github.com/embaudit/embaudit/pipeline/internal/tasks/dataset"
	"github.com/embaudit/embaudit/pipeline/internal/tasks/task"
)

var drawTask = task.Define("draw", drawRows)

// A design says how large the sample is. It follows from the data alone.
type design struct {
	Uniform  int // rows drawn from all
	PerLabel int // and at least so many of each checked label

	labels     []string // those that are checked, largest first
	most       int      // rows in all
	references int
}

const (
	uniformBytes, labelBytes = 8 << 20, 24 << 20 // of the sample's vectors
	leastRows, mostRows      = 1024, 8192        // drawn from all, and used as references
	mostLabelRows            = 16_384            // drawn for the labels' sake
	mostChecked              = 4096              // labels
	// pairBudget is the distances that a table may take before its reference shrinks towards leastRows.
	pairBudget = 1 << 28
)

func newDesign(size dataset.Size, labels counts) design {
	rowBytes := 4 * max(size.Dims, 1)
	d := design{Uniform: min(max(uniformBytes/rowBytes, leastRows), mostRows)}
	room := min(max(labelBytes/rowBytes, leastRows), mostLabelRows)
	// A label with one row has nothing to be compared with, and one label alone nothing to be mistaken for.
	d.labels = slices.DeleteFunc(labels.largest(maxNames), func(label string) bool { return label == "" || labels.Rows[label] < 2 })
	if d.labels = d.labels[:min(len(d.labels), mostChecked, room/2)]; len(d.labels) < 2 {
		d.labels = nil
	}
	d.PerLabel, d.most = min(room/max(len(d.labels), 1), 32), d.Uniform
	for _, label := range d.labels {
		d.most += int(min(int64(d.PerLabel), labels.Rows[label]))
	}
	d.most = int(min(int64(d.most), size.Rows))
	budget := int(pairBudget / max(size.Rows, 1))
	d.references = min(max(min(budget, d.Uniform), 3*len(d.labels), leastRows), mostRows, d.most)
	return d
}

// A labelIndex numbers the checked labels.
type labelIndex map[string]int32

// of returns the number of each label, or nil if none is checked.
func (index labelIndex) of(labels []string) []int32 {
	if len(index) == 0 {
		return nil
	}
	numbers := make([]int32, len(labels))
	for i, label := range labels {
		number, ok := index[label]
		if !ok {
			number = neighbours.None
		}
		numbers[i] = number
	}
	return numbers
}

// A ticket is a row's lot. The lowest are drawn, and copies have the same, so they count once.
type ticket struct {
	Lot, Hash uint64
	Position  int64
	Label     int32
}

// A draw keeps the lowest tickets of all, and of each label. It ends the same in any order.
type draw struct {
	design
	tickets []ticket
	bar     uint64           // no higher lot is among the lowest of all,
	bars    map[int32]uint64 // or of this label
}

func newDraw(d design) *draw { return &draw{design: d, bar: math.MaxUint64, bars: map[int32]uint64{}} }

func (d *draw) offer(tickets []ticket) {
	for _, t := range tickets {
		if t.Lot > d.bar {
			if bar, full := d.bars[t.Label]; t.Label == neighbours.None || full && t.Lot > bar {
				continue
			}
		}
		if d.tickets = append(d.tickets, t); len(d.tickets) == 2*(mostRows+mostLabelRows) {
			d.trim()
		}
	}
}

// trim sorts the tickets, and drops those that cannot be drawn any more.
func (d *draw) trim() []ticket {
	slices.SortFunc(d.tickets, func(a, b ticket) int {
		return cmp.Or(cmp.Compare(a.Lot, b.Lot), cmp.Compare(a.Label, b.Label), cmp.Compare(a.Position, b.Position))
	})
	d.tickets = slices.CompactFunc(d.tickets, func(a, b ticket) bool { return a.Lot == b.Lot && a.Label == b.Label })
	kept, taken := d.tickets[:0], map[int32]int{}
	for i, t := range d.tickets {
		if taken[t.Label]++; taken[t.Label] == d.PerLabel {
			d.bars[t.Label] = t.Lot
		}
		if i == d.Uniform-1 {
			d.bar = t.Lot
		}
		if i < d.Uniform || t.Label != neighbours.None && taken[t.Label] <= d.PerLabel {
			kept = append(kept, t)
		}
	}
	d.tickets = kept
	return kept
}

// drawn returns one ticket for each vector: of its first row, where copies differ in their labels.
func (d *draw) drawn() []ticket {
	tickets := d.trim()
	slices.SortFunc(tickets, func(a, b ticket) int { return cmp.Or(cmp.Compare(a.Lot, b.Lot), cmp.Compare(a.Position, b.Position)) })
	return slices.CompactFunc(tickets, func(a, b ticket) bool { return a.Lot == b.Lot })
}

type drawing struct {
	Dataset dataset.Key
	Seed    int64
	Design  design
	Labels  task.Ref[[]string]
	Parts   []int
}

func (drawing) String() string { return "from a worker's shards" }

func drawRows(ctx context.Context, env *task.Env, in drawing) ([]ticket, error) {
	d, err := in.Dataset.Open(ctx, env)
	if err != nil {
		return nil, err
	}
	labels, err := in.Labels.Get(ctx, env.Scratch)
	if err != nil {
		return nil, err
	}
	index, all := indexOf[labelIndex](labels), newDraw(in.Design)
	err = task.InOrder(d.ShardsOf(in.Parts), shardsAtOnce, func(shard int) ([]ticket, error) {
		hashes, numbers, err := readKeys(ctx, env, d, shard, index)
		tickets := make([]ticket, len(hashes))
		var bytes [8]byte
		for i, hash := range hashes {
			binary.LittleEndian.PutUint64(bytes[:], hash)
			if tickets[i] = (ticket{xxh3.HashSeed(bytes[:], uint64(in.Seed)), hash, d.Position(shard, i), neighbours.None}); numbers != nil {
				tickets[i].Label = numbers[i]
			}
		}
		return tickets, err
	}, func(_ int, tickets []ticket) { all.offer(tickets) })
	return all.trim(), err
}

func indexOf[M ~map[K]int32, K comparable](keys []K) M {
	index := make(M, len(keys))
	for i, key := range keys {
		index[key] = int32(i)
	}
	return index
}

// readKeys returns the hashes of a shard's vectors, and the numbers of its labels.
func readKeys(ctx context.Context, env *task.Env, d *dataset.Dataset, shard int, index labelIndex) (hashes []uint64, numbers []int32, err error) {
	if hashes, err = dataset.Hashes(ctx, env, d.Shards[shard].Side.Hashes); err != nil || len(index) == 0 {
		return hashes, nil, err
	}
	_, labels, err := d.Names(ctx, env, shard)
	if err != nil {
		return nil, nil, err
	}
	return hashes, index.of(labels), nil
}
