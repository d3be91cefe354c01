package health

import (
	"math"

	"github.com/embaudit/embaudit/pipeline/result"
)

// changes returns the ways in which the table is far worse than its baseline, short of the faults that it has by itself.
// The bounds are wide, since a new kind of row moves these figures too, and that is drift.
func changes(now, before *result.Health, dims int) (faults []result.Fault) {
	add := func(worse bool, f result.Fault) {
		if worse {
			faults = append(faults, f)
		}
	}
	if now.LabelAgreement != nil && before.LabelAgreement != nil && !now.Has("labels_do_not_fit") {
		lift := func(h *result.Health) float64 {
			return (*h.LabelAgreement - *h.ChanceAgreement) / max(1-*h.ChanceAgreement, 1e-9)
		}
		chance := 2 / math.Sqrt(float64(min(now.SampledRows, before.SampledRows)))
		add(lift(before)-lift(now) > 0.15+chance && *before.LabelAgreement-*now.LabelAgreement > 0.1, result.Faultf("labels_fit_worse",
			"The vectors predict %.0f%% of the labels, and in the baseline %.0f%%. Most likely some rows are out of step, or the labelling has changed. Look at the most doubtful labels.",
			100**now.LabelAgreement, 100**before.LabelAgreement))
	}
	if now.EffectiveRank == nil || before.EffectiveRank == nil {
		return faults
	}
	// Few rows show a lower rank, and more dimensions that never vary.
	if now.SampledRows >= min(before.SampledRows, 200) {
		add(*now.EffectiveRank < *before.EffectiveRank/2.5 && !now.Has("collapsed"), result.Faultf("rank_fell",
			"The rows vary in about %.0f directions, and the baseline's in %.0f. Most likely the encoder is collapsing, or its inputs are alike. %s", *now.EffectiveRank, *before.EffectiveRank, checkEncoder))
		add(*now.DeadDims > 2**before.DeadDims+dims/20 && !now.Has("dead_dims"), result.Faultf("dims_died",
			"%d dimensions never vary, and in the baseline %d. Most likely the vectors are cut short. Check the code that writes them.", *now.DeadDims, *before.DeadDims))
	}
	add(*now.SaturatedShare > 2**before.SaturatedShare+0.03 && !now.Has("saturated"), result.Faultf("saturation_rose",
		"%.0f%% of a row's values equal its largest, and in the baseline %.0f%%. Most likely they are clipped. Check the range of any quantisation.", 100**now.SaturatedShare, 100**before.SaturatedShare))
	// A usual row is longer, or shorter, than nearly all of the other audit's.
	moved := math.Abs(math.Log(*now.Norm / *before.Norm))
	unit := func(h *result.Health) bool { return *h.NormRatio < 1.02 }
	spread := *now.NormRatio / *before.NormRatio
	add(moved > math.Log(max(1.1, *before.NormRatio)) || spread > 4 || unit(before) && spread > 1.1 || unit(now) && spread < 1/1.1, result.Faultf("lengths_changed",
		"The rows' usual length is %.3g, and the longest have %.3g times that of the shortest; in the baseline it was %.3g and %.3g times. "+
			"Most likely they are scaled in another way. Check whether they are normalised.", *now.Norm, *now.NormRatio, *before.Norm, *before.NormRatio))
	return faults
}
