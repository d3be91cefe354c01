package dataset

import (
	"context"
	"fmt"
	"slices"

	"golang.org/x/sync/errgroup"

	"github.com/embaudit/embaudit/pipeline/internal/tasks/executor"
	"github.com/embaudit/embaudit/pipeline/internal/tasks/task"
	"github.com/embaudit/embaudit/storage"
	"github.com/embaudit/embaudit/storage/shard"
)

// WithShard calls use on a shard's numbers and vectors, which it must not change.
func (d *Dataset) WithShard(ctx context.Context, env *task.Env, index int, use func(*shard.Rows) error) error {
	if err := ctx.Err(); err != nil {
		return err
	}
	rows, release, err := env.Cache.Load(ctx, env.Scratch, &d.Shards[index].Shard)
	defer release()
	if err != nil {
		return task.AsDamage(d.Shards[index].Key, err)
	}
	executor.Pulse(ctx)
	return use(rows)
}

// EachShard calls use on the shards with all the task's threads. While those
// compute, as many again load the shards that come next.
func (d *Dataset) EachShard(ctx context.Context, env *task.Env, indices []int, use func(index int, rows *shard.Rows) error) error {
	return each(ctx, env, indices, d.WithShard, use)
}

func each[T any](ctx context.Context, env *task.Env, indices []int,
	with func(context.Context, *task.Env, int, func(T) error) error, use func(int, T) error,
) error {
	computing := make(chan struct{}, env.Threads)
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(2 * env.Threads)
	for _, index := range indices {
		group.Go(func() error {
			return with(ctx, env, index, func(rows T) (err error) {
				computing <- struct{}{}
				defer func() {
					<-computing
					if cause := recover(); cause != nil { // the executor cannot catch it on this goroutine
						err = fmt.Errorf("shard %d: panic: %v", index, cause)
					}
				}()
				return use(index, rows)
			})
		})
	}
	return group.Wait()
}

// Names returns a shard's ids and labels. Any one of them keeps all in memory.
func (d *Dataset) Names(ctx context.Context, env *task.Env, index int) (ids, labels []string, err error) {
	var rows shard.Rows
	s := &d.Shards[index]
	if s.Columns["id"].Size+s.Columns["label"].Size == 0 {
		return nil, nil, nil
	}
	err = env.Cache.Peek(env.Scratch, &s.Shard, func(from *storage.Store, e *shard.Entry) error { return e.ReadText(ctx, from, &rows) })
	return rows.IDs, rows.Labels, task.AsDamage(s.Key, err)
}

// Numbers returns the numbers of a shard's rows, which the caller must not change.
func (d *Dataset) Numbers(ctx context.Context, env *task.Env, index int) ([]int64, error) {
	s := &d.Shards[index]
	if held := env.Cache.Held(env.Scratch, &s.Shard); held != nil {
		return held.Numbers, nil
	}
	var numbers []int64
	err := env.Cache.Peek(env.Scratch, &s.Shard, func(from *storage.Store, e *shard.Entry) (err error) {
		column := e.Columns["row"]
		numbers = make([]int64, e.Rows)
		return readRanges(ctx, from, e, []byteRange{{column.Offset, task.Bytes(numbers)}}, func() bool { return checksum(task.Bytes(numbers)) == column.CRC })
	})
	s.Renumber(numbers)
	return numbers, task.AsDamage(s.Key, err)
}

// Texts returns the columns of a shard that were read as [table.Options].Texts.
func (d *Dataset) Texts(ctx context.Context, env *task.Env, index int) ([][]string, error) {
	data, err := d.Shards[index].Side.Texts.Get(ctx, env.Scratch)
	return slices.Collect(slices.Chunk(task.Texts(data), d.Shards[index].Rows)), err
}

// Hashes reads [Side.Hashes] or [Side.IDs].
func Hashes(ctx context.Context, env *task.Env, piece task.Piece) ([]uint64, error) {
	data, err := piece.Get(ctx, env.Scratch)
	return task.Values[uint64](data), err
}
