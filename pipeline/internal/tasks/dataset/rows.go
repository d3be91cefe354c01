package dataset

import (
	"context"
	"hash/crc32"
	"io"
	"slices"
	"strings"

	"golang.org/x/sync/errgroup"

	"github.com/embaudit/embaudit/pipeline/internal/tasks/task"
	"github.com/embaudit/embaudit/storage"
	"github.com/embaudit/embaudit/storage/shard"
)

// requestBytes is about what could be read in the time that one more request takes, and readBytes in that of one more read of an open file.
const requestBytes, readBytes = 64 << 10, 8 << 10

// ReadRows returns the rows of a shard at the ascending offsets, with their ids
// and labels if withText. It reads no more of the shard than pays.
func (d *Dataset) ReadRows(ctx context.Context, env *task.Env, index int, offsets []int, withText bool) (*shard.Rows, error) {
	rows := &shard.Rows{Dims: d.Dims}
	var group errgroup.Group
	group.Go(func() error {
		numbers, err := d.Numbers(ctx, env, index)
		if err == nil {
			rows.Numbers = At(numbers, offsets)
		}
		return err
	})
	group.Go(func() (err error) {
		rows.Vectors, err = d.readVectors(ctx, env, index, offsets)
		return err
	})
	if withText {
		group.Go(func() error {
			ids, labels, err := d.Names(ctx, env, index)
			rows.IDs, rows.Labels = cloned(At(ids, offsets)), cloned(At(labels, offsets))
			return err
		})
	}
	return rows, group.Wait()
}

// At returns a column's values at the offsets. A nil column gives nil.
func At[T any](column []T, offsets []int) []T {
	if column == nil {
		return nil
	}
	values := make([]T, len(offsets))
	for i, offset := range offsets {
		values[i] = column[offset]
	}
	return values
}

// cloned frees some texts from the memory that they share with many others.
func cloned(texts []string) []string {
	for i, text := range texts {
		texts[i] = strings.Clone(text)
	}
	return texts
}

func (d *Dataset) readVectors(ctx context.Context, env *task.Env, index int, offsets []int) (vectors []float32, err error) {
	s := &d.Shards[index]
	if d.Dims == 0 || len(offsets) == 0 {
		return nil, nil
	}
	vectors = make([]float32, len(offsets)*d.Dims)
	pick := func(all *shard.Rows) error {
		for i, offset := range offsets {
			copy(vectors[i*d.Dims:], all.Vector(offset))
		}
		return nil
	}
	if held := env.Cache.Held(env.Scratch, &s.Shard); held != nil {
		err = pick(held)
		return d.scale(vectors), err
	}
	if n := int64(len(offsets)); n*readBytes > s.Memory() || s.InPlace == nil && n*requestBytes > s.Memory() {
		return vectors, d.PassOver(ctx, env, index, pick)
	}

	hashes, err := Hashes(ctx, env, s.Side.Hashes)
	if err != nil {
		return nil, err
	}
	each := slices.Collect(slices.Chunk(vectors, d.Dims))
	sound := func() bool {
		return slices.EqualFunc(each, offsets, func(v []float32, offset int) bool { return hashVector(v) == hashes[offset] })
	}
	if s.InPlace != nil {
		for i := 0; i < len(offsets) && err == nil; i++ {
			err = d.readInPlace(env, s, offsets[i], each[i])
		}
		if err == nil && !sound() {
			err = errInputChanged(s)
		}
		return d.scale(vectors), task.AsDamage(s.Key, err)
	}
	ranges := make([]byteRange, len(offsets))
	for i, offset := range offsets {
		ranges[i] = byteRange{s.Columns["vector"].Offset + int64(4*offset*d.Dims), task.Bytes(each[i])}
	}
	err = env.Cache.Peek(env.Scratch, &s.Shard, func(from *storage.Store, e *shard.Entry) error { return readRanges(ctx, from, e, ranges, sound) })
	return d.scale(vectors), task.AsDamage(s.Key, err)
}

// A byteRange is a stretch of a file, and where its bytes go.
type byteRange struct {
	offset int64
	into   []byte
}

// readRanges reads from a shard's file, and then asks whether what it read is sound.
func readRanges(ctx context.Context, store *storage.Store, e *shard.Entry, ranges []byteRange, sound func() bool) error {
	file, err := store.OpenKnown(ctx, storage.Object{Key: e.Key, Size: e.Size})
	if err != nil {
		return err
	}
	defer file.Close()
	var group errgroup.Group
	group.SetLimit(16)
	for _, r := range ranges {
		group.Go(func() error {
			section := file.Section(r.offset, int64(len(r.into)))
			defer section.Close()
			_, err := io.ReadFull(section, r.into)
			return err
		})
	}
	if err := group.Wait(); err != nil || sound() {
		return err
	}
	return task.Damaged(store, e.Key)
}

func checksum(data []byte) uint32 { return crc32.Checksum(data, crc32.MakeTable(crc32.Castagnoli)) }
