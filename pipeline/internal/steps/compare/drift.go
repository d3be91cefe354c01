package compare

import (
	"cmp"
	"context"
	"fmt"
	"math/rand/v2"
	"slices"

	"github.com/embaudit/embaudit/engine/drift"
	"github.com/embaudit/embaudit/engine/gram"
	"github.com/embaudit/embaudit/pipeline/internal/steps/ingest"
	"github.com/embaudit/embaudit/pipeline/internal/tasks/columns"
	"github.com/embaudit/embaudit/pipeline/internal/tasks/dataset"
	"github.com/embaudit/embaudit/pipeline/internal/tasks/task"
	"github.com/embaudit/embaudit/pipeline/result"
	"github.com/embaudit/embaudit/pipeline/spec"
	"github.com/embaudit/embaudit/storage/shard"
)

const (
	driftRows   = 12           // shown on each side
	gammaRows   = 1000         // for a baseline without a gamma
	driftStream = 0x6472696674 // "drift": keeps the shuffles apart from other uses of the seed
)

// The step's columns of the per-row table.
const (
	IsNew            columns.Of[bool]    = "is_new"
	baselineDistance columns.Of[float32] = "baseline_distance"
)

// Drifted is what the stage "drift" found.
type Drifted struct {
	Drift    *result.Drift // nil if the embeddings were not compared
	Columns  columns.Set
	New      dataset.Census // of the rows that are new
	Sample   []int64        // of those
	Warnings []result.Warning

	Vectors  *result.VectorChanges
	unpaired string    // why there are none
	against  *Baseline // the anchor, if the drift shows only against that
}

// Drift is the stage "drift". It pairs the rows that both audits have, tests the sample against the baseline's and the
// anchor's, and marks each row. If the embeddings cannot be compared it only pairs them, and [Baseline.Compare] says why.
func (b *Baseline) Drift(ctx context.Context, r *task.Runner, s *spec.Spec, in *ingest.Outcome, segment dataset.Text) (out Drifted, err error) {
	out.Columns.Columns = []columns.Column{IsNew.Column(), baselineDistance.Column()}
	if !b.found() || in.Sample.Len() == 0 || b.audit.Sample.Len() == 0 {
		return out, nil
	}
	r.Begin("drift")
	sameEncoder := encoderChange(in.Data, b.audit.Result.Data) == ""
	if out.Vectors, out.unpaired, err = b.pair(ctx, r, in, sameEncoder); err != nil || !sameEncoder {
		return out, err
	}
	regions, err := out.testBoth(ctx, s, in, b)
	if err != nil {
		return out, fmt.Errorf("comparing with the baseline: %w", err)
	}
	var stored *shard.Rows
	if !s.Findings.Skip { // or else there is no table for the distances
		stored = &b.audit.Sample
	}
	err = out.mark(ctx, r, in.Dataset, regions, stored, segment)
	return out, err
}

// testBoth turns to the anchor if the baseline shows no drift. Each then has half of α.
func (out *Drifted) testBoth(ctx context.Context, s *spec.Spec, in *ingest.Outcome, b *Baseline) (drift.Regions, error) {
	anchor, err := b.openAnchor(ctx, in.Data)
	alpha := s.Drift.Alpha
	if anchor != nil {
		alpha /= 2
	}
	var regions drift.Regions
	if err == nil {
		regions, err = out.test(ctx, s, in, b, alpha)
	}
	if err != nil {
		return regions, err
	}
	if v := out.Vectors; v != nil && *v.ChangedShare >= result.ManyChanged {
		out.Drift.Detected = true
	}
	if anchor == nil || out.Drift.Detected {
		return regions, nil
	}
	var slow Drifted
	if regions, err = slow.test(ctx, s, in, anchor, alpha); err == nil && slow.Drift.Detected {
		out.Drift, out.Warnings, out.against = slow.Drift, nil, anchor
		out.Drift.Since = anchor.date
	}
	return regions, err
}

