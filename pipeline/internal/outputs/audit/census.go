package audit

// A Census has the rows of every label and segment, of which the result lists
// only the largest. A column that the input lacks, or that was not counted, is nil.
type Census struct {
	Labels   map[string]int64 `json:"labels,omitempty"`
	Segments map[string]int64 `json:"segments,omitempty"`
}
