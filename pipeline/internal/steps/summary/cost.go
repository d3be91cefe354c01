package summary

import (
	"github.com/embaudit/embaudit/engine/compact"
	"github.com/embaudit/embaudit/pipeline/internal/tasks/dataset"
	"github.com/embaudit/embaudit/pipeline/internal/tasks/shuffle"
	"github.com/embaudit/embaudit/pipeline/internal/tasks/task"
)

// panelMemory is what a kernel packs its operands into.
const panelMemory = 6 << 20

// Estimates reports whether the means of so many rows are estimated by Nyström's method.
func (p *Plan) Estimates(rows int64) bool { return estimates(p.Summary, rows, rows) }

// ExpectsCompact reports whether forecasts count on a compact copy. The check rows have
// the last word, so the memory that is stated allows for both ways.
func (p *Plan) ExpectsCompact(size dataset.Size) bool {
	return p != nil && p.Estimates(size.Rows) && compact.Pays(size.Dims) && !p.PerLabel
}

// Scanned returns the bytes that the greedy rounds go through: the rows or their compact copy, and their state.
func (p *Plan) Scanned(size dataset.Size) int64 {
	if p.ExpectsCompact(size) {
		return size.Compact(int(size.Rows)) + stateRowBytes*size.Rows
	}
	return size.Total() + stateRowBytes*size.Rows
}

// Costs states what each stage takes. Under per_label, its work goes by the labels of the first rows.
func (p *Plan) Costs(size dataset.Size) task.Costs {
	if p == nil {
		return nil
	}
	prototypes, criticisms := p.pickCounts(size.Rows) // too many are refused once the rows are counted
	c := &costing{Plan: p, Size: size, prototypes: prototypes, criticisms: max(criticisms, 0), compact: p.ExpectsCompact(size)}
	costs := task.Costs{c.Gather(gammaRows).Plus(task.Cost{Tasks: 1, Task: 3 * c.Vectors(gammaRows), Producer: c.Vectors(gammaRows)}).As("gamma", "")}
	if p.PerLabel {
		costs = append(costs, c.group())
	}
	c.estimated = estimates(p.Summary, size.Rows, int64(p.related*float64(size.Rows)))
	ifEstimated := func(cost task.Cost) task.Cost {
		cost.Unlikely = !c.estimated
		return cost
	}
	if p.Estimates(size.Rows) {
		costs = append(costs, ifEstimated(c.gather(c.probes()).As("landmarks", "lower summary.landmarks")), ifEstimated(c.nystrom()))
	}
	if !p.Estimates(size.Rows) || p.PerLabel {
		costs = append(costs, c.tiles())
	}
	if costs = append(costs, c.means()); p.Given != "" {
		costs = append(costs, c.meetGiven())
	}
	turns := turnsFor(c.turns(c.Rows, c.Shards), prototypes, criticisms)
	if costs = append(costs, c.rounds("prototypes", prototypes, turns[0])); p.Polish {
		costs = append(costs, c.polish())
	}
	costs = append(costs, c.rounds("criticisms", criticisms, turns[1]))
	if c.copied() > 0 {
		costs = append(costs, c.refine())
	}
	costs = append(costs, c.coverage())
	if p.holdout != nil {
		costs = append(costs, c.holdoutErrors())
	}
	return costs
}

type costing struct {
	*Plan
	dataset.Size
	prototypes, criticisms int
	compact                bool
	estimated              bool // the means of most rows are expected to be
}

func (c *costing) probes() int { return c.Landmarks + checkRows }
func (c *costing) picks() int  { return c.prototypes + c.criticisms }

// remedy names what a stage that holds shards and some rows can do with less of.
func (c *costing) remedy(rows int, setting string) string {
	if rows > c.ShardRows {
		return "lower " + setting
	}
	return "lower data.shard_rows"
}

// copied returns the memory of a shard's compact copy, if it may get one.
func (c *costing) copied() int64 {
	if !c.Estimates(c.Rows) || !compact.Pays(c.Dims) {
		return 0
	}
	return c.Compact(c.ShardRows)
}

// sampled returns the share of the rows that the landmarks are expected to meet.
func (c *costing) sampled() float64 {
	return 1 / float64(slack{gap: usualGap}.stride(c.Rows, c.picked(c.Rows)))
}

