package ingest

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"math"
	"slices"

	"github.com/embaudit/embaudit/engine/drift"
	"github.com/embaudit/embaudit/engine/gram"
	"github.com/embaudit/embaudit/pipeline/internal/outputs/audit"
	"github.com/embaudit/embaudit/pipeline/internal/tasks/dataset"
	"github.com/embaudit/embaudit/pipeline/internal/tasks/task"
	"github.com/embaudit/embaudit/storage/shard"
)

var (
	surveyTask = task.Define("survey", surveyHashes)
	sketchTask = task.Define("sketch", sketchRows)
)

const (
	// SketchRows is about how many distinct vectors an audit keeps beyond its sample, as sketches.
	SketchRows = 3 * SampleRows
	// Piles are the keptPiles vectors that repeat most among about countedRows rows.
	keptPiles, countedRows = 16, 8192
	// hashesAtOnce is how many shards' hashes a task fetches together, to hide S3's latency.
	hashesAtOnce = 16
)

// Distinct returns the number of distinct vectors among so many rows with that
// sample. If the sample is full, that is an estimate from its largest hash, good to 1.6%.
func Distinct(sample *shard.Rows, rows int64) int64 {
	n := sample.Len()
	if n < SampleRows {
		return int64(n)
	}
	covered := float64(sampleHash(sample.Vector(n-1))) / math.MaxUint64
	return int64(min(max(float64(n-1)/covered, float64(n)), float64(rows)))
}

// Supplement returns what the drift test needs beside the sample. It belongs to the stage "ingest".
func (o *Outcome) Supplement(ctx context.Context, r *task.Runner) (*audit.Supplement, error) {
	d, s := o.Dataset, new(audit.Supplement)
	if n := o.Sample.Len(); n == 0 || int64(n) == d.Rows { // no vectors, or the sample is all rows
		return s, nil
	}
	in := surveying{Dataset: d.Key, Counted: barFor(countedRows, d.Rows)}
	if o.Sample.Len() == SampleRows {
		in.Sketched = barFor(SketchRows, Distinct(&o.Sample, d.Rows)-SampleRows)
	}
	all := newSurvey()
	err := surveyTask.Round(ctx, r, d.Homes(), func(owned []int) surveying {
		mine := in
		mine.Parts = owned
		return mine
	}, all.merge)
	if err != nil {
		return nil, err
	}
	if s.Sketches, err = o.sketch(ctx, r, slices.Collect(maps.Values(all.Firsts))); err != nil {
		return nil, err
	}
	var positions []int64
	for _, pile := range all.piles(d.Rows) {
		positions, s.Copies = append(positions, pile.First), append(s.Copies, pile.Rows)
	}
	piles, err := d.Gather(ctx, r, positions, true)
	if err == nil {
		s.Piles = d.Uncentred(piles, 0, piles.Len())
	}
	return s, err
}

// barFor returns the value that about so many of all random uint64s do not exceed.
func barFor(wanted, all int64) uint64 {
	if all <= wanted {
		return math.MaxUint64
	}
	return math.MaxUint64 / uint64(all) * uint64(wanted)
}

type surveying struct {
	Dataset dataset.Key
	Parts   []int
	// The bars for a vector's hash, and for a row's lot. None is sketched under a bar of 0.
	Sketched, Counted uint64
}

func (surveying) String() string { return "of a worker's shards" }

// A survey is what the hashes of some shards tell. Surveys add up the same in any order.
type survey struct {
	Firsts  map[uint64]int64   // by hash: the position of its first row, for the vectors to sketch
	Counted map[uint64]counted // by hash, over the rows that are counted
}

type counted struct{ First, Rows int64 }

func newSurvey() survey { return survey{map[uint64]int64{}, map[uint64]counted{}} }

func (s survey) see(hash uint64, position int64) {
	if first, seen := s.Firsts[hash]; !seen || position < first {
		s.Firsts[hash] = position
	}
}

