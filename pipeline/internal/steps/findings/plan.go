package findings

import (
	"slices"

	"github.com/embaudit/embaudit/pipeline/internal/steps/ingest"
	"github.com/embaudit/embaudit/pipeline/spec"
)

// A Plan is the findings of one input.
type Plan struct {
	seed    int64
	segment int // the index of data.segment among the dataset's texts, or -1

	census *census // after Prepare
}

// NewPlan returns the plan for an input that has been opened.
func NewPlan(s *spec.Spec, data *ingest.Plan) *Plan {
	return &Plan{seed: s.Seed, segment: slices.Index(data.Texts(), s.Data.Segment)}
}
