package stage

import (
	"context"
	"fmt"
	"iter"
	"maps"
	"math/rand/v2"

	"github.com/zeebo/xxh3"

	"github.com/embaudit/embaudit/engine/critic"
	"github.com/embaudit/embaudit/engine/gram"
	"github.com/embaudit/embaudit/pipeline/internal/cache"
	"github.com/embaudit/embaudit/storage"
	"github.com/embaudit/embaudit/storage/shard"
)

// ShardRows is the `auto` size of a shard: about 8 MiB, which amortises a
// request and a packing, but not so many rows that a tile takes long. It is a
// multiple of 96 so that the micro-kernels of every CPU path divide it.
func ShardRows(dims int) int {
	rows := min(max((8<<20)/(4*max(dims, 1)), 96), 16_384)
	return rows - rows%96
}

// A layout is a sharded table. A row's position counts through the shards in
// order, unlike its number, which counts through the input.
type layout struct {
	*shard.Manifest
	key layoutKey
}

// A layoutKey is where a manifest is stored. It ends with the manifest's digest.
type layoutKey string

func keyOf(manifest []byte) layoutKey {
	return layoutKey(fmt.Sprintf("%s/manifest/%016x.json", versionFolder, xxh3.Hash(manifest)))
}

func saveLayout(ctx context.Context, scratch *storage.Store, m *shard.Manifest) (*layout, error) {
	data, err := m.Marshal()
	if err != nil {
		return nil, err
	}
	t := &layout{m, keyOf(data)}
	return t, scratch.Put(ctx, string(t.key), data)
}

func (key layoutKey) open(ctx context.Context, b *bench) (*layout, error) {
	location := b.scratch.Location(string(key))
	// Every task needs it, so it is held whatever the budget.
	return cache.Value(b.cache, location, 0, func() (*layout, error) {
		data, err := b.scratch.Get(ctx, string(key))
		if err == nil && keyOf(data) != key {
			err = fmt.Errorf("%s is %w: it fails its checksum", location, shard.ErrDamaged)
		}
		if err != nil {
			return nil, asDamage(err)
		}
		m, err := shard.ParseManifest(data)
		if err != nil {
			return nil, err
		}
		inFlight := shardsPerThread * int64(b.resources.Threads) * m.Shards[0].Size
		return &layout{m, key}, b.admit(inFlight, "the shards in flight", "its --threads or data.shard_rows")
	})
}

// locate returns the shard of a position, and the row's index in it.
func (t *layout) locate(position int64) (index, offset int) {
	return int(position / int64(t.ShardRows)), int(position % int64(t.ShardRows))
}

func (t *layout) position(index, offset int) int64 {
	return int64(index)*int64(t.ShardRows) + int64(offset)
}

// An extent is the positions of a group's rows.
type extent struct{ first, count int64 }

// extents returns the extent of each group.
func (t *layout) extents() []extent {
	extents := make([]extent, max(1, len(t.Groups)))
	for i, e := range t.Shards {
		for group, s := range stretches(e.Runs) {
			if extents[group].count == 0 {
				extents[group].first = t.position(i, s.from)
			}
			extents[group].count += int64(s.to - s.from)
		}
	}
	return extents
}

// A stretch is the indices from to to-1.
type stretch struct{ from, to int }

func (s stretch) String() string { return fmt.Sprintf("%d-%d", s.from, s.to-1) }

func (s stretch) of(m gram.Matrix) gram.Matrix { return m.Slice(s.from, s.to) }

// stretches yields each run's group and where its rows are.
func stretches(runs []shard.Run) iter.Seq2[int, stretch] {
	return func(yield func(int, stretch) bool) {
		from := 0
		for _, run := range runs {
			if !yield(run.Group, stretch{from, from + run.Len}) {
				return
			}
			from += run.Len
		}
	}
}

func stretchesByGroup(runs []shard.Run) map[int]stretch { return maps.Collect(stretches(runs)) }

// runsOf turns sorted groups into runs.
func runsOf(groups []int) []shard.Run {
	var runs []shard.Run
	for i, group := range groups {
		if i == 0 || group != groups[i-1] {
			runs = append(runs, shard.Run{Group: group})
		}
		runs[len(runs)-1].Len++
	}
	return runs
}

func matrix(rows *shard.Rows) gram.Matrix { return gram.Matrix{Data: rows.Vectors, Dims: rows.Dims} }

func criticRows(rows *shard.Rows, runs []shard.Run) critic.Rows {
	r := critic.Rows{Vectors: matrix(rows), Numbers: rows.Numbers, Runs: make([]critic.Run, len(runs))}
	for i, run := range runs {
		r.Runs[i] = critic.Run(run)
	}
	return r
}

// draw returns up to k distinct positions of the extent, in random order.
func (e extent) draw(k int, seed int64, purpose string) []int64 {
	rng := rand.New(rand.NewPCG(uint64(seed), xxh3.HashString(purpose)))
	positions := make([]int64, min(int64(k), e.count))
	moved := map[int64]int64{} // a Fisher-Yates shuffle that stores only what it swapped
	at := func(i int64) int64 {
		if v, ok := moved[i]; ok {
			return v
		}
		return i
	}
	for i := range int64(len(positions)) {
		j := i + rng.Int64N(e.count-i)
		positions[i], moved[j] = e.first+at(j), at(i)
	}
	return positions
}
