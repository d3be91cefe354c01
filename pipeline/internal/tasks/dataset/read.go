package dataset

import (
	"cmp"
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
	return d.withLoaded(ctx, env, false, index, use)
}

// PassOver is WithShard for a step that reads each shard only now and then.
func (d *Dataset) PassOver(ctx context.Context, env *task.Env, index int, use func(*shard.Rows) error) error {
	return d.withLoaded(ctx, env, true, index, use)
}

func (d *Dataset) withLoaded(ctx context.Context, env *task.Env, once bool, index int, use func(*shard.Rows) error) error {
	if err := ctx.Err(); err != nil {
		return err
	}
	rows, release, err := env.Cache.Load(ctx, env.Scratch, &d.Shards[index].Shard, once, d.completion(env, index))
	defer release()
	if err != nil {
		return task.AsDamage(d.Shards[index].Key, err)
	}
	if executor.Pulse(ctx); d.Scales != nil {
		rows = &shard.Rows{Numbers: rows.Numbers, Vectors: d.scale(slices.Clone(rows.Vectors)), Dims: rows.Dims}
	}
	return use(rows)
}

// EachShard calls use on the shards with all the task's threads. While those
// compute, as many again load the shards that come next.
func (d *Dataset) EachShard(ctx context.Context, env *task.Env, indices []int, use func(index int, rows *shard.Rows) error) error {
	return each(ctx, env, indices, d.WithShard, use)
}

// PassOverEach is EachShard, as [Dataset.PassOver] is WithShard.
func (d *Dataset) PassOverEach(ctx context.Context, env *task.Env, indices []int, use func(index int, rows *shard.Rows) error) error {
	return each(ctx, env, indices, d.PassOver, use)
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
	Unlabel(rows.Labels, d.Unlabelled)
	return rows.IDs, rows.Labels, task.AsDamage(s.Key, err)
}

// Unlabel empties the labels that stand for none.
func Unlabel(labels, none []string) {
	for i := 0; i < len(labels) && none != nil; i++ {
		if slices.Contains(none, labels[i]) {
			labels[i] = ""
		}
	}
}

// WithoutVectors returns a shard's numbers, ids and labels.
func (d *Dataset) WithoutVectors(ctx context.Context, env *task.Env, index int) (*shard.Rows, error) {
	numbers, numbersErr := d.Numbers(ctx, env, index)
	ids, labels, err := d.Names(ctx, env, index)
	return &shard.Rows{Numbers: numbers, IDs: ids, Labels: labels}, cmp.Or(numbersErr, err)
}

// Numbers returns the numbers of a shard's rows, which the caller must not change.
func (d *Dataset) Numbers(ctx context.Context, env *task.Env, index int) ([]int64, error) {
	s := &d.Shards[index]
	if held := env.Cache.Held(env.Scratch, &s.Shard); held != nil {
		return held.Numbers, nil
	}
	numbers := make([]int64, s.Rows)
	if s.Consecutive {
		for i := range numbers {
			numbers[i] = s.FirstRow + s.Shift + int64(i)
		}
		return numbers, nil
	}
	err := env.Cache.Peek(env.Scratch, &s.Shard, func(from *storage.Store, e *shard.Entry) (err error) {
		column := e.Columns["row"]
		return readRanges(ctx, from, e, []byteRange{{column.Offset, task.Bytes(numbers)}}, func() bool { return checksum(task.Bytes(numbers)) == column.CRC })
	})
	s.Renumber(numbers)
	return numbers, task.AsDamage(s.Key, err)
}

// A Text is the index of a column among [table.Options].Texts, or NoText.
type Text int

// NoText stands for a column that the spec does not name.
const NoText Text = -1

// Text returns one text column of a shard, or nil for NoText.
func (d *Dataset) Text(ctx context.Context, env *task.Env, index int, column Text) ([]string, error) {
	if column == NoText {
		return nil, nil
	}
	s := &d.Shards[index]
	data, err := s.Side.Texts.Get(ctx, env.Scratch)
	if err != nil {
		return nil, err
	}
	return task.Texts(data)[int(column)*s.Rows:][:s.Rows], nil
}

// Columns returns the values in one shard of each concept's and class's column. That of a text is nil.
func (d *Dataset) Columns(ctx context.Context, env *task.Env, index int) ([][]float64, error) {
	s := &d.Shards[index]
	data, err := s.Side.Numbers.Get(ctx, env.Scratch)
	values, columns := task.Values[float64](data), make([][]float64, len(d.Categorical))
	for c, categorical := range d.Categorical {
		if !categorical && err == nil {
			columns[c], values = values[:s.Rows], values[s.Rows:]
		}
	}
	return columns, err
}

// Hashes reads [Side.Hashes] or [Side.IDs].
func Hashes(ctx context.Context, env *task.Env, piece task.Piece) ([]uint64, error) {
	data, err := piece.Get(ctx, env.Scratch)
	return task.Values[uint64](data), err
}