// passOver is a pass in which only a share of the rows meet the others.
func (c *costing) passOver(share float64, others int, compact bool) task.Cost {
	cost := c.Pass(others, compact)
	cost.Pairs, cost.CompactPairs = share*cost.Pairs, share*cost.CompactPairs
	return cost
}

// gather is what it takes for so many rows to reach the producer, and to be stored for tasks.
func (c *costing) gather(rows int) task.Cost {
	return c.Gather(rows).Plus(task.Cost{Producer: 3 * c.Vectors(rows), Scratch: c.Vectors(rows), Work: task.Work{Requests: 2}})
}

func (c *costing) group() task.Cost {
	n := (c.Shards-1)/groupShards(c.Size) + 1
	cost := shuffle.Cost(n, n, c.Rows*(c.Whole(1)+movedBytes))
	cost.Task = max(cost.Task+c.Whole(c.ShardRows), 3*c.Whole(c.ShardRows))
	return cost.Plus(task.Cost{Tasks: 3 * n, Scratch: c.Stored(), Work: task.Work{Passes: 1, Records: 2 * c.Rows, Requests: 3 * c.Shards}}).As("group", "lower data.shard_rows")
}

func (c *costing) nystrom() task.Cost {
	r := int64(c.Landmarks)
	solve := 4 * r * r // the lower triangle of the landmarks' Gram matrix in float64, or the factor that chooses half of them
	fit := task.Cost{Tasks: 1, Task: 3*c.Vectors(c.probes()) + panelMemory + max(solve, c.Shard()+max(c.copied(), c.Shard()/2))}
	return c.passOver(c.sampled(), c.probes(), c.compact).Plus(fit).As("nystrom", "lower summary.landmarks")
}

func (c *costing) tiles() task.Cost {
	all := c.Shards * (c.Shards + 1) / 2
	pairs := min(all, int(c.related*float64(all))+2*c.Shards) // a label may lie in two shards, however small
	cost := task.Cost{Stage: "tiles", Task: 2*c.Shard() + panelMemory + int64(3*8*(tileBand(all)+1)*c.ShardRows), Remedy: "lower data.shard_rows"}
	if cost.Unlikely = c.estimated; cost.Unlikely {
		return cost // for small labels, which take little
	}
	cost.Tasks = max(c.Shards, pairs/tileBand(pairs))
	cost.Scratch = int64(pairs+cost.Tasks) * int64(c.ShardRows) * 8
	cost.Pairs, cost.Requests, cost.EachNeedsAll = c.related*float64(c.Rows)*float64(c.Rows)/2, pairs, true
	return cost
}

func (c *costing) means() task.Cost {
	cost := c.Columns(8)
	cost.Task = int64(2 * 8 * task.LargeOutputs * (tileBand(c.Shards*c.Shards) + 1) * c.ShardRows)
	if !c.Estimates(c.Rows) {
		return cost.Plus(task.Cost{Tasks: c.Parts}).As("means", "")
	}
	cost.Task = max(cost.Task, c.Shard()+c.copied()+3*c.Vectors(c.probes())+panelMemory)
	var landmarks int
	if c.estimated {
		landmarks = keptLandmarks(c.Landmarks, c.Rows, c.picked(c.Rows))
	}
	return cost.Plus(c.Pass(landmarks, c.compact)).As("means", c.remedy(c.probes(), "summary.landmarks"))
}

// rounds leaves out the state of the shards, which the cache holds or spills.
func (c *costing) rounds(stage string, count, turns int) task.Cost {
	thread := 2*(c.Shard()+c.copied()) + int64(2*stateRowBytes*c.ShardRows)
	cost := task.Cost{Rounds: count, Task: thread + 2*c.Vectors(c.picks()), Thread: thread, Kept: 2 * c.Vectors(count)}
	// A shard meets the picks that it missed while it is in the CPU's cache, at half the speed of a tile.
	passes := float64(count) / float64(turns)
	missed := 2 * float64(c.Rows) * float64(turns-1) * passes
	if cost.Requests = count / pageSize; c.compact {
		cost.CompactPasses, cost.CompactPairs = passes, missed
	} else {
		cost.Passes, cost.Pairs = passes, missed
	}
	return cost.As(stage, c.remedy(c.picks(), "summary.prototypes"))
}

