package pipeline

import (
	"cmp"
	"context"
	"slices"

	"github.com/embaudit/embaudit/pipeline/internal/steps/compare"
	"github.com/embaudit/embaudit/pipeline/internal/steps/ingest"
	"github.com/embaudit/embaudit/pipeline/internal/steps/mistakes"
	"github.com/embaudit/embaudit/pipeline/internal/steps/names"
	"github.com/embaudit/embaudit/pipeline/internal/steps/summary"
)

// name lists the kinds of row that the steps found, and gives them their words. The step "concepts" adds its part.
func (p *producer) name(ctx context.Context, rows *ingest.Outcome, drifted compare.Drifted, summarized summary.Outcome, erred mistakes.Outcome) (*names.Kinds, error) {
	k := &names.Kinds{Usual: rows.Sample.Numbers}
	if p.data.Table.Schema().Preview == "" && p.concepts == nil {
		return k, nil
	}
	if k.Usual == nil {
		k.Usual = erred.Usual
	}
	for i, members := range erred.Members {
		k.Add(members, &erred.Errors.Slices[i].Words, &erred.Errors.Slices[i].Concepts, 0)
	}
	if d := drifted.Drift; d != nil {
		k.Add(drifted.Sample, &d.Words, &d.Concepts, 0)
	}
	// These suggest concepts without a look at the rows that will test them.
	for i := 0; i < len(erred.Proposed) && p.concepts.Choices() > 0; i++ {
		k.Add(erred.Proposed[i], nil, nil, names.Length)
	}
	nearest, err := names.ByPrototype(ctx, &summarized.Prototypes, &rows.Sample)
	if err != nil {
		return nil, err
	}
	first := len(k.List)
	for i, members := range nearest {
		k.Add(members, &summarized.Summary.Prototypes[i].Words, &summarized.Summary.Prototypes[i].Concepts, 1)
	}
	slices.SortStableFunc(k.List[first:], func(a, b names.Kind) int { return cmp.Compare(len(b.Rows), len(a.Rows)) })
	return k, k.Run(ctx, p.runner, p.data.Table, p.concepts.Choices())
}
