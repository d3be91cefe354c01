package compare

import (
	"cmp"
	"maps"
	"math"
	"slices"

	"github.com/embaudit/embaudit/pipeline/internal/outputs/audit"
	"github.com/embaudit/embaudit/pipeline/internal/tasks/dataset"
	"github.com/embaudit/embaudit/pipeline/result"
	"github.com/embaudit/embaudit/storage/shard"
)

const (
	listedNames = 2000 // labels, or segments
	// falseMove is about the chance that some label or segment of unchanged data counts as moved.
	falseMove = 0.01
)

// A tally is the rows with each value of a text column.
type tally map[string]int64

// asStored spells the names as JSON does, which replaces each byte that is not UTF-8.
func asStored(counts map[string]int64) tally {
	t := make(tally, len(counts))
	for name, rows := range counts {
		t[string([]rune(name))] += rows
	}
	return t
}

func labelsOf(sample *shard.Rows) tally {
	counts := map[string]int64{}
	for _, label := range sample.Labels {
		counts[label]++
	}
	return asStored(counts)
}

func (t tally) total() (rows float64) {
	for _, n := range t {
		rows += float64(n)
	}
	return rows
}

func namesIn(a, b tally) []string {
	names := slices.AppendSeq(slices.Collect(maps.Keys(a)), maps.Keys(b))
	slices.Sort(names)
	return slices.Compact(names)
}

// totalVariation is the least share of a's rows that would need another name for its shares to be b's.
func totalVariation(a, b tally) (sum float64) {
	rowsA, rowsB := a.total(), b.total()
	for _, name := range namesIn(a, b) {
		sum += math.Abs(float64(a[name])/rowsA - float64(b[name])/rowsB)
	}
	return min(sum/2, 1)
}

type countChange struct {
	name string
	result.CountChange
	// beyond is the rows that are new, or that came or went beyond chance, and moved all that came or went.
	beyond, moved float64
}

// changesOf lists the names of both nights, those that changed most first. Each
// of the baseline's counted rows stands for so many. It may have counted none.
func changesOf(now, before, fresh tally, weight float64) (changes []countChange) {
	names := namesIn(now, before)
	growth := now.total() / max(weight*before.total(), 1)
	deviations := math.Sqrt(2 * math.Log(2*float64(len(names))/falseMove))
	for _, name := range names {
		c := countChange{name: name, CountChange: result.CountChange{Rows: now[name], NewRows: fresh[name]}}
		if len(before) > 0 {
			rows, was := float64(c.Rows), weight*float64(before[name])
			// A name has moved only if both its count and its share have. So a larger night moves
			// none, and a name that kept its rows has not moved because another lost some.
			c.BaselineRows, c.moved = new(int64(math.Round(was))), min(math.Abs(rows-was), math.Abs(rows-growth*was))
			pooled := (rows + was/weight) / (1 + 1/(growth*weight)) // the rows to expect, going by both nights
			c.beyond = max(0, c.moved-deviations*math.Sqrt(pooled*(1+growth*weight)))
		}
		c.Moved = c.beyond > 0
		c.beyond += float64(c.NewRows)
		changes = append(changes, c)
	}
	slices.SortStableFunc(changes, func(a, b countChange) int {
		return cmp.Or(cmp.Compare(b.beyond, a.beyond), cmp.Compare(b.moved, a.moved), cmp.Compare(b.Rows, a.Rows))
	})
	return changes[:min(len(changes), listedNames)]
}

// compareCounts sets the labels and segments beside the baseline's.
func compareCounts(a, baseline *audit.Audit, fresh dataset.Census) {
	c := a.Result.Changes
	if now := asStored(a.Census.Labels); len(now) > 0 {
		before, weight := asStored(baseline.Census.Labels), 1.0
		(&dataset.Counts{Rows: before}).Unlabel(a.Result.Data.Unlabelled)
		switch {
		case len(before) > 0:
			c.LabelShift = new(totalVariation(now, before))
		case baseline.Result.Findings == nil && baseline.Sample.Labels != nil && a.Sample.Labels != nil:
			before, weight = labelsOf(&baseline.Sample), float64(baseline.Result.Data.Rows)/float64(baseline.Sample.Len())
			like := now
			if c.LabelsEstimated = weight > 1; c.LabelsEstimated {
				like = labelsOf(&a.Sample) // so that copies count alike, and the same rows show no shift
			}
			c.LabelShift = new(totalVariation(like, before))
		}
		for _, change := range changesOf(now, before, asStored(fresh.Labels.Rows), weight) {
			c.Labels = append(c.Labels, result.LabelChange{Label: change.name, CountChange: change.CountChange})
		}
	}
	if now := asStored(a.Census.Segments); len(now) > 0 {
		for _, change := range changesOf(now, asStored(baseline.Census.Segments), asStored(fresh.Segments.Rows), 1) {
			c.Segments = append(c.Segments, result.SegmentChange{Segment: change.name, CountChange: change.CountChange})
		}
	}
}

// compareScores sets the mean score of each class that both audits have beside the baseline's.
func compareScores(r, before *result.Result) {
	earlier := map[string]float64{}
	for _, s := range before.Scores {
		earlier[s.Class] = s.Mean
	}
	for _, s := range r.Scores {
		if mean, ok := earlier[s.Class]; ok {
			r.Changes.Scores = append(r.Changes.Scores, result.ScoreChange{Class: s.Class, Mean: s.Mean, BaselineMean: mean})
		}
	}
	slices.SortStableFunc(r.Changes.Scores, func(a, b result.ScoreChange) int {
		return cmp.Compare(math.Abs(b.Mean-b.BaselineMean), math.Abs(a.Mean-a.BaselineMean))
	})
}
