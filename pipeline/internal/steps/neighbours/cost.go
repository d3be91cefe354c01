package neighbours

import (
	"math"

	"github.com/embaudit/embaudit/engine/compact"
	"github.com/embaudit/embaudit/engine/search"
	"github.com/embaudit/embaudit/pipeline/internal/tasks/dataset"
	"github.com/embaudit/embaudit/pipeline/internal/tasks/shuffle"
	"github.com/embaudit/embaudit/pipeline/internal/tasks/task"
)

const (
	// usualProbes is what typical embeddings take. A row then goes to about so many buckets, and meets so many others.
	usualProbes, usualBuckets, usualPairs = 7, 1.7, 2200
	// sieveBytes is what the kernels pack their operands into.
	sieveBytes = 1 << 20
	remedy     = "set findings: false"
)

// Costs states what each stage takes. The times are those of typical embeddings, and the memory allows for any.
func (p *Plan) Costs(size dataset.Size) task.Costs {
	if p == nil {
		return nil
	}
	c := costing{p, size, compact.Pays(size.Dims)}
	if p.summary.AllPairs(size.Rows) {
		return task.Costs{c.copies(), c.check(), c.allPairs()}
	}
	return task.Costs{c.copies(), c.check(), c.cells(), c.buckets()}
}

type costing struct {
	*Plan
	dataset.Size
	rounded bool
}

// set returns the memory of so many rows in a set, which may not be rounded after all.
func (c costing) set(rows int) int64 {
	return min(int64(rows), c.Rows) * int64(search.RowSize(c.Dims, false)+64)
}

func (c costing) pairs(count float64) (cost task.Cost) {
	if c.rounded {
		cost.CompactPairs = count
	} else {
		cost.Pairs = 2 * count // by subtracting
	}
	return cost
}

func (c costing) partRows() int64 {
	return min(c.Rows, c.Rows/int64(max(c.Parts, 1))+int64(c.ShardRows))
}

// pass is a task on each part, which reads its shards and their tags.
func (c costing) pass() task.Cost {
	return task.Cost{Tasks: c.Parts, Work: task.Work{Passes: 1, Requests: c.Shards, Moved: tagBytes * c.Rows}}
}

func (c costing) copies() task.Cost {
	sample, partitions := c.surveyRows(c.Size), linkPartitions(c.Rows)
	survey := task.Cost{Tasks: 1, Task: 2*c.set(sample) + 3*c.set(scaleRows) + sieveBytes}
	marks := c.pass().Plus(shuffle.Cost(c.Parts, partitions, markBytes*c.Rows)).Plus(task.Cost{Tasks: partitions, Scratch: tagBytes * c.Rows, Kept: 160 * int64(c.Shards)})
	marks.Task, marks.Records = max(c.Shard()+c.Names()+4*markBytes*c.partRows(), 3*markBytes*min(c.Rows, linkRows)), 2*c.Rows
	cost := c.Draw(sample).Plus(c.Gather(sample)).Plus(survey).Plus(marks)
	if c.split != dataset.NoText {
		cost.Rounds, cost.Requests = cost.Rounds+1, cost.Requests+2*c.Shards
	}
	return cost.As("copies", remedy)
}

func (c costing) check() task.Cost {
	thread := 2*c.Shard() + c.set(c.ShardRows) + 2*c.set(checkRowCount) + sieveBytes
	cost := c.pairs(checkRowCount * float64(c.Rows)).Plus(task.Cost{Tasks: 1, Rounds: 1, Task: thread, Thread: thread})
	cost.Passes, cost.Requests, cost.RequestsByEach = 1, c.Shards, 4
	return cost.As("check", remedy)
}

// records returns the bytes of the records of so many rows, at the greatest depth that the rows allow.
func (c costing) records(rows int64) int64 {
	return min(rows, c.Rows) * entryBytes * int64(recordLen(int(min(int64(deepest(c.Size)), 8*(1+c.Rows/25)+2*leastDepth))))
}

// ListBytes returns the most that a row's list in the graph takes.
func ListBytes(size dataset.Size) int64 { return 3 * costing{Size: size}.records(1) / 4 }

