package findings

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"strings"

	"github.com/embaudit/embaudit/pipeline/internal/outputs/audit"
	"github.com/embaudit/embaudit/pipeline/internal/steps/ingest"
	"github.com/embaudit/embaudit/pipeline/internal/tasks/dataset"
	"github.com/embaudit/embaudit/pipeline/internal/tasks/task"
	"github.com/embaudit/embaudit/pipeline/result"
)

var censusTask = task.Define("census", takeCensus)

const (
	maxNames    = 1 << 15 // distinct labels, or segments, that are counted
	listedNames = 2000    // and that the result lists
	// shardsAtOnce is how many shards' texts a task fetches together, to hide S3's latency.
	shardsAtOnce = 4
)

// counts are the rows with each value of a text column. They add up the same in any order.
type counts struct {
	Rows    map[string]int64
	TooMany bool // there are more than maxNames values, and Rows is nil
}

func (c *counts) add(name string, rows int64) {
	before, known := c.Rows[name]
	switch {
	case known:
		c.Rows[strings.Clone(name)] = before + rows // an assignment replaces the key too
	case c.TooMany || len(c.Rows) == maxNames:
		*c = counts{TooMany: true}
	case c.Rows == nil:
		c.Rows = map[string]int64{strings.Clone(name): rows}
	default:
		c.Rows[strings.Clone(name)] = rows
	}
}

func (c *counts) merge(more counts) {
	if more.TooMany {
		*c = more
	}
	for name, rows := range more.Rows {
		c.add(name, rows)
	}
}

// countsOf counts a shard's column.
func countsOf(column []string) counts {
	c := counts{Rows: map[string]int64{}}
	for _, name := range column {
		c.Rows[name]++
	}
	return c
}

// largest returns up to so many names, those with the most rows first.
func (c counts) largest(most int) []string {
	names := slices.SortedFunc(maps.Keys(c.Rows), func(a, b string) int {
		return cmp.Or(cmp.Compare(c.Rows[b], c.Rows[a]), cmp.Compare(a, b))
	})
	return names[:min(len(names), most)]
}

// asLabels lists the largest, each with its share of all that were counted.
func (c counts) asLabels(most int) (list []result.LabelCount) {
	var total int64
	for _, rows := range c.Rows {
		total += rows
	}
	for _, label := range c.largest(most) {
		list = append(list, result.LabelCount{Label: label, Rows: c.Rows[label], Share: float64(c.Rows[label]) / float64(total)})
	}
	return list
}

// A census counts the labels and the segments.
type census struct {
	Labels, Segments counts
}

func (c *census) merge(more census) {
	c.Labels.merge(more.Labels)
	c.Segments.merge(more.Segments)
}

func (c *census) stored() audit.Census {
	return audit.Census{Labels: c.Labels.Rows, Segments: c.Segments.Rows}
}

type counting struct {
	Dataset dataset.Key
	Segment int
	Parts   []int
}

func (counting) String() string { return "of a worker's shards" }

// Prepare is the end of the ingest stage. It counts the labels and segments.
func (p *Plan) Prepare(ctx context.Context, r *task.Runner, in *ingest.Outcome) error {
	d := in.Dataset
	p.census = new(census)
	return censusTask.Round(ctx, r, d.Homes(), func(owned []int) counting { return counting{d.Key, p.segment, owned} }, p.census.merge)
}

func takeCensus(ctx context.Context, env *task.Env, in counting) (all census, err error) {
	d, err := in.Dataset.Open(ctx, env)
	if err != nil {
		return all, err
	}
	err = task.InOrder(d.ShardsOf(in.Parts), shardsAtOnce, func(index int) (census, error) {
		n, err := readNames(ctx, env, d, index, in.Segment)
		return census{countsOf(n.labels), countsOf(n.segments)}, err
	}, func(_ int, c census) { all.merge(c) })
	return all, err
}

// names are the text columns of a shard. One that the input lacks is nil.
type names struct{ ids, labels, segments []string }

func readNames(ctx context.Context, env *task.Env, d *dataset.Dataset, index, segment int) (n names, err error) {
	if n.ids, n.labels, err = d.Names(ctx, env, index); err != nil || segment < 0 {
		return n, err
	}
	texts, err := d.Texts(ctx, env, index)
	if err == nil {
		n.segments = texts[segment]
	}
	return n, err
}

// describe returns the census as findings.
func (c *census) describe(rows int64) (f *result.Findings, warnings []result.Warning) {
	f = &result.Findings{DistinctLabels: len(c.Labels.Rows), DistinctSegments: len(c.Segments.Rows)}
	f.Labels = c.Labels.asLabels(listedNames)
	for _, segment := range c.Segments.largest(listedNames) {
		n := c.Segments.Rows[segment]
		f.Segments = append(f.Segments, result.SegmentCount{Segment: segment, Rows: n, Share: float64(n) / float64(rows)})
	}
	if c.Labels.TooMany {
		warnings = append(warnings, result.Warningf("too_many_labels",
			"There are more than %d distinct labels, so they were neither counted nor checked. Is data.label the right column?", maxNames))
	}
	if c.Segments.TooMany {
		warnings = append(warnings, result.Warningf("too_many_segments",
			"There are more than %d distinct segments, so they were not counted. Choose a coarser column for data.segment.", maxNames))
	}
	if pair := c.Labels.lookalikes(); pair != "" {
		warnings = append(warnings, result.Warningf("similar_labels", "Some labels differ only in how they were typed, and were counted apart: %s.", pair))
	}
	if pair := c.Segments.lookalikes(); pair != "" {
		warnings = append(warnings, result.Warningf("similar_segments", "Some segments differ only in how they were typed, and were counted apart: %s.", pair))
	}
	return f, warnings
}
