package neighbours

import (
	"context"
	"fmt"
	"math"
	"slices"

	"github.com/embaudit/embaudit/engine/search"
	"github.com/embaudit/embaudit/pipeline/internal/tasks/columns"
	"github.com/embaudit/embaudit/pipeline/internal/tasks/dataset"
	"github.com/embaudit/embaudit/pipeline/internal/tasks/sample"
	"github.com/embaudit/embaudit/pipeline/internal/tasks/shuffle"
	"github.com/embaudit/embaudit/pipeline/internal/tasks/task"
)

var mergeTask = dataset.Define("merge", mergeRecords)

// sampledNodes is about how many go to the producer.
const sampledNodes = 4096

type merging struct {
	dataset.Key
	Search     searching
	Shards     dataset.Stretch
	Records    shuffle.Partition
	Scale      search.Scale
	Near       float32
	Width      int // of the lists that are kept
	Splits     splits
	Prediction dataset.Text
	Truth      task.Ref[truth]
}

func (in merging) String() string { return fmt.Sprint("of shards ", in.Shards) }

type merged struct {
	Blocks []task.Piece
	Graph  []GraphShard
	Counts counts
}

func (r *run) mergeAll(ctx context.Context, records []shuffle.Partition, labelled bool) (out Outcome, err error) {
	s, width := r.searching(false), shownEdges
	if labelled {
		width = s.Depth
	}
	inputs := make([]merging, len(records))
	for i, shards := range destinations(r.data, s.Depth) {
		inputs[i] = merging{r.data.Key, s, shards, records[i], r.survey.Scale, r.near, width, r.splits, r.prediction, r.checked.Truth}
	}
	out.Graph = &Graph{Dataset: r.data}
	out.Columns.Columns = []columns.Column{
		nearestColumn.Column(), similarityColumn.Column(), NearestAcross.Column(), similarityAcrossColumn.Column(), nearCopyColumn.Column(), Leaked.Column(),
	}
	all := newCounts(r.splits)
	err = mergeTask.Collect(ctx, r.Runner, inputs, func(_ int, m merged) {
		out.Columns.Shards, out.Graph.Shards = append(out.Columns.Shards, m.Blocks...), append(out.Graph.Shards, m.Graph...)
		all.merge(m.Counts)
	})
	out.Sample, out.RowsInSets = task.Values[Node](all.Nodes), all.InSets
	out.Findings, out.Warnings = all.describe(r.data.Rows, r.splits)
	return out, err
}

// A merger turns the records of some shards into their columns and their part of the graph.
type merger struct {
	merging
	data    *dataset.Dataset
	tags    []shardTags
	records [][]entry // by shard
	truth   truth
	counts  counts
}

func mergeRecords(ctx context.Context, env *task.Env, d *dataset.Dataset, in merging) (out merged, err error) {
	m := &merger{merging: in, data: d, counts: newCounts(in.Splits)}
	if err := m.load(ctx, env); err != nil {
		return out, err
	}
	var blocks []columns.Block
	var graph [][]byte
	for k := range m.tags {
		block, lists, err := m.conclude(ctx, env, k)
		if err != nil {
			return out, err
		}
		blocks, graph, m.records[k] = append(blocks, block), append(graph, task.Bytes(lists.Nodes), task.Bytes(lists.Edges)), nil
	}
	pieces, err := env.PutPieces(ctx, "graph", graph...)
	for pair := range slices.Chunk(pieces, 2) {
		out.Graph = append(out.Graph, GraphShard{pair[0], pair[1]})
	}
	if out.Counts = m.counts; err == nil {
		out.Blocks, err = columns.Store(ctx, env, blocks...)
	}
	return out, err
}

func (m *merger) record(k, offset int) record {
	n := recordLen(m.Search.Depth)
	return m.records[k][offset*n:][:n]
}

