package dataset

import (
	"fmt"
	"slices"

	"github.com/embaudit/embaudit/pipeline/internal/tasks/cache"
	"github.com/embaudit/embaudit/pipeline/internal/tasks/task"
	"github.com/embaudit/embaudit/storage/shard"
)

// A shard is in place if its vectors were left in the input, where they lie as float32. They are centred as they
// are read, and checked against the side file's hashes. A mismatch counts as damage, so ingest reads that split again.

// completion returns what gives a shard its vectors, or nil if its file has them.
func (d *Dataset) completion(env *task.Env, index int) cache.Completion {
	s := &d.Shards[index]
	if s.InPlace == nil {
		return nil
	}
	return func(rows *shard.Rows) error {
		const cached = 64 << 10 // values that stay in the CPU's cache from reading to hashing
		rows.Dims, rows.Vectors = d.Dims, slices.Grow(rows.Vectors[:0], s.Rows*d.Dims)[:s.Rows*d.Dims]
		hashes := make([]uint64, 0, s.Rows)
		for some := range slices.Chunk(rows.Vectors, max(cached/d.Dims, 1)*d.Dims) {
			if err := d.readInPlace(env, s, len(hashes), some); err != nil {
				return err
			}
			hashes = appendHashes(hashes, some, d.Dims)
		}
		if !s.Side.Hashes.Holds(task.Bytes(hashes)) {
			return errInputChanged(s)
		}
		return nil
	}
}

// readInPlace fills vectors with those of a shard from an offset on, unchecked.
func (d *Dataset) readInPlace(env *task.Env, s *Shard, offset int, vectors []float32) error {
	into := task.Bytes(vectors)
	for _, e := range s.InPlace.Cut(int64(4*offset*d.Dims), int64(len(into))) {
		file, err := env.Cache.Input(e.File)
		if err == nil {
			_, err = file.ReadAt(into[:e.Size], e.Offset)
		}
		if err != nil {
			return fmt.Errorf("%w (%w)", errInputChanged(s), err)
		}
		into = into[e.Size:]
	}
	Shift(vectors, d.Centre, -1)
	return nil
}

func errInputChanged(s *Shard) error {
	return fmt.Errorf("a shard is %w: %s no longer has its vectors", shard.ErrDamaged, s.InPlace[0].File)
}
