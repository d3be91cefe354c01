package concepts

import (
	"cmp"
	"context"
	"slices"
	"sort"

	"gonum.org/v1/gonum/floats"

	"github.com/embaudit/embaudit/pipeline/internal/outputs/audit"
	"github.com/embaudit/embaudit/pipeline/internal/steps/conceptvectors"
	"github.com/embaudit/embaudit/pipeline/internal/steps/mistakes"
	"github.com/embaudit/embaudit/pipeline/internal/steps/neighbours"
	"github.com/embaudit/embaudit/pipeline/internal/tasks/dataset"
	"github.com/embaudit/embaudit/pipeline/internal/tasks/task"
	"github.com/embaudit/embaudit/storage/table"
)

var (
	measureTask = task.Define("measure", measureRows)
	predictTask = task.Define("predict", predictClasses)
)

// measureValues is the most numbers of the rows' vectors that one task measures.
const measureValues = 1 << 20

// banks are what rows are measured against.
type banks struct {
	Concepts, Classes *conceptvectors.Bank
	Softmax           float64   // its scale, or 0
	Scored            []int     // the classes whose scores are wanted, ascending
	Grouping          *grouping // or nil
	// HeldOut passes over the rows that the search for slices could see, unless they are Explained.
	HeldOut   bool
	Explained []int64
}

// A measuring names some rows of one part.
type measuring struct {
	dataset.Part
	Rows       []int64 // ascending; skipped ones are passed over
	Banks      task.Ref[banks]
	Bytes      int64                 // of the banks
	NearCopies neighbours.NearCopies // in the part
	Sides      mistakes.Sides        // likewise, if they count
}

// planMeasuring divides ascending rows among tasks, at most so many to each.
func (r *run) planMeasuring(ctx context.Context, rows []int64, y banks, most int) (inputs []measuring, err error) {
	d := r.Rows.Dataset
	key := task.RefTo[banks]("banks", []any{y.Concepts.Identity, y.Concepts.Marks, y.Classes.Identity, y.Softmax, y.Scored, y.Grouping, y.HeldOut, y.Explained})
	most = measuredRows(most, d.Dims)
	for _, row := range rows {
		part := d.Parts[d.PartOf(d.ShardOfRow(row))]
		if n := len(inputs); n == 0 || inputs[n-1].Part != part || len(inputs[n-1].Rows) == most {
			in := measuring{Part: part, Banks: key, Bytes: r.bankBytes(), NearCopies: r.NearCopies.In(part.Shards)}
			if y.HeldOut {
				in.Sides = r.Sides.In(part.Shards)
			}
			inputs = append(inputs, in)
		}
		inputs[len(inputs)-1].Rows = append(inputs[len(inputs)-1].Rows, row)
	}
	return inputs, key.Put(ctx, r.Scratch, y)
}

// measuredRows lowers the rows of one task to what its memory and its payload allow.
func measuredRows(rows, dims int) int { return max(1, min(rows, measureValues/max(dims, 64))) }

func (p *Plan) bankBytes() int64 { return p.concepts.Size() + p.classes.Size() }

// eachBatch calls use on the task's rows, a shard's at a time.
func (in measuring) eachBatch(ctx context.Context, env *task.Env, withNames bool, use func(*dataset.Dataset, banks, *table.Batch) error) error {
	d, err := in.Open(ctx, env)
	if err != nil {
		return err
	}
	y, err := in.Banks.Cached(ctx, env, in.Bytes)
	if err != nil {
		return err
	}
	for rest := in.Rows; len(rest) > 0; {
		index := d.ShardOfRow(rest[0])
		n := sort.Search(len(rest), func(i int) bool { return d.ShardOfRow(rest[i]) > index })
		wanted, err := in.heldOut(ctx, env, d, index, y, rest[:n])
		if err != nil {
			return err
		}
		batch, err := d.ReadInput(ctx, env, index, wanted, withNames || y.Grouping != nil && y.Grouping.Labelled)
		if err == nil && len(batch.Rows) > 0 {
			err = use(d, y, batch)
		}
		if err != nil {
			return err
		}
		rest = rest[n:]
	}
	return nil
}

