package reportrows

import (
	"cmp"
	"context"
	"maps"
	"slices"

	"github.com/embaudit/embaudit/pipeline/internal/outputs/audit"
	"github.com/embaudit/embaudit/pipeline/internal/tasks/dataset"
	"github.com/embaudit/embaudit/pipeline/internal/tasks/task"
	"github.com/embaudit/embaudit/pipeline/result"
	"github.com/embaudit/embaudit/storage/shard"
)

const (
	// So many sampled rows are shown, as the size of their previews allows.
	leastSampled, mostSampled = 100, 1500
	// So many of the listed rows are shown with their true neighbours, and the first so many whatever those take.
	mostPlaced, leastPlaced = 250, 60
	// mostCandidates bounds the search for neighbours when there are very many prototypes.
	mostCandidates = 2048
)

// Listed returns the rows that a result lists, each once. The changed vectors, which may be nil, are not yet in it. Named are further ones.
func Listed(r *result.Result, vectors *result.VectorChanges, named []int64) []int64 {
	var rows []int64
	f, d, s := cmp.Or(r.Findings, new(result.Findings)), cmp.Or(r.Drift, new(result.Drift)), cmp.Or(r.Summary, new(result.Summary))
	rows = appendRows(rows, f.Outliers, func(o result.Outlier) int64 { return o.Row })
	rows = appendRows(rows, f.LabelSuspects, func(s result.LabelSuspect) int64 { return s.Row })
	rows = appendRows(rows, f.Piles, func(p result.Pile) int64 { return p.Row })
	for _, slice := range cmp.Or(r.Errors, new(result.Errors)).Slices {
		rows = appendRows(rows, slice.Examples, func(e result.Example) int64 { return e.Row })
	}
	rows = appendRows(rows, d.Came, func(c result.DriftRow) int64 { return c.Row })
	rows = appendRows(rows, d.Piles, func(p result.GrownPile) int64 { return p.Row })
	rows = appendRows(rows, cmp.Or(d.Bursts, new(result.Bursts)).Largest, func(p result.Pile) int64 { return p.Row })
	rows = appendRows(append(rows, named...), s.Criticisms, func(c result.Criticism) int64 { return c.Row })
	rows = appendRows(rows, s.Prototypes, func(p result.Prototype) int64 { return p.Row })
	for p := range f.Pairs() {
		rows = append(rows, p.Row, p.OtherRow)
	}
	for _, moved := range cmp.Or(vectors, new(result.VectorChanges)).Rows {
		rows = appendRows(append(rows, moved.Row), slices.Concat(moved.Neighbours, moved.BaselineNeighbours), func(n result.NamedRow) int64 { return n.Row })
	}
	return distinct(nil, rows)
}

// Placed returns those of the listed rows, and of the review, whose true neighbours are wanted.
func Placed(listed []int64, review *audit.Review) []int64 {
	return distinct(nil, slices.Concat(head(listed, mostPlaced), neighboured(review)))
}

// Wanted returns the rows whose lines of the per-row table the report may show, given those neighbours.
func Wanted(listed []int64, review *audit.Review, nearest map[int64][]int64, a *audit.Audit) []int64 {
	return slices.Concat(listed, neighboursOf(head(listed, mostPlaced), nearest), head(a.Sample.Numbers, mostSampled), reviewed(review, nearest))
}

func neighboursOf(rows []int64, nearest map[int64][]int64) (all []int64) {
	for _, row := range rows {
		all = append(all, nearest[row]...)
	}
	return all
}

func appendRows[T any](rows []int64, items []T, rowOf func(T) int64) []int64 {
	for _, item := range items {
		rows = append(rows, rowOf(item))
	}
	return rows
}

// A choice is the rows that the report would show, before their previews are read.
type choice struct {
	listed []int64
	// extra are neighbours and sampled rows, the most needed first. The report can do without all but the first so many.
	extra []int64
	least int

	known map[int64]place
}

// choose gathers the listed rows that the audit does not hold, as far as they have lines in the table.
func choose(ctx context.Context, r *task.Runner, in Input, a *audit.Audit) (*choice, error) {
	c := &choice{listed: in.Listed, known: index(&a.Sample, &a.Prototypes, &a.Criticisms)}
	var positions []int64
	near := neighboursOf(head(c.listed, mostPlaced), in.Nearest)
	for _, row := range distinct(nil, slices.Concat(c.listed, near)) {
		if line, ok := in.Lines[row]; ok && c.known[row].Rows == nil {
			positions = append(positions, line.Position)
		}
	}
	gathered, err := in.Dataset.Gather(ctx, r, positions, true)
	if err != nil || a.Sample.Dims == 0 {
		return c, err
	}
	dataset.Shift(gathered.Vectors, in.Dataset.Centre, 1)
	maps.Copy(c.known, index(gathered))
	needed := distinct(c.listed, slices.Concat(neighboursOf(head(c.listed, leastPlaced), in.Nearest), head(a.Sample.Numbers, leastSampled)))
	c.extra, c.least = distinct(c.listed, slices.Concat(needed, near, head(a.Sample.Numbers, mostSampled))), len(needed)
	return c, nil
}

// A place is where a row's vector, id and label are held.
type place struct {
	*shard.Rows
	i int
}

// index finds each row in the first of the tables that has it.
func index(tables ...*shard.Rows) map[int64]place {
	places := map[int64]place{}
	for _, rows := range slices.Backward(tables) {
		for i, row := range rows.Numbers {
			places[row] = place{rows, i}
		}
	}
	return places
}

// distinct returns the rows in their order, each once, and without those to omit.
func distinct(omit, rows []int64) (kept []int64) {
	seen := map[int64]bool{}
	for i, row := range slices.Concat(omit, rows) {
		if !seen[row] && i >= len(omit) {
			kept = append(kept, row)
		}
		seen[row] = true
	}
	return kept
}

func head(rows []int64, n int) []int64 { return rows[:min(n, len(rows))] }
