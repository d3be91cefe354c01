package summary

import (
	"context"
	"math"
	"slices"
	"strings"

	"gonum.org/v1/gonum/floats"

	"github.com/embaudit/embaudit/engine/compact"
	"github.com/embaudit/embaudit/engine/critic"
	"github.com/embaudit/embaudit/engine/gram"
	"github.com/embaudit/embaudit/pipeline/internal/tasks/dataset"
	"github.com/embaudit/embaudit/pipeline/internal/tasks/executor"
	"github.com/embaudit/embaudit/pipeline/internal/tasks/task"
	"github.com/embaudit/embaudit/storage"
	"github.com/embaudit/embaudit/storage/shard"
)

var (
	flagsTask = dataset.Define("flags", readFlags)
	givenTask = dataset.Define("given", meetGivenRows)
)

const (
	givenKey  = "summary.given"
	mostGiven = 100_000 // each meets every row
)

// truths has the ways in which tables spell a truth value. An empty cell is a row that is not given.
var truths = map[string]bool{"true": true, "yes": true, "1": true, "1.0": true, "false": false, "no": false, "0": false, "0.0": false, "": false}

type flagging struct {
	dataset.Part
	Column dataset.Text
}

type flagged struct {
	Positions []int64
	// The first value that is neither true nor false, and its row.
	Odd    string
	OddRow int64
}

// findGiven returns the positions of the rows that the column marks.
func findGiven(ctx context.Context, r *task.Runner, d *dataset.Dataset, name string, column dataset.Text) (positions []int64, err error) {
	inputs := make([]flagging, len(d.Parts))
	for i, part := range d.Parts {
		inputs[i] = flagging{part, column}
	}
	var odd flagged
	var count int64
	err = flagsTask.Collect(ctx, r, inputs, func(_ int, out flagged) {
		if count += int64(len(out.Positions)); count <= mostGiven {
			positions = append(positions, out.Positions...)
		}
		if odd.Odd == "" {
			odd = out
		}
	})
	switch {
	case err != nil:
	case odd.Odd != "":
		err = task.Refuse(givenKey, "needs true or false in each row, but row %d of the column %q has %.40q", odd.OddRow, name, odd.Odd)
	case count == d.Rows:
		err = task.Refuse(givenKey, "is true in all %d rows, so none is left to pick", count)
	case count > mostGiven:
		err = task.Refuse(givenKey, "takes at most %d rows, but the column %q is true in %d; audit a sample of the table", mostGiven, name, count)
	}
	return positions, err
}

func readFlags(ctx context.Context, env *task.Env, d *dataset.Dataset, in flagging) (out flagged, err error) {
	for index := range in.Shards.All() {
		texts, err := d.Text(ctx, env, index, in.Column)
		if err != nil {
			return out, err
		}
		for i, text := range texts {
			switch given, known := truths[strings.ToLower(strings.TrimSpace(text))]; {
			case !known:
				numbers, err := d.Numbers(ctx, env, index)
				if err != nil {
					return out, err
				}
				return flagged{Odd: text, OddRow: numbers[i]}, nil
			case given:
				out.Positions = append(out.Positions, d.Position(index, i))
			}
		}
	}
	return out, nil
}

// given says where the given rows are stored, and how each shard's rows stand to them. Both are nil if there are none.
type given struct {
	batches givenBatches
	shards  []task.Ref[besideGiven]
}

type givenBatches []task.Ref[*shard.Rows]

// givenBatchRows is how many of the given rows meet a shard at once.
func givenBatchRows(dims int) int { return min(1024, 1+task.WindowBytes/(4*dims)) }

// besideGiven has, for each row of a shard, its sum of kernel values with the given rows and its squared distance to the nearest.
type besideGiven struct {
	Sums  task.Floats
	Dist2 []float32
	Own   []int // the offsets of the given rows themselves
}

