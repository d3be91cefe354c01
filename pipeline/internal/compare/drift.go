package compare

import (
	"cmp"
	"context"
	"math/rand/v2"
	"slices"

	"github.com/embaudit/embaudit/engine/drift"
	"github.com/embaudit/embaudit/engine/gram"
	"github.com/embaudit/embaudit/pipeline/internal/audit"
	"github.com/embaudit/embaudit/pipeline/result"
	"github.com/embaudit/embaudit/pipeline/spec"
	"github.com/embaudit/embaudit/storage/shard"
)

const (
	driftRows   = 12           // shown on each side
	gammaRows   = 1000         // for a baseline without a gamma
	driftStream = 0x6472696674 // "drift": keeps the shuffles apart from other uses of the seed
)

func (b *Baseline) testDrift(ctx context.Context, s *spec.Spec, a *audit.Audit) error {
	now, before := matrix(&a.Sample), matrix(&b.audit.Sample)
	kernel := gram.Kernel{Gamma: b.driftGamma(a)}
	rng := rand.New(rand.NewPCG(uint64(s.Seed), driftStream))
	game, err := drift.Test(ctx, kernel, now, before, s.Drift.Alpha, rng)
	if err != nil {
		return err
	}
	d, err := drift.Measure(ctx, kernel, now, before)
	if err != nil {
		return err
	}
	a.DriftWealth = game.Wealth
	a.Result.Drift = &result.Drift{
		Detected: game.Rejected, EValue: game.EValue(), MMD2: max(d.MMD2, 0),
		Alpha: s.Drift.Alpha, Gamma: kernel.Gamma, Bets: len(game.Wealth),
		SampleRows: now.Len(), BaselineSampleRows: before.Len(),
		Came: strongest(&a.Sample, d.WitnessX), Went: strongest(&b.audit.Sample, d.WitnessY),
	}
	if fewest := min(now.Len(), before.Len()); fewest < powerfulSample && !game.Rejected && !slices.Equal(now.Data, before.Data) {
		a.Result.Warnings = append(a.Result.Warnings, result.Warningf("drift_few_rows",
			"The drift test can miss even large changes, since one of the audits has too few distinct vectors: %d.", fewest))
	}
	return nil
}

// powerfulSample is the least number of distinct vectors that draws no warning.
const powerfulSample = 50

func (b *Baseline) driftGamma(a *audit.Audit) float64 {
	if gamma, ok := b.Gamma(a.Result.Data); ok {
		return gamma
	}
	sample := matrix(&b.audit.Sample)
	if gamma, ok := gram.MedianGamma(sample.Slice(0, min(sample.Len(), gammaRows))); ok {
		return gamma
	}
	return 1 // a single vector: no bet is played
}

// strongest returns the rows with the largest positive witness.
func strongest(rows *shard.Rows, witness []float64) []result.DriftRow {
	var top []result.DriftRow
	for i, f := range witness {
		if f > 0 {
			top = append(top, result.DriftRow{Row: rows.Numbers[i], ID: rows.ID(i), Label: rows.Label(i), Witness: f})
		}
	}
	slices.SortFunc(top, func(a, b result.DriftRow) int {
		return cmp.Or(cmp.Compare(b.Witness, a.Witness), cmp.Compare(a.Row, b.Row))
	})
	return top[:min(len(top), driftRows)]
}

func matrix(rows *shard.Rows) gram.Matrix { return gram.Matrix{Data: rows.Vectors, Dims: rows.Dims} }
