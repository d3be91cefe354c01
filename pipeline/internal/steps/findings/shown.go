package findings

import (
	"cmp"
	"context"
	"slices"
	"strings"

	"github.com/embaudit/embaudit/pipeline/internal/outputs/audit"
	"github.com/embaudit/embaudit/pipeline/result"
)

// ranked returns a copy of a line that does not keep its shard's text in memory.
func (l *line) ranked(score float64, position int64) ranked {
	none := new(int64(-1))
	return ranked{score, l.Row, strings.Clone(l.ID), strings.Clone(l.Label), position, audit.RowFindings{
		Prototype: *cmp.Or(l.Prototype, none), OutlierScore: l.OutlierScore, LabelDoubt: *cmp.Or(l.LabelDoubt, new(float32(-1))),
		Suggested: l.SuggestedLabel, CopyOf: *cmp.Or(l.CopyOf, none), IsNew: l.IsNew != nil && *l.IsNew,
	}}
}

// judged returns the lines that were noted, and gathers the vectors of those rows that are not held already.
func (r *run) judged(ctx context.Context, n *notable, held []int64) (j audit.Judged, err error) {
	isHeld := indexOf[map[int64]int32](held)
	j.Findings = map[int64]*audit.RowFindings{}
	var positions []int64
	for _, l := range slices.Concat(n.Wanted, n.Suspects, n.Outliers, n.Piles) {
		if _, ok := isHeld[l.Row]; !ok && j.Findings[l.Row] == nil {
			positions, j.Rows.IDs, j.Rows.Labels = append(positions, l.Position), append(j.Rows.IDs, l.ID), append(j.Rows.Labels, l.Label)
		}
		j.Findings[l.Row] = &l.Findings
	}
	d := r.rows.Dataset
	rows, err := d.Gather(ctx, r.Runner, positions, false)
	if err != nil {
		return j, err
	}
	whole := d.Uncentred(rows, 0, rows.Len())
	j.Rows.Numbers, j.Rows.Vectors, j.Rows.Dims = whole.Numbers, whole.Vectors, whole.Dims
	return j, nil
}

// Shown returns the rows that the findings list, whose previews the report needs.
func Shown(r *result.Result) (rows []int64) {
	f := cmp.Or(r.Findings, new(result.Findings))
	for _, o := range f.Outliers {
		rows = append(rows, o.Row)
	}
	for _, s := range f.LabelSuspects {
		rows = append(rows, s.Row)
	}
	for _, p := range f.Piles {
		rows = append(rows, p.Row)
	}
	return rows
}
