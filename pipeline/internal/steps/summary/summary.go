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
	"github.com/embaudit/embaudit/pipeline/spec"
	"github.com/embaudit/embaudit/storage/shard"
)

var regularizers = map[string]critic.Regularizer{"logdet": critic.LogDet, "none": critic.None, "iterative": critic.Iterative}

// run holds the state of one execution of the step.
type run struct {
	*task.Runner
	*Plan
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
	r, s, d := &run{runner, p}, p.Summary, in.Dataset
	prototypes, criticisms := p.pickCounts(d.Rows)
	r.Begin("gamma")
	gamma, warnings, err := r.chooseGamma(ctx, in, cmp.Or(float64(s.Gamma), inherited))
	if err != nil {
		return out, err
	}
	if s.PerLabel {
		if d, err = r.groupByLabel(ctx, d, in.Size); err != nil {
			return out, err
		}
	}
	mu, err := r.kernelMeans(ctx, d, gamma)
	if err != nil {
		return out, err
	}
	settings := critic.Settings{
		Kernel: gram.Kernel{Gamma: gamma}, Prototypes: prototypes,
		Regularizer: regularizers[s.Regularizer], LogDetWeight: s.LogDetWeight, UnderOnly: s.Side == "under",
	}
	picks, err := r.selectRows(ctx, d, mu, settings, criticisms)
	if err != nil {
		return out, err
	}

	r.Begin("coverage")
	_, rows, err := r.storeRows(ctx, d, positionsOf(picks), true)
	if err != nil {
		return out, err
	}
	summary := describePicks(s, settings, mu, d.Rows, picks, rows)
	if mu.nystrom != nil {
		summary.Means, summary.Nystrom = "nystrom", &mu.nystrom.Nystrom
		warnings = append(warnings, mu.nystrom.warnings(summary.MMD2)...)
	}
	if out.Columns.Shards, err = r.measureCoverage(ctx, in.Dataset, d, mu, picks, rows, summary); err != nil {
		return out, err
	}
	if p.holdout != nil {
		var centred shard.Rows
		centred.Append(rows, 0, prototypes)
		holdout, more, err := r.classifyHoldout(ctx, d, &centred)
		if err != nil {
			return out, err
		}
		summary.Holdout, warnings = holdout, append(warnings, more...)
	}
	out.Summary, out.Warnings = summary, warnings
	out.Prototypes, out.Criticisms = d.Uncentred(rows, 0, prototypes), d.Uncentred(rows, prototypes, len(picks))
	return out, nil
}

// selectRows returns the prototypes and then the criticisms.
func (r *run) selectRows(ctx context.Context, d *dataset.Dataset, mu *means, settings critic.Settings, criticisms int) ([]critic.Pick, error) {
	r.Begin("prototypes")
	g, err := r.startGreedy(ctx, d, mu, settings, criticisms)
	if err != nil {
		return nil, err
	}
	if err := g.extend(ctx, settings.Prototypes); err != nil {
		return nil, err
	}
	r.Begin("criticisms")
	var shortlist []critic.Pick
	if mu.nystrom != nil && criticisms > 0 {
		if shortlist, err = g.shortlist(ctx); err != nil {
			return nil, err
		}
	}
	if err := g.extend(ctx, criticisms); err != nil || mu.nystrom == nil {
		return g.picks, err
	}
	return g.refine(ctx, settings, mu.nystrom, shortlist)
}

func describePicks(s spec.Summary, settings critic.Settings, mu *means, n int64, picks []critic.Pick, rows *shard.Rows) *result.Summary {
	history := historyOf(settings, picks[:settings.Prototypes])
	summary := &result.Summary{
		Gamma: settings.Kernel.Gamma, PerLabel: s.PerLabel, Regularizer: s.Regularizer, Side: s.Side,
		Means: "exact", MMD2Curve: history.MMD2(mu.mean), Submodularity: mu.submodularity(n),
		Criticisms: []result.Criticism{},
	}
	summary.MMD2 = summary.MMD2Curve[settings.Prototypes-1]
	for i, p := range picks {
		if i < settings.Prototypes {
			summary.Prototypes = append(summary.Prototypes, result.Prototype{Row: p.Row, ID: rows.ID(i), Label: rows.Label(i)})
			summary.RandomMMD2Curve = append(summary.RandomMMD2Curve, critic.RandomMMD2(mu.mean, n, i+1))
		} else {
			summary.Criticisms = append(summary.Criticisms, result.Criticism{Row: p.Row, ID: rows.ID(i), Label: rows.Label(i), Witness: history.Witness(p)})
		}
	}
	return summary
}
