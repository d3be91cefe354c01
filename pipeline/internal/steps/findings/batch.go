package findings

import (
	"cmp"
	"context"
	"math"
	"slices"

	"github.com/zeebo/xxh3"

	"github.com/embaudit/embaudit/engine/doubt"
	"github.com/embaudit/embaudit/engine/gram"
	"github.com/embaudit/embaudit/pipeline/internal/steps/ingest"
	"github.com/embaudit/embaudit/pipeline/internal/steps/neighbours"
	"github.com/embaudit/embaudit/pipeline/internal/tasks/dataset"
	"github.com/embaudit/embaudit/pipeline/internal/tasks/task"
	"github.com/embaudit/embaudit/storage/shard"
)

var batchTask = task.Define("batch", judgeBatch)

// A table of up to batchRows is too small to judge itself. It is judged against the baseline's stored
// rows, if those are four times as many and at least fewestStored.
const batchRows, fewestStored = 500, 100

func isBatch(size dataset.Size, stored *shard.Rows) bool {
	return stored != nil && !size.Scaled && size.Rows <= batchRows && int64(stored.Len()) >= max(4*size.Rows, fewestStored)
}

// A batch is the stored rows and then the table's, centred on the former.
type batch struct {
	Vectors   gram.Matrix
	Labels    []string
	Stored    int
	Labelling labelling
	LabelRows []int64
	Size      dataset.Size
}

type batching struct{ Batch task.Ref[batch] }

func (batching) String() string { return "against the baseline" }

type batchJudged struct {
	Rows  []judgement
	Fence float32
	Fit   fitted // without a model
}

// judgeAsBatch returns the judgement of each row, and the labels that those go by.
func (r *run) judgeAsBatch(ctx context.Context, in *ingest.Outcome, stored *shard.Rows) (out batchJudged, names []string, err error) {
	positions := make([]int64, r.data.Rows)
	for i := range positions {
		positions[i] = int64(i)
	}
	rows, err := r.data.Gather(ctx, r.Runner, positions, true)
	if err != nil {
		return out, nil, err
	}
	dataset.Shift(rows.Vectors, r.data.Centre, 1)
	b := batch{Vectors: gram.Matrix{Data: slices.Concat(stored.Vectors, rows.Vectors), Dims: rows.Dims}, Stored: stored.Len(), Size: dataset.Size{Rows: int64(stored.Len()), Dims: rows.Dims}}
	dataset.Shift(b.Vectors.Data, dataset.Medians(stored.Vectors[:min(stored.Len(), 256)*rows.Dims], rows.Dims), -1)
	if r.labelled && stored.Labels != nil {
		b.Labels = slices.Concat(stored.Labels, rows.Labels)
		dataset.Unlabel(b.Labels, slices.Concat(in.Data.Unlabelled, r.unlabelled))
		known := &shard.Rows{Labels: b.Labels[:b.Stored]}
		counts := countLabels(known)
		b.Labelling = newLabelling(r.labelKind, counts, b.Size, known)
		for _, label := range b.Labelling.List.Names {
			b.LabelRows = append(b.LabelRows, counts.Rows[label])
		}
	}
	key := task.RefTo[batch]("batch", []any{xxh3.Hash(task.Bytes(b.Vectors.Data)), b.Labels, b.Labelling.Kind})
	if err = key.Put(ctx, r.Scratch, b); err == nil {
		err = batchTask.Collect(ctx, r.Runner, []batching{{key}}, func(_ int, judged batchJudged) { out = judged })
	}
	return out, b.Labelling.List.Names, err
}

func judgeBatch(ctx context.Context, env *task.Env, in batching) (out batchJudged, err error) {
	b, err := in.Batch.Get(ctx, env.Scratch)
	if err != nil {
		return out, err
	}
	vectors, known := b.Vectors, b.Labelling.List.Index()
	labels := slices.Repeat([]int32{doubt.None}, vectors.Len())
	for i, label := range b.Labels {
		labels[i] = known.Of(label)
	}
	vertices, err := neighbours.Among(ctx, vectors, labels, b.Stored)
	if err != nil {
		return out, err
	}
	nodes := make([]neighbours.Node, b.Stored)
	for i := range nodes {
		nodes[i] = vertices[i].Node
	}
	rule := newOutlierRule(nodes, b.Size)
	for _, v := range vertices[b.Stored:] {
		out.Rows = append(out.Rows, judgement{Outlier: rule.score(v.Node), Doubt: float32(math.NaN()), Suggested: doubt.None})
	}
	out.Fence = rule.Fence
	raiseKindred(ctx, out.Rows, vectors, vertices, rule.Fence) // before the fit, which overwrites the stored vectors

	var m model
	if b.Labelling.List.Names != nil {
		s := drawnSample{Labels: labels, Uniform: b.Stored, LabelRows: b.LabelRows, Labelling: b.Labelling}
		if m, out.Fit, err = s.fit(vectors.Slice(0, b.Stored), vertices); out.Fit.health().CannotTell != nil {
			out.Fit = fitted{}
		}
	}
	for i := b.Stored; i < len(vertices) && err == nil && out.Fit.Kind != ""; i++ {
		member, votes := m.evidence(nil, labels[i], vertices[i].Node, vertices[i].List)
		doubted, suggested := m.judge(vectors.Row(i), b.Labels[i], labels[i], member, votes)
		out.Rows[i-b.Stored].Doubt, out.Rows[i-b.Stored].Suggested = doubted, int64(suggested)
	}
	return out, cmp.Or(err, ctx.Err())
}
