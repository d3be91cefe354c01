package summary

import (
	"cmp"
	"context"
	"slices"

	"github.com/embaudit/embaudit/pipeline/internal/tasks/columns"
	"github.com/embaudit/embaudit/pipeline/internal/tasks/dataset"
	"github.com/embaudit/embaudit/pipeline/internal/tasks/shuffle"
	"github.com/embaudit/embaudit/pipeline/internal/tasks/task"
)

var ungroupTask = dataset.Define("ungroup", ungroupRows)

// The step's columns of the per-row table. They say how a row stands to the prototypes, as the result does for a criticism.
const (
	Prototype columns.Of[int64]   = "prototype"
	distance  columns.Of[float32] = "distance"
	witness   columns.Of[float32] = "witness"
)

func placeColumns() []columns.Column {
	prototype := Prototype.Column()
	prototype.Few = true
	return []columns.Column{prototype, distance.Column(), witness.Column()}
}

// A placedRow is a row's number, and its values in those columns.
type placedRow struct {
	Row, Prototype    int64
	Distance, Witness float32
}

const placedBytes = 24

// storeColumns takes the rows of some of the input's shards, in order.
func storeColumns(ctx context.Context, env *task.Env, input *dataset.Dataset, shards dataset.Stretch, rows []placedRow) ([]task.Piece, error) {
	var blocks []columns.Block
	for index := range shards.All() {
		n, b := input.Shards[index].Rows, columns.Block{}
		prototypes, distances, witnesses := make([]int64, n), make([]float32, n), make([]float32, n)
		for i, row := range rows[:n] {
			prototypes[i], distances[i], witnesses[i] = row.Prototype, row.Distance, row.Witness
		}
		Prototype.Set(b, prototypes)
		distance.Set(b, distances)
		witness.Set(b, witnesses)
		blocks, rows = append(blocks, b), rows[n:]
	}
	return columns.Store(ctx, env, blocks...)
}

// sendBack sends grouped rows to the parts of the input that they came from.
func sendBack(ctx context.Context, env *task.Env, input dataset.Key, rows []placedRow) (shuffle.Sent, error) {
	d, err := input.Open(ctx, env)
	if err != nil {
		return nil, err
	}
	byPart := make([][]placedRow, len(d.Parts))
	for _, row := range rows {
		part := d.PartOf(d.ShardOfRow(row.Row))
		byPart[part] = append(byPart[part], row)
	}
	return shuffle.Send(ctx, env, byPart)
}

// ungroup returns the columns of each of the input's shards, from the rows that were sent back.
func (r *run) ungroup(ctx context.Context, input *dataset.Dataset, sent *shuffle.Shuffle) (blocks []task.Piece, err error) {
	partitions, err := sent.Finish(ctx, r.Runner, len(input.Parts))
	if err != nil {
		return nil, err
	}
	inputs := make([]ungrouping, len(partitions))
	for i, p := range partitions {
		inputs[i] = ungrouping{input.Parts[i], p}
	}
	err = ungroupTask.Collect(ctx, r.Runner, inputs, func(_ int, some []task.Piece) { blocks = append(blocks, some...) })
	return blocks, err
}

type ungrouping struct {
	dataset.Part
	Rows shuffle.Partition
}

func ungroupRows(ctx context.Context, env *task.Env, d *dataset.Dataset, in ungrouping) ([]task.Piece, error) {
	rows, err := shuffle.Records[placedRow](ctx, env, in.Rows)
	if err != nil {
		return nil, err
	}
	slices.SortFunc(rows, func(a, b placedRow) int { return cmp.Compare(a.Row, b.Row) })
	return storeColumns(ctx, env, d, in.Shards, rows)
}
