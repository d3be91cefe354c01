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

var medianTask = dataset.Define("median", measureMedian)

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
		measuring := distances{d.Key, task.RefTo[dataset.Gathered]("medians", []any{d.Key, r.seed})}
		rows, err := d.Fetch(ctx, r.Runner, extent{0, d.Rows}.draw(gammaRows, r.seed, "gamma"), false)
		if err = cmp.Or(err, measuring.Rows.Put(ctx, r.Scratch, rows)); err != nil {
			return b, err
		}
		err = r.Uncounted(func() error {
			return medianTask.Collect(ctx, r.Runner, []distances{measuring}, func(_ int, m medianGamma) { b.Gamma, b.Warnings = judgeGamma(in, m, given) })
		})
		return b, err
	})
	return chosen.Gamma, chosen.Warnings, err
}

type distances struct {
	dataset.Key
	Rows task.Ref[dataset.Gathered]
}

func (distances) String() string { return "of the drawn rows" }

// A medianGamma is the heuristic's, if the rows differ enough, with their usual spacing.
type medianGamma struct {
	Gamma   float64
	OK      bool
	Spacing float32
}

func measureMedian(ctx context.Context, env *task.Env, d *dataset.Dataset, in distances) (m medianGamma, err error) {
	gathered, err := in.Rows.Get(ctx, env.Scratch)
	if err != nil {
		return m, err
	}
	rows, err := gathered.Load(ctx, env.Scratch)
	// Within a pile, distances then count no more than those between exact copies.
	sample, spacing := search.CollapsePiles(dataset.Vectors(rows), d.Centre)
	m.Gamma, m.OK = gram.MedianGamma(sample)
	m.Spacing = spacing
	return m, err
}

func judgeGamma(in *ingest.Outcome, m medianGamma, given float64) (float64, []result.Warning) {
	d, median, ok, spacing := in.Dataset, m.Gamma, m.OK, m.Spacing
	if !ok { // nearly all rows are copies of one, so look among the distinct ones
		rows := new(shard.Rows)
		rows.Append(&in.Sample, 0, min(gammaRows, in.Sample.Len()))
		dataset.Shift(rows.Vectors, d.Centre, -1)
		spacing = search.Spacing(dataset.Vectors(rows), d.Centre)
		median, ok = gram.MedianGamma(dataset.Vectors(rows))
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
