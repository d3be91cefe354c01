// Package columns carries what a step says of each row to the per-row table.
//
// A step declares its columns, its tasks store their values for each shard of the
// input, and it returns a [Set]. The table joins whatever sets it is given.
package columns

import (
	"context"
	"maps"
	"reflect"
	"slices"

	"github.com/embaudit/embaudit/pipeline/internal/tasks/task"
)

// A Value is a row's number, a figure, a flag, or the index of a label.
// A negative integer and NaN stand for null.
type Value interface {
	int64 | float32 | bool | int32
}

// A Column describes one column of the table.
type Column struct {
	Name   string
	Kind   reflect.Kind       // of its [Value], or that of a string
	Few    bool               // it has few distinct values
	Labels task.Ref[[]string] // what an index stands for
	// Renumbered, unless nil, has what each number becomes in the table.
	Renumbered []int64
}

// Of is the name of a column with values of that type.
type Of[T Value] string

// Column describes it.
func (c Of[T]) Column() Column { return Column{Name: string(c), Kind: reflect.TypeFor[T]().Kind()} }

// A Block has the values of some columns, for the rows of one shard.
type Block map[string][]byte

// Set puts the column's values into the block.
func (c Of[T]) Set(b Block, values []T) { b[string(c)] = task.Bytes(values) }

// In returns the column's values in a block of so many rows. Where the block lacks it, they are zero.
func (c Of[T]) In(b Block, rows int) []T {
	values := make([]T, rows)
	copy(task.Bytes(values), b[string(c)])
	return values
}

// Text is the name of a column of texts with few distinct values. An empty one stands for null.
type Text string

// Column describes it.
func (c Text) Column() Column { return Column{Name: string(c), Kind: reflect.String, Few: true} }

// Set puts the column's values into the block.
func (c Text) Set(b Block, values []string) { b[string(c)] = task.AppendTexts(nil, values...) }

// In returns the column's values in a block, or nil if that lacks it.
func (c Text) In(b Block) []string { return task.Texts(b[string(c)]) }

// Store stores a task's blocks, and returns a piece for each. An empty block takes no room.
func Store(ctx context.Context, env *task.Env, blocks ...Block) ([]task.Piece, error) {
	contents := make([][]byte, len(blocks))
	for i, b := range blocks {
		for _, name := range slices.Sorted(maps.Keys(b)) {
			contents[i] = task.AppendTexts(contents[i], name, string(b[name]))
		}
	}
	return env.PutPieces(ctx, "columns", contents...)
}

// A Set is the columns of one step.
type Set struct {
	Columns []Column
	// Shards has the block of each shard of the input. If it is nil, the columns are null.
	Shards []task.Piece
}

// Slice returns the set for the shards from to to-1, as a task's input needs it.
func (s Set) Slice(from, to int) Set {
	if s.Shards != nil {
		s.Shards = s.Shards[from:to]
	}
	return s
}

// Read returns the set's ith block, or nil if the columns are null.
func (s Set) Read(ctx context.Context, env *task.Env, i int) (Block, error) {
	if s.Shards == nil {
		return nil, nil
	}
	data, err := s.Shards[i].Get(ctx, env.Scratch)
	b := Block{}
	for pair := range slices.Chunk(task.Texts(data), 2) {
		b[pair[0]] = []byte(pair[1])
	}
	return b, err
}