// meetGiven has the memory for any number of given rows, and the work of those that are known.
func (c *costing) meetGiven() task.Cost {
	batch := givenBatchRows(c.Dims)
	cost := c.gather(batch).Plus(c.Pass(3*len(c.givenRows), c.compact)).Plus(c.Columns(12))
	cost.Task = max(cost.Task, c.Shard()+c.copied()+panelMemory+3*c.Whole(batch)+64*int64(c.ShardRows), c.Names())
	cost.Producer, cost.Kept = 3*c.Whole(batch), cost.Kept+8*min(c.Rows, mostGiven)
	return cost.As("given", "lower data.shard_rows")
}

func (c *costing) polish() task.Cost {
	rows := polishRows(c.picked(c.Rows)) + c.prototypes
	if c.Given != "" && c.givenRows == nil { // they are counted after ingest, which is too late to refuse
		rows = polishRows(mostGiven) + c.prototypes
	}
	n := float64(min(int64(rows), c.Rows))
	// The sample, a patch of it, and two copies of that in the kernels' forms, which may not be rounded.
	copies := int64(3)
	if c.PerLabel || c.prototypes > defaultPrototypes {
		copies = 4
	}
	swaps := task.Cost{Task: copies*c.Vectors(rows) + 128*int64(n) + 2*task.LargeOutputs*c.Vectors(min(rows, c.ShardRows)), Producer: 2 * c.Vectors(c.prototypes), Scratch: c.Vectors(rows)}
	if pairs := n * (2*min(n, float64(polishRows(1))) + 6*float64(c.prototypes)); compact.Pays(c.Dims) { // within patches, and to divide the rows
		swaps.CompactPairs = pairs
	} else {
		swaps.Pairs = 2 * pairs
	}
	swaps.Tasks, swaps.Requests, swaps.Moved = 1+c.Parts, 2*c.Shards, 8*c.Rows
	swaps.Task = max(swaps.Task, c.Shard()+3*c.Vectors(min(rows, c.ShardRows)))
	return swaps.As("polish", "lower summary.prototypes")
}

// candidates returns how many rows may become criticisms, when the last pass begins.
func (c *costing) candidates(rounded bool) int {
	switch {
	case !c.Estimates(c.Rows) || c.criticisms == 0:
		return c.criticisms
	case rounded:
		return finalists * c.criticisms
	}
	return c.criticisms + 2*shortlistSize
}

func (c *costing) refine() task.Cost {
	listed := c.candidates(false)
	cost := c.gather(listed).Plus(c.passOver(min(denser*c.sampled(), 1), listed, true))
	cost.Unlikely = !c.estimated || !c.compact || listed == 0
	cost.Task = max(cost.Task, c.Shard()+c.copied()+3*c.Vectors(listed)+panelMemory)
	return cost.As("refine", c.remedy(listed, "summary.criticisms"))
}

func (c *costing) coverage() task.Cost {
	rows := c.prototypes + max(c.candidates(false), c.candidates(true))
	pass := c.Pass(3*c.prototypes, c.compact) // finding the nearest exactly takes about twice a tile's time, beside that of the sums
	if pass.Passes, pass.Kept = 1, c.Whole(c.picks()); c.estimated {
		pass.Pairs += float64(c.Rows) * float64(c.candidates(c.compact))
	}
	pass.Task = c.Shard() + c.copied() + panelMemory + 3*c.Vectors(rows) + 4*192*int64(c.prototypes) + 4*placedBytes*(c.Rows/int64(max(c.Parts, 1))+1)
	cost := c.gather(rows).Plus(pass)
	if c.tabled {
		cost = cost.Plus(c.Columns(16))
	}
	if c.tabled && c.PerLabel {
		cost = cost.Plus(shuffle.Cost(c.Parts, c.Parts, placedBytes*c.Rows)).Plus(task.Cost{Tasks: c.Parts})
	}
	return cost.As("coverage", c.remedy(c.picks(), "summary.prototypes"))
}

func (c *costing) holdoutErrors() task.Cost {
	held := c.holdout.Size()
	reading := c.holdout.Cost(held) // which is done early, with the data's
	cost := task.Cost{Tasks: reading.Tasks, Scratch: reading.Scratch, Work: reading.Work}.Plus(held.Pass(c.prototypes, false))
	cost.Passes, cost.Producer, cost.Task = 0, 3*c.Whole(c.prototypes), held.Whole(held.ShardRows)+3*c.Whole(c.prototypes)
	if c.Given != "" {
		cost.Task += 3*c.Whole(givenBatchRows(c.Dims)) + panelMemory
	}
	return cost.As("holdout", c.remedy(c.prototypes, "summary.prototypes"))
}
