package result

import "slices"

// Changes lists what differs from the baseline, apart from [Drift].
type Changes struct {
	// Whether there was a baseline. On the `first` night of a schedule there is
	// none yet. It is `unavailable` when there should be one, but it is damaged or gone.
	Baseline string `json:"baseline" enum:"found,first,unavailable"`
	// What changed and where to look, in a sentence. Absent unless a baseline was `found`.
	Headline string `json:"headline,omitempty"`
	// Under `previous` and `last_passed`: the date of the oldest audit since a change was last accepted. Drift is tested against that too.
	Anchor string `json:"anchor,omitempty"`
	// The table that the baseline audited.
	BaselineData *Data `json:"baseline_data,omitempty"`
	// Whether the audits differ in `data.model`, `data.normalize` or the width.
	// If so, there is no test for drift, but `vectors` and the concepts are compared.
	EncoderChanged bool `json:"encoder_changed"`
	// Whether the two audits used different samplers. If so,
	// their concepts are not compared.
	MethodChanged bool `json:"method_changed,omitempty"`
	// The parts that could not be compared, and why.
	NotCompared []NotCompared `json:"not_compared,omitempty"`
	// The rows that both audits have, by id. Absent if there are too few.
	Vectors *VectorChanges `json:"vectors,omitempty"`
	// The total variation between the labels' shares and the baseline's, from 0 to 1: the
	// share of rows that would need another label. Absent unless both audits have labels.
	LabelShift *float64 `json:"label_shift,omitempty"`
	// Whether the baseline did not count its labels, so that its counts and the shift are estimates from its sample.
	LabelsEstimated bool `json:"labels_estimated,omitempty"`
	// The labels of either audit, up to 2,000, those that changed most first. Absent when `findings.labels` is.
	Labels []LabelChange `json:"labels,omitempty"`
	// The values of `data.segment`, likewise.
	Segments []SegmentChange `json:"segments,omitempty"`
	// The classes that both audits scored, those whose mean changed most first.
	Scores []ScoreChange `json:"scores,omitempty"`
	// The prototypes without a counterpart. Absent when none were compared.
	Prototypes *PrototypeChanges `json:"prototypes,omitempty"`
	// The changes in verdicts and ranks. Absent when none were compared.
	Concepts *ConceptChanges `json:"concepts,omitempty"`
}

// Values of [Changes.Baseline].
const (
	BaselineFound       = "found"
	BaselineFirst       = "first"
	BaselineUnavailable = "unavailable"
)

// NotCompared names a part of the audit that has no counterpart in the baseline.
type NotCompared struct {
	// The part.
	Part string `json:"part" enum:"drift,prototypes,concepts,vectors"`
	// Why, as a sentence.
	Reason string `json:"reason"`
}

// A CountChange sets the rows of one label or segment beside the baseline's.
type CountChange struct {
	// Its rows in this audit.
	Rows int64 `json:"rows"`
	// Its rows in the baseline. Absent if that did not count this column.
	BaselineRows *int64 `json:"baseline_rows,omitempty"`
	// Those of its rows that have `is_new`.
	NewRows int64 `json:"new_rows"`
	// Whether both its count and its share differ from the baseline's by more than chance explains.
	Moved bool `json:"moved"`
}

// A LabelChange is a [CountChange] of one label.
type LabelChange struct {
	// The label, or "" for the rows that have none.
	Label string `json:"label"`
	CountChange
}

// A SegmentChange is a [CountChange] of one segment.
type SegmentChange struct {
	// The value of `data.segment`, or "" for the rows that have none.
	Segment string `json:"segment"`
	CountChange
}

// A ScoreChange sets a class's mean score beside the baseline's.
type ScoreChange struct {
	// The class.
	Class string `json:"class"`
	// Its mean score now.
	Mean float64 `json:"mean"`
	// Its mean score in the baseline.
	BaselineMean float64 `json:"baseline_mean"`
}

// PrototypeChanges matches two audits' prototypes by distance. Two audits of
// like data pick different rows, so a prototype counts as a change only when the
// other audit has nothing like it.
type PrototypeChanges struct {
	// This audit's prototypes that have a counterpart in the baseline.
	Matched int `json:"matched"`
	// This audit's prototypes that have none, in order of selection.
	New []UnmatchedPrototype `json:"new,omitempty"`
	// The baseline's prototypes that have none in this audit, likewise.
	Gone []UnmatchedPrototype `json:"gone,omitempty"`
}

