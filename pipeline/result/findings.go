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
