package concepts

import (
	"cmp"
	"context"
	"slices"
	"strconv"

	"github.com/embaudit/embaudit/pipeline/internal/steps/conceptvectors"
	"github.com/embaudit/embaudit/pipeline/internal/tasks/dataset"
	"github.com/embaudit/embaudit/pipeline/internal/tasks/task"
	"github.com/embaudit/embaudit/storage/table"
)

// A grouping says which rows are not independent: those that agree in the column of groups. Without
// one they are the near copies, or, where those were not sought, the rows with the same vector.
type grouping struct {
	Text     dataset.Text
	Labelled bool
}

// A row has a code in each of these columns, which follow the concepts in the narrow table.
const (
	ownCode   = iota
	firstCode // of the row whose group it joins
	labelCode
	groupColumns
)

// appendCodes appends those of a batch from one shard.
func (in measuring) appendCodes(ctx context.Context, env *task.Env, d *dataset.Dataset, g grouping, codes [][]float64, batch *table.Batch) error {
	index := d.ShardOfRow(batch.Rows[0])
	numbers, err := d.Numbers(ctx, env, index)
	if err != nil {
		return err
	}
	firsts, err := in.NearCopies.Firsts(ctx, env, index-in.Shards.From, numbers)
	alone := func(row int64) string { return "\x00" + strconv.FormatInt(row, 10) }
	for i, row := range batch.Rows {
		texts := [groupColumns]string{ownCode: alone(row)}
		switch offset, _ := slices.BinarySearch(numbers, row); {
		case g.Text != dataset.NoText:
			texts[firstCode] = cmp.Or(batch.Texts[g.Text][i], alone(row))
		case in.NearCopies.Blocks == nil && d.Dims > 0:
			texts[firstCode] = string(task.Bytes(batch.Float64[i*d.Dims:][:d.Dims]))
		default:
			texts[firstCode] = alone(firsts[offset])
		}
		if g.Labelled {
			texts[labelCode] = batch.Labels[i]
		}
		for c, text := range texts {
			codes[c] = append(codes[c], conceptvectors.Code(text))
		}
	}
	return err
}

// groupsOf returns each row's group and stratum. The row that another joins comes before it, so one pass follows every chain.
func groupsOf(codes [][]float64) (groups, strata []uint64) {
	known := make(map[float64]uint64, len(codes[ownCode]))
	for i, first := range codes[firstCode] {
		group := cmp.Or(known[first], uint64(first))
		known[codes[ownCode][i]] = group
		groups, strata = append(groups, group), append(strata, uint64(codes[labelCode][i]))
	}
	return groups, strata
}
