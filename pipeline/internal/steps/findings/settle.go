package findings

import (
	"cmp"
	"context"
	"math"

	"github.com/embaudit/embaudit/engine/neighbours"
	"github.com/embaudit/embaudit/pipeline/internal/steps/summary"
	"github.com/embaudit/embaudit/pipeline/internal/tasks/columns"
	"github.com/embaudit/embaudit/pipeline/internal/tasks/dataset"
	"github.com/embaudit/embaudit/pipeline/internal/tasks/shuffle"
	"github.com/embaudit/embaudit/pipeline/internal/tasks/task"
)

var settleTask = task.Define("settle", settleRows)

// settling is the last task on a part, which knows the copies of its rows.
type settling struct {
	dataset.Part
	Model  model
	Judged []task.Piece // by shard
	// The tallies of the rows with one vector, and of those that have one input too.
	Vectors, Inputs shuffle.Partition
	Fingerprinted   bool
	Summary         columns.Set // null unless the labels are to be counted by prototype
}

type settled struct {
	Blocks  []task.Piece
	Notable notable
}

// settleAll finds the copies, and returns the block of columns for each shard.
func (r *run) settleAll(ctx context.Context, m model, judged []judgedShard, summary columns.Set) (blocks []task.Piece, all notable, err error) {
	var rows, vectorHashes, inputHashes []task.Piece
	for _, s := range judged {
		rows, vectorHashes, inputHashes = append(rows, s.Rows), append(vectorHashes, s.Vectors), append(inputHashes, s.Inputs)
	}
	vectors, err := r.data.Repeats(ctx, r.Runner, vectorHashes, true)
	inputs := vectors
	if err == nil && r.fingerprint != dataset.NoText && vectors.Rows > 0 {
		inputs, err = r.data.Repeats(ctx, r.Runner, inputHashes, true)
	}
	if err != nil {
		return nil, all, err
	}
	all.sameVector = vectors.Rows - inputs.Rows
	tasks := make([]settling, len(r.data.Parts))
	for i, part := range r.data.Parts {
		from, to := part.Shards.From, part.Shards.To
		tasks[i] = settling{part, m, rows[from:to], vectors.ByPart[i], inputs.ByPart[i], r.fingerprint != dataset.NoText, summary.Slice(from, to)}
	}
	outputs, err := settleTask.Run(ctx, r.Runner, tasks)
	if err != nil {
		return nil, all, err
	}
	err = task.ReadAll(ctx, r.Scratch, outputs, task.Window(mixBytes*min(maxMixes, r.data.Rows/int64(len(tasks)))), func(_ int, out settled) {
		blocks = append(blocks, out.Blocks...)
		all.merge(out.Notable)
	})
	return blocks, all, err
}

// A settler turns judgements into findings.
type settler struct {
	settling
	data            *dataset.Dataset
	labels          []string
	vectors, inputs dataset.Tallies
	notable         notable
}

func settleRows(ctx context.Context, env *task.Env, in settling) (out settled, err error) {
	s := &settler{settling: in}
	if s.data, err = in.Dataset.Open(ctx, env); err != nil {
		return out, err
	}
	if s.labels, err = in.Model.Labels.Cached(ctx, env, 64*mostChecked); err != nil {
		return out, err
	}
	s.vectors, err = dataset.ReadTallies(ctx, env, in.Vectors)
	if s.inputs = s.vectors; err == nil && in.Fingerprinted {
		s.inputs, err = dataset.ReadTallies(ctx, env, in.Inputs)
	}
	blocks := make([]columns.Block, len(in.Judged))
	for i := 0; i < len(blocks) && err == nil; i++ {
		blocks[i], err = s.settleShard(ctx, env, i)
	}
	if err == nil {
		out.Blocks, err = columns.Store(ctx, env, blocks...)
	}
	out.Notable = s.notable
	return out, err
}

// settleShard returns the columns of the part's nth shard.
func (s *settler) settleShard(ctx context.Context, env *task.Env, nth int) (columns.Block, error) {
	rows, err := s.data.WithoutVectors(ctx, env, s.Shards.From+nth)
	data, judgedErr := s.Judged[nth].Get(ctx, env.Scratch)
	summarized, summaryErr := s.Summary.Read(ctx, env, nth)
	if err := cmp.Or(err, judgedErr, summaryErr); err != nil {
		return nil, err
	}
	n := rows.Len()
	outliers, doubts, suggested, copyOf := make([]float32, n), make([]float32, n), make([]int32, n), make([]int64, n)
	for i, j := range task.Values[judgement](data) {
		f := s.settle(j, rows.Numbers[i])
		outliers[i], doubts[i], suggested[i], copyOf[i] = f.outlier, f.doubt, f.suggested, f.copyOf
		s.notable.note(f, rows, i, s.labels, s.Model.Fence)
	}
	if summarized != nil {
		s.notable.countMixes(summary.Prototype.In(summarized, n), rows.Labels)
	}
	b := columns.Block{}
	OutlierScore.Set(b, outliers)
	LabelDoubt.Set(b, doubts)
	SuggestedLabel.Set(b, suggested)
	CopyOf.Set(b, copyOf)
	return b, nil
}

// A finding is the step's values for one row, with nulls as package columns has them.
type finding struct {
	outlier, doubt float32
	suggested      int32
	copyOf         int64
	copies         int64 // the rows in its set, itself included
	firstOfVector  bool
}

func (s *settler) settle(j judgement, row int64) finding {
	same, copies := s.vectors.Of(j.Vector, row), s.inputs.Of(j.Input, row)
	f := finding{j.Outlier, j.Doubt, int32(j.Suggested), -1, copies.Rows, same.First == row}
	if copies.First != row {
		f.copyOf = copies.First
	}
	if same.Rows > 1 { // The sample has one of them. Among all rows, so many of its neighbours would be the others.
		f.outlier *= float32(max(0, 1-float64(same.Rows-1)/(s.Model.Reach*float64(s.data.Rows))))
	}
	if isLarge(same.Rows, s.data.Rows) { // a vector that so many rows have says nothing of their labels
		f.doubt, f.suggested = float32(math.NaN()), neighbours.None
	}
	return f
}
