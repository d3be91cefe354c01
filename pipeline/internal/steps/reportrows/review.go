package reportrows

import (
	"context"
	"slices"

	"github.com/embaudit/embaudit/pipeline/internal/outputs/audit"
	"github.com/embaudit/embaudit/pipeline/internal/outputs/preview"
)

// firstEntries of a review get their neighbours' previews before the rest get their own.
const firstEntries = 100

// neighboured returns the rows of a review whose neighbours are shown: all of its longest list's worth, and a quarter more.
func neighboured(review *audit.Review) []int64 {
	longest := 0
	for i := 0; review != nil && i < len(review); i++ {
		longest = max(longest, len(review[i].Entries))
	}
	return head(distinct(nil, appendRows(nil, review.ByRank(), func(e audit.Entry) int64 { return e.Row })), max(longest*5/4, 500))
}

// reviewed returns all rows that a review shows, the most needed first.
func reviewed(review *audit.Review, nearest map[int64][]int64) (rows []int64) {
	for i, e := range review.ByRank() {
		if rows = append(rows, e.Row); e.Other >= 0 {
			rows = append(rows, e.Other)
		}
		if i < firstEntries {
			rows = append(rows, nearest[e.Row]...)
		}
	}
	return distinct(nil, slices.Concat(rows, neighboursOf(neighboured(review), nearest)))
}

// reviewRows describes those that are not shown for another reason. They have no vectors at hand.
func (in Input) reviewRows(ctx context.Context, shown []int64, root string, withPreviews bool, memory preview.Memory) (rows []audit.ShownRow, err error) {
	numbers := distinct(shown, reviewed(in.Review, in.Nearest))
	var previews map[int64]audit.Preview
	var taken int
	if withPreviews {
		if previews, taken, err = preview.LoadMore(ctx, in.Table, root, numbers, memory); in.unreadable(err) != "" {
			taken = 0
		} else if err != nil {
			return nil, err
		}
	}
	for i, row := range numbers {
		each := audit.ShownRow{Row: row, ForReview: true, Preview: previews[row], Bare: withPreviews && i >= taken}
		var named struct{ ID, Label string }
		if each.Findings, err = in.findingsOf(row); err == nil {
			err = in.Lines[row].Decode(&named)
		}
		if err != nil {
			return nil, err
		}
		each.ID, each.Label = named.ID, named.Label
		rows = append(rows, each)
	}
	return rows, nil
}
