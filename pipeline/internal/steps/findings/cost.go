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

// expected returns the design, and how many labels are checked. Until those are counted, each may be a full class.
func (p *Plan) expected(size dataset.Size) (_ design, labels int) {
	d := p.design(size)
	if p.prepared {
		return d, len(p.labels.List.Names)
	}
	d.classes = min(int(size.Labels.Count), mostClasses, labelRoom(size)/2)
	d.most = int(min(size.Rows, int64(d.most+min(labelRoom(size), 32*d.classes))))
	return d, d.classes
}

// modelBytes is the memory of the model, and of what finds its rows and labels.
func (p *Plan) modelBytes(size dataset.Size) int64 {
	d, labels := p.expected(size)
	return size.Vectors(2*d.classes) + 64*int64(d.most) + (256+2*size.Text)*int64(labels)
}

// CensusCost is what [Plan.Prepare] adds to ingest. A round's counts are encoded, sent and merged.
func (p *Plan) CensusCost(size dataset.Size) task.Cost {
	if p == nil {
		return task.Cost{}
	}
	census := size.Census(dataset.MaxNames)
	return task.Cost{Task: 2*size.Names() + 3*census, Producer: census, Kept: census}
}

// Costs states what each stage takes, beside a summary with so many prototypes.
func (p *Plan) Costs(size dataset.Size, prototypes int) task.Costs {
	if p == nil || size.Dims == 0 {
		return nil
	}
	d, labels := p.expected(size)
	const remedy = "set findings: false"
	judge := task.Cost{Tasks: size.Parts, Work: task.Work{Records: size.Rows, Requests: size.Shards}}.Plus(size.Columns(judgementBytes))
	judge.Task = size.Names() + 160*int64(size.ShardRows)
	var costs task.Costs
	if p.labelled {
		width, model, lists := int64(min(size.Dims, 768)), p.modelBytes(size), neighbours.ListBytes(size)
		fitting := (512+3*lists)*int64(d.most) + 12*width*width + int64(d.most)*32*int64(min(labels, 32))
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
	mixed := (mixBytes + size.Labels.Bytes) * min(mixes(prototypes, int(size.Labels.Count), size.Rows), maxMixes)
	settle := task.Cost{Tasks: size.Parts, Task: size.Names() + 96*partRows + 2*mixed, Producer: 2*mixed + min(task.WindowBytes, mixed*int64(size.Parts))}
	settle.Requests = size.Shards * min(prototypes, 1)
	unite := task.Cost{Task: 8 * shareBytes * min(size.Rows, shuffle.Capacity/shareBytes/2)}
	return append(costs, judge.Plus(unite).Plus(settle).Plus(size.Columns(22)).Plus(size.Gather(2*listedRows)).As("findings", remedy))
}