func (s survey) count(hash uint64, more counted) {
	if c, seen := s.Counted[hash]; seen {
		more = counted{min(c.First, more.First), c.Rows + more.Rows}
	}
	s.Counted[hash] = more
}

func (s survey) merge(more survey) {
	for hash, position := range more.Firsts {
		s.see(hash, position)
	}
	for hash, c := range more.Counted {
		s.count(hash, c)
	}
}

// piles returns the largest, with their counts scaled up to a table of so many rows.
func (s survey) piles(rows int64) []counted {
	var total int64
	for _, c := range s.Counted {
		total += c.Rows
	}
	piles := slices.DeleteFunc(slices.Collect(maps.Values(s.Counted)), func(c counted) bool { return c.Rows < 2 })
	slices.SortFunc(piles, func(a, b counted) int { return cmp.Or(cmp.Compare(b.Rows, a.Rows), cmp.Compare(a.First, b.First)) })
	piles = piles[:min(len(piles), keptPiles)]
	for i := range piles {
		piles[i].Rows = piles[i].Rows * rows / total
	}
	return piles
}

func surveyHashes(ctx context.Context, env *task.Env, in surveying) (survey, error) {
	// Multiples of the golden ratio spread evenly over any stretch of rows, and fall in step with no period.
	const golden = 0x9e3779b97f4a7c15
	d, err := in.Dataset.Open(ctx, env)
	if err != nil {
		return survey{}, err
	}
	s, shards := newSurvey(), d.ShardsOf(in.Parts)
	err = task.InOrder(shards, hashesAtOnce, func(index int) ([]uint64, error) {
		return dataset.Hashes(ctx, env, d.Shards[index].Side.Hashes)
	}, func(k int, hashes []uint64) {
		for offset, hash := range hashes {
			position := d.Position(shards[k], offset)
			if hash < in.Sketched {
				s.see(hash, position)
			}
			if uint64(position)*golden <= in.Counted {
				s.count(hash, counted{position, 1})
			}
		}
	})
	return s, err
}

type sketching struct {
	Dataset   dataset.Key
	Positions []int64 // ascending
}

func (in sketching) String() string { return fmt.Sprintf("of %d rows", len(in.Positions)) }

type sketched struct {
	Numbers  []int64
	Sketches drift.Sketches
}

// sketch returns the sketches of the rows at the positions, in the input's order. It leaves
// out the sample's rows, which are the first with their vectors, as these are.
func (o *Outcome) sketch(ctx context.Context, r *task.Runner, positions []int64) (drift.Sketches, error) {
	if len(positions) == 0 {
		return nil, nil
	}
	d, byRow := o.Dataset, map[int64]drift.Sketches{}
	size, in := drift.SketchBytes(d.Dims), d.ByOwner(positions)
	err := sketchTask.Round(ctx, r, d.Homes(), func(owned []int) sketching { return sketching{d.Key, in(owned)} }, func(out sketched) {
		for i, row := range out.Numbers {
			byRow[row] = out.Sketches[i*size:][:size]
		}
	})
	for _, row := range o.Sample.Numbers {
		delete(byRow, row)
	}
	all := make(drift.Sketches, 0, size*len(byRow))
	for _, row := range slices.Sorted(maps.Keys(byRow)) {
		all = append(all, byRow[row]...)
	}
	return all, err
}

func sketchRows(ctx context.Context, env *task.Env, in sketching) (out sketched, err error) {
	d, err := in.Dataset.Open(ctx, env)
	if err != nil {
		return out, err
	}
	out.Sketches = make(drift.Sketches, 0, drift.SketchBytes(d.Dims)*len(in.Positions))
	err = d.ReadPositions(ctx, env, in.Positions, false, func(rows *shard.Rows) {
		dataset.Shift(rows.Vectors, d.Centre, 1)
		out.Numbers = append(out.Numbers, rows.Numbers...)
		out.Sketches = append(out.Sketches, drift.Sketch(gram.Matrix{Data: rows.Vectors, Dims: rows.Dims})...)
	})
	return out, err
}
