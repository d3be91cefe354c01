package concepts

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"golang.org/x/sync/errgroup"

	"github.com/embaudit/embaudit/pipeline/internal/tasks/sample"
	"github.com/embaudit/embaudit/pipeline/internal/tasks/task"
	"github.com/embaudit/embaudit/pipeline/result"
)

var tileTask = task.Define("columns", storeTiles)

var _ = task.MadeBy("narrow", "columns")

// buildTable has the workers store the narrow table, and sets the place of each
// explained row, and the outcome's scores. The rows are measured where their shards
// are, and then joined into chunks.
func (r *run) buildTable(ctx context.Context, explained []explainedRow) (narrowTable, error) {
	count := int64(r.SampleRows)
	heldOut := r.AutoConcepts && r.Sides.Blocks != nil // the search's side has suggested the concepts
	if heldOut {
		count *= 2
	}
	if r.Rows.Data.Rows <= count {
		count = r.Rows.InputRows // so that skipped rows take no good row's place
	}
	// Added rows change few of these, so nightly audits compare like with like.
	rows, classes := sample.NewStream(int64(r.settings.Seed), "importance").Positions(0, r.Rows.InputRows, int(count)), slices.Clone(r.audited)
	var wanted []int64
	for _, e := range explained {
		wanted, classes = append(wanted, e.Row), append(classes, e.Class)
	}
	rows, wanted, classes = distinct(append(rows, wanted...)), distinct(wanted), distinct(classes)

	t := r.newTable(len(r.concepts.Names), len(classes))
	t.ChunkRows = t.chunkRows(len(rows))
	if err := r.mark(ctx, rows); err != nil {
		return t, err
	}
	y := banks{r.concepts, r.classes, r.softmax(), classes, r.grouping, heldOut, nil}
	if heldOut {
		y.Explained = wanted
	}
	inputs, err := r.planMeasuring(ctx, rows, y, t.ChunkRows)
	if err != nil {
		return t, err
	}
	outputs, err := measureTask.Run(ctx, r.Runner, inputs)
	if err != nil {
		return t, err
	}
	t.Key = task.Key("narrow", outputs)

	var chunks []chunking
	filled := t.ChunkRows
	for i, in := range inputs {
		if filled += len(in.Rows); filled > t.ChunkRows {
			chunks, filled = append(chunks, chunking{Table: t, Chunk: len(chunks), Classes: classes}), len(in.Rows)
		}
		last := &chunks[len(chunks)-1]
		from, _ := slices.BinarySearch(wanted, in.Rows[0])
		to, _ := slices.BinarySearch(wanted, in.Rows[len(in.Rows)-1]+1)
		last.Measured, last.Explained = append(last.Measured, outputs[i]), append(last.Explained, wanted[from:to]...)
	}
	places, found := map[int64]int{}, make([]levels, len(t.Categories))
	r.out.Scores = make([]result.Score, len(classes))
	if err := tileTask.Collect(ctx, r.Runner, chunks, func(i int, out chunked) {
		for k, row := range chunks[i].Explained {
			places[row] = t.Rows + out.Places[k]
		}
		t.Rows, t.Chunks = t.Rows+out.Rows, t.Chunks+1
		mergeLevels(found, out.Levels)
		for c, mean := range out.Means {
			share := float64(out.Rows) / float64(t.Rows)
			r.out.Scores[c] = result.Score{Class: r.classes.Names[classes[c]], Mean: (1-share)*r.out.Scores[c].Mean + share*mean}
		}
	}); err != nil {
		return t, err
	}
	if t.Rows == 0 {
		return t, task.Refuse("importance.sample_rows", "all %d sampled rows are bad; raise it", len(rows))
	}
	for c, j := range t.Categories {
		if len(found[c]) > maxLevels {
			return t, task.Refuse("importance.concepts.columns", "%q has more than %d different texts, so it is no category; leave it out, or name it as data.group",
				r.concepts.Names[j], maxLevels)
		}
	}
	for i, e := range explained {
		explained[i].place = places[e.Row]
	}
	if len(found) > 0 {
		err = t.levels().Put(ctx, r.Scratch, found)
	}
	return t, err
}

func (p *Plan) groupColumns() int {
	if p.grouping == nil {
		return 0
	}
	return groupColumns
}

func (p *Plan) newTable(concepts, classes int) narrowTable {
	return narrowTable{Concepts: concepts, Groups: p.groupColumns(), Classes: classes, Categories: p.concepts.Categories}
}

func mergeLevels(into, more []levels) {
	for c := range more {
		into[c] = into[c].merge(more[c])
	}
}

// chunkRows returns the most rows in a chunk, when there are so many in all.
func (t narrowTable) chunkRows(rows int) int {
	return max(1, min(rows, chunkBytes/(8*(t.inputs()+t.Classes))))
}

func distinct[T cmp.Ordered](values []T) []T {
	slices.Sort(values)
	return slices.Compact(values)
}

type chunking struct {
	Table     narrowTable
	Chunk     int
	Measured  []task.Ref[measured]
	Classes   []int
	Explained []int64
}

func (c chunking) String() string { return fmt.Sprint("of chunk ", c.Chunk) }

type chunked struct {
	Rows   int
	Places []int // of the explained rows, in the chunk
	Levels []levels
	Means  []float64 // of the classes' scores, if there are rows
}

func storeTiles(ctx context.Context, env *task.Env, in chunking) (out chunked, err error) {
	var rows []int64
	columns := make(narrowTile, in.Table.inputs()+len(in.Classes))
	out.Levels = make([]levels, len(in.Table.Categories))
	if err := task.ReadAll(ctx, env.Scratch, in.Measured, task.SmallOutputs, func(_ int, m measured) {
		rows = append(rows, m.Rows...)
		mergeLevels(out.Levels, m.Levels)
		for c, values := range m.Columns {
			columns[c] = append(slices.Grow(columns[c], in.Table.ChunkRows-len(columns[c])), values...)
		}
	}); err != nil {
		return out, err
	}
	out.Rows = len(rows)
	for _, row := range in.Explained {
		place, _ := slices.BinarySearch(rows, row)
		out.Places = append(out.Places, place)
	}

	tiles := map[int]narrowTile{conceptsGroup: columns[:in.Table.inputs()]}
	for c, k := range in.Classes {
		if tiles[k/groupClasses] == nil {
			tiles[k/groupClasses] = make(narrowTile, groupClasses)
		}
		tiles[k/groupClasses][k%groupClasses] = columns[in.Table.inputs()+c]
	}
	for c := 0; c < len(in.Classes) && out.Rows > 0; c++ {
		var mean float64
		for _, score := range columns[in.Table.inputs()+c] {
			mean += score / float64(out.Rows) // a plain sum could overflow
		}
		out.Means = append(out.Means, mean)
	}
	var group errgroup.Group
	group.SetLimit(task.SmallOutputs)
	for number, tile := range tiles {
		group.Go(func() error { return in.Table.tile(in.Chunk, number).Put(ctx, env.Scratch, tile) })
	}
	return out, group.Wait()
}
