package findings

import (
	"cmp"
	"context"
	"fmt"

	"github.com/zeebo/xxh3"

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
	perLabel int // and at least so many of each checked class
	classes  int
	most     int // rows in all
}

const (
	uniformBytes, labelBytes = 8 << 20, 24 << 20 // of the sample's vectors
	leastRows, mostRows      = 1024, 8192        // drawn from all
	mostLabelRows            = 16_384            // drawn for the labels' sake
	mostClasses              = 4096
)

// labelRoom returns how many rows may be drawn for the labels' sake.
func labelRoom(size dataset.Size) int {
	return min(max(labelBytes/(4*max(size.Dims, 1)), leastRows), mostLabelRows)
}

func (p *Plan) design(size dataset.Size) design {
	d := design{uniform: min(max(uniformBytes/(4*max(size.Dims, 1)), leastRows), mostRows)}
	if d.most = d.uniform; p.labels.Kind != set && p.labels.Kind != quantity {
		d.classes = len(p.labels.List.Names)
		d.perLabel = min(labelRoom(size)/max(d.classes, 1), 32)
		for _, label := range p.labels.List.Names {
			d.most += int(min(int64(d.perLabel), p.census.Labels.Rows[label]))
		}
	}
	d.most = int(min(int64(d.most), size.Rows))
	return d
}

// A drawnSample is stored for the task that fits the model.
type drawnSample struct {
	Rows      dataset.Gathered
	Vertices  neighbours.Fetched
	Labels    []int32
	Uniform   int // how many come before those that were drawn for their labels
	LabelRows []int64
	Labelling labelling
}

// A model is what the tasks judge labels by.
type model struct {
	// One of these is set.
	Classes  *doubt.Classes
	Sets     *doubt.Sets
	Quantity *doubt.Quantity
	// Members has the index in the model's sample of each set of copies there, by its first row.
	Members   map[uint32]int32
	LabelRows []int64
	Loose     bool // rows of a kind need not have the very same label
}

// fit draws the sample, and has a worker fit the model to it.
func (r *run) fit(ctx context.Context) (out fitted, err error) {
	drawn, err := r.data.Draw(ctx, r.Runner, dataset.Draw{Stream: sample.Stream(r.seed), Rows: r.sample.uniform, PerLabel: r.sample.perLabel, Labels: r.list})
	if err != nil {
		return out, err
	}
	s := drawnSample{Uniform: r.sample.uniform, Labelling: r.labels}
	for _, row := range drawn[0] {
		s.Labels = append(s.Labels, row.Value.Label)
	}
	for _, label := range r.labels.List.Names {
		s.LabelRows = append(s.LabelRows, r.census.Labels.Rows[label])
	}
	positions := sample.Positions(drawn[0])
	if s.Rows, err = r.data.Fetch(ctx, r.Runner, positions, false); err != nil {
		return out, err
	}
	if s.Vertices, err = r.graph.Fetch(ctx, r.Runner, positions); err != nil {
		return out, err
	}
	in := fitting{task.RefTo[drawnSample]("sample", []any{r.graph.Shards, r.seed, r.labels.Kind})}
	if err := in.Sample.Put(ctx, r.Scratch, s); err != nil {
		return out, err
	}
	err = fitTask.Collect(ctx, r.Runner, []fitting{in}, func(_ int, f fitted) { out = f })
	return out, err
}

type fitting struct{ Sample task.Ref[drawnSample] }

func (fitting) String() string { return "of the labels" }

// fitted is a model, and what the result says of it.
type fitted struct {
	Model     task.Ref[model]
	Kind      string
	Agreement doubt.Agreement
	Groups    []int32 // as in doubt.Classes
	Strays    []doubt.Stray
}

