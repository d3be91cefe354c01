package neighbours

import (
	"context"

	"github.com/embaudit/embaudit/pipeline/internal/tasks/columns"
	"github.com/embaudit/embaudit/pipeline/internal/tasks/dataset"
	"github.com/embaudit/embaudit/pipeline/internal/tasks/task"
)

// NearCopies tells later steps which rows repeat or nearly repeat another. Its zero value knows of none.
type NearCopies struct{ Blocks []task.Piece }

// NearCopies returns those of all shards.
func (o Outcome) NearCopies() NearCopies { return NearCopies{o.Columns.Shards} }

// In returns those of some shards, as a task's input needs them.
func (n NearCopies) In(shards dataset.Stretch) NearCopies {
	return NearCopies{columns.Set{Shards: n.Blocks}.Slice(shards.From, shards.To).Shards}
}

// Firsts returns, for each row of the ith shard, the first row that it is a copy or a near copy of, or else
// its own number. It takes the shard's numbers.
func (n NearCopies) Firsts(ctx context.Context, env *task.Env, i int, numbers []int64) ([]int64, error) {
	block, err := columns.Set{Shards: n.Blocks}.Read(ctx, env, i)
	firsts := nearCopyColumn.In(block, len(numbers))
	for k, first := range firsts {
		if first < 0 || block == nil {
			firsts[k] = numbers[k]
		}
	}
	return firsts, err
}
