package compare

import (
	"context"
	"maps"

	"github.com/embaudit/embaudit/engine/gram"
	"github.com/embaudit/embaudit/pipeline/internal/outputs/audit"
	"github.com/embaudit/embaudit/pipeline/internal/outputs/preview"
	"github.com/embaudit/embaudit/pipeline/internal/tasks/dataset"
	"github.com/embaudit/embaudit/pipeline/internal/tasks/task"
	"github.com/embaudit/embaudit/pipeline/result"
)

func numbers(rows []result.DriftRow) []int64 {
	numbers := make([]int64, len(rows))
	for i, row := range rows {
		numbers[i] = row.Row
	}
	return numbers
}

// illustrate copies into a the previews of the baseline's rows that it names.
// The baseline has those of its prototypes; others come from its input, or else
// prototypes stand in for them.
func (b *Baseline) illustrate(ctx context.Context, a *audit.Audit, memory preview.Memory) error {
	a.BaselinePreviews = map[int64]audit.Preview{}
	// keep copies the stored previews and returns the rows that have none.
	keep := func(rows ...int64) (missing []int64) {
		for _, row := range rows {
			if p, ok := b.audit.Previews[row]; ok {
				a.BaselinePreviews[row] = p
			} else {
				missing = append(missing, row)
			}
		}
		return missing
	}
	if p := a.Result.Changes.Prototypes; p != nil {
		for _, gone := range p.Gone {
			keep(gone.Row)
		}
	}
	d := a.Result.Drift
	if d == nil || !d.Detected {
		return nil
	}
	missing := keep(numbers(d.Went)...)
	if len(missing) == 0 {
		return nil
	}
	// Old inputs are often deleted or out of reach, which is no reason to fail an audit.
	fetched, err := b.fetchPreviews(ctx, missing, memory)
	if task.IsShortage(err) {
		return err
	}
	maps.Copy(a.BaselinePreviews, fetched)
	if bare := len(missing) - len(fetched); 2*bare > len(d.Went) {
		a.StandIns = b.standIns(a)
		keep(numbers(a.StandIns)...)
	}
	return ctx.Err()
}

// standIns returns the baseline's prototypes from where its data has thinned most.
func (b *Baseline) standIns(a *audit.Audit) []result.DriftRow {
	kernel, prototypes := gram.Kernel{Gamma: a.Result.Drift.Gamma}, &b.audit.Prototypes
	meanKernel := func(x []float32, sample gram.Matrix) (mean float64) {
		column := make([]float32, sample.Len())
		kernel.Column(x, sample, column)
		for _, v := range column {
			mean += float64(v) / float64(len(column))
		}
		return mean
	}
	witness := make([]float64, min(prototypes.Len(), standInCandidates))
	for i := range witness {
		if _, ok := b.audit.Previews[prototypes.Numbers[i]]; ok {
			x := prototypes.Vector(i)
			witness[i] = meanKernel(x, dataset.Vectors(&b.audit.Sample)) - meanKernel(x, dataset.Vectors(&a.Sample))
		}
	}
	return strongest(prototypes, witness, func(i int) bool { return witness[i] > 0 })
}

// standInCandidates bounds the work for a baseline with very many prototypes.
const standInCandidates = 1000
