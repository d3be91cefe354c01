package dataset

import (
	"cmp"
	"context"
	"math"
	"slices"

	"github.com/embaudit/embaudit/pipeline/internal/tasks/sample"
	"github.com/embaudit/embaudit/pipeline/internal/tasks/task"
)

var drawTask = Define("draw", drawRows)

// A Draw says what sample to take of a dataset's vectors.
type Draw struct {
	Stream sample.Stream
	Rows   int
	// WithCopies draws rows, evenly. Otherwise the stream draws distinct vectors, each as its first row.
	WithCopies bool
	// At least PerLabel are drawn of each of the Labels, as far as there are so many.
	PerLabel int
	Labels   task.Ref[LabelList]
}

// A Drawn is a row of a sample.
type Drawn = sample.Item[RowKeys]

// RowKeys are the hash of a row's vector, and the index of its label or -1.
type RowKeys struct {
	Hash  uint64
	Label int32
}

// Draw takes the samples, and returns each in random order.
func (d *Dataset) Draw(ctx context.Context, r *task.Runner, draws ...Draw) ([][]Drawn, error) {
	// Each worker could send a whole sample. Unless there are many copies, its share and a little more is enough.
	all, err := d.drawShare(ctx, r, draws, 1.2/float64(d.Rows))
	if err == nil && slices.ContainsFunc(all, func(s *sampler) bool { return s.bar < math.MaxUint64 && len(s.all.Items()) < s.Rows }) {
		all, err = d.drawShare(ctx, r, draws, 1)
	}
	drawn := make([][]Drawn, len(all))
	for i, s := range all {
		drawn[i] = sample.Distinct(s.rows())
	}
	return drawn, err
}

// drawShare is one round, in which each row of a sample may come from that share of the priorities.
func (d *Dataset) drawShare(ctx context.Context, r *task.Runner, draws []Draw, share float64) ([]*sampler, error) {
	all := newSamplers(draws, share)
	return all, drawTask.Round(ctx, r, d.Homes(), func(owned []int) drawing { return drawing{d.Key, draws, share, owned} }, func(parts [][]Drawn) {
		for i, rows := range parts {
			for _, row := range rows {
				all[i].offer(row)
			}
		}
	})
}

// Draw states what it takes to draw so many rows in all.
func (s Size) Draw(rows int) task.Cost {
	bytes := 128 * min(s.Rows, int64(rows))
	return task.Cost{Rounds: 1, Task: s.Names() + bytes, Producer: 2 * bytes, Work: task.Work{Moved: 8 * s.Rows, Requests: s.Shards, RequestsByEach: 2}}
}

// A sampler keeps a sample of all rows, and one of each label.
type sampler struct {
	Draw
	bar     uint64 // the largest priority in the sample of all
	all     *sample.Sample[RowKeys]
	byLabel []*sample.Sample[RowKeys]
}

func newSamplers(draws []Draw, share float64) (all []*sampler) {
	for _, d := range draws {
		s := &sampler{Draw: d, bar: math.MaxUint64, all: sample.New[RowKeys](d.Rows)}
		if reach := share * float64(d.Rows+100); reach < 1 {
			s.bar = uint64(math.Ldexp(reach, 64))
		}
		all = append(all, s)
	}
	return all
}

func (s *sampler) offer(row Drawn) {
	if row.Priority <= s.bar {
		s.all.Offer(row)
	}
	if s.PerLabel == 0 {
		return
	}
	for len(s.byLabel) <= int(row.Value.Label) {
		s.byLabel = append(s.byLabel, sample.New[RowKeys](s.PerLabel))
	}
	if row.Value.Label >= 0 {
		s.byLabel[row.Value.Label].Offer(row)
	}
}

// rows returns those of all the samples. Some are in two.
func (s *sampler) rows() []Drawn {
	rows := slices.Clone(s.all.Items())
	for _, label := range s.byLabel {
		rows = append(rows, label.Items()...)
	}
	return rows
}

type drawing struct {
	Key
	Draws []Draw
	Share float64
	Parts []int
}

func (drawing) String() string { return "from a worker's shards" }

func drawRows(ctx context.Context, env *task.Env, d *Dataset, in drawing) (drawn [][]Drawn, err error) {
	var labels LabelIndex
	if i := slices.IndexFunc(in.Draws, func(d Draw) bool { return d.Labels != "" }); i >= 0 {
		if labels, err = IndexLabels(ctx, env, in.Draws[i].Labels); err != nil {
			return nil, err
		}
	}
	samplers, shards, window := newSamplers(in.Draws, in.Share), d.ShardsOf(in.Parts), 4*NamesAtOnce
	if len(labels.byName) > 0 {
		window = NamesAtOnce
	}
	err = task.InOrder(shards, window, func(index int) ([]RowKeys, error) { return d.keys(ctx, env, index, labels) }, func(k int, rows []RowKeys) {
		for _, s := range samplers {
			for i, keys := range rows {
				row := Drawn{Priority: s.Stream.Priority(keys.Hash), Position: d.Position(shards[k], i), Value: keys}
				if s.WithCopies {
					row.Priority = sample.Evenly(row.Position)
				}
				s.offer(row)
			}
		}
	})
	for _, s := range samplers {
		drawn = append(drawn, s.rows())
	}
	return drawn, err
}

// keys returns those of a shard's rows.
func (d *Dataset) keys(ctx context.Context, env *task.Env, index int, known LabelIndex) ([]RowKeys, error) {
	hashes, hashesErr := Hashes(ctx, env, d.Shards[index].Side.Hashes)
	labels, err := d.Labels(ctx, env, index, known)
	keys := make([]RowKeys, len(hashes))
	for i, hash := range hashes {
		keys[i] = RowKeys{hash, labels[i]}
	}
	return keys, cmp.Or(hashesErr, err)
}
