package findings

import (
	"cmp"
	"context"
	"slices"

	"github.com/embaudit/embaudit/engine/doubt"
	"github.com/embaudit/embaudit/engine/gram"
	"github.com/embaudit/embaudit/pipeline/internal/steps/neighbours"
	"github.com/embaudit/embaudit/pipeline/internal/tasks/dataset"
	"github.com/embaudit/embaudit/pipeline/internal/tasks/sample"
	"github.com/embaudit/embaudit/pipeline/internal/tasks/task"
)

var fitTask = task.Define("doubt", fitModel)

// A design says how large the sample is. It follows from the data alone.
type design struct {
	uniform  int // rows drawn from all
	perLabel int // and at least so many of each checked label

	labels []string // those that are checked, largest first
	most   int      // rows in all
}

const (
	uniformBytes, labelBytes = 8 << 20, 24 << 20 // of the sample's vectors
	leastRows, mostRows      = 1024, 8192        // drawn from all
	mostLabelRows            = 16_384            // drawn for the labels' sake
	mostChecked              = 4096              // labels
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
	return d
}

// A drawnSample is stored for the task that fits the model.
type drawnSample struct {
	Rows      dataset.Gathered
	Vertices  neighbours.Fetched
	Labels    []int32
	LabelRows []int64
}

// A model is what the tasks judge labels by.
type model struct {
	Doubt *doubt.Model
	// Members has the index in the model's sample of each set of copies there, by its first row.
	Members   map[uint32]int32
	Labels    []int32 // of the sample
	LabelRows []int64
}

// fit draws the sample, and has a worker fit the model to it.
func (r *run) fit(ctx context.Context) (fitted task.Ref[model], err error) {
	drawn, err := r.data.Draw(ctx, r.Runner, dataset.Draw{Stream: sample.Stream(r.seed), Rows: r.design.uniform, PerLabel: r.design.perLabel, Labels: r.labels})
	if err != nil {
		return "", err
	}
	var s drawnSample
	for _, row := range drawn[0] {
		s.Labels = append(s.Labels, row.Value.Label)
	}
	for _, label := range r.design.labels {
		s.LabelRows = append(s.LabelRows, r.census.Labels.Rows[label])
	}
	positions := sample.Positions(drawn[0])
	if s.Rows, err = r.data.Fetch(ctx, r.Runner, positions, false); err != nil {
		return "", err
	}
	if s.Vertices, err = r.graph.Fetch(ctx, r.Runner, positions); err != nil {
		return "", err
	}
	in := fitting{task.RefTo[drawnSample]("sample", []any{r.graph.Shards, r.seed})}
	if err := in.Sample.Put(ctx, r.Scratch, s); err != nil {
		return "", err
	}
	outputs, err := fitTask.Run(ctx, r.Runner, []fitting{in})
	if err != nil {
		return "", err
	}
	return outputs[0], nil
}

type fitting struct{ Sample task.Ref[drawnSample] }

func (fitting) String() string { return "of the labels" }

func fitModel(ctx context.Context, env *task.Env, in fitting) (m model, err error) {
	s, err := in.Sample.Get(ctx, env.Scratch)
	if err != nil {
		return m, err
	}
	rows, rowsErr := s.Rows.Load(ctx, env.Scratch)
	vertices, err := s.Vertices.Load(ctx, env.Scratch)
	if err := cmp.Or(rowsErr, err); err != nil {
		return m, err
	}
	// A row that has a copy or a twin in the sample is left out, or they would vouch for each other.
	m = model{Members: map[uint32]int32{}, LabelRows: s.LabelRows}
	sample := doubt.Sample{Vectors: gram.Matrix{Data: rows.Vectors[:0], Dims: rows.Dims}, LabelRows: s.LabelRows}
	for i, position := range s.Rows.Positions {
		v := vertices[position]
		if member, votes := m.evidence(nil, s.Labels[i], v.Node, v.List); member == doubt.None {
			m.Members[v.Node.First], m.Labels = int32(len(m.Labels)), append(m.Labels, s.Labels[i])
			sample.Vectors.Data, sample.Votes = append(sample.Vectors.Data, rows.Vector(i)...), append(sample.Votes, votes)
		}
	}
	sample.Labels = m.Labels
	m.Doubt, err = doubt.Fit(sample)
	return m, err
}

// evidence returns the row of the sample that stands for one with this label, node and list, and appends the votes on it.
//
// Its twins do not vouch for it, unless its label has little else. One with another label still speaks against it, as one
// vote among the rest.
func (m *model) evidence(votes []doubt.Vote, label int32, node neighbours.Node, list []neighbours.Edge) (member int32, _ []doubt.Vote) {
	member, known := m.Members[node.First]
	twins := int(node.Twins)
	if label != doubt.None && m.LabelRows[label] <= 2*int64(twins+1) {
		twins = 0
	}
	for i, e := range list {
		if i >= twins || e.Label != label {
			votes = append(votes, doubt.Vote{Label: e.Label, Dist2: max(e.Dist2, list[twins].Dist2)})
		}
		if i < twins && e.Label == label && !known {
			member, known = m.Members[e.Row]
		}
	}
	if !known {
		member = doubt.None
	}
	return member, votes
}
