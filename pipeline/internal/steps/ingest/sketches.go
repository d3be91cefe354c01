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
func (o *Outcome) Sketch(ctx context.Context, r *task.Runner, group dataset.Text) (s *audit.DriftSketches, err error) {
	d, s := o.Dataset, new(audit.DriftSketches)
	var sketched []int64
	var piles []pile
	if n := o.Sample.Len(); n > 0 && int64(n) < d.Rows { // or else the sample is all rows
		if sketched, piles, err = o.drawFurther(ctx, r, s); err != nil {
			return nil, err
		}
	}
	if group == dataset.NoText || o.Sample.Len() == 0 {
		return s, nil
	}
	positions, err := d.PositionsOf(ctx, r, slices.Concat(o.Sample.Numbers, sketched))
	if err != nil {
		return nil, err
	}
	wanted := slices.Clone(positions)
	for _, p := range piles {
		wanted = append(wanted, p...)
	}
	hashes, err := d.TextHashes(ctx, r, group, wanted)
	for _, position := range positions {
		s.Groups = append(s.Groups, hashes[position])
	}
	for k, p := range piles {
		groups := map[int64]bool{}
		for _, position := range p {
			groups[cmp.Or(int64(hashes[position]), -1-position)] = true
		}
		// Groups that have several of the drawn rows have more of the others too.
		seen, drawn := int64(len(groups)), int64(len(p))
		s.PileGroups = append(s.PileGroups, max(seen, s.Copies[k]*(seen-1)*seen/(drawn-1)/drawn))
	}
	return s, err
}

// drawFurther sets the sketches and the piles. It returns the numbers of the sketched rows.
func (o *Outcome) drawFurther(ctx context.Context, r *task.Runner, s *audit.DriftSketches) (sketched []int64, piles []pile, err error) {
	d, further := o.Dataset, dataset.Draw{Stream: sample.NewStream(0, "sketches")}
	if o.Sample.Len() == SampleRows {
		further.Rows = sketchedRows(Distinct(&o.Sample, d.Rows))
	}
	drawn, err := d.Draw(ctx, r, further, dataset.Draw{Rows: countedRows, WithCopies: true})
	if err != nil {
		return nil, nil, err
	}
	if s.Sketches, sketched, err = o.sketch(ctx, r, sample.Positions(drawn[0])); err != nil {
		return nil, nil, err
	}
	var firsts []int64
	piles = largestPiles(drawn[1])
	for _, p := range piles {
		firsts, s.Copies = append(firsts, p[0]), append(s.Copies, int64(len(p))*d.Rows/int64(len(drawn[1])))
	}
	rows, err := d.Gather(ctx, r, firsts, true)
	if err == nil {
		s.Piles = d.Uncentred(rows, 0, rows.Len())
	}
	return sketched, piles, err
}

// A pile is the positions of the drawn rows that have one vector, ascending.
type pile []int64

func largestPiles(drawn []dataset.Drawn) (piles []pile) {
	slices.SortFunc(drawn, func(a, b dataset.Drawn) int {
		return cmp.Or(cmp.Compare(a.Value.Hash, b.Value.Hash), cmp.Compare(a.Position, b.Position))
	})
	for same := range shuffle.Runs(drawn, func(row dataset.Drawn) uint64 { return row.Value.Hash }) {
		if len(same) > 1 {
			piles = append(piles, sample.Positions(same))
		}
	}
	slices.SortFunc(piles, func(a, b pile) int { return cmp.Or(len(b)-len(a), cmp.Compare(a[0], b[0])) })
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

// sketch returns the sketches of the rows at the positions, in the input's order, and their numbers. It leaves
// out the sample's rows, which are the first with their vectors, as these are. A worker
// makes them, since the rows are many times as large.
func (o *Outcome) sketch(ctx context.Context, r *task.Runner, positions []int64) (all drift.Sketches, numbers []int64, err error) {
	if len(positions) == 0 {
		return nil, nil, nil
	}
	slices.Sort(positions)
	d := o.Dataset
	in := sketching{d.Key, task.RefTo[dataset.Gathered]("sketched", d.Key)}
	rows, err := d.Fetch(ctx, r, positions, false)
	if err = cmp.Or(err, in.Rows.Put(ctx, r.Scratch, rows)); err != nil {
		return nil, nil, err
	}
	size, sampled := drift.SketchBytes(d.Dims), dataset.IndexOf[int](o.Sample.Numbers)
	err = r.Uncounted(func() error {
		return sketchTask.Collect(ctx, r, []sketching{in}, func(_ int, out sketched) {
			for i, row := range out.Numbers {
				if _, ok := sampled[row]; !ok {
					all, numbers = append(all, out.Sketches[i*size:][:size]...), append(numbers, row)
				}
			}
		})
	})
	return all, numbers, err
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
