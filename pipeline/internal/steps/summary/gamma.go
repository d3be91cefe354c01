package summary

import (
	"cmp"
	"context"

	"github.com/embaudit/embaudit/engine/gram"
	"github.com/embaudit/embaudit/engine/search"
	"github.com/embaudit/embaudit/pipeline/internal/steps/ingest"
	"github.com/embaudit/embaudit/pipeline/internal/tasks/dataset"
	"github.com/embaudit/embaudit/pipeline/internal/tasks/task"
	"github.com/embaudit/embaudit/pipeline/result"
	"github.com/embaudit/embaudit/storage/shard"
)

const (
	gammaRows   = 1000
	finestGamma = 1e30 // beyond it, squared differences underflow

	// Bounds on γ·d², beyond which float32 kernel values stop telling rows apart.
	flatKernel   = 1e-4 // at the median distance: all are about 1
	narrowKernel = 15   // at the usual distance between neighbours: all are about 0
)

// A bandwidth is a gamma, and what to know of it.
type bandwidth struct {
	Gamma    float64
	Warnings []result.Warning
}

// chooseGamma returns the given gamma, or the median heuristic's in place of 0.
func (r *run) chooseGamma(ctx context.Context, in *ingest.Outcome, given float64) (float64, []result.Warning, error) {
	d := in.Dataset
	chosen, err := once(ctx, r, task.RefTo[bandwidth]("gamma", []any{d.Key, r.seed, given}), func() (b bandwidth, err error) {
		rows, err := d.Gather(ctx, r.Runner, extent{0, d.Rows}.draw(gammaRows, r.seed, "gamma"), false)
		if err == nil {
			b.Gamma, b.Warnings = judgeGamma(in, rows, given)
		}
		return b, err
	})
	return chosen.Gamma, chosen.Warnings, err
}

func judgeGamma(in *ingest.Outcome, rows *shard.Rows, given float64) (float64, []result.Warning) {
	d := in.Dataset
	// Within a pile, distances then count no more than those between exact copies.
	sample, spacing := search.CollapsePiles(dataset.Vectors(rows), d.Centre)
	median, ok := gram.MedianGamma(sample)
	if !ok { // nearly all rows are copies of one, so look among the distinct ones
		rows = new(shard.Rows)
		rows.Append(&in.Sample, 0, min(gammaRows, in.Sample.Len()))
		dataset.Shift(rows.Vectors, d.Centre, -1)
		sample, spacing = dataset.Vectors(rows), search.Spacing(dataset.Vectors(rows), d.Centre)
		median, ok = gram.MedianGamma(sample)
	}
	switch {
	case !ok && d.Rows == 1:
		return cmp.Or(given, 1), nil
	case !ok && in.Sample.Len() > 1 || median > finestGamma:
		return cmp.Or(given, median, 1), []result.Warning{result.Warningf("tiny_differences",
			"The rows differ by less than about 1e-15, which float32 distances cannot resolve, so the picks mean little. Scale the vectors up.")}
	case !ok:
		return cmp.Or(given, 1), []result.Warning{result.Warningf("identical_rows",
			"All %d rows have the same vector, so any of them is as good a pick as another. Check the encoder and data.vector.", d.Rows)}
	case given == 0:
		return median, nil
	case given/median < flatKernel:
		return given, []result.Warning{result.Warningf("gamma_too_small",
			"With gamma %.3g the kernel finds all rows alike, so the picks mean little. Try %.3g, which `gamma: auto` gives without a baseline.", given, median)}
	case given > median && given*float64(spacing) > narrowKernel:
		return given, []result.Warning{result.Warningf("gamma_too_large",
			"With gamma %.3g the kernel finds even neighbours wholly unlike, so the picks mean little. Try %.3g, which `gamma: auto` gives without a baseline.", given, median)}
	}
	return given, nil
}
