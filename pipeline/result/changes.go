package result

import "slices"

// Drift is the outcome of the test between this audit's embeddings and the baseline's.
type Drift struct {
	// Whether the wealth reached 1/α.
	Detected bool `json:"detected"`
	// The final wealth.
	EValue float64 `json:"e_value"`
	// The unbiased MMD² between the two samples.
	MMD2 float64 `json:"mmd2"`
}

// Changes lists what differs from the baseline.
type Changes struct{}

// A Gate is the outcome of one condition in the spec.
type Gate struct {
	// The spec's key under `gates`.
	Name string `json:"name"`
	// Whether the condition was met.
	Passed bool `json:"passed"`
	// What was found.
	Message string `json:"message"`
}

// Passed reports whether every gate passed.
func (r *Result) Passed() bool {
	return !slices.ContainsFunc(r.Gates, func(g Gate) bool { return !g.Passed })
}
