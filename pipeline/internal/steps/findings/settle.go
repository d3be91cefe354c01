package findings

import (
	"cmp"
	"context"
	"math"

	"github.com/embaudit/embaudit/engine/doubt"
	"github.com/embaudit/embaudit/pipeline/internal/outputs/audit"
	"github.com/embaudit/embaudit/pipeline/internal/steps/neighbours"
	"github.com/embaudit/embaudit/pipeline/internal/steps/summary"
	"github.com/embaudit/embaudit/pipeline/internal/tasks/columns"
	"github.com/embaudit/embaudit/pipeline/internal/tasks/dataset"
	"github.com/embaudit/embaudit/pipeline/internal/tasks/shuffle"
	"github.com/embaudit/embaudit/pipeline/internal/tasks/task"
)

var settleTask = dataset.Define("settle", settleRows)

// settling is the last task on a part, which knows the copies of its rows.
type settling struct {
	dataset.Part
	Labels   task.Ref[[]string]
	Fence    float32
	Judged   []task.Piece // by shard
	Sets     shuffle.Partition
	Summary  columns.Set // null unless the labels are to be counted by prototype
	Leaks    columns.Set // null without splits
	Reviewed int         // the most rows in a list
}

type settled struct {
	Blocks  []task.Piece
	Notable notable
	Picked  picked
}

// settleAll returns the block of columns for each shard. Of shared, it takes the fields that are the same for all tasks.
func (r *run) settleAll(ctx context.Context, shared settling, judged []task.Piece, sets []shuffle.Partition) (blocks []task.Piece, all notable, _ *audit.Review, err error) {
	tasks, picks := make([]settling, len(r.data.Parts)), newPicker(shared.Reviewed)
	for i, part := range r.data.Parts {
		from, to := part.Shards.From, part.Shards.To
		tasks[i] = settling{part, r.names, shared.Fence, judged[from:to], sets[i], shared.Summary.Slice(from, to), shared.Leaks.Slice(from, to), shared.Reviewed}
	}
	outputs, err := settleTask.Run(ctx, r.Runner, tasks)
	if err != nil {
		return nil, all, nil, err
	}
	err = task.ReadAll(ctx, r.Scratch, outputs, task.Window(mixBytes*min(maxMixes, r.data.Rows/int64(len(tasks)))), func(_ int, out settled) {
		blocks = append(blocks, out.Blocks...)
		all.merge(out.Notable)
		picks.merge(out.Picked)
	})
	return blocks, all, picks.review(), err
}

// A settler turns judgements into findings.
type settler struct {
	settling
	data    *dataset.Dataset
	labels  []string
	sets    map[uint64]pile
	notable notable
	picker  *picker
}

func settleRows(ctx context.Context, env *task.Env, d *dataset.Dataset, in settling) (out settled, err error) {
	s := &settler{settling: in, data: d, picker: newPicker(in.Reviewed)}
	if s.labels, err = in.Labels.Cached(ctx, env, 64*mostClasses); err != nil {
		return out, err
	}
	sets, err := shuffle.Records[pile](ctx, env, in.Sets)
	s.sets = make(map[uint64]pile, len(sets))
	for _, each := range sets {
		s.sets[each.Set] = each
	}
	blocks := make([]columns.Block, len(in.Judged))
	for i := 0; i < len(blocks) && err == nil; i++ {
		blocks[i], err = s.settleShard(ctx, env, i)
	}
	if err == nil {
		out.Blocks, err = columns.Store(ctx, env, blocks...)
	}
	out.Notable, out.Picked = s.notable, s.picker.picked()
	return out, err
}

// settleShard returns the columns of the part's nth shard.
func (s *settler) settleShard(ctx context.Context, env *task.Env, nth int) (columns.Block, error) {
	rows, err := s.data.WithoutVectors(ctx, env, s.Shards.From+nth)
	data, judgedErr := s.Judged[nth].Get(ctx, env.Scratch)
	summarized, summaryErr := s.Summary.Read(ctx, env, nth)
	searched, leaksErr := s.Leaks.Read(ctx, env, nth)
	if err := cmp.Or(err, judgedErr, summaryErr, leaksErr); err != nil {
		return nil, err
	}
	n := rows.Len()
	outliers, doubts, suggested, copyOf := make([]float32, n), make([]float32, n), make([]int32, n), make([]int64, n)
	conflict, keep := make([]bool, n), make([]bool, n)
	leaked, leakOf := neighbours.Leaked.In(searched, n), neighbours.NearestAcross.In(searched, n)
	for i, j := range task.Values[judgement](data) {
		f := s.settle(j, rows.Numbers[i], rows.Label(i))
		outliers[i], doubts[i], suggested[i], copyOf[i] = f.outlier, f.doubt, f.suggested, f.copyOf
		conflict[i], keep[i] = f.conflict, f.kept == rows.Numbers[i]
		s.notable.note(f, rows, i, s.labels, s.Fence)
		if !leaked[i] {
			leakOf[i] = -1
		}
		s.picker.note(f, rows.Numbers[i], leakOf[i], s.Fence)
	}
	if summarized != nil {
		s.notable.countMixes(summary.Prototype.In(summarized, n), rows.Labels)
	}
	b := columns.Block{}
	OutlierScore.Set(b, outliers)
	LabelDoubt.Set(b, doubts)
	SuggestedLabel.Set(b, suggested)
	CopyOf.Set(b, copyOf)
	LabelConflict.Set(b, conflict)
	Keep.Set(b, keep)
	return b, nil
}

// A finding is the step's values for one row, with nulls as package columns has them.
type finding struct {
	outlier, doubt float32
	suggested      int32
	copyOf, kept   int64
	copies         int64 // the rows in its set, itself included
	conflict       bool
	disputed       bool // its label is not that of the kept row
	firstOfVector  bool
}

func (s *settler) settle(j judgement, row int64, label string) finding {
	f := finding{outlier: j.Outlier, doubt: j.Doubt, suggested: int32(j.Suggested), copyOf: -1, kept: row, copies: 1, firstOfVector: true}
	if j.Vector == 0 {
		return f
	}
	same, copies := s.sets[j.Vector], s.sets[j.Input]
	f.kept, f.copies, f.conflict, f.firstOfVector = int64(copies.Kept), int64(copies.Rows), label != "" && copies.Labels > 1, int64(same.First) == row
	f.disputed = hashLabel(label) != copies.KeptLabel
	if int64(copies.First) != row {
		f.copyOf = int64(copies.First)
	}
	if isLarge(int64(same.Rows), s.data.Rows) { // a vector that so many rows have is no outlier, and says nothing of their labels
		f.outlier, f.doubt, f.suggested = 0, float32(math.NaN()), doubt.None
	}
	return f
}
