package findings

import (
	"cmp"
	"context"
	"math"
	"slices"

	"github.com/embaudit/embaudit/engine/doubt"
	"github.com/embaudit/embaudit/pipeline/internal/steps/neighbours"
	"github.com/embaudit/embaudit/pipeline/internal/tasks/dataset"
	"github.com/embaudit/embaudit/pipeline/internal/tasks/shuffle"
	"github.com/embaudit/embaudit/pipeline/internal/tasks/task"
	"github.com/embaudit/embaudit/storage/shard"
)

var judgeTask = dataset.Define("judge", judgeRows)

// A judgement is what is known of one row, before the rest of its set is.
type judgement struct {
	// Vector names its set of equal vectors, and Input those of them that have its fingerprint. Both are 0 if it has no copy.
	Vector, Input  uint64
	Outlier, Doubt float32
	Suggested      int64 // a checked label
}

const judgementBytes = 32

// judgeAll is the pass over all rows. It returns the judgements of each shard, and the sets of each part's rows.
// Given has those of a batch, or is nil.
func (r *run) judgeAll(ctx context.Context, fitted task.Ref[model], rule outlierRule, given []judgement, size dataset.Size, rowsInSets int64) (judgements []task.Piece, sets []shuffle.Partition, err error) {
	inputs, partitions := make([]judging, len(r.data.Parts)), setPartitions(rowsInSets)
	for i, part := range r.data.Parts {
		inputs[i] = judging{part, r.graph.Shards[part.Shards.From:part.Shards.To], rule, fitted, r.modelBytes(size), r.list, r.fingerprint, partitions, task.Bytes(given)}
	}
	var shares shuffle.Shuffle
	if err := judgeTask.Collect(ctx, r.Runner, inputs, func(_ int, out judged) {
		judgements = append(judgements, out.Shards...)
		shares.Add(out.Sent)
	}); err != nil {
		return nil, nil, err
	}
	sets, err = r.uniteSets(ctx, &shares, partitions)
	return judgements, sets, err
}

type judging struct {
	dataset.Part
	Graph       []neighbours.GraphShard
	Outliers    outlierRule
	Model       task.Ref[model] // "" if no labels are checked
	ModelBytes  int64
	Labels      task.Ref[dataset.LabelList]
	Fingerprint dataset.Text
	Partitions  int
	Given       []byte // the judgements of all rows of a batch
}

type judged struct {
	Shards []task.Piece
	Sent   shuffle.Sent
}

func judgeRows(ctx context.Context, env *task.Env, d *dataset.Dataset, in judging) (out judged, err error) {
	w := shuffle.NewWriter(env, in.Partitions)
	var contents [][]byte
	for k, graph := range in.Graph {
		index := in.Shards.From + k
		lists, err := graph.Read(ctx, env, in.Model != "")
		if err != nil {
			return out, err
		}
		rows := make([]judgement, len(lists.Nodes))
		for i, node := range lists.Nodes {
			rows[i] = judgement{Outlier: in.Outliers.score(node), Doubt: float32(math.NaN()), Suggested: doubt.None}
		}
		if len(in.Given) > 0 {
			copy(task.Bytes(rows), in.Given[d.Position(index, 0)*judgementBytes:])
		} else if in.Model != "" {
			err = in.judgeLabels(ctx, env, d, index, lists, rows)
		}
		if err == nil && slices.ContainsFunc(lists.Nodes, func(n neighbours.Node) bool { return n.Copied }) {
			err = in.sendShares(ctx, env, d, index, lists.Nodes, rows, w)
		}
		if err != nil {
			return out, err
		}
		contents = append(contents, task.Bytes(rows))
	}
	if out.Shards, err = env.PutPieces(ctx, "judgements", contents...); err == nil {
		out.Sent, err = w.Close(ctx)
	}
	return out, err
}

func (in judging) judgeLabels(ctx context.Context, env *task.Env, d *dataset.Dataset, index int, lists neighbours.Lists, rows []judgement) error {
	m, modelErr := in.Model.Cached(ctx, env, in.ModelBytes)
	known, knownErr := dataset.IndexLabels(ctx, env, in.Labels)
	_, labels, err := d.Names(ctx, env, index)
	if err := cmp.Or(modelErr, knownErr, err); err != nil {
		return err
	}
	return d.PassOver(ctx, env, index, func(vectors *shard.Rows) error {
		var votes []doubt.Vote
		for i, label := range labels {
			var member, suggested int32
			own := known.Of(label)
			member, votes = m.evidence(votes[:0], own, lists.Nodes[i], lists.Of(i))
			rows[i].Doubt, suggested = m.judge(vectors.Vector(i), label, own, member, votes)
			rows[i].Suggested = int64(suggested)
		}
		return nil
	})
}
