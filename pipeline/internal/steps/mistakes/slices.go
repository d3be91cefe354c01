package mistakes

import (
	"cmp"
	"context"
	"fmt"
	"math"
	"slices"

	"github.com/embaudit/embaudit/engine/critic"
	"github.com/embaudit/embaudit/engine/gram"
	"github.com/embaudit/embaudit/engine/slicing"
	"github.com/embaudit/embaudit/pipeline/internal/tasks/dataset"
	"github.com/embaudit/embaudit/pipeline/internal/tasks/sample"
	"github.com/embaudit/embaudit/pipeline/result"
)

const (
	alpha = 0.05
	// With fewer independent rows to bet on, hardly any slice could be confirmed.
	fewestHeldOut = 50
	// The examples of a slice are picked among up to so many of its errors.
	examples, candidates = 6, 128
)

// findSlices completes the outcome.
func (r *run) findSlices(ctx context.Context, judged *judged, out *Outcome) error {
	proposed, err := r.search(ctx, judged)
	if err != nil {
		return err
	}
	e := out.Errors
	all, err := r.assignAll(ctx, proposed, judged.Blocks, e.Source != byLoss)
	if err != nil {
		return err
	}
	var counts []slicing.Count
	heldOut := 0
	for _, c := range all.Contents {
		counts, heldOut = append(counts, c.heldOutCount()), heldOut+len(c.HeldOut)
	}
	verdicts, err := slicing.Confirm(counts[:len(proposed)], counts[len(proposed)], e.Rate, alpha)
	if err != nil {
		return err
	}
	var order []int
	for k, v := range verdicts {
		if out.Proposed = append(out.Proposed, rowsOf(all.Contents[k].Members, true)); v.Confirmed {
			order = append(order, k)
		}
	}
	slices.SortStableFunc(order, func(a, b int) int { return cmp.Compare(verdicts[b].LogEValue, verdicts[a].LogEValue) })
	column := &out.Columns[1].Columns[0]
	column.Few, column.Renumbered, out.Columns[1].Shards = true, slices.Repeat([]int64{slicing.None}, len(proposed)), all.Blocks
	for position, k := range order {
		s := r.describe(all.Contents[k], verdicts[k], e.Source)
		if s.Examples, err = r.examples(ctx, all.Contents[k].Members); err != nil {
			return err
		}
		s.Segment, column.Renumbered[k] = proposed[k].Segment, int64(position)
		e.Slices, out.Members = append(e.Slices, s), append(out.Members, rowsOf(all.Contents[k].Members, false))
	}
	if out.Sides = (Sides{judged.Blocks}); order == nil && heldOut < fewestHeldOut {
		e.CannotTell = fmt.Sprintf("Only %d independent rows could confirm a slice, and that takes about %d.", heldOut, fewestHeldOut)
	}
	return nil
}

func (r *run) search(ctx context.Context, judged *judged) ([]slicing.Slice, error) {
	right, wrong := judged.Samples[0], judged.Samples[1]
	if len(right) == 0 || len(wrong) == 0 {
		return nil, nil
	}
	items, drawn := slices.Concat(wrong, right), judged.Tallies.Searched
	s := slicing.Sample{Enrichment: float64(len(wrong)) / float64(drawn[1]) / (float64(len(right)) / float64(drawn[0]))}
	for i, item := range items {
		s.Wrong, s.Labels, s.Segments = append(s.Wrong, i < len(wrong)), append(s.Labels, item.Value.Label), append(s.Segments, item.Value.Segment)
	}
	if s.Count = len(items); r.Found.LabelKind == "quantity" {
		s.Labels = nil
	}
	if r.Examined.Dims > 0 {
		rows, err := r.Examined.Gather(ctx, r.Runner, sample.Positions(items), false)
		if err != nil {
			return nil, err
		}
		s.Vectors = dataset.Vectors(rows)
	}
	return slicing.Search(ctx, s)
}

func rowsOf(members []sample.Item[member], searchedOnly bool) (rows []int64) {
	for _, m := range members {
		if m.Value.Searched || !searchedOnly {
			rows = append(rows, m.Value.Row)
		}
	}
	return rows
}

func (r *run) describe(c contents, v slicing.Verdict, source string) result.Slice {
	t, count := c.Tallies, c.heldOutCount()
	s := result.Slice{
		Rows: c.Rows, Errors: t.All.Errors, Rate: count.Rate(), Low: v.Low, High: v.High, HeldOutRows: count.Rows,
		EValue: min(math.Exp(v.LogEValue), 1e100), MeanLoss: t.All.meanLoss(source), Confusions: t.confusions(3),
	}
	for _, label := range t.Labels.Rows.Largest(5) {
		if rows := t.Labels.Rows.Rows[label]; r.Found.LabelKind != "quantity" {
			s.Labels = append(s.Labels, result.LabelCount{Label: label, Rows: rows, Share: float64(rows) / float64(c.Rows)})
		}
	}
	if r.Found.Findings.WrongLabelRows != nil {
		s.WrongLabelShare = new(float64(c.Doubted) / float64(t.All.Errors))
	}
	return s
}

// examples returns the prototypes of a slice's errors. Where its sample has none, they are of any of its rows.
func (r *run) examples(ctx context.Context, members []sample.Item[member]) (all []result.Example, err error) {
	if wrong := slices.DeleteFunc(slices.Clone(members), func(m sample.Item[member]) bool { return !m.Value.Wrong }); len(wrong) > 0 {
		members = wrong
	}
	members = members[:min(len(members), candidates)]
	rows, err := r.Examined.Gather(ctx, r.Runner, sample.Positions(members), true)
	if err != nil {
		return nil, err
	}
	picks := make([]critic.Pick, min(len(members), examples))
	for i := range picks {
		picks[i].Row = int64(i)
	}
	if rows.Dims > 0 {
		if gamma, ok := gram.MedianGamma(dataset.Vectors(rows)); ok {
			selection, err := critic.Select(ctx, critic.Rows{Vectors: dataset.Vectors(rows)}, critic.Settings{Kernel: gram.Kernel{Gamma: gamma}, Prototypes: len(picks)}, 0, 1)
			if err != nil {
				return nil, err
			}
			picks = selection.Prototypes
		}
	}
	for _, pick := range picks {
		i := int(pick.Row)
		all = append(all, result.Example{Row: rows.Numbers[i], ID: rows.ID(i), Label: rows.Label(i), Predicted: members[i].Value.Predicted})
	}
	return all, nil
}
