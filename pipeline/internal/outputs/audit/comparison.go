package audit

import "github.com/embaudit/embaudit/pipeline/result"

// Comparison is what the report shows of the baseline, which may be gone by then.
type Comparison struct {
	// DriftWealth is the wealth after each bet of the drift test, in audits from when that was one game.
	DriftWealth []float64 `json:"drift_wealth,omitempty"`
	// BaselinePreviews are by row number in the baseline's input. They cover the
	// rows that went, the prototypes that are gone and StandIns, as far as they could be had.
	BaselinePreviews map[int64]Preview `json:"baseline_previews,omitempty"`
	// StandIns show what went when the baseline's input is no longer there to
	// give previews: its prototypes with the largest witness.
	StandIns []result.DriftRow `json:"stand_ins,omitempty"`
	// BaselineColours is what [Audit.Colours] gave for the baseline.
	BaselineColours map[string]int `json:"baseline_colours,omitempty"`
}
