package stage

import (
	"cmp"
	"context"
	"fmt"

	"github.com/embaudit/embaudit/engine/critic"
	"github.com/embaudit/embaudit/engine/gram"
	"github.com/embaudit/embaudit/pipeline/internal/audit"
	"github.com/embaudit/embaudit/pipeline/result"
	"github.com/embaudit/embaudit/pipeline/spec"
	"github.com/embaudit/embaudit/storage/shard"
	"github.com/embaudit/embaudit/storage/table"
)

var regularizers = map[string]critic.Regularizer{"logdet": critic.LogDet, "none": critic.None, "iterative": critic.Iterative}

// A SummaryPlan is a summary whose settings agree with the input's header.
type SummaryPlan struct{ holdout *table.Table }

// PlanSummary finds what faults it can before any long stage.
func PlanSummary(ctx context.Context, s *spec.Spec, data table.Schema) (*SummaryPlan, error) {
	if s.Summary.PerLabel && data.Label == "" {
		return nil, refuse("summary.per_label", "needs labels; set data.label or data.metadata")
	}
	if data.Rows >= 0 {
		if _, _, err := PickCounts(s.Summary, data.Rows); err != nil {
			return nil, err
		}
	}
	if s.Summary.Holdout.Path == "" {
		return &SummaryPlan{}, nil
	}
	holdout, err := openHoldout(ctx, s, data)
	return &SummaryPlan{holdout}, err
}

// Check finds the faults that take more than a header, still before the long stages.
func (p *SummaryPlan) Check(ctx context.Context, s spec.Summary, in *Ingested) error {
	if _, _, err := PickCounts(s, in.Data.Rows); err != nil || p.holdout == nil {
		return err
	}
	for _, err := range p.holdout.Scan(ctx, table.Position{}) {
		if err != nil {
			return fmt.Errorf("summary.holdout: %w", err)
		}
	}
	return nil
}

// PickCounts returns how many of so many rows become prototypes and criticisms.
// Defaults shrink to fit, and when both do they keep their proportion.
func PickCounts(s spec.Summary, rows int64) (prototypes, criticisms int, err error) {
	const defaultPrototypes, defaultCriticisms = 100, 20
	n := int(rows)
	criticisms = *cmp.Or(s.Criticisms, new(min(defaultCriticisms, n*defaultCriticisms/(defaultPrototypes+defaultCriticisms))))
	prototypes = *cmp.Or(s.Prototypes, new(max(1, min(defaultPrototypes, n-criticisms))))
	if s.Criticisms == nil {
		criticisms = min(defaultCriticisms, n-prototypes)
	}
	switch {
	case prototypes > n:
		err = refuse("summary.prototypes", "asks for %d prototypes, but the data has only %d rows", prototypes, n)
	case prototypes+criticisms > n:
		err = refuse("summary.criticisms", "asks for %d criticisms, but of the %d rows only %d are not prototypes", criticisms, n, n-prototypes)
	}
	return prototypes, criticisms, err
}

// Summarize runs MMD-critic and adds the outcome to the audit. A gamma of 0 is chosen from the data.
func (r *Runner) Summarize(ctx context.Context, plan *SummaryPlan, in *Ingested, gamma float64, a *audit.Audit) error {
	s, t := r.Spec.Summary, in.layout
	prototypes, criticisms, err := PickCounts(s, t.Rows)
	if err != nil {
		return err
	}
	r.Begin("gamma")
	gamma, warnings, err := r.chooseGamma(ctx, in, gamma)
	if err != nil {
		return err
	}
	if s.PerLabel {
		if t, err = r.groupByLabel(ctx, t); err != nil {
			return err
		}
	}
	mu, err := r.kernelMeans(ctx, t, gamma)
	if err != nil {
		return err
	}
	settings := critic.Settings{
		Kernel: gram.Kernel{Gamma: gamma}, Prototypes: prototypes,
		Regularizer: regularizers[s.Regularizer], LogDetWeight: s.LogDetWeight, UnderOnly: s.Side == "under",
	}
	picks, err := r.selectRows(ctx, t, mu, settings, criticisms)
	if err != nil {
		return err
	}

	r.Begin("coverage")
	rows, err := r.gather(ctx, t, positionsOf(picks))
	if err != nil {
		return err
	}
	summary := describePicks(s, settings, mu, t.Rows, picks, rows)
	if mu.nystrom != nil {
		summary.Means, summary.Nystrom = "nystrom", &mu.nystrom.Nystrom
		warnings = append(warnings, mu.nystrom.warnings(summary.MMD2)...)
	}
	if err := r.measureCoverage(ctx, t, picks, rows, summary); err != nil {
		return err
	}
	if plan.holdout != nil {
		var centred shard.Rows
		centred.Append(rows, 0, prototypes)
		holdout, more, err := r.classifyHoldout(ctx, t, plan.holdout, &centred)
		if err != nil {
			return err
		}
		summary.Holdout, warnings = holdout, append(warnings, more...)
	}
	a.Result.Summary, a.Result.Warnings = summary, append(a.Result.Warnings, warnings...)
	a.Prototypes, a.Criticisms = t.uncentred(rows, 0, prototypes), t.uncentred(rows, prototypes, len(picks))
	return nil
}

// selectRows returns the prototypes and then the criticisms, with exact means.
func (r *Runner) selectRows(ctx context.Context, t *layout, mu *means, settings critic.Settings, criticisms int) ([]pick, error) {
	r.Begin("prototypes")
	g, err := r.startGreedy(ctx, t, mu, settings)
	if err != nil {
		return nil, err
	}
	if err := g.extend(ctx, settings.Prototypes); err != nil {
		return nil, err
	}
	r.Begin("criticisms")
	var shortlist []pick
	if mu.nystrom != nil && criticisms > 0 {
		if shortlist, err = g.shortlist(ctx); err != nil {
			return nil, err
		}
	}
	if err := g.extend(ctx, criticisms); err != nil || mu.nystrom == nil {
		return g.picks, err
	}
	return g.refine(ctx, settings, shortlist)
}

func describePicks(s spec.Summary, settings critic.Settings, mu *means, n int64, picks []pick, rows *shard.Rows) *result.Summary {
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
			summary.Criticisms = append(summary.Criticisms, result.Criticism{Row: p.Row, ID: rows.ID(i), Label: rows.Label(i), Witness: history.Witness(p.Pick)})
		}
	}
	return summary
}