// marked returns the sums as package critic takes them.
func (b besideGiven) marked() []float64 {
	sums := slices.Clone(b.Sums)
	for _, offset := range b.Own {
		sums[offset] = math.NaN()
	}
	return sums
}

type meetingGiven struct {
	dataset.Part
	Rows    givenBatches
	Kernel  gram.Kernel
	Compact bool
}

type metGiven struct {
	Shards     []task.Ref[besideGiven]
	All, Pairs float64 // the sum of the sums of all rows, and of the given ones
}

// meetGiven has every row meet the given ones, if there are any.
func (r *run) meetGiven(ctx context.Context) error {
	if r.Given == "" {
		return nil
	}
	r.Begin("given")
	d := r.data
	for some := range slices.Chunk(r.givenRows, givenBatchRows(d.Dims)) {
		key, _, err := r.storeRows(ctx, d, some, r.holdout != nil)
		if err != nil {
			return err
		}
		r.given.batches = append(r.given.batches, key)
	}
	var inputs []meetingGiven
	for i := 0; i < len(d.Parts) && r.givenRows != nil; i++ {
		inputs = append(inputs, meetingGiven{d.Parts[i], r.given.batches, r.settings.Kernel, r.means.compact()})
	}
	r.settings.Given = critic.Given{Rows: len(r.givenRows)}
	return givenTask.Collect(ctx, r.Runner, inputs, func(_ int, out metGiven) {
		r.given.shards = append(r.given.shards, out.Shards...)
		r.settings.Given.Means += out.All / float64(d.Rows)
		r.settings.Given.Pairs += out.Pairs
	})
}

func meetGivenRows(ctx context.Context, env *task.Env, d *dataset.Dataset, in meetingGiven) (out metGiven, err error) {
	for index := range in.Shards.All() {
		n := d.Shards[index].Rows
		b := besideGiven{Sums: make([]float64, n), Dist2: slices.Repeat([]float32{math.MaxFloat32}, n)}
		if err := d.WithBoth(ctx, env, index, in.Compact, func(rows dataset.View) error {
			return in.Rows.each(ctx, env, d.Dims, func(batch *shard.Rows) error {
				places, err := compact.Places(ctx, in.Kernel, dataset.Vectors(batch), rows.Vectors, rows.Compact, make([]float64, batch.Len()))
				for j, p := range places {
					b.Sums[j], b.Dist2[j] = b.Sums[j]+p.Sum, min(b.Dist2[j], p.Dist2)
					if _, own := slices.BinarySearch(batch.Numbers, rows.Numbers[j]); own {
						b.Own = append(b.Own, j)
					}
				}
				return err
			})
		}); err != nil {
			return out, err
		}
		key := task.Ref[besideGiven](env.Beside("rows/%d", index))
		out = metGiven{append(out.Shards, key), out.All + floats.Sum(b.Sums), out.Pairs + floats.Sum(dataset.At(b.Sums, b.Own))}
		if err := key.Put(ctx, env.Scratch, b); err != nil {
			return out, err
		}
	}
	return out, nil
}

// each calls use on the batches in order, which it must not change.
func (batches givenBatches) each(ctx context.Context, env *task.Env, dims int, use func(*shard.Rows) error) error {
	for _, key := range batches {
		rows, err := key.Cached(ctx, env, int64(givenBatchRows(dims)*(64+4*dims)))
		if err == nil {
			executor.Pulse(ctx)
			err = use(rows)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// sums returns those of some vectors' kernel values with the given rows, without rounding.
func (g given) sums(ctx context.Context, scratch *storage.Store, k gram.Kernel, vectors gram.Matrix) ([]float64, error) {
	sums := make([]float64, vectors.Len())
	for i := 0; i < len(g.batches) && len(sums) > 0; i++ {
		rows, err := g.batches[i].Get(ctx, scratch)
		if err == nil {
			err = k.CrossSums(ctx, vectors, dataset.Vectors(rows), sums, nil)
		}
		if err != nil {
			return sums, err
		}
	}
	return sums, nil
}