// An UnmatchedPrototype has about ten neighbours in its own audit's sample that
// are nearer to it than any prototype or sampled row of the other audit.
type UnmatchedPrototype struct {
	// Its number in its own audit's input, from 0.
	Row int64 `json:"row"`
	// Its id.
	ID string `json:"id"`
	// Its label, or "".
	Label string `json:"label"`
	// The share of its own audit's rows to which it is the nearest prototype.
	Share float64 `json:"share"`
	// The Euclidean distance to the other audit's nearest prototype.
	Distance float64 `json:"distance"`
}

// ConceptChanges compares the families of verdicts that both audits have, on
// the concepts that both tested.
type ConceptChanges struct {
	// The mean agreement of the global and conditional families, or of the local
	// ones if there are no others. Absent when no family shares two concepts.
	RankAgreement *float64 `json:"rank_agreement,omitempty"`
	// The agreement of each family that shares two concepts or more.
	Families []FamilyAgreement `json:"families,omitempty"`
	// The concepts that are important now and were not in the baseline.
	Gained []VerdictChange `json:"gained,omitempty"`
	// The concepts that were important in the baseline and are not now.
	Lost []VerdictChange `json:"lost,omitempty"`
}

// A Family names the verdicts of one test on one score.
type Family struct {
	// The test.
	Test string `json:"test" enum:"global,conditional,local"`
	// The class.
	Class string `json:"class"`
	// The explained row's id. Local tests only.
	ID string `json:"id,omitempty"`
	// How many other concepts were held fixed. Local tests only.
	SubsetSize *int `json:"subset_size,omitempty"`
}

// A FamilyAgreement says how alike two audits rank the concepts of one family.
type FamilyAgreement struct {
	Family
	// The concepts that both audits tested.
	Concepts int `json:"concepts"`
	// The weighted Kendall τ, from -1 for reversed to 1 for equal. The top ranks count
	// most, and the order of concepts that neither audit found does not count.
	RankAgreement float64 `json:"rank_agreement"`
}

// A VerdictChange is a concept that became or stopped being important.
type VerdictChange struct {
	Family
	// The concept.
	Concept string `json:"concept"`
	// Its rank now.
	Rank int `json:"rank"`
	// Its rank in the baseline.
	BaselineRank int `json:"baseline_rank"`
	// Its e-value now.
	EValue float64 `json:"e_value"`
	// Its e-value in the baseline.
	BaselineEValue float64 `json:"baseline_e_value"`
}

// A Gate is the outcome of one condition in the spec.
type Gate struct {
	// The spec's key under `gates`. A list has an outcome for each entry.
	Name string `json:"name" enum:"fail_on_drift,max_drift_mmd2,max_new_share,max_label_shift,min_neighbour_overlap,min_rank_agreement,max_copy_share,max_leak_share,max_slice_error,must_matter,must_not_matter,fail_on_broken"`
	// Whether the audit may pass: the status is `passed` or `waived`.
	Passed bool `json:"passed"`
	// The outcome. A gate that needs a baseline is `waived` on the first night, and
	// one that compares verdicts when their method changed. Any other that lacks what it needs is `not_evaluated`.
	Status string `json:"status" enum:"passed,failed,not_evaluated,waived"`
	// Whether a `must_not_matter` cannot tell: the effect is not shown to be within its bound, nor beyond it.
	// It then does not pass, except in audits of earlier releases.
	Inconclusive bool `json:"inconclusive,omitempty"`
	// What was found, as a sentence.
	Message string `json:"message"`
	// The class, for `must_matter` and `must_not_matter`.
	Class string `json:"class,omitempty"`
	// The concept, likewise.
	Concept string `json:"concept,omitempty"`
	// The test, likewise.
	Test string `json:"test,omitempty" enum:"global,conditional,local"`
	// The bound of a `must_not_matter`.
	MaxEffect *float64 `json:"max_effect,omitempty"`
}

// Values of [Gate.Status].
const (
	GatePassed       = "passed"
	GateFailed       = "failed"
	GateNotEvaluated = "not_evaluated"
	GateWaived       = "waived"
)

// Passed reports whether every gate passed.
func (r *Result) Passed() bool {
	return !slices.ContainsFunc(r.Gates, func(g Gate) bool { return !g.Passed })
}
