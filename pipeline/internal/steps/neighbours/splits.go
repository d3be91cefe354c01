package neighbours

import (
	"cmp"
	"context"
	"slices"
	"strings"

	"github.com/embaudit/embaudit/pipeline/internal/tasks/dataset"
	"github.com/embaudit/embaudit/pipeline/internal/tasks/sample"
	"github.com/embaudit/embaudit/pipeline/internal/tasks/task"
	"github.com/embaudit/embaudit/pipeline/result"
)

// mostSplits is the most splits that are compared with one another.
const mostSplits = 16

// splits are the values of the column of splits, largest first.
type splits struct {
	Column  dataset.Text // NoText unless there are names
	Names   []string
	Rows    []int64
	TooMany bool
}

func (r *run) countSplits(ctx context.Context) (splits, error) {
	s := splits{Column: dataset.NoText}
	if r.split == dataset.NoText {
		return s, nil
	}
	census, err := r.data.Census(ctx, r.Runner, r.split)
	counts := census.Segments
	delete(counts.Rows, "")
	if s.TooMany = counts.TooMany || len(counts.Rows) > mostSplits; s.TooMany {
		return s, err
	}
	s.Column, s.Names = r.split, counts.Largest(mostSplits)
	later := func(name string) bool { return !strings.Contains(strings.ToLower(name), "train") }
	slices.SortStableFunc(s.Names, func(a, b string) int { // of two equal splits, the test set leaks from the training set
		if counts.Rows[a] == counts.Rows[b] && !later(a) && later(b) {
			return -1
		}
		return cmp.Compare(counts.Rows[b], counts.Rows[a])
	})
	for _, name := range s.Names {
		s.Rows = append(s.Rows, counts.Rows[name])
	}
	return s, err
}

// A verdict says how the model did on a row.
type verdict int

const (
	unknown verdict = iota
	right
	wrong
)

// mistakes returns the verdict on each row of a shard, as far as that matters for leaks.
func (m *merger) mistakes(ctx context.Context, env *task.Env, index int) (func(offset int) verdict, error) {
	if m.Prediction == dataset.NoText || len(m.Splits.Names) < 2 {
		return func(int) verdict { return unknown }, nil
	}
	predicted, err := m.data.Text(ctx, env, index, m.Prediction)
	_, labels, labelsErr := m.data.Names(ctx, env, index)
	return func(i int) verdict {
		switch {
		case i >= len(labels) || i >= len(predicted) || labels[i] == "" || predicted[i] == "":
			return unknown
		case labels[i] == predicted[i]:
			return right
		}
		return wrong
	}, cmp.Or(err, labelsErr)
}

const leakPairs = 6

// splitCounts are those of one split.
type splitCounts struct {
	From     []tally     // by larger split
	Verdicts [2][3]int64 // of the rows that are not leaked, and of those that are
}

func (c *splitCounts) add(row uint32, f finding, v verdict) {
	if !f.leaked {
		c.Verdicts[0][v]++
		return
	}
	c.Verdicts[1][v]++
	from := &c.From[f.across.Split-1]
	from.Rows++
	from.Pairs.offer(example{float64(sample.Evenly(int64(row) + 1)), pairOf(row, f.across)}, leakPairs)
}

func (c *splitCounts) merge(more splitCounts) {
	for i, from := range more.From {
		c.From[i].Rows += from.Rows
		c.From[i].Pairs.merge(from.Pairs, leakPairs)
	}
	for i := range c.Verdicts {
		for v, rows := range more.Verdicts[i] {
			c.Verdicts[i][v] += rows
		}
	}
}

func errorRate(verdicts [3]int64) *float64 {
	if verdicts[right]+verdicts[wrong] == 0 {
		return nil
	}
	return new(float64(verdicts[wrong]) / float64(verdicts[right]+verdicts[wrong]))
}

// describe adds the splits and the leaks to the findings.
func (s splits) describe(f *result.Findings, all []splitCounts) (warnings []result.Warning) {
	var total [3]int64
	for _, c := range all {
		for v := range total {
			total[v] += c.Verdicts[0][v] + c.Verdicts[1][v]
		}
	}
	for i, c := range all {
		split := result.Split{Split: s.Names[i], Rows: s.Rows[i]}
		for from, leak := range c.From {
			split.LeakedRows += leak.Rows
			f.Leaks = append(f.Leaks, result.Leak{Split: s.Names[i], From: s.Names[from], Rows: leak.Rows, Share: float64(leak.Rows) / float64(s.Rows[i]), Pairs: leak.Pairs.pairs()})
		}
		if total[right] > 0 {
			split.LeakedErrorRate, split.OtherErrorRate = errorRate(c.Verdicts[1]), errorRate(c.Verdicts[0])
		}
		f.Splits = append(f.Splits, split)
	}
	if total[right] == 0 && total[wrong] > 0 {
		warnings = append(warnings, result.Warningf("prediction_labels",
			"No row's prediction is its label, so no error rates are given. The two columns must spell the labels alike; check data.prediction."))
	}
	if s.TooMany {
		warnings = append(warnings, result.Warningf("too_many_splits",
			"There are more than %d splits, so no leaks were looked for. Is data.split the right column?", mostSplits))
	}
	return warnings
}
