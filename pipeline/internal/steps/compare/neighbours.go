package compare

import (
	"cmp"
	"context"
	"maps"
	"math"
	"slices"

	"gonum.org/v1/gonum/stat"

	"github.com/embaudit/embaudit/engine/gram"
	"github.com/embaudit/embaudit/engine/search"
	"github.com/embaudit/embaudit/pipeline/internal/tasks/dataset"
	"github.com/embaudit/embaudit/pipeline/result"
	"github.com/embaudit/embaudit/storage/shard"
)

const (
	neighbours                                = 10
	listedLabels, listedRows, shownNeighbours = 20, 8, 3
)

// compareNeighbours takes the same rows in two spaces, both centred.
func compareNeighbours(ctx context.Context, now *shard.Rows, before gram.Matrix) (*result.VectorChanges, error) {
	lists, nowErr := search.AllNearest(ctx, dataset.Vectors(now), neighbours)
	earlier, err := search.AllNearest(ctx, before, neighbours)
	v := &result.VectorChanges{PairedRows: now.Len()}
	if err = cmp.Or(nowErr, err); err != nil {
		return v, err
	}
	kept := make([]float64, now.Len())
	var gains []float64
	var right [2]float64
	labels := map[string]result.LabelAccuracy{}
	for i, list := range lists {
		// Of rows at one distance, as copies are, any may be listed.
		edge := earlier[i][len(earlier[i])-1].Index
		bar, count := gram.Dist2(before.Row(i), before.Row(int(edge)))*(1+1e-4), 0
		for _, n := range list {
			if gram.Dist2(before.Row(i), before.Row(int(n.Index))) <= bar {
				count++
			}
		}
		kept[i] = float64(count) / float64(len(list))
		if label := now.Label(i); label != "" {
			is, was, l := votesFor(label, list, now), votesFor(label, earlier[i], now), labels[label]
			gains, right = append(gains, is-was), [2]float64{right[0] + is, right[1] + was}
			labels[label] = result.LabelAccuracy{Label: label, Rows: l.Rows + 1, NeighbourOverlap: l.NeighbourOverlap + kept[i], Accuracy: l.Accuracy + is, BaselineAccuracy: l.BaselineAccuracy + was}
		}
	}
	v.NeighbourOverlap, v.OverlapLow, v.OverlapHigh = meanWithin(kept, 0, 1)
	if rows := float64(len(gains)); len(labels) > 1 && 2*len(labels) <= len(gains) { // or else they are no classes
		_, low, high := meanWithin(gains, -1, 1)
		v.Accuracy, v.BaselineAccuracy, v.GainLow, v.GainHigh, v.Labels = new(right[0]/rows), new(right[1]/rows), &low, &high, mostChanged(labels)
	}
	named := func(list []search.Neighbour) (rows []result.NamedRow) {
		for _, i := range search.Indices(list[:min(len(list), shownNeighbours)]) {
			rows = append(rows, result.NamedRow{Row: now.Numbers[i], ID: now.ID(i), Label: now.Label(i)})
		}
		return rows
	}
	order := search.All(len(kept))
	slices.SortStableFunc(order, func(a, b int32) int { return cmp.Compare(kept[a], kept[b]) })
	for _, i := range order[:listedRows] {
		if kept[i] <= 0.5 {
			v.Rows = append(v.Rows, result.MovedRow{NamedRow: named([]search.Neighbour{{Index: i}})[0], NeighbourOverlap: kept[i], Neighbours: named(lists[i]), BaselineNeighbours: named(earlier[i])})
		}
	}
	return v, nil
}

// votesFor returns 1 if a label is the commonest among some neighbours, and else 0. In a tie, the nearest row's wins.
func votesFor(label string, list []search.Neighbour, rows *shard.Rows) float64 {
	votes, winner := map[string]int{"": -len(list)}, ""
	for _, n := range list {
		votes[rows.Labels[n.Index]]++
	}
	for _, n := range list {
		if other := rows.Labels[n.Index]; votes[other] > votes[winner] {
			winner = other
		}
	}
	if winner == label {
		return 1
	}
	return 0
}

// meanWithin returns the mean of some rows' values, and its 95% interval. Rows are each other's
// neighbours, so the variance is taken to be twice that of independent ones.
func meanWithin(values []float64, least, most float64) (mean, low, high float64) {
	mean, variance := stat.MeanVariance(values, nil)
	reach := 1.96 * math.Sqrt(2*variance/float64(len(values)))
	return mean, max(mean-reach, least), min(mean+reach, most)
}

// mostChanged turns sums into means.
func mostChanged(sums map[string]result.LabelAccuracy) []result.LabelAccuracy {
	labels := slices.SortedFunc(maps.Values(sums), func(a, b result.LabelAccuracy) int {
		return cmp.Or(cmp.Compare(math.Abs(b.Accuracy-b.BaselineAccuracy), math.Abs(a.Accuracy-a.BaselineAccuracy)), b.Rows-a.Rows, cmp.Compare(a.Label, b.Label))
	})
	labels = labels[:min(len(labels), listedLabels)]
	for i := range labels {
		l, rows := &labels[i], float64(labels[i].Rows)
		l.NeighbourOverlap, l.Accuracy, l.BaselineAccuracy = l.NeighbourOverlap/rows, l.Accuracy/rows, l.BaselineAccuracy/rows
	}
	return labels
}
