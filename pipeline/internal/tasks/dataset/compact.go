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
	Vectors gram.Matrix   // empty if there is Compact
	Compact *compact.Rows // or nil
}

// WithView calls use on a shard's rows, which it must not change.
func (d *Dataset) WithView(ctx context.Context, env *task.Env, index int, rounded bool, use func(View) error) error {
	withShard := func(use func(*shard.Rows) error) error { return d.WithShard(ctx, env, index, use) }
	if !rounded {
		return withShard(func(rows *shard.Rows) error { return use(View{Numbers: rows.Numbers, Vectors: Vectors(rows)}) })
	}
	if err := ctx.Err(); err != nil {
		return err
	}
	executor.Pulse(ctx)
	return d.withCopy(env, index, withShard, use)
}

// WithCompact is for a task that holds a shard's rows. It calls use on their compact copy
// if that is wanted, and otherwise on nil.
func (d *Dataset) WithCompact(env *task.Env, index int, rows *shard.Rows, wanted bool, use func(*compact.Rows) error) error {
	if !wanted {
		return use(nil)
	}
	return d.withCopy(env, index, func(use func(*shard.Rows) error) error { return use(rows) }, func(v View) error { return use(v.Compact) })
}

func (d *Dataset) withCopy(env *task.Env, index int, withShard func(func(*shard.Rows) error) error, use func(View) error) error {
	s := &d.Shards[index]
	size := compact.Size(s.Rows, d.Dims) // and then come the numbers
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
	return use(View{Numbers: unsafe.Slice((*int64)(unsafe.Pointer(&data[size])), s.Rows), Compact: new(compact.In(data[:size], s.Rows, d.Dims))})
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
	if v.Compact != nil {
		return View{Numbers: v.Numbers[s.From:s.To], Compact: new(v.Compact.Slice(s.From, s.To))}
	}
	return View{Numbers: v.Numbers[s.From:s.To], Vectors: v.Vectors.Slice(s.From, s.To)}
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
