package findings

import (
	"cmp"
	"context"

	"github.com/zeebo/xxh3"

	"github.com/embaudit/embaudit/engine/compact"
	"github.com/embaudit/embaudit/engine/gram"
	"github.com/embaudit/embaudit/engine/neighbours"
	"github.com/embaudit/embaudit/pipeline/internal/tasks/cache"
	"github.com/embaudit/embaudit/pipeline/internal/tasks/dataset"
	"github.com/embaudit/embaudit/pipeline/internal/tasks/task"
	"github.com/embaudit/embaudit/storage/shard"
)

var judgeTask = task.Define("judge", judgeRows)

// A judgement is what the model says of one row, before its copies are known.
type judgement struct {
	// Vector is the hash of its vector or, if it lies in a pile, the pile's small number.
	// Input is that mixed with its fingerprint, if there are any.
	Vector, Input  uint64
	Outlier, Doubt float32
	Suggested      int64 // a checked label
}

const judgementBytes = 32

// judgedShard says where a shard's judgements are, and their two hashes apart.
type judgedShard struct{ Rows, Vectors, Inputs task.Piece }

// judgeAll is the pass over all rows. Rounded says that the workers hold the compact copy.
func (r *run) judgeAll(ctx context.Context, m model, rounded bool) (all []judgedShard, err error) {
	inputs := make([]judging, len(r.data.Parts))
	for i, part := range r.data.Parts {
		inputs[i] = judging{part, m, rounded, r.fingerprint}
	}
	err = judgeTask.Collect(ctx, r.Runner, inputs, func(_ int, shards []judgedShard) { all = append(all, shards...) })
	return all, err
}

type judging struct {
	dataset.Part
	Model       model
	Rounded     bool
	Fingerprint dataset.Text
}

// An openModel is what a model's names stand for.
type openModel struct {
	*neighbours.Model
	members map[uint64]int32 // by hash
	labels  dataset.LabelIndex
}

func (m model) open(ctx context.Context, env *task.Env) (*openModel, error) {
	return cache.Value(env.Cache, env.Scratch.Location(string(m.Model)), m.Bytes, func() (*openModel, error) {
		s, sampleErr := m.Sample.Get(ctx, env.Scratch)
		labels, labelsErr := m.Labels.Get(ctx, env.Scratch)
		fitted, err := m.Model.Get(ctx, env.Scratch)
		return &openModel{&fitted, dataset.IndexOf[int32](s.Hashes), dataset.IndexOf[int32](labels)}, cmp.Or(sampleErr, labelsErr, err)
	})
}

func judgeRows(ctx context.Context, env *task.Env, in judging) (shards []judgedShard, err error) {
	d, err := in.Dataset.Open(ctx, env)
	if err != nil {
		return nil, err
	}
	m, err := in.Model.open(ctx, env)
	if err != nil {
		return nil, err
	}
	for index := range in.Shards.All() {
		rows, err := m.judgeShard(ctx, env, d, index, in.Rounded)
		if err != nil {
			return nil, err
		}
		fingerprints, err := d.Text(ctx, env, index, in.Fingerprint)
		if err != nil {
			return nil, err
		}
		vectors, inputs := make([]uint64, len(rows)), make([]uint64, len(fingerprints))
		for i, row := range rows {
			vectors[i], rows[i].Input = row.Vector, row.Vector
			if fingerprints != nil {
				inputs[i] = xxh3.HashStringSeed(fingerprints[i], row.Vector)
				rows[i].Input = inputs[i]
			}
		}
		pieces, err := env.PutPieces(ctx, "judgements", task.Bytes(rows), task.Bytes(vectors), task.Bytes(inputs))
		if err != nil {
			return nil, err
		}
		shards = append(shards, judgedShard{pieces[0], pieces[1], pieces[2]})
	}
	return shards, nil
}

func (m *openModel) judgeShard(ctx context.Context, env *task.Env, d *dataset.Dataset, index int, rounded bool) ([]judgement, error) {
	keys, err := d.Keys(ctx, env, index, m.labels)
	if err != nil {
		return nil, err
	}
	labels, members := make([]int32, len(keys)), make([]int32, len(keys))
	for i, k := range keys {
		member, ok := m.members[k.Hash]
		if !ok {
			member = neighbours.None
		}
		labels[i], members[i] = k.Label, member
	}
	var findings []neighbours.Finding
	if err := d.WithShard(ctx, env, index, func(rows *shard.Rows) error {
		return d.WithCompact(env, index, rows, rounded, func(rounded *compact.Rows) (err error) {
			findings, err = m.Judge(ctx, gram.Matrix{Data: rows.Vectors, Dims: rows.Dims}, rounded, labels, members)
			return err
		})
	}); err != nil {
		return nil, err
	}
	rows := make([]judgement, len(findings))
	for i, f := range findings {
		if rows[i] = (judgement{Vector: keys[i].Hash, Outlier: f.Outlier, Doubt: f.Doubt, Suggested: int64(f.Label)}); f.Pile != neighbours.None {
			rows[i].Vector = uint64(f.Pile)
		}
	}
	return rows, nil
}
