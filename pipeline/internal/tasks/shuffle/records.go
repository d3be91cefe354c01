package shuffle

import (
	"context"
	"iter"
	"math/bits"

	"github.com/embaudit/embaudit/pipeline/internal/tasks/task"
)

// Send is a source that has the records of each partition at hand. They must suit [task.Bytes].
func Send[T any](ctx context.Context, env *task.Env, records [][]T) (Sent, error) {
	w := NewWriter(env, len(records))
	for partition, some := range records {
		if err := w.Write(ctx, partition, task.Bytes(some)); err != nil {
			return nil, err
		}
	}
	return w.Close(ctx)
}

// WriteSorted writes records that are in the order of their partitions.
func WriteSorted[T any](ctx context.Context, w *Writer, records []T, partitionOf func(T) int) error {
	for run := range Runs(records, partitionOf) {
		if err := w.Write(ctx, partitionOf(run[0]), task.Bytes(run)); err != nil {
			return err
		}
	}
	return nil
}

// ByHash returns which of so many partitions a hash belongs to. Ascending hashes are in the order of their partitions.
func ByHash(hash uint64, partitions int) int {
	partition, _ := bits.Mul64(hash, uint64(partitions))
	return int(partition)
}

// Runs yields each stretch of records that have the same key.
func Runs[T any, K comparable](records []T, keyOf func(T) K) iter.Seq[[]T] {
	return func(yield func([]T) bool) {
		for from, to := 0, 0; from < len(records); from = to {
			for key := keyOf(records[from]); to < len(records) && keyOf(records[to]) == key; {
				to++
			}
			if !yield(records[from:to]) {
				return
			}
		}
	}
}

// Records returns all records of a partition whose blocks are [task.Bytes] of them.
func Records[T any](ctx context.Context, env *task.Env, p Partition) ([]T, error) {
	size := len(task.Bytes(make([]T, 1)))
	records := make([]T, int(p.Bytes())/size)
	rest := task.Bytes(records)
	err := p.Each(ctx, env, func(block []byte) { rest = rest[copy(rest, block):] })
	return records[:len(records)-len(rest)/size], err
}
