package result

import (
	"cmp"
	"strings"
)

// Errors say how often the model is wrong, and on which kinds of row.
type Errors struct {
	// What tells an error: a predicted label, a predicted probability, the class with the top score, or a loss.
	// The loss of a predicted quantity is its distance from the label.
	Source string `json:"source" enum:"prediction,probability,classes,loss"`
	// Under `probability`: the labels that a value over 0.5 predicts.
	PositiveLabels []string `json:"positive_labels,omitempty"`
	// Under `loss`: the least that counts as an error. It marks about the worst tenth of the rows.
	LeastLoss *float64 `json:"least_loss,omitempty"`
	// The rows that could be judged: they have a loss, or a label and a prediction.
	Rows int64 `json:"rows"`
	// The share of those that are errors, from 0 to 1.
	Rate float64 `json:"rate"`
	// Under `loss`: their mean loss.
	MeanLoss *float64 `json:"mean_loss,omitempty"`
	// The rate of each of the 2,000 largest labels, worst first.
	Labels []LabelRate `json:"labels,omitempty"`
	// The same for the values of `data.segment`.
	Segments []SegmentRate `json:"segments,omitempty"`
	// The same for the rows nearest to each prototype.
	Prototypes []PrototypeRate `json:"prototypes,omitempty"`
	// The 20 commonest confusions. Absent under `loss`, or if there are over 32,768 different ones.
	Confusions []Confusion `json:"confusions,omitempty"`
	// The kinds of row on which it is shown to err more often, the strongest evidence first. No row is in two.
	Slices []Slice `json:"slices"`
	// Why no slice could have been found, if so.
	CannotTell string `json:"cannot_tell,omitempty"`
}

// A LabelRate is the errors among the rows of one label.
type LabelRate struct {
	// The label.
	Label string `json:"label"`
	// Its rows that could be judged.
	Rows int64 `json:"rows"`
	// The share of those that are errors.
	Rate float64 `json:"rate"`
}

// A SegmentRate is the errors among the rows of one segment.
type SegmentRate struct {
	// The segment.
	Segment string `json:"segment"`
	// Its rows that could be judged.
	Rows int64 `json:"rows"`
	// The share of those that are errors.
	Rate float64 `json:"rate"`
}

// A PrototypeRate is the errors among the rows that are nearest to one prototype.
type PrototypeRate struct {
	// The prototype's row number.
	Row int64 `json:"row"`
	// Its rows that could be judged.
	Rows int64 `json:"rows"`
	// The share of those that are errors.
	Rate float64 `json:"rate"`
}

// A Confusion is the rows of one label that got one wrong prediction.
type Confusion struct {
	// Their label.
	Label string `json:"label"`
	// What they are mistaken for.
	Predicted string `json:"predicted"`
	// The number of rows.
	Rows int64 `json:"rows"`
}

// A Slice is a kind of row on which the model errs more often. It was found in half of the rows, and confirmed in the others.
type Slice struct {
	// The rows that have its position as their `slice`.
	Rows int64 `json:"rows"`
	// The errors among them.
	Errors int64 `json:"errors"`
	// The error rate of its `held_out_rows`, from 0 to 1.
	Rate float64 `json:"rate"`
	// The lower end of the rate's 95% interval.
	Low float64 `json:"low"`
	// Its upper end.
	High float64 `json:"high"`
	// Up to 2,048 rows that played no part in finding it. Each group and each set of near copies gives at most one.
	HeldOutRows int `json:"held_out_rows"`
	// The wealth won by betting that those err more often than the rows in no slice, up to 1e100.
	EValue float64 `json:"e_value"`
	// Under `loss`: the mean loss of its rows.
	MeanLoss *float64 `json:"mean_loss,omitempty"`
	// The segment that it is confined to, if any.
	Segment string `json:"segment,omitempty"`
	// The 5 commonest labels of its rows. A share is of the slice.
	Labels []LabelCount `json:"labels,omitempty"`
	// Its 3 commonest confusions.
	Confusions []Confusion `json:"confusions,omitempty"`
	// The share of its errors whose label looks wrong, and that seem to be what the model predicts. Absent if no label was checked.
	WrongLabelShare *float64 `json:"wrong_label_share,omitempty"`
	// Up to 6 of its errors, picked as prototypes are.
	Examples []Example `json:"examples"`
	// Up to 3 words or phrases that set its texts apart. The texts are those of `data.preview`.
	Words []string `json:"words,omitempty"`
	// Up to 3 concepts in which it differs most, each as "more NAME", "less NAME" or "NAME = LEVEL".
	Concepts []string `json:"concepts,omitempty"`
}

// An Example is an error in a slice.
type Example struct {
	// Its number in the input, from 0.
	Row int64 `json:"row"`
	// Its id.
	ID string `json:"id"`
	// Its label, or "".
	Label string `json:"label"`
	// The model's label, or "".
	Predicted string `json:"predicted"`
}

// BlamesLabels reports whether the slice's errors look like wrong labels, and not like the model's.
func (s Slice) BlamesLabels() bool { return *cmp.Or(s.WrongLabelShare, new(0.0)) >= 0.5 }

// Name says in a few words what the slice's rows are.
func (s Slice) Name() string {
	var parts []string
	if s.Words != nil {
		parts = append(parts, "“"+strings.Join(s.Words, "”, “")+"”")
	}
	var labels []string
	var share float64
	for _, c := range s.Labels[:min(len(s.Labels), 3)] {
		if labels, share = append(labels, c.Label), share+c.Share; share >= 0.6 && parts == nil {
			parts = append(parts, strings.Join(labels, " or "))
		}
	}
	if parts == nil {
		parts = []string{"rows"}
	}
	if s.Words == nil && s.Concepts != nil {
		parts = append(parts, "with "+s.Concepts[0])
	}
	if s.Segment != "" {
		parts = append(parts, "in "+s.Segment)
	}
	if len(parts) == 1 && parts[0] == "rows" && s.Examples != nil {
		parts = append(parts, "like "+s.Examples[0].ID)
	}
	return strings.Join(parts, " ")
}
