package compare

import (
	"github.com/embaudit/embaudit/engine/drift"
	"github.com/embaudit/embaudit/pipeline/internal/steps/ingest"
	"github.com/embaudit/embaudit/pipeline/internal/tasks/dataset"
	"github.com/embaudit/embaudit/pipeline/internal/tasks/task"
	"github.com/embaudit/embaudit/pipeline/spec"
)

const (
	// verdictBytes is what one of the baseline's verdicts takes, with its place in an index.
	verdictBytes = 600
	// pointBytes is what the bettors hold for one vector, beside its coordinates.
	pointBytes = 600
	// The bettors measure about pointPairs distances from each vector, and marking about
	// markPairs from each row if some are new, both in about narrowDims dimensions.
	pointPairs, markPairs, narrowDims = 2000, 64, 128
	// regionBytes is the most that the regions of new rows take.
	regionBytes = 2 << 20
)

// Kept returns what the producer holds from the start: the baseline, which it
// takes to be as large as this audit.
func Kept(s *spec.Spec, size dataset.Size, verdicts int) int64 {
	if s.Baseline == "" {
		return 0
	}
	kept := ingest.SampleBytes(size) + int64(verdicts)*verdictBytes + 2*size.Census(dataset.MaxNames)
	if s.Baseline == spec.Previous || s.Baseline == spec.LastPassed {
		return 2 * kept // with the anchor
	}
	return kept
}

// Costs states what the stage "drift" takes.
func Costs(s *spec.Spec, size dataset.Size) task.Costs {
	if s.Baseline == "" || size.Dims == 0 {
		return nil
	}
	sample, points := min(size.Rows, ingest.SampleRows), 2*min(size.Rows, ingest.SampleRows+ingest.SketchRows)
	// The bettors hold both nights' vectors, folded, and about as many again. The
	// overall one has 1,000 of each night twice over. Then both samples are copied, to be centred.
	folded := 4 * max(points*int64(drift.SketchBytes(size.Dims)), 2*sample*int64(min(size.Dims, 512)))
	betting := 2*folded + points*pointBytes + 4*size.Vectors(1000)
	cost := task.Cost{Tasks: size.Parts, Producer: max(betting, 3*size.Whole(ingest.SampleRows)), Task: 2*size.Shard() + size.Names() + 2*regionBytes}
	if !s.Findings.Skip {
		cost.Task += 3 * size.Vectors(ingest.SampleRows)
	}
	narrow := float64(min(size.Dims, narrowDims)) / float64(size.Dims)
	cost.Pairs, cost.Passes = narrow*float64(points*(pointPairs+points/4)+size.Rows*markPairs)+float64(3*sample*sample)+min(float64(size.Rows*sample), exactProducts/float64(size.Dims)+float64(100*size.Rows)), 1
	return task.Costs{cost.Plus(size.Gather(ingest.SampleRows)).Plus(size.Columns(5)).As("drift", "")}
}
