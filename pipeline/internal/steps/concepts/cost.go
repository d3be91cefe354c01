package concepts

import (
	"github.com/embaudit/embaudit/engine/importance"
	"github.com/embaudit/embaudit/pipeline/internal/tasks/dataset"
	"github.com/embaudit/embaudit/pipeline/internal/tasks/task"
)

const (
	findingBytes = 1500 // of a finding with its curves, as stored and as read
	layoutBytes  = 192  // of a row, while copies and groups are sorted out
	verdictBytes = 520  // of a verdict in a list that grows
)

// Costs states what each stage takes.
func (p *Plan) Costs(size dataset.Size) task.Costs {
	if p == nil {
		return nil
	}
	explained := p.explainedCount()
	t := p.newTable(p.conceptCount(), min(len(p.audited)+explained, len(p.classes.Names)))
	t.Rows = int(min(size.Rows, int64(p.SampleRows+explained)))
	t.ChunkRows = t.chunkRows(t.Rows)
	t.Chunks = (t.Rows + t.ChunkRows - 1) / t.ChunkRows
	families := p.families(make([]explainedRow, explained))

	var games, placebos float64
	batches, findings := p.planGames(t, families), 0
	for _, batch := range batches {
		n := 0
		for _, part := range batch.Parts {
			n += part.Hi - part.Lo
			games += float64(part.Hi-part.Lo) * p.cost(part.Family.Test, t).Concept
		}
		findings = max(findings, n)
	}
	var trials int
	for _, s := range p.planSeries(t, families) {
		trials += len(p.placeboBatches(t, s, 0, s.count))
		placebos += float64(s.count) * p.cost(s.families[0].Test, t).Placebo
	}

	tests := p.testing("importance", t, len(batches), games)
	tests.Task += int64(findings * findingBytes)
	tests.Producer = int64(min(gamesWindow*findings, p.Verdicts()) * findingBytes)
	tests.Kept = int64(p.Verdicts() * verdictBytes)
	return task.Costs{p.building(size, t), tests, p.testing("placebos", t, trials, placebos)}
}

func (t narrowTable) chunk() int64 { return 8 * int64(t.ChunkRows*(t.inputs()+t.Classes)) }

func (p *Plan) building(size dataset.Size, t narrowTable) task.Cost {
	rows := measuredRows(t.ChunkRows, size.Dims)
	measuring := max(min(size.Parts, t.Rows), (t.Rows+rows-1)/rows)
	stored := int64(t.Chunks) * t.chunk()
	reading := size.Whole(size.ShardRows) + 2*int64(size.ShardRows)*size.Extra + 3*size.Vectors(rows)
	return task.Cost{
		Stage: "concepts", Tasks: measuring + t.Chunks, Scratch: 2 * stored, Remedy: "use fewer concepts and classes",
		Task: 3*p.bankBytes() + max(reading+t.chunk(), 4*t.chunk()), Producer: 3*p.bankBytes() + 128*int64(t.Rows) + 1024*int64(len(p.concepts.Names)),
		Work: task.Work{
			Pairs: float64(t.Rows) * float64(p.bankBytes()) / float64(max(size.Dims, 1)), // a cosine in float64 costs about 8
			Moved: 2 * stored, Requests: 2*size.Shards + 2*t.Chunks, RequestsByEach: 1,
		},
	}
}

// testing is the cost of tasks that play games. Any of them may have to build the
// study, from the concepts as read. After that it holds some scores, and its own work.
func (p *Plan) testing(stage string, t narrowTable, tasks int, coreSeconds float64) task.Cost {
	rows := int64(t.Rows)
	var setup float64
	var thread int64
	for _, test := range p.Tests {
		cost := p.cost(importance.Test(test), t)
		setup, thread = max(setup, cost.Setup), max(thread, cost.Thread)
	}
	building, playing := rows*int64(8*t.inputs()), thread+rows*int64(8*min(t.scoresAtOnce(), t.Classes))
	if p.residual() { // its study keeps the concepts as read
		building = rows * layoutBytes
	}
	study := p.study(t).Bytes
	cost := task.Cost{Stage: stage, Tasks: tasks, Remedy: "lower importance.sample_rows", Task: study + max(building, playing) + 2*t.chunk()}
	cost.CoreSeconds, cost.MovedByEach, cost.RequestsByEach = coreSeconds+setup, 8*rows*int64(t.inputs()), 2*t.Chunks
	return cost
}
