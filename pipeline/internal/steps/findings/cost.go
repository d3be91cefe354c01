package findings

import (
	"github.com/embaudit/embaudit/pipeline/internal/steps/ingest"
	"github.com/embaudit/embaudit/pipeline/internal/steps/neighbours"
	"github.com/embaudit/embaudit/pipeline/internal/tasks/dataset"
	"github.com/embaudit/embaudit/pipeline/internal/tasks/shuffle"
	"github.com/embaudit/embaudit/pipeline/internal/tasks/task"
)

const (
	// maxMixes is the most pairs of a prototype and a label that are counted, at mixBytes each.
	maxMixes, mixBytes = 1 << 18, 80
	edgeBytes          = 12 * 16 // of a usual row's list
)

func mixes(prototypes, labels int, rows int64) int64 {
	return min(int64(prototypes)*int64(labels), rows)
}

// modelBytes is the memory of the model, and of what finds its rows and labels.
func (p *Plan) modelBytes(size dataset.Size) int64 {
	d := p.design(size)
	return size.Vectors(2*d.classes) + 64*int64(d.most) + (256+2*size.Text)*int64(len(p.labels.List.Names))
}

// Costs states what each stage takes, beside a summary with so many prototypes.
// Until Prepare has counted the labels, it assumes that they are few.
func (p *Plan) Costs(size dataset.Size, prototypes int) task.Costs {
	if p == nil || size.Dims == 0 {
		return nil
	}
	d := p.design(size)
	const remedy = "set findings: false"
	judge := task.Cost{Tasks: size.Parts, Work: task.Work{Records: size.Rows, Requests: size.Shards}}.Plus(size.Columns(judgementBytes))
	judge.Task = size.Names() + 160*int64(size.ShardRows)
	var costs task.Costs
	if p.labelled {
		width, model, lists := int64(min(size.Dims, 768)), p.modelBytes(size), neighbours.ListBytes(size)
		fitting := (512+3*lists)*int64(d.most) + 12*width*width + int64(d.most)*32*int64(min(len(p.labels.List.Names), 32))
		fit := task.Cost{Tasks: 1, Rounds: 1, Scratch: model, Task: max(size.Vectors(d.most)+model+fitting, 2*size.Vectors(d.most), 3*model)}
		fit.Pairs, fit.Requests, fit.Moved = 2*float64(d.most)*float64(width), size.Shards, edgeBytes*size.Rows
		costs = task.Costs{size.Draw(d.most).Plus(size.Gather(d.most)).Plus(fit).As("labels", remedy)}
		judge.Task += size.Shard() + model + 2*lists*int64(size.ShardRows)
		judge.Passes, judge.Records, judge.Requests, judge.Moved = 1, 4*size.Rows, judge.Requests+size.Shards, judge.Moved+edgeBytes*size.Rows
	}
	if p.besideBaseline && size.Rows <= batchRows {
		rows := int64(ingest.SampleRows + batchRows)
		vectors := rows * size.Vectors(1)
		costs = append(costs, task.Cost{Stage: "batch", Remedy: remedy, Tasks: 1, Unlikely: true, Producer: 3 * vectors, Task: 3*vectors + 2048*rows + 12*768*int64(min(size.Dims, 768))})
	}
	partRows := size.Rows/int64(max(size.Parts, 1)) + int64(size.ShardRows)
	mixed := mixBytes * min(mixes(prototypes, len(p.census.Labels.Rows), size.Rows), maxMixes)
	settle := task.Cost{Tasks: size.Parts, Task: size.Names() + 96*partRows + 2*mixed, Producer: 2*mixed + min(task.WindowBytes, mixed*int64(size.Parts))}
	settle.Requests = size.Shards * min(prototypes, 1)
	unite := task.Cost{Task: 8 * shareBytes * min(size.Rows, shuffle.Capacity/shareBytes/2)}
	return append(costs, judge.Plus(unite).Plus(settle).Plus(size.Columns(22)).Plus(size.Gather(2*listedRows)).As("findings", remedy))
}
