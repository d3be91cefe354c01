package ingest

import (
	"cmp"
	"context"
	"math"
	"slices"

	"github.com/embaudit/embaudit/engine/drift"
	"github.com/embaudit/embaudit/engine/gram"
	"github.com/embaudit/embaudit/pipeline/internal/outputs/audit"
	"github.com/embaudit/embaudit/pipeline/internal/tasks/dataset"
	"github.com/embaudit/embaudit/pipeline/internal/tasks/sample"
	"github.com/embaudit/embaudit/pipeline/internal/tasks/shuffle"
	"github.com/embaudit/embaudit/pipeline/internal/tasks/task"
	"github.com/embaudit/embaudit/storage/shard"
)

var sketchTask = dataset.Define("sketch", sketchRows)

const (
	// SketchRows is about how many distinct vectors an audit keeps beyond its sample, as sketches.
	SketchRows = 3 * SampleRows
	// Piles are the keptPiles vectors that repeat most among countedRows rows.
	keptPiles, countedRows = 16, 8192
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

// sketchedRows returns how many of so many distinct vectors to draw, for about SketchRows of them to lie outside the sample.
func sketchedRows(distinct int64) int {
	return SketchRows + int(SampleRows*SketchRows/max(distinct-SampleRows, SketchRows))
}

// Sketch returns what the drift test needs beside the sample. It belongs to the stage "ingest".
func (o *Outcome) Sketch(ctx context.Context, r *task.Runner) (*audit.DriftSketches, error) {
	d, s := o.Dataset, new(audit.DriftSketches)
	if n := o.Sample.Len(); n == 0 || int64(n) == d.Rows { // no vectors, or the sample is all rows
		return s, nil
	}
	further := dataset.Draw{Stream: sample.NewStream(0, "sketches")}
	if o.Sample.Len() == SampleRows {
		further.Rows = sketchedRows(Distinct(&o.Sample, d.Rows))
	}
	drawn, err := d.Draw(ctx, r, further, dataset.Draw{Rows: countedRows, WithCopies: true})
	if err != nil {
		return nil, err
	}
	if s.Sketches, err = o.sketch(ctx, r, sample.Positions(drawn[0])); err != nil {
		return nil, err
	}
	var positions []int64
	for _, p := range largestPiles(drawn[1]) {
		positions, s.Copies = append(positions, p.first), append(s.Copies, p.rows*d.Rows/int64(len(drawn[1])))
	}
	piles, err := d.Gather(ctx, r, positions, true)
	if err == nil {
		s.Piles = d.Uncentred(piles, 0, piles.Len())
	}
	return s, err
}

// A pile is the drawn rows that have one vector.
type pile struct{ first, rows int64 }

func largestPiles(drawn []dataset.Drawn) (piles []pile) {
	slices.SortFunc(drawn, func(a, b dataset.Drawn) int {
		return cmp.Or(cmp.Compare(a.Value.Hash, b.Value.Hash), cmp.Compare(a.Position, b.Position))
	})
	for same := range shuffle.Runs(drawn, func(row dataset.Drawn) uint64 { return row.Value.Hash }) {
		if len(same) > 1 {
			piles = append(piles, pile{same[0].Position, int64(len(same))})
		}
	}
	slices.SortFunc(piles, func(a, b pile) int { return cmp.Or(cmp.Compare(b.rows, a.rows), cmp.Compare(a.first, b.first)) })
	return piles[:min(len(piles), keptPiles)]
}

type sketching struct {
	dataset.Key
	Rows task.Ref[dataset.Gathered]
}

func (sketching) String() string { return "of the drawn rows" }

type sketched struct {
	Numbers  []int64
	Sketches drift.Sketches
}

// sketch returns the sketches of the rows at the positions, in the input's order. It leaves
// out the sample's rows, which are the first with their vectors, as these are. A worker
// makes them, since the rows are many times as large.
func (o *Outcome) sketch(ctx context.Context, r *task.Runner, positions []int64) (all drift.Sketches, err error) {
	if len(positions) == 0 {
		return nil, nil
	}
	slices.Sort(positions)
	d := o.Dataset
	in := sketching{d.Key, task.RefTo[dataset.Gathered]("sketched", d.Key)}
	rows, err := d.Fetch(ctx, r, positions, false)
	if err = cmp.Or(err, in.Rows.Put(ctx, r.Scratch, rows)); err != nil {
		return nil, err
	}
	size, sampled := drift.SketchBytes(d.Dims), dataset.IndexOf[int](o.Sample.Numbers)
	err = r.Uncounted(func() error {
		return sketchTask.Collect(ctx, r, []sketching{in}, func(_ int, out sketched) {
			for i, row := range out.Numbers {
				if _, ok := sampled[row]; !ok {
					all = append(all, out.Sketches[i*size:][:size]...)
				}
			}
		})
	})
	return all, err
}

func sketchRows(ctx context.Context, env *task.Env, d *dataset.Dataset, in sketching) (sketched, error) {
	gathered, err := in.Rows.Get(ctx, env.Scratch)
	if err != nil {
		return sketched{}, err
	}
	n, size := len(gathered.Positions), drift.SketchBytes(d.Dims)
	out := sketched{make([]int64, n), make(drift.Sketches, n*size)}
	return out, gathered.Each(ctx, env.Scratch, func(places []int, rows *shard.Rows) {
		dataset.Shift(rows.Vectors, d.Centre, 1)
		sketches := drift.Sketch(gram.Matrix{Data: rows.Vectors, Dims: rows.Dims})
		for i, place := range places {
			out.Numbers[place] = rows.Numbers[i]
			copy(out.Sketches[place*size:], sketches[i*size:][:size])
		}
	})
}
