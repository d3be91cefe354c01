package dataset

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"strings"

	"github.com/embaudit/embaudit/pipeline/internal/tasks/task"
)

var censusTask = Define("census", takeCensus)

const (
	// MaxNames is the most distinct labels, or segments, that are counted.
	MaxNames = 1 << 15
	// NamesAtOnce is how many shards' texts a task fetches together, to hide S3's latency.
	NamesAtOnce = 4
)

// Counts are the rows with each value of a text column. They add up the same in any order.
type Counts struct {
	Rows    map[string]int64
	TooMany bool // there are more than MaxNames values, and Rows is nil
}

// Add counts more rows. It does not keep the memory of name.
func (c *Counts) Add(name string, rows int64) {
	before, known := c.Rows[name]
	switch {
	case !known && (c.TooMany || len(c.Rows) == MaxNames):
		*c = Counts{TooMany: true}
	case c.Rows == nil:
		c.Rows = map[string]int64{strings.Clone(name): rows}
	default:
		c.Rows[strings.Clone(name)] = before + rows // an assignment replaces the key too
	}
}

// Merge adds more counts.
func (c *Counts) Merge(more Counts) {
	if more.TooMany {
		*c = more
	}
	for name, rows := range more.Rows {
		c.Add(name, rows)
	}
}

// Unlabel counts some names as the empty one.
func (c *Counts) Unlabel(none []string) {
	for _, name := range none {
		if rows, ok := c.Rows[name]; ok {
			delete(c.Rows, name)
			c.Rows[""] += rows
		}
	}
}

// Distinct describes the names.
func (c Counts) Distinct() Distinct {
	var bytes int64
	for name := range c.Rows {
		bytes += int64(len(name))
	}
	return Distinct{int64(len(c.Rows)), bytes / int64(max(len(c.Rows), 1))}
}

// Largest returns up to so many names, those with the most rows first.
func (c Counts) Largest(most int) []string {
	names := slices.SortedFunc(maps.Keys(c.Rows), func(a, b string) int {
		return cmp.Or(cmp.Compare(c.Rows[b], c.Rows[a]), cmp.Compare(a, b))
	})
	return names[:min(len(names), most)]
}

// A Census counts labels and segments.
type Census struct{ Labels, Segments Counts }

// Merge adds another census.
func (c *Census) Merge(more Census) {
	c.Labels.Merge(more.Labels)
	c.Segments.Merge(more.Segments)
}

// Census counts all rows.
func (d *Dataset) Census(ctx context.Context, r *task.Runner, segment Text) (all Census, err error) {
	err = censusTask.Round(ctx, r, d.Homes(), func(owned []int) counting { return counting{d.Key, segment, owned} }, all.Merge)
	return all, err
}

// CensusOf counts the rows of one shard that are marked, or all if marked is nil. Merge it to free the shard's text.
func (d *Dataset) CensusOf(ctx context.Context, env *task.Env, index int, segment Text, marked []bool) (Census, error) {
	count := func(column []string) Counts {
		c := Counts{Rows: map[string]int64{}}
		for i, name := range column {
			if marked == nil || marked[i] {
				c.Rows[name]++
			}
		}
		return c
	}
	_, labels, labelsErr := d.Names(ctx, env, index)
	segments, err := d.Text(ctx, env, index, segment)
	return Census{count(labels), count(segments)}, cmp.Or(labelsErr, err)
}

type counting struct {
	Key
	Segment Text
	Parts   []int
}

func (counting) String() string { return "of a worker's shards" }

func takeCensus(ctx context.Context, env *task.Env, d *Dataset, in counting) (all Census, err error) {
	err = task.InOrder(d.ShardsOf(in.Parts), NamesAtOnce, func(index int) (Census, error) {
		return d.CensusOf(ctx, env, index, in.Segment, nil)
	}, func(_ int, c Census) { all.Merge(c) })
	return all, err
}