// merge is what it takes to bring so many records for each row together, from so many tasks.
func (c costing) merge(perRow float64, sources int) task.Cost {
	each := int64(entryBytes * recordLen(c.usualDepth(c.Size)))
	n := int(each*c.Rows/mergeBytes) + 1
	cost := shuffle.Cost(sources, n, int64(perRow*float64(each*c.Rows))).Plus(c.Columns(33))
	graph := int64(nodeBytes + 12*shownEdges)
	if c.labelled {
		graph = nodeBytes + 12*int64(c.usualDepth(c.Size))
	}
	held := max(min(mergeBytes, c.records(c.Rows)), c.records(int64(c.ShardRows)))
	cost = cost.Plus(task.Cost{Tasks: n, Task: 2*held + c.Names(), Scratch: graph * c.Rows, Kept: 320 * int64(c.Shards)})
	cost.Records, cost.Requests = cost.Records+2*c.Rows, cost.Requests+c.Shards+2*n-c.Parts
	return cost
}

func (c costing) allPairs() task.Cost {
	blocks := int(min((c.Rows-1)/blockRows(c.Rows, c.usualDepth(c.Size))+1, int64(c.Shards)))
	tasks := blocks * (blocks + 1) / 2
	cost := c.pairs(float64(c.Rows) * float64(c.Rows) / 2)
	lists := min(c.records(c.Rows)/2, 2*8*(leastDepth+1)*mostBlockRows+c.records(int64(c.ShardRows)))
	cost.Task = 2*(c.Shard()+c.set(c.ShardRows)) + lists + 2*tagBytes*min(c.Rows, 1<<20) + min(c.records(c.Rows), shuffle.Capacity) + sieveBytes
	cost.Tasks, cost.Requests, cost.Records, cost.EachNeedsAll = tasks, 2*blocks*c.Shards, 4*int64(blocks)*c.Rows, true
	cost.Scratch = c.Rows * int64(search.ListBytes(c.usualDepth(c.Size))) // the lists from within each block
	return cost.Plus(c.merge(float64(blocks), tasks)).As("neighbours", remedy)
}

func (c costing) bucketCount() int {
	return int((c.Rows-1)/homeRows(c.Rows, c.Dims, c.rounded, leastDepth)) + 1
}

func (c costing) cells() task.Cost {
	cells, sent := cellCount(c.Rows, c.Dims, c.rounded), int64(sentBytes(c.Dims, c.rounded, usualProbes))
	n, centres := trainers(cells, c.Dims, c.rounded), min(c.set(cells), centresBytes)
	train := c.pass().Plus(shuffle.Cost(c.Parts, n, sent*min(c.Rows, int64(cells*search.CellSample))))
	train = train.Plus(task.Cost{Tasks: n + 1, Task: min(3*trainBytes, c.set(int(c.Rows))) + centres + 2*c.set(checkRowCount*search.Nearby), Work: task.Work{RequestsByEach: n + 2}})
	send := c.pass().Plus(c.pairs(float64(c.Rows) * 6 * math.Sqrt(float64(cells)))).Plus(shuffle.Cost(c.Parts, 2*c.bucketCount(), int64(usualBuckets*float64(sent*c.Rows))))
	send.Task, send.Records = send.Task+c.Shard()+c.set(c.ShardRows)+centres, 2*c.Rows
	return train.Plus(c.Gather(checkRowCount*search.Nearby)).Plus(send).As("cells", remedy)
}

func (c costing) buckets() task.Cost {
	cost := c.pairs(usualPairs * float64(c.Rows))
	held := min(homeBytes*3/2+batchBytes, 2*c.Rows*heldBytes(c.Dims, false, deepest(c.Size)))
	cost.Tasks, cost.Records, cost.Task = c.bucketCount(), 7*c.Rows, held+min(c.records(c.Rows), shuffle.Capacity+2*task.WindowBytes)+sieveBytes
	return cost.Plus(c.merge(usualBuckets, cost.Tasks)).As("neighbours", remedy)
}
