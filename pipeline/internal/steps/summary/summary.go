package summary

import (
	"cmp"
	"context"

	"github.com/embaudit/embaudit/engine/critic"
	"github.com/embaudit/embaudit/engine/gram"
	"github.com/embaudit/embaudit/pipeline/internal/steps/ingest"
	"github.com/embaudit/embaudit/pipeline/internal/tasks/columns"
	"github.com/embaudit/embaudit/pipeline/internal/tasks/dataset"
	"github.com/embaudit/embaudit/pipeline/internal/tasks/task"
	"github.com/embaudit/embaudit/pipeline/result"
	"github.com/embaudit/embaudit/storage/shard"
)

var regularizers = map[string]critic.Regularizer{"logdet": critic.LogDet, "none": critic.None, "iterative": critic.Iterative}

// run holds the state of one execution of the step.
type run struct {
	*task.Runner
	*Plan

	// These follow from the stages in turn.
	data     *dataset.Dataset // grouped, under per_label
	means    *means
	given    given
	settings critic.Settings
}

// An Outcome is what the step found.
type Outcome struct {
	Summary                *result.Summary
	Prototypes, Criticisms shard.Rows
	Columns                columns.Set
	Warnings               []result.Warning
}

// Run picks the prototypes and criticisms. Unless the spec has a gamma it takes the
// inherited one, or in place of 0 chooses one from the data. A nil plan picks none.
func (p *Plan) Run(ctx context.Context, runner *task.Runner, in *ingest.Outcome, inherited float64) (Outcome, error) {
	out := Outcome{Columns: columns.Set{Columns: placeColumns()}}
	if p == nil {
		return out, nil
	}
	r, s := &run{Runner: runner, Plan: p, data: in.Dataset}, p.Summary
	prototypes, criticisms := p.pickCounts(in.Dataset.Rows)
	r.Begin("gamma")
	gamma, warnings, err := r.chooseGamma(ctx, in, cmp.Or(float64(s.Gamma), inherited))
	if err == nil && s.PerLabel {
		r.data, err = r.groupByLabel(ctx, in.Dataset, in.Size)
	}
	if err != nil {
		return out, err
	}
	r.settings = critic.Settings{
		Kernel: gram.Kernel{Gamma: gamma}, Prototypes: prototypes,
		Regularizer: regularizers[s.Regularizer], LogDetWeight: s.LogDetWeight, UnderOnly: s.Side == "under",
	}
	if r.means, err = r.kernelMeans(ctx, r.data, gamma); err != nil {
		return out, err
	}
	if err := r.meetGiven(ctx); err != nil {
		return out, err
	}
	picks, err := r.selectRows(ctx, criticisms)
	if err != nil {
		return out, err
	}
	r.Begin("coverage")
	c, err := r.measureCoverage(ctx, in.Dataset, picks)
	if err == nil && r.means.nystrom != nil {
		picks, err = r.pickCriticisms(ctx, c.picks, criticisms)
	}
	if err != nil {
		return out, err
	}
	summary, rows := r.describe(picks, c)
	if n := r.means.nystrom; n != nil {
		summary.Means, summary.Nystrom = "nystrom", &n.Nystrom
		warnings = append(warnings, n.warnings(summary.MMD2)...)
	}
	if p.holdout != nil {
		var centred shard.Rows
		centred.Append(rows, 0, prototypes)
		holdout, more, err := r.classifyHoldout(ctx, &centred)
		if err != nil {
			return out, err
		}
		summary.Holdout, warnings = holdout, append(warnings, more...)
	}
	out.Summary, out.Warnings, out.Columns.Shards = summary, warnings, c.blocks
	out.Prototypes, out.Criticisms = r.data.Uncentred(rows, 0, prototypes), r.data.Uncentred(rows, prototypes, len(picks))
	return out, nil
}

// selectRows returns the prototypes, and then the criticisms or, where the means are estimates, the candidates for those.
func (r *run) selectRows(ctx context.Context, criticisms int) ([]critic.Pick, error) {
	r.Begin("prototypes")
	g, err := r.startGreedy(ctx, nil, criticisms)
	if err == nil {
		err = g.extend(ctx, r.settings.Prototypes)
	}
	if err == nil && r.Polish {
		var polished []critic.Pick
		if polished, err = r.polish(ctx, g.picks); err == nil {
			g, err = r.startGreedy(ctx, polished, criticisms)
		}
	}
	if err != nil {
		return nil, err
	}
	r.Begin("criticisms")
	var shortlist []critic.Pick
	if r.means.nystrom != nil && criticisms > 0 {
		if shortlist, err = g.shortlist(ctx); err != nil {
			return nil, err
		}
	}
	if err := g.extend(ctx, criticisms); err != nil || r.means.nystrom == nil {
		return g.picks, err
	}
	return r.refine(ctx, g.picks, shortlist)
}

// describe returns the summary of the final picks, and their rows.
func (r *run) describe(picks []critic.Pick, c covered) (*result.Summary, *shard.Rows) {
	s, n := r.settings, r.data.Rows
	history, rows := historyOf(s, picks[:s.Prototypes]), new(shard.Rows)
	summary := &result.Summary{
		Gamma: s.Kernel.Gamma, PerLabel: r.PerLabel, Polished: r.Polish, GivenRows: s.Given.Rows, Regularizer: r.Regularizer, Side: r.Side,
		Means: "exact", MMD2Curve: history.MMD2(r.means.mean), Submodularity: r.means.submodularity(n),
		Criticisms: []result.Criticism{},
	}
	summary.MMD2 = summary.MMD2Curve[s.Prototypes-1]
	places := dataset.IndexOf[int](c.rows.Numbers)
	for i, p := range picks {
		at := places[p.Row]
		if rows.Append(c.rows, at, at+1); i < s.Prototypes {
			summary.Prototypes = append(summary.Prototypes, result.Prototype{
				Row: p.Row, ID: rows.ID(i), Label: rows.Label(i), Rows: c.nearest[i], Share: float64(c.nearest[i]) / float64(n),
			})
			summary.RandomMMD2Curve = append(summary.RandomMMD2Curve, s.Given.RandomMMD2(r.means.mean, n, i+1))
			continue
		}
		criticism := c.criticisms[at-s.Prototypes]
		criticism.Row, criticism.ID, criticism.Label, criticism.Witness = p.Row, rows.ID(i), rows.Label(i), history.Witness(p)
		summary.Criticisms = append(summary.Criticisms, criticism)
	}
	return summary, rows
}
