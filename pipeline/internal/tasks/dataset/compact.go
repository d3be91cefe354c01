package dataset

import (
	"context"
	"unsafe"

	"github.com/embaudit/embaudit/engine/compact"
	"github.com/embaudit/embaudit/engine/gram"
	"github.com/embaudit/embaudit/pipeline/internal/tasks/executor"
	"github.com/embaudit/embaudit/pipeline/internal/tasks/task"
	"github.com/embaudit/embaudit/storage/shard"
)

// A View is a shard's rows as a pass computes on them: whole, or from its compact copy.
//
// The copy is no part of scratch. A worker rounds a shard when it first needs to,
// and keeps the outcome in its cache, where it outranks the shard.
type View struct {
	Numbers []int64
	Vectors gram.Matrix   // empty if there is Compact, except under [Dataset.WithBoth]
	Compact *compact.Rows // or nil
}

// WithView calls use on a shard's rows, which it must not change.
func (d *Dataset) WithView(ctx context.Context, env *task.Env, index int, rounded bool, use func(View) error) error {
	withShard := func(use func(*shard.Rows) error) error { return d.WithShard(ctx, env, index, use) }
	if !rounded {
		env.Cache.DropDerived(env.Scratch, &d.Shards[index].Shard) // ingest may have made a copy that turns out not to suit
		return withShard(func(rows *shard.Rows) error { return use(View{Numbers: rows.Numbers, Vectors: Vectors(rows)}) })
	}
	if err := ctx.Err(); err != nil {
		return err
	}
	executor.Pulse(ctx)
	return d.Shards[index].withCopy(env, d.Dims, withShard, use)
}

// WithBoth calls use on a shard's rows, which have their compact copy too if they are to be rounded.
func (d *Dataset) WithBoth(ctx context.Context, env *task.Env, index int, rounded bool, use func(View) error) error {
	return d.WithShard(ctx, env, index, func(rows *shard.Rows) error {
		both := func(v View) error { return use(View{rows.Numbers, Vectors(rows), v.Compact}) }
		if !rounded {
			return both(View{})
		}
		return d.Shards[index].withCopy(env, d.Dims, lend(rows), both)
	})
}

// Round makes the compact copy of a shard that has just been written, and needs no Shift, while its rows are at hand.
func (s *Shard) Round(env *task.Env, rows *shard.Rows) error {
	return s.withCopy(env, rows.Dims, lend(rows), func(View) error { return nil })
}

func lend(rows *shard.Rows) func(func(*shard.Rows) error) error {
	return func(use func(*shard.Rows) error) error { return use(rows) }
}

func (s *Shard) withCopy(env *task.Env, dims int, withShard func(func(*shard.Rows) error) error, use func(View) error) error {
	size := compact.Size(s.Rows, dims) // and then come the numbers
	data, release, err := env.Cache.Derived(env.Scratch, &s.Shard, size+8*s.Rows, func(data []byte) error {
		return withShard(func(rows *shard.Rows) error {
			compact.Round(data[:size], Vectors(rows))
			copy(data[size:], task.Bytes(rows.Numbers))
			return nil
		})
	})
	defer release()
	if err != nil {
		return err
	}
	return use(View{Numbers: unsafe.Slice((*int64)(unsafe.Pointer(&data[size])), s.Rows), Compact: new(compact.In(data[:size], s.Rows, dims))})
}

// Vectors returns those of the rows, sharing their memory.
func Vectors(rows *shard.Rows) gram.Matrix { return gram.Matrix{Data: rows.Vectors, Dims: rows.Dims} }

// EachView is [Dataset.EachShard] for views.
func (d *Dataset) EachView(ctx context.Context, env *task.Env, indices []int, rounded bool, use func(index int, rows View) error) error {
	return each(ctx, env, indices, func(ctx context.Context, env *task.Env, index int, use func(View) error) error {
		return d.WithView(ctx, env, index, rounded, use)
	}, use)
}

// Slice returns some of the rows, sharing their memory.
func (v View) Slice(s Stretch) View {
	some := View{Numbers: v.Numbers[s.From:s.To]}
	if v.Compact != nil {
		some.Compact = new(v.Compact.Slice(s.From, s.To))
	}
	if v.Vectors.Dims > 0 {
		some.Vectors = v.Vectors.Slice(s.From, s.To)
	}
	return some
}

// Take returns a copy of the rows at the offsets.
func (v View) Take(offsets []int) View {
	taken := View{Numbers: At(v.Numbers, offsets)}
	if v.Compact != nil {
		taken.Compact = new(v.Compact.Take(offsets))
		return taken
	}
	taken.Vectors = v.Vectors.Take(offsets)
	return taken
}

// Compact returns the bytes of the compact copy of so many rows, or of all if those are fewer.
func (s Size) Compact(rows int) int64 {
	rows = int(min(int64(rows), s.Rows))
	return int64(compact.Size(rows, s.Dims) + 8*rows)
}