// heldOut returns those of some rows of a shard that may be measured.
func (in measuring) heldOut(ctx context.Context, env *task.Env, d *dataset.Dataset, index int, y banks, rows []int64) ([]int64, error) {
	if !y.HeldOut {
		return rows, nil
	}
	numbers, numbersErr := d.Numbers(ctx, env, index)
	searched, err := in.Sides.Searched(ctx, env, index-in.Shards.From, len(numbers))
	return slices.DeleteFunc(slices.Clone(rows), func(row int64) bool {
		offset, ok := slices.BinarySearch(numbers, row)
		return ok && searched[offset] && !slices.Contains(y.Explained, row)
	}), cmp.Or(numbersErr, err)
}

type measured struct {
	Rows    []int64
	Columns []task.Floats // the concepts', the groups if there are any, and the scored classes'
	Levels  []levels      // of each categorical concept
}

func measureRows(ctx context.Context, env *task.Env, in measuring) (out measured, err error) {
	var concepts, groups, scores [][]float64
	err = in.eachBatch(ctx, env, false, func(d *dataset.Dataset, y banks, batch *table.Batch) error {
		if concepts == nil {
			concepts, scores = make([][]float64, len(y.Concepts.Names)), make([][]float64, len(y.Scored))
			if out.Levels = make([]levels, len(y.Concepts.Categories)); y.Grouping != nil {
				groups = make([][]float64, groupColumns)
			}
		}
		for c, j := range y.Concepts.Categories {
			out.Levels[c] = out.Levels[c].merge(levelsOf(y.Concepts.Texts(j, batch)))
		}
		y.Concepts.Measure(concepts, y.Concepts.All(), 0, batch, 0, len(batch.Rows))
		y.Classes.Measure(scores, y.Scored, y.Softmax, batch, 0, len(batch.Rows))
		out.Rows = append(out.Rows, batch.Rows...)
		if y.Grouping == nil {
			return nil
		}
		return in.appendCodes(ctx, env, d, *y.Grouping, groups, batch)
	})
	for _, column := range slices.Concat(concepts, groups, scores) {
		out.Columns = append(out.Columns, column)
	}
	return out, err
}

// An explainedRow gets local tests of its predicted class.
type explainedRow struct {
	audit.Explained
	ID    string
	Class int
	place int // in the sample
}

// predict finds the class with the highest score for each of the rows.
func (r *run) predict(ctx context.Context, rows []int64) ([]explainedRow, error) {
	if len(rows) == 0 {
		return nil, nil
	}
	inputs, err := r.planMeasuring(ctx, distinct(slices.Clone(rows)), banks{Concepts: r.concepts, Classes: r.classes, Softmax: r.softmax(), Scored: r.classes.All()}, len(rows))
	if err != nil {
		return nil, err
	}
	byRow := make(map[int64]explainedRow, len(rows))
	err = predictTask.Collect(ctx, r.Runner, inputs, func(_ int, some []explainedRow) {
		for _, e := range some {
			byRow[e.Row] = e
		}
	})
	explained := make([]explainedRow, len(rows))
	for i, row := range rows {
		explained[i] = byRow[row]
	}
	return explained, err
}

func predictClasses(ctx context.Context, env *task.Env, in measuring) (out []explainedRow, err error) {
	err = in.eachBatch(ctx, env, true, func(_ *dataset.Dataset, y banks, batch *table.Batch) error {
		for i, row := range batch.Rows {
			columns := make([][]float64, len(y.Scored))
			y.Classes.Measure(columns, y.Scored, y.Softmax, batch, i, i+1)
			scores := slices.Concat(columns...)
			p := explainedRow{ID: conceptvectors.ID(batch, i), Class: floats.MaxIdx(scores)}
			p.Row, p.Score = row, scores[p.Class]
			if batch.Labels != nil {
				p.Label = batch.Labels[i]
			}
			out = append(out, p)
		}
		return nil
	})
	return out, err
}