// test sets the drift, as yet without new rows, and returns where those lie.
func (out *Drifted) test(ctx context.Context, s *spec.Spec, in *ingest.Outcome, b *Baseline, alpha float64) (drift.Regions, error) {
	kernel := gram.Kernel{Gamma: b.driftGamma(in.Data)}
	now, before := nightOf(in.Data.Rows, &in.Sample, in.Sketches), nightOf(b.audit.Result.Data.Rows, &b.audit.Sample, b.audit.Sketches)
	c, err := drift.Compare(ctx, kernel, now.Night, before.Night, alpha, rand.New(rand.NewPCG(uint64(s.Seed), driftStream)))
	if err != nil {
		return drift.Regions{}, err
	}
	d := &result.Drift{
		Detected: c.Detected, EValue: c.EValue, Alpha: s.Drift.Alpha, Gamma: kernel.Gamma, Bets: c.Bets, Bursts: now.bursts(before, c.Bursts, in.Data.Rows),
		SampleRows: c.Vectors[0], BaselineSampleRows: c.Vectors[1], NewRows: new(int64), NewShare: new(float64),
	}
	out.Drift = d
	for _, bettor := range c.Bettors {
		d.Bettors = append(d.Bettors, result.Bettor(bettor))
	}
	var masses []drift.Mass
	for _, pile := range c.Piles {
		rows, i := now.rowOf(pile)
		d.Piles = append(d.Piles, result.GrownPile{Row: rows.Numbers[i], ID: rows.ID(i), Label: rows.Label(i), Share: pile.Share, BaselineShare: pile.BaselineShare})
		if pile.Exact { // or else the sample has its rows
			masses = append(masses, drift.Mass{Vector: rows.Vector(i), Shares: [2]float64{pile.Share, pile.BaselineShare}})
		}
	}
	size, err := drift.Measure(ctx, kernel, now.Sample, before.Sample, masses...)
	if d.MMD2 = max(size.MMD2, 0); c.Detected {
		d.Came = strongest(now.sample, size.WitnessX, func(i int) bool { return c.Grown[i] })
		d.Went = strongest(before.sample, size.WitnessY, func(i int) bool { return c.Thinned[i] })
		if d.Came == nil && d.Went == nil && d.Piles == nil { // all rows moved a little, and these most
			d.Came = strongest(now.sample, size.WitnessX, func(i int) bool { return size.WitnessX[i] > 0 })
		}
	}
	if fewest := min(now.Sample.Len(), before.Sample.Len()); fewest < powerfulSample && !c.Detected && !slices.Equal(now.Sample.Data, before.Sample.Data) {
		out.Warnings = append(out.Warnings, result.Warningf("drift_few_rows",
			"The drift test can miss even large changes, since one of the audits has too few distinct vectors or groups: %d.", fewest))
	}
	return c.New, err
}

// powerfulSample is the least number of distinct vectors that draws no warning.
const powerfulSample = 50

func (b *Baseline) driftGamma(data result.Data) float64 {
	if gamma, ok := b.Gamma(data); ok {
		return gamma
	}
	sample := dataset.Vectors(&b.audit.Sample)
	if gamma, ok := gram.MedianGamma(sample.Slice(0, min(sample.Len(), gammaRows))); ok {
		return gamma
	}
	return 1 // a single vector: no bet is played
}

// strongest returns, of the rows that qualify, those with the largest witness.
func strongest(rows *shard.Rows, witness []float64, qualifies func(i int) bool) []result.DriftRow {
	var top []result.DriftRow
	for i, f := range witness {
		if qualifies(i) {
			top = append(top, result.DriftRow{Row: rows.Numbers[i], ID: rows.ID(i), Label: rows.Label(i), Witness: f})
		}
	}
	slices.SortFunc(top, func(a, b result.DriftRow) int {
		return cmp.Or(cmp.Compare(b.Witness, a.Witness), cmp.Compare(a.Row, b.Row))
	})
	return top[:min(len(top), driftRows)]
}