func (m *merger) load(ctx context.Context, env *task.Env) (err error) {
	if m.truth, err = m.Truth.Cached(ctx, env, 0); err != nil {
		return err
	}
	n := recordLen(m.Search.Depth)
	if err := task.InOrder(slices.Collect(m.Shards.All()), task.SmallOutputs, func(index int) (shardTags, error) {
		return readTags(ctx, env, m.Search.Tags, index)
	}, func(_ int, tags shardTags) {
		m.tags, m.records = append(m.tags, tags), append(m.records, slices.Repeat([]entry{noEntry}, n*len(tags)))
	}); err != nil {
		return err
	}
	more, spare := make(record, n), make([]entry, n)
	return m.Records.Each(ctx, env, func(block []byte) {
		for data := range slices.Chunk(block, n*entryBytes) {
			copy(task.Bytes(more), data)
			k := m.data.ShardOfRow(int64(more[0].Row)) - m.Shards.From
			offset, _ := m.tags[k].find(more[0].Row)
			m.record(k, offset).merge(more, spare)
		}
	})
}

// A finding is the step's values for one row, with nulls as package columns has them.
type finding struct {
	nearest, across entry
	nearCopyOf      int64
	leaked          bool
}

// conclude returns the columns and the lists of the kth shard.
func (m *merger) conclude(ctx context.Context, env *task.Env, k int) (columns.Block, Lists, error) {
	tags, n, index := m.tags[k], len(m.tags[k]), m.Shards.From+k
	wrong, err := m.mistakes(ctx, env, index)
	lists := Lists{make([]Node, n), slices.Repeat([]Edge{{Row: noRow}}, n*m.Width)}
	nearest, across, nearCopyOf := make([]int64, n), make([]int64, n), make([]int64, n)
	similarity, similarityAcross, leaked := make([]float32, n), make([]float32, n), make([]bool, n)
	dist2 := make([]float32, 0, m.Search.Depth)
	for i, proxy := range tags.proxies() {
		t, r := tags[i], m.record(k, int(proxy))
		list := r.list()
		for dist2 = dist2[:0]; len(dist2) < len(list) && list[len(dist2)].Row != noRow; {
			dist2 = append(dist2, list[len(dist2)].Dist2)
		}
		list = list[:len(dist2)]
		twins, reach2 := m.Scale.Twins(dist2)
		lists.Nodes[i] = newNode(t, twins, list[twins:])
		for j, e := range list[:min(len(list), m.Width)] {
			lists.Edges[i*m.Width+j] = Edge{e.Row, e.Dist2, int32(e.Label)}
		}
		f := m.judge(t, r, list, reach2)
		nearest[i], similarity[i], across[i], similarityAcross[i] = f.nearest.number(), f.nearest.Cosine, f.across.number(), f.across.Cosine
		nearCopyOf[i], leaked[i] = f.nearCopyOf, f.leaked
		m.counts.add(t, f, wrong(i))
		m.counts.compare(m.truth[t.Row], list)
		if !t.role().Copy && float64(sample.Evenly(m.data.Position(index, i))) <= math.Ldexp(sampledNodes/float64(m.data.Rows), 64) {
			m.counts.Nodes = append(m.counts.Nodes, task.Bytes(lists.Nodes[i:i+1])...)
		}
	}
	b := columns.Block{}
	nearestColumn.Set(b, nearest)
	similarityColumn.Set(b, similarity)
	NearestAcross.Set(b, across)
	similarityAcrossColumn.Set(b, similarityAcross)
	nearCopyColumn.Set(b, nearCopyOf)
	Leaked.Set(b, leaked)
	return b, lists, err
}

// judge takes a row's record, its list without the empty places, and the squared distance within which its twins lie.
func (m *merger) judge(t tag, r record, list []entry, reach2 float32) finding {
	isNear := func(e entry) bool {
		if m.Near > 0 {
			return e.Copy || e.Cosine >= m.Near
		}
		return e.Copy || e.Dist2 < reach2
	}
	f, first := finding{nearest: r.list()[0], across: *r.across(), nearCopyOf: -1, leaked: isNear(*r.across())}, t.first()
	if t.Mate != t.Row {
		f.nearest = entry{Row: t.Mate, Cosine: 1, Copy: true}
	}
	for _, e := range list {
		if isNear(e) {
			first = min(first, e.Row)
		}
	}
	if first < t.Row {
		f.nearCopyOf = int64(first)
	}
	return f
}

func (e entry) number() int64 {
	if e.Row == noRow {
		return -1
	}
	return int64(e.Row)
}
