package stage

import (
	"context"
	"math"
	"slices"

	"github.com/zeebo/xxh3"

	"github.com/embaudit/embaudit/pipeline/result"
	"github.com/embaudit/embaudit/storage/shard"
)

// findDuplicateIDs warns of rows whose id an earlier row has. It sorts the
// ids' hashes, in as many passes as the memory demands.
func (r *Runner) findDuplicateIDs(ctx context.Context, t *layout) ([]result.Warning, error) {
	if r.Table.Schema().ID == "" {
		return nil, nil
	}
	return refTo[[]result.Warning]("duplicates", t.key).memo(ctx, r.Scratch, func() ([]result.Warning, error) {
		room := r.Memory / 8
		passes := uint64((t.Rows*5/4)/room + 1)
		found := repeats{hashes: make([]uint64, 0, min(room, t.Rows)), least: math.MaxUint64}
		for pass := range passes {
			if err := r.eachID(ctx, t, func(id string) {
				if hash := xxh3.HashString(id); hash%passes == pass {
					found.add(hash)
				}
			}); err != nil {
				return nil, err
			}
			found.compact()
			found.hashes = found.hashes[:0]
		}
		if found.count == 0 {
			return nil, nil
		}
		var example string
		err := r.eachID(ctx, t, func(id string) {
			if xxh3.HashString(id) == found.least {
				example = id
			}
		})
		return []result.Warning{result.Warningf("duplicate_ids",
			"Ids are not unique: the rows that repeat an earlier one's id number %d, and one such id is %q. Use `row` to tell them apart.",
			found.count, example)}, err
	})
}

func (r *Runner) eachID(ctx context.Context, t *layout, use func(id string)) error {
	for _, e := range t.Shards {
		var rows shard.Rows
		if err := e.ReadText(ctx, r.Scratch, &rows); err != nil {
			return asDamage(err)
		}
		for _, id := range rows.IDs {
			use(id)
		}
	}
	return nil
}

// repeats counts the hashes that equal an earlier one.
type repeats struct {
	hashes []uint64
	count  int64
	least  uint64 // of the repeated ones, so that the example does not depend on the passes
}

func (r *repeats) add(hash uint64) {
	if len(r.hashes) == cap(r.hashes) { // only many copies of some id can overfill a pass
		r.compact()
	}
	r.hashes = append(r.hashes, hash)
}

func (r *repeats) compact() {
	slices.Sort(r.hashes)
	for i := 1; i < len(r.hashes); i++ {
		if r.hashes[i] == r.hashes[i-1] {
			r.count++
			r.least = min(r.least, r.hashes[i])
		}
	}
	r.hashes = slices.Compact(r.hashes)
}
