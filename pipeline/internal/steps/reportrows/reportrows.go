// Package reportrows chooses the rows that a reader of the report can open, and
// collects what the report says of each: a preview, neighbours, findings and concepts.
//
// Those are the rows that the result lists, and some of the audit's sample. So
// the work and the size do not grow with the table.
package reportrows

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/embaudit/embaudit/engine/gram"
	"github.com/embaudit/embaudit/engine/search"
	"github.com/embaudit/embaudit/pipeline/internal/outputs/audit"
	"github.com/embaudit/embaudit/pipeline/internal/outputs/preview"
	"github.com/embaudit/embaudit/pipeline/internal/steps/conceptvectors"
	"github.com/embaudit/embaudit/pipeline/internal/steps/rowtable"
	"github.com/embaudit/embaudit/pipeline/internal/tasks/dataset"
	"github.com/embaudit/embaudit/pipeline/internal/tasks/task"
	"github.com/embaudit/embaudit/pipeline/result"
	"github.com/embaudit/embaudit/pipeline/spec"
	"github.com/embaudit/embaudit/storage/table"
)

// Input is what the step reads beside the audit.
type Input struct {
	Data     spec.Data
	Table    *table.Table
	Dataset  *dataset.Dataset
	Listed   []int64                 // see [Listed]
	Review   *audit.Review           // or nil
	Nearest  map[int64][]int64       // the true neighbours of the [Placed] rows, if they are known
	Lines    map[int64]rowtable.Line // of the [Wanted] rows, if there is a per-row table
	Concepts *conceptvectors.Bank    // or nil
}

// An Outcome is what the report says of each row that a reader can open.
type Outcome struct {
	Previews map[int64]audit.Preview // of the listed rows
	Shown    *audit.Shown            // nil without vectors
	Warnings []result.Warning
}

// Run is the only step after ingest that reads the input. If the input has changed
// since, or its previews are damaged, the audit goes without them.
// An outage is still an error, since another attempt may have them.
func Run(ctx context.Context, r *task.Runner, in Input, a *audit.Audit) (out Outcome, err error) {
	c, err := choose(ctx, r, in, a)
	if err != nil {
		return out, err
	}
	r.Local.Forget(time.Now()) // no task is left, and the previews need the memory
	var root string
	var previews map[int64]audit.Preview
	var taken int
	if in.Table.Schema().Preview != "" {
		if root, err = preview.Root(ctx, in.Data); err == nil {
			previews, taken, err = preview.Load(ctx, in.Table, root, c.listed, c.extra, c.least, r)
		}
	}
	if why := in.unreadable(err); why != "" {
		r.Log.Warn("cannot read the previews", "error", err)
		out.Warnings = append(out.Warnings, result.Warningf("no_previews", "%s", why))
	} else if err != nil {
		return out, err
	}
	if previews != nil { // which limit the rows
		c.extra = c.extra[:taken]
	}
	out.Previews = map[int64]audit.Preview{}
	for _, row := range c.listed {
		if p, ok := previews[row]; ok {
			out.Previews[row] = p
		}
	}
	if a.Sample.Dims == 0 {
		return out, nil
	}
	more, err := in.reviewRows(ctx, slices.Concat(c.extra, c.listed), root, previews != nil, r)
	if err == nil {
		out.Shown, err = in.describe(ctx, c, previews, more, dataset.Vectors(&a.Sample))
	}
	return out, err
}

// unreadable says why there are no previews, if another attempt would have none either.
func (in Input) unreadable(err error) string {
	switch _, damaged := errors.AsType[*table.Error](err); {
	case errors.Is(err, table.ErrChanged):
		return "The input was replaced or removed after its rows were read. The audit is of those rows, but has no previews."
	case damaged:
		return fmt.Sprintf("The column %q is damaged, so the audit has no previews. Write the input again to get them.", in.Table.Schema().Preview)
	}
	return ""
}

// findingsOf returns nil if there is no per-row table.
func (in Input) findingsOf(row int64) (*audit.RowFindings, error) {
	line, ok := in.Lines[row]
	if !ok {
		return nil, nil
	}
	found := &audit.RowFindings{Prototype: -1, LabelDoubt: -1, CopyOf: -1}
	return found, line.Decode(found)
}

func (in Input) describe(ctx context.Context, c *choice, previews map[int64]audit.Preview, more []audit.ShownRow, sample gram.Matrix) (_ *audit.Shown, err error) {
	s, vectors := &audit.Shown{Review: in.Review}, gram.Matrix{Dims: sample.Dims}
	for i, row := range slices.Concat(c.extra, c.listed) {
		at, ok := c.known[row]
		if !ok {
			continue
		}
		shown := audit.ShownRow{Row: row, ID: at.ID(at.i), Label: at.Label(at.i)}
		if shown.Findings, err = in.findingsOf(row); err != nil {
			return nil, err
		}
		if i < len(c.extra) {
			shown.Preview = previews[row]
		}
		s.Rows, vectors.Data = append(s.Rows, shown), append(vectors.Data, at.Vector(at.i)...)
	}
	s.Candidates, s.Rows = min(len(s.Rows), mostCandidates), append(s.Rows, more...)
	if err := in.addNeighbours(ctx, s, vectors); err != nil {
		return nil, err
	}
	if in.Concepts != nil {
		addAmounts(s, vectors, sample, in.Concepts)
	}
	return s, nil
}

// addNeighbours gives each row its true neighbours if the page has them, and else the nearest that it has.
func (in Input) addNeighbours(ctx context.Context, s *audit.Shown, vectors gram.Matrix) error {
	const few = 4
	shown := map[int64]bool{}
	for _, row := range s.Rows {
		shown[row.Row] = true
	}
	found, err := search.Nearest(ctx, vectors, vectors.Slice(0, s.Candidates), few+1)
	for i, list := range append(found, make([][]search.Neighbour, len(s.Rows)-len(found))...) {
		row := &s.Rows[i]
		if near := in.Nearest[row.Row]; near != nil && !slices.ContainsFunc(near, func(other int64) bool { return !shown[other] }) {
			row.Near, row.NearAmongAll = near, true
			continue
		}
		for _, n := range list {
			if int(n.Index) != i && len(row.Near) < few {
				row.Near = append(row.Near, s.Rows[n.Index].Row)
			}
		}
	}
	return err
}
