package concepts

import (
	"github.com/embaudit/embaudit/pipeline/internal/dataset"
	"github.com/embaudit/embaudit/pipeline/internal/task"
)

const (
	dotRate      = 5e9  // multiplications a second in a cosine
	findingBytes = 1500 // of a finding with its curves, as stored and as read
	verdictBytes = 400  // of a verdict in a list that grows
)

// Costs states what each stage takes.
func (p *Plan) Costs(size dataset.Size) task.Costs {
	explained := p.explainedCount()
	t := narrowTable{
		Rows: int(min(size.Rows, int64(p.SampleRows+explained))), Concepts: len(p.concepts.Names),
		Classes: min(len(p.audited)+explained, len(p.classes.Names)),
	}
	t.ChunkRows = t.chunkRows(t.Rows)
	t.Chunks = (t.Rows + t.ChunkRows - 1) / t.ChunkRows
	families := p.families(make([]explainedRow, explained))

	var games, placebos float64
	batches, findings := p.planGames(t, families), 0
	for _, batch := range batches {
		n := 0
		for _, part := range batch.Parts {
			n += part.Hi - part.Lo
			games += float64((part.Hi-part.Lo)*p.Repeats) * p.gameSeconds(part.Family.Test, t)
		}
		findings = max(findings, n)
	}
	trials := p.planPlacebos(t, families)
	for _, batch := range trials {
		placebos += float64(len(batch.Trials)) * p.gameSeconds(batch.Trials[0].Test, t)
	}

	importance := t.testing("importance", len(batches), games)
	importance.Task += int64(findings * findingBytes)
	importance.Producer = int64(min(gamesWindow*findings, p.Verdicts()) * findingBytes)
	importance.Kept = int64(p.Verdicts() * verdictBytes)
	return task.Costs{p.building(size, t), importance, t.testing("placebos", len(trials), placebos)}
}

func (t narrowTable) chunk() int64 { return 8 * int64(t.ChunkRows*(t.Concepts+t.Classes)) }

func (p *Plan) building(size dataset.Size, t narrowTable) task.Cost {
	rows := measuredRows(t.ChunkRows, size.Dims)
	measuring := max(min(size.Parts, t.Rows), (t.Rows+rows-1)/rows)
	stored := int64(t.Chunks) * t.chunk()
	reading := size.Whole(size.ShardRows) + 2*int64(size.ShardRows)*size.Extra + 3*size.Vectors(rows)
	return task.Cost{
		Stage: "concepts", Tasks: measuring + t.Chunks, Scratch: 2 * stored, Remedy: "use fewer concepts and classes",
		Task: 3*p.bankBytes() + max(reading+t.chunk(), 4*t.chunk()), Producer: 3*p.bankBytes() + 64*int64(t.Rows),
		Seconds: func(m task.Machines) float64 {
			products := float64(t.Rows) * float64(p.bankBytes()/8)
			return m.Spread(products/dotRate, measuring) + m.Overhead(min(size.Parts, p.explainedCount()), 2) + m.Overhead(measuring, 2) +
				m.Overhead(t.Chunks, 3) + m.Move(m.Scratch, stored, measuring) + 2*m.Move(m.Scratch, stored, t.Chunks)
		},
	}
}

// testing is the cost of tasks that play games. Each holds the concepts as read,
// as standardised and as float32, its sampling weights, and some scores.
func (t narrowTable) testing(stage string, tasks int, coreSeconds float64) task.Cost {
	rows := int64(t.Rows)
	return task.Cost{
		Stage: stage, Tasks: tasks, Remedy: "lower importance.sample_rows",
		Task: rows*int64(24*t.Concepts+96+8*min(t.scoresAtOnce(), t.Classes)) + 2*t.chunk(),
		Seconds: func(m task.Machines) float64 {
			return m.Spread(coreSeconds, tasks) + m.Overhead(tasks, 1) + m.Move(m.Scratch, 8*rows*int64(t.Concepts), 1)
		},
	}
}
