package result

// Findings say what the data consists of, and which rows deserve a look.
type Findings struct {
	// The 2,000 largest labels, largest first. Absent without labels, or with more than 32,768.
	Labels []LabelCount `json:"labels,omitempty"`
	// The number of distinct labels, listed or not. Absent when `labels` is.
	DistinctLabels int `json:"distinct_labels,omitempty"`
	// The values of `data.segment`, as for `labels`.
	Segments []SegmentCount `json:"segments,omitempty"`
	// The number of distinct segments, listed or not. Absent when `segments` is.
	DistinctSegments int `json:"distinct_segments,omitempty"`
	// The path from `out` of the per-row table: a folder of Parquet files. Absent
	// for data without vectors, as is all that follows.
	Table string `json:"table,omitempty"`
	// The labels of the rows nearest to each prototype, in the prototypes' order.
	// Absent without labels or a summary.
	Prototypes []LabelMix `json:"prototypes,omitempty"`
	// The share of rows that have a `copy_of`: they repeat an earlier row's vector, or lie in its pile.
	CopyShare float64 `json:"copy_share"`
	// The 10 largest sets of rows whose vectors are equal, or all but equal.
	Piles []Pile `json:"piles,omitempty"`
	// The outlier score beyond which a row stands out from the rest.
	OutlierFence float64 `json:"outlier_fence"`
	// The number of rows beyond it.
	OutlierRows int64 `json:"outlier_rows"`
	// The 20 rows with the highest outlier scores, without copies. They need not be beyond the fence.
	Outliers []Outlier `json:"outliers,omitempty"`
	// The number of rows whose label looks wrong: their doubt is above 0.5. Absent if no label could be checked.
	WrongLabelRows *int64 `json:"wrong_label_rows,omitempty"`
	// The 20 rows with the most doubt for which another label is likelier. They need not look wrong.
	LabelSuspects []LabelSuspect `json:"label_suspects,omitempty"`
}

// WrongLabelDoubt is the doubt above which a label looks wrong.
const WrongLabelDoubt = 0.5

// A LabelMix says what the rows nearest to one prototype are labelled.
type LabelMix struct {
	// The prototype's row number.
	Row int64 `json:"row"`
	// Their 5 commonest labels, commonest first. A share is of that prototype's rows.
	Labels []LabelCount `json:"labels,omitempty"`
}

// A Pile is rows whose vectors are equal, or all but equal.
type Pile struct {
	// The number of the first, from 0.
	Row int64 `json:"row"`
	// Its id.
	ID string `json:"id"`
	// Its label, or "".
	Label string `json:"label"`
	// The number of rows, with the first.
	Rows int64 `json:"rows"`
	// Those rows as a share, from 0 to 1.
	Share float64 `json:"share"`
}

// An Outlier is a row that lies far from its neighbours.
type Outlier struct {
	// Its number in the input, from 0.
	Row int64 `json:"row"`
	// Its id.
	ID string `json:"id"`
	// Its label, or "".
	Label string `json:"label"`
	// The mean distance to its neighbours.
	OutlierScore float64 `json:"outlier_score"`
}

// A LabelSuspect is a row whose vector suggests another label.
type LabelSuspect struct {
	// Its number in the input, from 0.
	Row int64 `json:"row"`
	// Its id.
	ID string `json:"id"`
	// Its label.
	Label string `json:"label"`
	// The likeliest label for its vector.
	SuggestedLabel string `json:"suggested_label"`
	// The estimated chance that its label is wrong, from 0 to 1.
	LabelDoubt float64 `json:"label_doubt"`
}

// A LabelCount is the rows that have one label.
type LabelCount struct {
	// The label, or "" for the rows that have none.
	Label string `json:"label"`
	// The number of rows.
	Rows int64 `json:"rows"`
	// Those rows as a share of all, from 0 to 1.
	Share float64 `json:"share"`
}

// A SegmentCount is the rows of one segment.
type SegmentCount struct {
	// The value of `data.segment`, or "" for the rows that have none.
	Segment string `json:"segment"`
	// The number of rows.
	Rows int64 `json:"rows"`
	// Those rows as a share of all, from 0 to 1.
	Share float64 `json:"share"`
}
