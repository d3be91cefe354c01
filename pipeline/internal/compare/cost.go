package compare

import (
	"github.com/embaudit/embaudit/pipeline/internal/dataset"
	"github.com/embaudit/embaudit/pipeline/internal/ingest"
	"github.com/embaudit/embaudit/pipeline/spec"
)

// verdictBytes is what one of the baseline's verdicts takes, with its place in an index.
const verdictBytes = 600

// Memory returns what the producer holds while it compares, and what it keeps
// from the start: the baseline, which it takes to be as large as this audit.
func Memory(s *spec.Spec, size dataset.Size, verdicts int) (comparing, kept int64) {
	if s.Baseline == "" {
		return 0, 0
	}
	sample := size.Whole(ingest.SampleRows)
	return 2 * sample, sample + int64(verdicts)*verdictBytes // both samples are copied, to be centred
}
