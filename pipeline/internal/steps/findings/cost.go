package findings

import (
	"github.com/embaudit/embaudit/pipeline/internal/tasks/dataset"
	"github.com/embaudit/embaudit/pipeline/internal/tasks/task"
)

const (
	// maxMixes is the most pairs of a prototype and a label that are counted, at mixBytes each.
	maxMixes, mixBytes = 1 << 18, 80
	panelBytes         = 2 << 20 // what a kernel packs its operands into
)

func mixes(prototypes, labels int, rows int64) int64 {
	return min(int64(prototypes)*int64(labels), rows)
}

// modelBytes is the memory of the model, and of what finds its rows and labels.
func (d design) modelBytes(size dataset.Size) int64 {
	return size.Vectors(d.references+2*len(d.labels)) + size.Compact(d.references) + 64*int64(d.most+len(d.labels))
}

// Costs states what each stage takes, beside a summary with so many prototypes
// that is expected to leave a compact copy or not.
// Until Prepare has counted the labels, it assumes that they are few.
func (p *Plan) Costs(size dataset.Size, prototypes int, compact bool) task.Costs {
	if p == nil || size.Dims == 0 {
		return nil
	}
	d := newDesign(size, p.census.Labels)
	model, fitting := d.modelBytes(size), 512*int64(d.most)
	if len(d.labels) > 0 {
		width := int64(min(size.Dims, 768))
		fitting += 12*width*width + int64(d.most)*32*int64(min(len(d.labels), 32))
	}
	fit := task.Cost{Tasks: 1, Scratch: model, Task: panelBytes + max(size.Vectors(d.most)+model+fitting, 2*size.Vectors(d.most), 3*model)}
	fit.Pairs = float64(d.most) * float64(d.references)

	judge := size.Pass(d.references, compact).Plus(size.Columns(judgementBytes + 8))
	judge.Task = size.Shard() + size.Compact(size.ShardRows) + model + panelBytes + int64(size.ShardRows)*(2*size.Text+size.Extra+128)
	judge.Passes, judge.Records, judge.Requests = 1, size.Rows, judge.Requests+size.Shards

	partRows := size.Rows/int64(max(size.Parts, 1)) + int64(size.ShardRows)
	mixed := mixBytes * min(mixes(prototypes, len(p.census.Labels.Rows), size.Rows), maxMixes)
	settle := task.Cost{Tasks: size.Parts, Task: size.Names() + 96*partRows + 2*mixed, Producer: 2*mixed + min(task.WindowBytes, mixed*int64(size.Parts))}
	settle.Requests = size.Shards * min(prototypes, 1)
	copies := size.Repeats(true).Plus(settle).Plus(size.Columns(20))
	if p.fingerprint != dataset.NoText {
		copies = copies.Plus(size.Repeats(true))
	}
	const remedy = "set findings: false"
	return task.Costs{size.Draw(d.most).Plus(size.Gather(d.most)).Plus(fit).As("reference", remedy), judge.As("findings", remedy), copies.As("copies", remedy)}
}
