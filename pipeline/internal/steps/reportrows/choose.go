// Package reportrows chooses the rows that a reader of the report can open, and
// collects what the report says of each: a preview, neighbours, findings and concepts.
//
// Those are the rows that the result lists, and some of the audit's sample. So
// the work and the size do not grow with the table.
package reportrows

import (
	"cmp"
	"slices"

	"github.com/embaudit/embaudit/engine/gram"
	"github.com/embaudit/embaudit/pipeline/internal/outputs/audit"
	"github.com/embaudit/embaudit/pipeline/internal/steps/conceptvectors"
	"github.com/embaudit/embaudit/pipeline/result"
	"github.com/embaudit/embaudit/storage/shard"
)

const (
	// So many sampled rows are shown, as the size of their previews allows.
	leastSampled, mostSampled = 100, 1500
	// judgedCriticisms is how many criticisms get their neighbours from the whole sample.
	judgedCriticisms = 20
	// mostCandidates bounds the search for neighbours when there are very many prototypes.
	mostCandidates = 2048
)

// A Choice is the rows that the report would show, before their previews are read.
type Choice struct {
	// Listed are the rows that the result lists.
	Listed []int64
	// Extra are sampled rows, the most needed first. The report can do without all but the first Least.
	Extra []int64
	Least int

	audit *audit.Audit
	known map[int64]place
}

// Choose takes an audit whose result is complete, and the rows that it lists, in any order and with repeats.
func Choose(a *audit.Audit, listed []int64) *Choice {
	c := &Choice{Listed: distinct(nil, listed), audit: a, known: index(&a.Sample, &a.Prototypes, &a.Criticisms, &a.Judged.Rows)}
	if a.Sample.Dims > 0 {
		near := distinct(c.Listed, sampledNear(a, c.known))
		c.Extra = distinct(c.Listed, slices.Concat(near, head(a.Sample.Numbers, mostSampled)))
		c.Least = len(near) + leastSampled
	}
	return c
}

// Keep adds the listed rows and the first so many extra ones to the audit. The concepts may be nil.
func (c *Choice) Keep(extra int, previews map[int64]audit.Preview, concepts *conceptvectors.Bank) {
	a := c.audit
	a.Previews = map[int64]audit.Preview{}
	for _, row := range c.Listed {
		if p, ok := previews[row]; ok {
			a.Previews[row] = p
		}
	}
	if a.Sample.Dims == 0 {
		return
	}
	s, vectors := new(audit.Shown), gram.Matrix{Dims: a.Sample.Dims}
	for i, row := range slices.Concat(c.Extra[:extra], c.Listed) {
		at, ok := c.known[row]
		if !ok {
			continue
		}
		shown := audit.ShownRow{Row: row, ID: at.ID(at.i), Label: at.Label(at.i), Findings: a.Judged.Findings[row]}
		if i < extra {
			shown.Preview = previews[row]
		}
		s.Rows, vectors.Data = append(s.Rows, shown), append(vectors.Data, at.Vector(at.i)...)
	}
	s.Candidates = min(len(s.Rows), mostCandidates)
	for i, places := range nearest(vectors, vectors.Slice(0, s.Candidates), func(i int) int { return i }) {
		for _, j := range places {
			s.Rows[i].Near = append(s.Rows[i].Near, s.Rows[j].Row)
		}
	}
	if concepts != nil {
		addAmounts(s, vectors, matrix(&a.Sample), concepts)
	}
	a.Shown = s
}

// sampledNear returns the nearest sampled rows of those that a reader must judge:
// doubtful labels, outliers and criticisms.
func sampledNear(a *audit.Audit, known map[int64]place) (near []int64) {
	f := cmp.Or(a.Result.Findings, new(result.Findings))
	rows := slices.Clone(head(a.Criticisms.Numbers, judgedCriticisms))
	for _, s := range f.LabelSuspects {
		rows = append(rows, s.Row)
	}
	for _, o := range f.Outliers {
		rows = append(rows, o.Row)
	}
	vectors := gram.Matrix{Dims: a.Sample.Dims}
	for _, row := range rows {
		vectors.Data = append(vectors.Data, known[row].Vector(known[row].i)...)
	}
	for _, places := range nearest(vectors, matrix(&a.Sample), func(i int) int { return slices.Index(a.Sample.Numbers, rows[i]) }) {
		for _, j := range places {
			near = append(near, a.Sample.Numbers[j])
		}
	}
	return near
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

func matrix(rows *shard.Rows) gram.Matrix { return gram.Matrix{Data: rows.Vectors, Dims: rows.Dims} }
