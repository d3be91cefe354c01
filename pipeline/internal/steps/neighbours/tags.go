package neighbours

import (
	"cmp"
	"context"
	"slices"

	"github.com/embaudit/embaudit/engine/search"
	"github.com/embaudit/embaudit/pipeline/internal/tasks/dataset"
	"github.com/embaudit/embaudit/pipeline/internal/tasks/task"
	"github.com/embaudit/embaudit/storage/shard"
)

// A tag is what the search knows of a row beside its vector.
type tag struct {
	Row uint32
	// Mate is the first row of its set of copies or, if it is that, the second. Without copies it is Row.
	Mate   uint32
	Length float32 // of the vector before it was centred
	Apart  float32 // its usual distance from any other row
	Label  int16   // an index, or -1
	Split  uint16  // as in search.Role
}

const tagBytes = 20

// first returns the first row of its set.
func (t tag) first() uint32 { return min(t.Row, t.Mate) }

func (t tag) role() search.Role { return search.Role{Split: uint8(t.Split), Copy: t.Mate < t.Row} }

// link notes that the row and another are copies.
func (t *tag) link(other uint32) {
	if t.Mate == t.Row || other < t.Mate {
		t.Mate = other
	}
}

// shardTags are the tags of a shard's rows.
type shardTags []tag

func readTags(ctx context.Context, env *task.Env, all task.Ref[[]task.Piece], index int) (shardTags, error) {
	pieces, err := all.Cached(ctx, env, 0)
	if err != nil {
		return nil, err
	}
	data, err := pieces[index].Get(ctx, env.Scratch)
	return task.Values[tag](data), err
}

// find returns the offset of the row with that number, if the shard has it.
func (tags shardTags) find(row uint32) (int, bool) {
	if guess := int(row) - int(tags[0].Row); guess >= 0 && guess < len(tags) && tags[guess].Row == row {
		return guess, true
	}
	return slices.BinarySearchFunc(tags, row, func(t tag, row uint32) int { return cmp.Compare(t.Row, row) })
}

// proxies returns, for each row, the offset of the one that searches for it: the shard's first of its
// set and its split. So even a set that holds most of the table brings few rows to any cell.
func (tags shardTags) proxies() []int32 {
	proxies, firsts := search.All(len(tags)), map[[2]uint32]int32{}
	for i, t := range tags {
		if t.Mate == t.Row {
			continue
		}
		key := [2]uint32{t.first(), uint32(t.Split)}
		if first, ok := firsts[key]; ok {
			proxies[i] = first
		} else {
			firsts[key] = int32(i)
		}
	}
	return proxies
}

// searchers returns the offsets of the rows that are their own proxies.
func (tags shardTags) searchers() (offsets []int32) {
	for i, proxy := range tags.proxies() {
		if int(proxy) == i {
			offsets = append(offsets, proxy)
		}
	}
	return offsets
}

// describe gives a set the IDs and the roles of the rows.
func describe(set *search.Set, tags []tag) {
	set.IDs, set.Roles = make([]uint32, len(tags)), make([]search.Role, len(tags))
	for i, t := range tags {
		set.IDs[i], set.Roles[i] = t.Row, t.role()
	}
}

// fill makes a set hold a shard's rows.
func fill(set *search.Set, rows *shard.Rows, tags shardTags) {
	set.Reset()
	set.Add(dataset.Vectors(rows))
	describe(set, tags)
}
