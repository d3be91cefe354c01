package compare

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"github.com/embaudit/embaudit/pipeline/internal/outputs/audit"
	"github.com/embaudit/embaudit/pipeline/internal/outputs/preview"
	"github.com/embaudit/embaudit/pipeline/internal/steps/ingest"
	"github.com/embaudit/embaudit/pipeline/result"
)

// An Outcome is what changed since the baseline.
type Outcome struct {
	Changes    *result.Changes
	Comparison audit.Comparison
	Colours    map[string]int // that the labels had in the baseline's report
	Warnings   []result.Warning
}

// Compare sets an audit whose other steps are finished beside the baseline. If only the anchor shows
// drift, it takes that in its place.
func (b *Baseline) Compare(ctx context.Context, a audit.Audit, drifted Drifted, memory preview.Memory) (Outcome, error) {
	if b == nil {
		return Outcome{}, nil
	}
	a.Result = new(*a.Result) // the comparisons fill in a copy
	a.Result.Warnings = slices.Clone(b.warnings)
	err := cmp.Or(drifted.against, b).compare(ctx, &a, drifted, memory)
	a.Result.Changes.Anchor = cmp.Or(b.anchorDate, b.date)
	return Outcome{a.Result.Changes, a.Comparison, a.BaselineColours, a.Result.Warnings}, err
}

func (b *Baseline) compare(ctx context.Context, a *audit.Audit, drifted Drifted, memory preview.Memory) error {
	r := a.Result
	switch {
	case b.lost != "":
		r.Changes = &result.Changes{Baseline: result.BaselineUnavailable}
		r.Warnings = append(r.Warnings, result.Warningf("baseline_unavailable", "%s", b.lost))
		skip(r, b.lost, "drift", "prototypes", "concepts", "vectors")
		return nil
	case !b.found():
		r.Changes = &result.Changes{Baseline: result.BaselineFirst}
		return nil
	}
	r.Changes = &result.Changes{Baseline: result.BaselineFound, BaselineData: &b.audit.Result.Data, Vectors: drifted.Vectors}
	a.BaselineColours = b.audit.Colours()
	if err := b.compareEmbeddings(ctx, a); err != nil {
		return fmt.Errorf("comparing with the baseline: %w", err)
	}
	compareConcepts(a, b.audit)
	compareCounts(a, b.audit, drifted.New)
	compareScores(r, b.audit.Result)
	if drifted.unpaired != "" && (r.Changes.EncoderChanged || b.pairsWanted) {
		skip(r, drifted.unpaired, "vectors")
	}
	r.Changes.Headline = headline(r)
	return b.illustrate(ctx, a, memory)
}

func (b *Baseline) compareEmbeddings(ctx context.Context, a *audit.Audit) error {
	r, before := a.Result, b.audit.Result
	if change := encoderChange(r.Data, before.Data); change != "" {
		reason := fmt.Sprintf("The encoder changed (%s), so there is no test for drift.", change)
		r.Changes.EncoderChanged = true
		r.Warnings = append(r.Warnings, result.Warningf("encoder_changed", "%s", reason))
		skip(r, reason, "drift", "prototypes")
		return nil
	}
	if a.Sample.Len() == 0 || b.audit.Sample.Len() == 0 {
		skip(r, lacking(a.Sample.Len() == 0, "no vectors"), "drift", "prototypes")
		return nil
	}
	if change := ingest.ColumnChange(a.VectorColumns, b.audit.VectorColumns); change != "" {
		r.Warnings = append(r.Warnings, result.Warningf("columns_changed",
			"The vector's columns differ from the baseline's in order or name: %s. That alone can look like drift. Write them in the baseline's order.", change))
	}
	if r.Summary == nil || before.Summary == nil {
		if r.Summary != before.Summary {
			skip(r, lacking(r.Summary == nil, "no summary"), "prototypes")
		}
		return nil
	}
	if r.Summary.Gamma != before.Summary.Gamma || r.Summary.PerLabel != before.Summary.PerLabel {
		r.Warnings = append(r.Warnings, result.Warningf("kernel_changed",
			"summary.gamma or summary.per_label differs from the baseline's, so the two summaries' MMD² cannot be compared. Drift uses the baseline's gamma."))
	}
	var err error
	r.Changes.Prototypes, err = matchPrototypes(ctx, a, b.audit)
	return err
}

// skip records why parts of the audits were not compared.
func skip(r *result.Result, reason string, parts ...string) {
	for _, part := range parts {
		r.Changes.NotCompared = append(r.Changes.NotCompared, result.NotCompared{Part: part, Reason: reason})
	}
}

func lacking(thisAudit bool, what string) string {
	if thisAudit {
		return "This audit has " + what + "."
	}
	return "The baseline has " + what + "."
}
