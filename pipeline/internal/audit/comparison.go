package audit

// Comparison is what the report shows of the baseline, which may be gone by then.
type Comparison struct{}
