package compare

import (
	"cmp"
	"context"
	"fmt"
	"math/rand/v2"
	"slices"

	"github.com/embaudit/embaudit/engine/drift"
	"github.com/embaudit/embaudit/engine/gram"
	"github.com/embaudit/embaudit/pipeline/internal/outputs/audit"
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

// IsNew is the step's column of the per-row table.
const IsNew columns.Of[bool] = "is_new"

// Drifted is what the stage "drift" found.
type Drifted struct {
	Drift    *result.Drift // nil if the embeddings were not compared
	Columns  columns.Set
	New      dataset.Census // of the rows that are new
	Sample   []int64        // of those
	Warnings []result.Warning
}

// Drift is the stage "drift". It tests the sample against the baseline's, and finds the rows that
// are of new kinds. If the embeddings cannot be compared it does nothing, and [Baseline.Compare] says why.
func (b *Baseline) Drift(ctx context.Context, r *task.Runner, s *spec.Spec, in *ingest.Outcome, segment dataset.Text) (Drifted, error) {
	out := Drifted{Columns: columns.Set{Columns: []columns.Column{IsNew.Column()}}}
	if !b.found() || encoderChange(in.Data, b.audit.Result.Data) != "" || in.Sample.Len() == 0 || b.audit.Sample.Len() == 0 {
		return out, nil
	}
	r.Begin("drift")
	regions, err := out.test(ctx, s, in, b)
	if err != nil {
		return out, fmt.Errorf("comparing with the baseline: %w", err)
	}
	err = out.mark(ctx, r, in.Dataset, regions, segment)
	return out, err
}

// nightOf takes nil for the sketches of an audit that has none.
func nightOf(rows int64, sample *shard.Rows, s *audit.DriftSketches) drift.Night {
	n := drift.Night{Rows: rows, Distinct: ingest.Distinct(sample, rows), Sample: dataset.Vectors(sample)}
	if s != nil {
		n.Further, n.Repeated, n.Copies = s.Sketches, dataset.Vectors(&s.Piles), s.Copies
	} else {
		n.UnlistedPile = float64(rows-n.Distinct) / float64(rows)
	}
	return n
}

// test sets the drift, as yet without new rows, and returns where those lie.
func (out *Drifted) test(ctx context.Context, s *spec.Spec, in *ingest.Outcome, b *Baseline) (drift.Regions, error) {
	now, before := dataset.Vectors(&in.Sample), dataset.Vectors(&b.audit.Sample)
	kernel := gram.Kernel{Gamma: b.driftGamma(in.Data)}
	tonight, then := nightOf(in.Data.Rows, &in.Sample, in.Sketches), nightOf(b.audit.Result.Data.Rows, &b.audit.Sample, b.audit.Sketches)
	c, err := drift.Compare(ctx, kernel, tonight, then, s.Drift.Alpha, rand.New(rand.NewPCG(uint64(s.Seed), driftStream)))
	if err != nil {
		return drift.Regions{}, err
	}
	size, err := drift.Measure(ctx, kernel, now, before)
	if err != nil {
		return drift.Regions{}, err
	}
	d := &result.Drift{
		Detected: c.Detected, EValue: c.EValue, MMD2: max(size.MMD2, 0), Alpha: s.Drift.Alpha, Gamma: kernel.Gamma, Bets: c.Bets,
		SampleRows: c.Vectors[0], BaselineSampleRows: c.Vectors[1], NewRows: new(int64), NewShare: new(float64),
	}
	out.Drift = d
	for _, bettor := range c.Bettors {
		d.Bettors = append(d.Bettors, result.Bettor(bettor))
	}
	for _, pile := range c.Piles {
		rows := &in.Sample
		if pile.Exact {
			rows = &in.Sketches.Piles
		}
		i := pile.Index
		d.Piles = append(d.Piles, result.GrownPile{Row: rows.Numbers[i], ID: rows.ID(i), Label: rows.Label(i), Share: pile.Share, BaselineShare: pile.BaselineShare})
	}
	if c.Detected {
		d.Came = strongest(&in.Sample, size.WitnessX, func(i int) bool { return c.Grown[i] })
		d.Went = strongest(&b.audit.Sample, size.WitnessY, func(i int) bool { return c.Thinned[i] })
		if d.Came == nil && d.Went == nil && d.Piles == nil { // all rows moved a little, and these most
			d.Came = strongest(&in.Sample, size.WitnessX, func(i int) bool { return size.WitnessX[i] > 0 })
		}
	}
	if fewest := min(now.Len(), before.Len()); fewest < powerfulSample && !c.Detected && !slices.Equal(now.Data, before.Data) {
		out.Warnings = append(out.Warnings, result.Warningf("drift_few_rows",
			"The drift test can miss even large changes, since one of the audits has too few distinct vectors: %d.", fewest))
	}
	return c.New, nil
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
