package findings

import (
	"context"
	"slices"

	"github.com/embaudit/embaudit/engine/gram"
	"github.com/embaudit/embaudit/engine/neighbours"
	"github.com/embaudit/embaudit/pipeline/internal/tasks/dataset"
	"github.com/embaudit/embaudit/pipeline/internal/tasks/sample"
	"github.com/embaudit/embaudit/pipeline/internal/tasks/task"
)

var fitTask = task.Define("reference", fitModel)

// A design says how large the sample is. It follows from the data alone.
type design struct {
	uniform  int // rows drawn from all
	perLabel int // and at least so many of each checked label

	labels     []string // those that are checked, largest first
	most       int      // rows in all
	references int
}

const (
	uniformBytes, labelBytes = 8 << 20, 24 << 20 // of the sample's vectors
	leastRows, mostRows      = 1024, 8192        // drawn from all, and used as references
	mostLabelRows            = 16_384            // drawn for the labels' sake
	mostChecked              = 4096              // labels
	// pairBudget is the distances that a table may take before its reference shrinks towards leastRows.
	pairBudget = 1 << 28
)

func newDesign(size dataset.Size, labels dataset.Counts) design {
	rowBytes := 4 * max(size.Dims, 1)
	d := design{uniform: min(max(uniformBytes/rowBytes, leastRows), mostRows)}
	room := min(max(labelBytes/rowBytes, leastRows), mostLabelRows)
	// A label with one row has nothing to be compared with, and one label alone nothing to be mistaken for.
	d.labels = slices.DeleteFunc(labels.Largest(dataset.MaxNames), func(label string) bool { return label == "" || labels.Rows[label] < 2 })
	if d.labels = d.labels[:min(len(d.labels), mostChecked, room/2)]; len(d.labels) < 2 {
		d.labels = nil
	}
	d.perLabel, d.most = min(room/max(len(d.labels), 1), 32), d.uniform
	for _, label := range d.labels {
		d.most += int(min(int64(d.perLabel), labels.Rows[label]))
	}
	d.most = int(min(int64(d.most), size.Rows))
	budget := int(pairBudget / max(size.Rows, 1))
	d.references = min(max(min(budget, d.uniform), 3*len(d.labels), leastRows), mostRows, d.most)
	return d
}

// A drawnSample is stored for the task that fits the model.
type drawnSample struct {
	Rows      dataset.Gathered
	Hashes    []uint64
	Labels    []int32
	LabelRows []int64
}

// A model names what the tasks judge rows by.
type model struct {
	Model  task.Ref[neighbours.Model]
	Sample task.Ref[drawnSample]
	Labels task.Ref[[]string]
	Bytes  int64
	Fence  float32
	Reach  float64
}

// fit draws the sample, and has a worker fit the model to it.
func (r *run) fit(ctx context.Context, size dataset.Size) (m model, err error) {
	if err := r.labels.Put(ctx, r.Scratch, r.design.labels); err != nil {
		return m, err
	}
	drawn, err := r.data.Draw(ctx, r.Runner, dataset.Draw{Stream: sample.Stream(r.seed), Rows: r.design.uniform, PerLabel: r.design.perLabel, Labels: r.labels})
	if err != nil {
		return m, err
	}
	var s drawnSample
	for _, row := range drawn[0] {
		s.Hashes, s.Labels = append(s.Hashes, row.Value.Hash), append(s.Labels, row.Value.Label)
	}
	for _, label := range r.design.labels {
		s.LabelRows = append(s.LabelRows, r.census.Labels.Rows[label])
	}
	if s.Rows, err = r.data.Fetch(ctx, r.Runner, sample.Positions(drawn[0]), false); err != nil {
		return m, err
	}
	key := task.RefTo[drawnSample]("sample", []any{r.data.Key, r.seed})
	if err := key.Put(ctx, r.Scratch, s); err != nil {
		return m, err
	}
	err = fitTask.Collect(ctx, r.Runner, []fitting{{r.data.Key, key, r.design.references}}, func(_ int, fitted model) { m = fitted })
	m.Sample, m.Labels, m.Bytes = key, r.labels, r.design.modelBytes(size)
	return m, err
}

type fitting struct {
	Dataset    dataset.Key
	Sample     task.Ref[drawnSample]
	References int
}

func (fitting) String() string { return "of the findings" }

func fitModel(ctx context.Context, env *task.Env, in fitting) (out model, err error) {
	d, err := in.Dataset.Open(ctx, env)
	if err != nil {
		return out, err
	}
	s, err := in.Sample.Get(ctx, env.Scratch)
	if err != nil {
		return out, err
	}
	rows, err := s.Rows.Load(ctx, env.Scratch)
	if err != nil {
		return out, err
	}
	vectors := gram.Matrix{Data: rows.Vectors, Dims: rows.Dims}
	fitted, err := neighbours.Fit(ctx, neighbours.Sample{Vectors: vectors, Centre: d.Centre, Labels: s.Labels, LabelRows: s.LabelRows}, in.References)
	if err != nil {
		return out, err
	}
	out = model{Model: task.Ref[neighbours.Model](env.Beside("model")), Fence: fitted.Fence(), Reach: fitted.Reach()}
	return out, out.Model.Put(ctx, env.Scratch, *fitted)
}
