package findings

import (
	"github.com/embaudit/embaudit/pipeline/internal/steps/summary"
	"github.com/embaudit/embaudit/pipeline/internal/tasks/dataset"
	"github.com/embaudit/embaudit/pipeline/internal/tasks/task"
)

const (
	// maxMixes is the most pairs of a prototype and a label that are counted, at mixBytes each.
	maxMixes, mixBytes = 1 << 18, 80
	pieceBytes         = 160     // what the producer holds to say where some records or tallies are
	panelBytes         = 2 << 20 // what a kernel packs its operands into
	encoderBytes       = 8 << 20 // the Parquet writer's, beside the text of a row group

	// Seconds of one core, beside its kernels.
	judgeSeconds, copySeconds, lineSeconds, fitSeconds = 5e-7, 2e-7, 6e-7, 0.1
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
	if size.Dims == 0 {
		return nil
	}
	var labels counts
	if p.census != nil {
		labels = p.census.Labels
	}
	c := costing{Size: size, design: newDesign(size, labels), prototypes: prototypes}
	c.compact, c.rates = compact, summary.NewRates(size.Dims)
	c.fileRows = max(1, min(size.Rows, max(rowsInFile(size), int64(size.ShardRows))))
	c.files = 1 + int((size.Rows-1)/c.fileRows)
	c.mixBytes = mixBytes * min(mixes(prototypes, len(labels.Rows), size.Rows), maxMixes)
	costs := task.Costs{c.sample(), c.reference(), c.findings(), c.copies(), c.table()}
	for i := range costs {
		costs[i].Remedy = "set findings: false"
	}
	return costs
}

type costing struct {
	dataset.Size
	design
	prototypes, files  int
	fileRows, mixBytes int64
	compact            bool
	rates              *summary.Rates
}

// names is the memory of the text columns of the shards that a task reads at once.
func (c costing) names() int64 {
	return min(c.Rows, shardsAtOnce*int64(c.ShardRows)) * (2*c.Text + c.Extra + 48)
}

func (c costing) sample() task.Cost {
	tickets := 64 * min(c.Rows, 2*(mostRows+mostLabelRows))
	return task.Cost{
		Stage: "sample", Rounds: 2, Scratch: c.Vectors(c.most),
		Task: max(c.Gathering(0)+c.Vectors(c.most), c.names()+tickets), Thread: c.Gathering(0), Producer: tickets,
		Seconds: func(m task.Machines) float64 {
			return m.Round(8+c.Shards/(shardsAtOnce*m.Processes())) + m.Move(m.Scratch, c.Vectors(c.most), m.Processes())
		},
	}
}

func (c costing) reference() task.Cost {
	model, fitting := c.modelBytes(c.Size), 512*int64(c.most)
	seconds := 0.0
	if len(c.labels) > 0 {
		width := int64(min(c.Dims, 768))
		fitting, seconds = fitting+12*width*width+int64(c.most)*32*int64(min(len(c.labels), 32)), fitSeconds
	}
	return task.Cost{
		Stage: "reference", Tasks: 1, Scratch: model, Task: panelBytes + max(c.Vectors(c.most)+model+fitting, 2*c.Vectors(c.most), 3*model),
		Seconds: func(m task.Machines) float64 {
			return seconds + c.rates.Pairs(m, float64(c.most)*float64(c.references), false) + m.Overhead(1, 3) + m.Move(m.Scratch, c.Vectors(c.most)+model, 1)
		},
	}
}

func (c costing) findings() task.Cost {
	model := c.modelBytes(c.Size)
	return task.Cost{
		Stage: "findings", Tasks: c.Parts, Scratch: recordBytes * c.Rows, Kept: pieceBytes * int64(c.Shards+c.files),
		Task: c.Shard() + c.Compact(c.ShardRows) + model + 2*c.Vectors(c.prototypes) + panelBytes + int64(c.ShardRows)*(2*c.Text+128),
		Seconds: func(m task.Machines) float64 {
			rows := float64(c.Rows)
			compute := rows*judgeSeconds + c.rates.Pairs(m, rows*float64(c.references), c.compact)
			workers := int64(m.Processes())
			reload := m.Reload(c.Total() / workers)
			if c.compact {
				reload = m.ReloadBeside(c.Total()/workers, c.Compact(int(c.Rows))/workers)
			}
			return m.Spread(compute, c.Parts) + reload + m.Overhead(c.Parts, 4) + m.Move(m.Scratch, model, 1)
		},
	}
}

func (c costing) copies() task.Cost {
	buckets := dataset.Buckets(c.Rows)
	return task.Cost{
		Stage: "copies", Tasks: c.files + buckets, Scratch: tallyBytes * c.Rows, Producer: 2 * pieceBytes * int64(c.files*buckets),
		Task: max(c.fileRows*(recordBytes+tallyBytes)+windowBytes, min(dataset.TallyMemory, 3*tallyBytes*c.Rows)),
		Seconds: func(m task.Machines) float64 {
			return m.Spread(float64(c.Rows)*copySeconds, buckets) + 2*m.Overhead(buckets, 4) + m.Move(m.Scratch, (recordBytes+2*tallyBytes)*c.Rows, buckets)
		},
	}
}

func (c costing) table() task.Cost {
	lineBytes := 24 + c.Text/2 // compressed
	return task.Cost{
		Stage: "table", Tasks: c.files, Rounds: 1, Scratch: lineBytes * c.Rows,
		Task:     c.fileRows*(recordBytes+tallyBytes+lineBytes) + c.names() + min(encoderBytes, 1<<20+128*c.Rows) + c.mixBytes,
		Producer: pieceBytes*int64(c.files*dataset.Buckets(c.Rows)) + int64(1+min(c.files, task.LargeOutputs))*c.mixBytes,
		Seconds: func(m task.Machines) float64 {
			requests := 4 + c.Shards/(shardsAtOnce*c.files)
			return m.Spread(float64(c.Rows)*lineSeconds, c.files) + m.Overhead(c.files, requests) + m.Round(1) + m.Move(m.Scratch, (recordBytes+2*lineBytes)*c.Rows, c.files)
		},
	}
}
