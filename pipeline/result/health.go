package result

import (
	"fmt"
	"slices"
)

// Health says whether the vectors and the labels are fit to be judged row by row.
type Health struct {
	// What is broken, the gravest first.
	Faults []Fault `json:"faults"`
	// The checks that could not be made. They count as neither passed nor failed.
	CannotTell []Unknown `json:"cannot_tell,omitempty"`
	// The share of rows whose label is the one that their vector predicts. For a quantity, the share of pairs
	// whose order it predicts. Absent if no labels were checked.
	LabelAgreement *float64 `json:"label_agreement,omitempty"`
	// What that would be if the labels had nothing to do with the vectors.
	ChanceAgreement *float64 `json:"chance_agreement,omitempty"`
	// The number of distinct vectors that the figures below come from. They are absent if it is under 32.
	SampledRows int `json:"sampled_rows"`
	// The effective number of directions in which rows differ from those around them. It is at most 192.
	EffectiveRank *float64 `json:"effective_rank,omitempty"`
	// The number of dimensions that never vary.
	DeadDims *int `json:"dead_dims,omitempty"`
	// The share of a row's values that equal its largest.
	SaturatedShare *float64 `json:"saturated_share,omitempty"`
	// The median length of the vectors.
	Norm *float64 `json:"norm,omitempty"`
	// The length of the longest vectors over that of the shortest, without the 2% at each end. It is 1 for unit vectors.
	NormRatio *float64 `json:"norm_ratio,omitempty"`
}

// A Fault is a way in which the table is broken.
type Fault struct {
	// A stable name for programs.
	Code string `json:"code"`
	// What was seen, its likely cause and what to check, for people.
	Message string `json:"message"`
	// Whether the baseline has a fault with that code too. Then it does not fail `fail_on_broken`.
	InBaseline bool `json:"in_baseline,omitempty"`
}

// Faultf makes a fault.
func Faultf(code, format string, args ...any) Fault {
	return Fault{Code: code, Message: fmt.Sprintf(format, args...)}
}

// An Unknown is a check that could not be made.
type Unknown struct {
	// What was not checked.
	Check string `json:"check" enum:"vectors,labels"`
	// Why, as a sentence.
	Message string `json:"message"`
}

// Has reports whether there is a fault with that code. A nil Health has none.
func (h *Health) Has(code string) bool {
	return h != nil && slices.ContainsFunc(h.Faults, func(f Fault) bool { return f.Code == code })
}

// Broken reports whether there is a fault beside which a finding of nothing means nothing.
// The findings allow for a dominant column.
func (h *Health) Broken() bool {
	return h != nil && slices.ContainsFunc(h.Faults, func(f Fault) bool { return f.Code != "dominant_column" })
}

// WhyNot returns why a check was not made, or "".
func (h *Health) WhyNot(check string) string {
	for i := 0; h != nil && i < len(h.CannotTell); i++ {
		if h.CannotTell[i].Check == check {
			return h.CannotTell[i].Message
		}
	}
	return ""
}