func fitModel(ctx context.Context, env *task.Env, in fitting) (out fitted, err error) {
	s, err := in.Sample.Get(ctx, env.Scratch)
	if err != nil {
		return out, err
	}
	rows, rowsErr := s.Rows.Load(ctx, env.Scratch)
	vertices, err := s.Vertices.Load(ctx, env.Scratch)
	if err := cmp.Or(rowsErr, err); err != nil {
		return out, err
	}
	ordered := make([]neighbours.Vertex, len(s.Rows.Positions))
	for i, position := range s.Rows.Positions {
		ordered[i] = vertices[position]
	}
	m, out, err := s.fit(dataset.Vectors(rows), ordered)
	if err != nil {
		return out, err
	}
	// Named by its contents, so that later tasks never meet another attempt's.
	out.Model = task.Ref[model](env.Beside("%016x.model", xxh3.HashString(fmt.Sprint(out.Agreement))))
	return out, out.Model.Put(ctx, env.Scratch, m)
}

// fit takes the sample's vectors, which it overwrites, and their vertices.
func (s drawnSample) fit(vectors gram.Matrix, vertices []neighbours.Vertex) (model, fitted, error) {
	// A row that has a copy or a twin in the sample is left out, or they would vouch for each other.
	m := model{Members: map[uint32]int32{}, LabelRows: s.LabelRows, Loose: s.Labelling.Kind == set || s.Labelling.Kind == quantity}
	sample := doubt.Sample{Vectors: gram.Matrix{Data: vectors.Data[:0], Dims: vectors.Dims}, LabelRows: s.LabelRows}
	var uniform doubt.Sample
	for i, v := range vertices[:vectors.Len()] {
		if member, votes := m.evidence(nil, s.Labels[i], v.Node, v.List); member == doubt.None {
			m.Members[v.Node.First], sample.Labels = int32(len(sample.Labels)), append(sample.Labels, s.Labels[i])
			sample.Vectors.Data, sample.Votes = append(sample.Vectors.Data, vectors.Row(i)...), append(sample.Votes, votes)
		}
		if i < s.Uniform {
			uniform = sample
		}
	}
	out, err := m.fit(s.Labelling, sample, uniform)
	return m, out, err
}

// fit takes the whole sample, and the part of it in which no label has more than its share.
func (m *model) fit(l labelling, all, uniform doubt.Sample) (out fitted, err error) {
	if l.Kind == set {
		tags, distinct := numberTags(l.List.Names)
		if m.Sets, err = doubt.FitSets(uniform, tags, distinct); err != nil {
			return out, err
		}
		return fitted{Kind: set, Agreement: m.Sets.Agreement}, nil
	}
	if l.Kind != class {
		q, err := doubt.FitQuantity(uniform, valuesOf(l.List.Names))
		if err != nil {
			return out, err
		}
		if l.Kind == quantity || q.Graded(uniform) {
			m.Quantity = q
			return fitted{Kind: quantity, Agreement: q.Agreement}, nil
		}
	}
	if m.Classes, err = doubt.FitClasses(all); err != nil {
		return out, err
	}
	return fitted{Kind: class, Agreement: m.Classes.Agreement, Groups: m.Classes.Groups, Strays: m.Classes.Strays}, nil
}

// judge returns the doubt in a row's label, which has that index, and the likeliest one.
func (m *model) judge(x []float32, label string, index, member int32, votes []doubt.Vote) (float32, int32) {
	switch {
	case m.Sets != nil:
		return m.Sets.Judge(index, votes)
	case m.Quantity != nil:
		return m.Quantity.Judge(dataset.Number(label), votes)
	}
	return m.Classes.Judge(x, index, member, votes)
}

// evidence returns the row of the sample that stands for one with this label, node and list, and appends the votes on it.
//
// Its twins do not vouch for it, unless its label has little else. One with another label still speaks against it, as one
// vote among the rest.
func (m *model) evidence(votes []doubt.Vote, label int32, node neighbours.Node, list []neighbours.Edge) (member int32, _ []doubt.Vote) {
	member, known := m.Members[node.First]
	twins := int(node.Twins)
	if label != doubt.None && !m.Loose && m.LabelRows[label] <= 2*int64(twins+1) {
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
