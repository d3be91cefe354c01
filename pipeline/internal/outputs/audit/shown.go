package audit

// Shown has what the report says of each row that a reader can open.
type Shown struct {
	// Rows are the rows that the result lists, their nearest neighbours, and the first of the sample.
	Rows []ShownRow `json:"rows"`
	// Candidates is the number of Rows, from the first, among which neighbours were sought.
	Candidates int `json:"candidates"`
	// Concepts are those that an [Amount] can refer to.
	Concepts []string `json:"concepts,omitempty"`
	// Review is nil without findings, and in earlier audits. Rows has all that it names.
	Review *Review `json:"review,omitempty"`
}

// A ShownRow is one row, with what is known of it.
type ShownRow struct {
	Row   int64  `json:"row"`
	ID    string `json:"id"`
	Label string `json:"label,omitempty"`
	// Preview is absent if the result lists the row, since [Basis].Previews then has a larger one.
	Preview Preview `json:"preview,omitzero"`
	// ForReview says that only the review needs it, and Bare that there was no room to read its preview.
	ForReview bool `json:"for_review,omitempty"`
	Bare      bool `json:"bare,omitempty"`
	// Near has the row numbers of its neighbours, nearest first.
	Near []int64 `json:"near,omitempty"`
	// NearAmongAll says that those are the nearest of all rows, and not only of the candidates.
	NearAmongAll bool         `json:"near_among_all,omitempty"`
	Findings     *RowFindings `json:"findings,omitempty"`
	// Amounts are those of the concepts that it has most and least of.
	Amounts []Amount `json:"amounts,omitempty"`
}

// RowFindings is what the report shows of a row's line in the per-row table.
type RowFindings struct {
	Prototype    int64   `json:"prototype"` // a row number, or -1
	OutlierScore float32 `json:"outlier_score"`
	LabelDoubt   float32 `json:"label_doubt"` // or -1
	Suggested    string  `json:"suggested_label,omitempty"`
	CopyOf       int64   `json:"copy_of"` // a row number, or -1
	IsNew        bool    `json:"is_new,omitempty"`
	// These are absent from some audits of format 1.
	Nearest       *int64   `json:"nearest,omitempty"`
	Similarity    *float32 `json:"similarity,omitempty"`
	NearCopyOf    *int64   `json:"near_copy_of,omitempty"`
	NearestAcross *int64   `json:"nearest_across,omitempty"`
	Leaked        bool     `json:"leaked,omitempty"`
	LabelConflict bool     `json:"label_conflict,omitempty"`
}

// An Amount says how much of a concept a row has.
type Amount struct {
	Concept    int     `json:"concept"`    // an index of [Shown.Concepts]
	Percentile float32 `json:"percentile"` // the percentage of sampled rows with less
}
