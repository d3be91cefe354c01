package findings

import (
	"context"
	"fmt"

	"github.com/embaudit/embaudit/engine/gram"
	"github.com/embaudit/embaudit/engine/neighbours"
	"github.com/embaudit/embaudit/pipeline/internal/tasks/dataset"
	"github.com/embaudit/embaudit/pipeline/internal/tasks/task"
	"github.com/embaudit/embaudit/storage/shard"
)

var (
	stashTask = task.Define("stash", stashRows)
	fitTask   = task.Define("reference", fitModel)
)

// A sample is stored for the task that fits the model.
type sample struct {
	Positions []int64
	Stashes   []stash
	Hashes    []uint64
	Labels    []int32
	LabelRows []int64
}

// drawSample stores the sample, unless an earlier run has.
func (r *run) drawSample(ctx context.Context) (task.Ref[sample], error) {
	d := r.rows.Dataset
	key, reused := task.RefTo[sample]("sample", []any{d.Key, r.seed}), int64(1)
	if err := r.labels.Put(ctx, r.Scratch, r.design.labels); err != nil {
		return "", err
	}
	_, err := key.Memo(ctx, r.Scratch, func() (s sample, err error) {
		reused = 0
		all := newDraw(r.design)
		if err := drawTask.Round(ctx, r.Runner, d.Homes(), func(owned []int) drawing {
			return drawing{d.Key, r.seed, r.design, r.labels, owned}
		}, all.offer); err != nil {
			return s, err
		}
		for _, t := range all.drawn() {
			s.Positions, s.Hashes, s.Labels = append(s.Positions, t.Position), append(s.Hashes, t.Hash), append(s.Labels, t.Label)
		}
		for _, label := range r.design.labels {
			s.LabelRows = append(s.LabelRows, r.census.Labels.Rows[label])
		}
		in := d.ByOwner(s.Positions)
		err = stashTask.Round(ctx, r.Runner, d.Homes(), func(owned []int) stashing { return stashing{d.Key, in(owned)} },
			func(out stash) { s.Stashes = append(s.Stashes, out) })
		return s, err
	})
	if err == nil {
		r.Expect(1, reused)
		r.Advance(1 - reused)
	}
	return key, err
}

type stashing struct {
	Dataset   dataset.Key
	Positions []int64 // ascending
}

func (in stashing) String() string { return fmt.Sprintf("of %d rows", len(in.Positions)) }

// A stash is one worker's share of the sample's vectors. It spares the producer from passing them on.
type stash struct {
	Positions []int64
	Vectors   task.Piece
}

var _ = task.MadeBy("stash", "sample")

func stashRows(ctx context.Context, env *task.Env, in stashing) (stash, error) {
	d, err := in.Dataset.Open(ctx, env)
	if err != nil {
		return stash{}, err
	}
	vectors := make([]float32, 0, len(in.Positions)*d.Dims)
	if err := d.ReadPositions(ctx, env, in.Positions, false, func(rows *shard.Rows) { vectors = append(vectors, rows.Vectors...) }); err != nil {
		return stash{}, err
	}
	pieces, err := task.PutPieces(ctx, env.Scratch, task.Key("stash", in), task.Bytes(vectors))
	return stash{in.Positions, pieces[0]}, err
}

// vectors returns the sample's vectors in its own order, whichever workers stashed them.
func (s *sample) vectors(ctx context.Context, env *task.Env, dims int) (gram.Matrix, error) {
	all, place := gram.Matrix{Data: make([]float32, len(s.Positions)*dims), Dims: dims}, indexOf[map[int64]int32](s.Positions)
	read := func(st stash) ([]byte, error) { return st.Vectors.Get(ctx, env.Scratch) }
	return all, task.InOrder(s.Stashes, task.SmallOutputs, read, func(k int, data []byte) {
		some := gram.Matrix{Data: task.Values[float32](data), Dims: dims}
		for i, position := range s.Stashes[k].Positions {
			copy(all.Row(int(place[position])), some.Row(i))
		}
	})
}

type fitting struct {
	Dataset    dataset.Key
	Sample     task.Ref[sample]
	References int
}

func (fitting) String() string { return "of the findings" }

// fitted is what the producer needs to know of the model.
type fitted struct {
	Model task.Ref[neighbours.Model]
	Fence float32
	Reach float64
}

func fitModel(ctx context.Context, env *task.Env, in fitting) (fitted, error) {
	d, err := in.Dataset.Open(ctx, env)
	if err != nil {
		return fitted{}, err
	}
	s, err := in.Sample.Get(ctx, env.Scratch)
	if err != nil {
		return fitted{}, err
	}
	vectors, err := s.vectors(ctx, env, d.Dims)
	if err != nil {
		return fitted{}, err
	}
	model, err := neighbours.Fit(ctx, neighbours.Sample{Vectors: vectors, Centre: d.Centre, Labels: s.Labels, LabelRows: s.LabelRows}, in.References)
	if err != nil {
		return fitted{}, err
	}
	out := fitted{task.Ref[neighbours.Model](env.Beside("model")), model.Fence(), model.Reach()}
	return out, out.Model.Put(ctx, env.Scratch, *model)
}
