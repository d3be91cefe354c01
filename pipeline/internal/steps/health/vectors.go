package health

import (
	"context"
	"fmt"
	"math"
	"strconv"

	"github.com/dustin/go-humanize/english"

	"github.com/embaudit/embaudit/engine/health"
	"github.com/embaudit/embaudit/pipeline/internal/tasks/dataset"
	"github.com/embaudit/embaudit/pipeline/result"
	"github.com/embaudit/embaudit/storage/shard"
)

const checkEncoder = "Check that the encoder's trained weights were loaded, its pooling, and that its inputs differ."

// examine returns the health of a table's vectors, from its stored sample.
func examine(ctx context.Context, sample *shard.Rows, data result.Data) (*result.Health, []health.Column, error) {
	h, dims := &result.Health{SampledRows: sample.Len()}, data.Dims
	fault := func(f result.Fault) { h.Faults = append(h.Faults, f) }
	if n := sample.Len(); n < health.LeastRows {
		if dims >= 8 && data.Rows >= int64(max(10*n, health.LeastRows)) {
			fault(result.Faultf("collapsed", "The %d rows have only %s. Most likely the encoder is stuck. %s", data.Rows, english.Plural(n, "distinct vector", ""), checkEncoder))
		} else {
			h.CannotTell = []result.Unknown{{Check: "vectors", Message: fmt.Sprintf("It takes %d distinct vectors to tell whether they are sound, and there are %d.", health.LeastRows, n)}}
		}
		return h, nil, nil
	}
	m, err := health.Measure(ctx, dataset.Vectors(sample), sample.Labels)
	if err != nil {
		return nil, nil, err
	}
	figure := func(x float64) *float64 { return new(result.Shortest(min(x, math.MaxFloat32))) }
	h.SampledRows, h.EffectiveRank, h.DeadDims, h.SaturatedShare = m.Rows, figure(m.Rank), &m.Dead, figure(m.Top)
	h.Norm, h.NormRatio = figure(m.Length(0.5)), figure(max(m.Length(0.98), 1e-30)/max(m.Length(0.02), 1e-30))
	if m.Collapsed(dims) {
		fault(result.Faultf("collapsed", "The vectors have %d dimensions, but vary in only about %d. Most likely the encoder has collapsed, or they were projected down and up again. %s",
			dims, m.Spanned, checkEncoder))
	}
	if m.MostlyDead(dims) {
		fault(result.Faultf("dead_dims", "%d of the %d dimensions never vary. Most likely shorter vectors were padded, or were read in the wrong type. Check the code that writes them.", m.Dead, dims))
	}
	if m.Saturated() {
		fault(result.Faultf("saturated", "%.0f%% of a row's values equal its largest, and %.0f%% its smallest. Most likely they were clipped, or squashed by tanh. "+
			"Check the range of any quantisation, and the scale of the encoder's inputs.", 100*m.Top, 100*m.Bottom))
	}
	if m.Island != nil {
		fault(result.Faultf("island", "About %.0f%% of the rows lie in another space than the rest, such as those with the ids %.40q, %.40q and %.40q. Most likely another encoder, "+
			"or other preprocessing, made them. Check where they came from, and embed them again.",
			max(100*float64(len(m.Island))/float64(m.Rows), 1), sample.ID(m.Island[0]), sample.ID(m.Island[1]), sample.ID(m.Island[2])))
	}
	if m.Dominant != nil {
		var names []string
		for _, c := range m.Dominant {
			names = append(names, strconv.Itoa(c.Index))
		}
		fault(result.Faultf("dominant_column", "%.3g%% of the variance is in %s %s, counted from 0. Most likely a raw feature, an id or a time was joined to the vectors; "+
			"drop it or scale it. The findings scale it down, but the typical rows and drift see little else.",
			100*m.DominantShare, english.PluralWord(len(names), "dimension", ""), english.WordSeries(names, "and")))
	}
	return h, m.Dominant, nil
}
